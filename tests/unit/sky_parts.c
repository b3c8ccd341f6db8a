/* The parts of coadd that have a simple independent answer. */
#include "sky/map/drizzle.h"
#include "sky/map/kernel.h"
#include "sky/map/level.h"
#include "sky/wcs/position.h"
#include "sky/wcs/wcs_cards.h"
#include "unit.h"

static struct error err;

static struct sky_raster
random_raster(struct random *random, int width, int height, double blank_share)
{
	struct sky_raster raster = {0};

	assert_ok(sky_raster_shape(&raster, width, height, &err));
	for (int y = 0; y < height; y++)
		for (int x = 0; x < width; x++)
			sky_row(&raster, y)[x] =
				random_uniform(random) < blank_share ? NAN : random_normal(random);
	return raster;
}

static void
vector_kernels_match_plain(void **state)
{
	static struct sky_taps taps;
	static struct sky_block_map map;
	static struct sky_stencil stencil;
	static float fast[SKY_BLOCK_PIXELS], plain[SKY_BLOCK_PIXELS];
	struct random random = {1};
	const struct sky_raster raster = random_raster(&random, 37, 29, 0.005);

	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		map.x[i] = i % 97 == 0 ? NAN : (float)(45 * random_uniform(&random) - 4);
		map.y[i] = i % 89 == 0 ? 1e30F : (float)(37 * random_uniform(&random) - 4);
	}
	for (enum sky_kernel kernel = 0; kernel < SKY_AREA; kernel++) {
		int good = 0;

		sky_taps_make(&taps, kernel);
		sky_stencil_place(&stencil, &map, &raster, taps.count);
		sky_interpolate(&raster, &stencil, &taps, fast);
		sky_interpolate_plain(&raster, &stencil, &taps, plain);
		for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
			assert_int_equal(!isnan(fast[i]), !isnan(plain[i]));
			if (!isnan(plain[i]) && ++good > 0)
				assert_near(fast[i], plain[i], 2e-6);
		}
		assert_in_range(good, 800, 3000);
	}
	free(raster.pixels);
}

static void
overlaps_add_up_to_the_area(void **state)
{
	struct random random = {2};

	for (int round = 0; round < 300; round++) {
		const double angle = round < 8 ? round * M_PI / 4 : 7 * random_uniform(&random);
		const double radius = pow(10, -3 * random_uniform(&random)) * 3,
			     x0 = random_uniform(&random);
		double sum = 0;

		for (int y = -5; y <= 5; y++) {
			for (int x = -5; x <= 5; x++) {
				struct sky_point corners[4];

				for (int k = 0; k < 4; k++)
					corners[k] = (struct sky_point){
						x0 + radius * cos(angle + k * M_PI / 2) - x,
						0.5 + radius * sin(angle + k * M_PI / 2) - y};
				sum += sky_overlap(corners, 4, (struct sky_point){0, 0}, 1);
			}
		}
		assert_near(sum / (2 * radius * radius), 1, 1e-6);
	}
}

static void
rows_of_drops_match_plain(void **state)
{
	static struct sky_block_map corners[4];
	static float fast[2][SKY_BLOCK_PIXELS], plain[2][SKY_BLOCK_PIXELS];
	struct random random = {5};
	const struct sky_raster raster = random_raster(&random, 50, 40, 0.02);
	const struct sky_raster variances = random_raster(&random, 50, 40, 0);

	for (int i = 0; i < 40 * variances.stride; i++)
		variances.pixels[i] = 1 + fabsf(variances.pixels[i]);
	for (int round = 0; round < 48; round++) {
		const double angle = round < 4 ? round * M_PI / 2 : 7 * random_uniform(&random);
		const double side = round < 2 ? 1 : 0.2 + 2.5 * random_uniform(&random);
		const struct sky_drizzle drizzle = {&raster, round % 2 ? &variances : NULL,
		                                    round % 3 ? 1 : 0.5, side * side};
		int good = 0;

		for (int i = 0; i < 4 * SKY_BLOCK_PIXELS; i++) {
			const int k = i % 4, column = i / 4 % SKY_BLOCK, row = i / 4 / SKY_BLOCK;
			const double x = side * (column + (k == 1 || k == 2) - 32.5);
			const double y = side * (row + (k >= 2) - 32.25);

			corners[k].x[i / 4] = (float)(25 + x * cos(angle) - y * sin(angle));
			corners[k].y[i / 4] = (float)(20 + x * sin(angle) + y * cos(angle));
		}
		sky_drizzle(&drizzle, corners, fast[0], fast[1]);
		for (int first = 0; first < SKY_BLOCK_PIXELS; first += SKY_BLOCK)
			sky_drizzle_row_plain(&drizzle, corners, first, plain[0], plain[1]);
		for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
			assert_near(1 / fast[1][i], 1 / plain[1][i], 1e-4);
			if (1 / plain[1][i] > 1e-3 && ++good > 0)
				assert_near(fast[0][i] / fast[1][i], plain[0][i] / plain[1][i],
				            2e-4);
		}
		assert_true(good > 200);
	}
	free(variances.pixels);
	free(raster.pixels);
}

static void
level_ignores_wild_pixels(void **state)
{
	struct random random = {3};
	const struct sky_raster raster = random_raster(&random, 128, 128, 0.1);

	for (int i = 0; i < 128; i += 2)
		sky_row(&raster, i)[i] = i % 4 == 0 ? 1e9F : 65535;
	const struct sky_level found = sky_clipped_level(&raster, (struct sky_box){0, 0, 128, 128});
	assert_near(found.level, 0, 0.05);
	assert_near(found.noise, 0.985, 0.02); /* of a Gaussian that is clipped at 3 sd */
	free(raster.pixels);
}

static void
keys_name_every_block_of_every_tile_once(void **state)
{
	struct random random = {4};

	for (int round = 0; round < 200; round++) {
		const int64_t side = 2 + random_below(&random, 300);
		const struct sky_grid grid = {NULL,
		                              1 + random_below(&random, 500),
		                              1 + random_below(&random, 500),
		                              side,
		                              side + 7,
		                              random_below(&random, side / 2 + 1)};
		uint64_t last_key = 0;

		assert_ok(sky_grid_check(&grid, &err));
		assert_int_equal(sky_tile_box(&grid, sky_tile_count(&grid) - 1).x1, grid.width);
		for (int64_t tile = 0; tile < sky_tile_count(&grid); tile++) {
			const struct sky_box box = sky_tile_box(&grid, tile);

			for (int64_t y = box.y0 / SKY_BLOCK * SKY_BLOCK; y < box.y1;
			     y += SKY_BLOCK) {
				for (int64_t x = box.x0 / SKY_BLOCK * SKY_BLOCK; x < box.x1;
				     x += SKY_BLOCK) {
					const struct sky_place place = {tile, x, y};
					const uint64_t key = sky_key_of(&grid, place);
					struct sky_place found;

					assert_true(key > last_key);
					assert_ok(
						sky_place_of(&grid, last_key = key, &found, &err));
					assert_memory_equal(&found, &place, sizeof place);
				}
			}
		}
	}
}

static void
positions_are_read_as_typed(void **state)
{
	static const char *const bad[] = {"",          "150",        "150,",     "150,2,5",
	                                  "1:60:0,0",  "25:00:00,0", "10,-91",   "nan,0",
	                                  "1:2:3:4,5", "--1,0",      "150,5 2,5"};
	double longitude, latitude;

	assert_ok(sky_parse_position("01:30:00, -00:30:36", true, &longitude, &latitude, &err));
	assert_near(longitude, 22.5, 1e-12);
	assert_near(latitude, -0.51, 1e-12);
	assert_ok(sky_parse_position("-10.5 +3", true, &longitude, &latitude, &err));
	assert_near(longitude, 349.5, 0);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		require(sky_parse_position(bad[i], true, &longitude, &latitude, &err) < 0, "%s",
		        bad[i]);
}

/* A TPV field that is bent far more than any telescope's, against wcslib at every pixel. */
static void
warp_keeps_its_tolerance(void **state)
{
	static struct sky_block_map map;
	char grid_wcs[] =
		"CTYPE1='GLON-CAR'\nCTYPE2='GLAT-CAR'\nCRVAL1=213.8\nCRVAL2=0\nCRPIX1=128\n"
		"CRPIX2=-12438\nCDELT1=-0.004\nCDELT2=0.004\n";
	char image_wcs[] =
		"CTYPE1='RA---TPV'\nCTYPE2='DEC--TPV'\nCRVAL1=150\nCRVAL2=20\nCRPIX1=200\n"
		"CRPIX2=200\nCD1_1=0.003\nCD2_2=0.003\nPV1_1=1\nPV2_1=1\nPV1_7=0.1\nPV2_12=0."
		"05\n";
	const struct sky_grid grid = {grid_wcs, SKY_PATCH, SKY_PATCH};
	const struct sky_image image = {
		.width = 400, .height = 400, .wcs = image_wcs, .cap = {{{1, 0, 0}}, 4}};
	struct sky_warp warp = {0};

	assert_ok(sky_warp_start(&warp, &grid, &image, &err));
	assert_ok(sky_warp_enter(&warp, (struct sky_box){0, 0, SKY_PATCH, SKY_PATCH}, &err));
	sky_warp_block(&warp, SKY_BLOCK, 0, (struct sky_point){0.5, -0.25}, &map);
	for (int row = 0, i = 0; row < SKY_BLOCK; row++) {
		for (int column = 0; column < SKY_BLOCK; column++, i++) {
			struct sky_point wanted = {SKY_BLOCK + column + 0.5, row - 0.25};

			sky_wcs_transfer(warp.grid_wcs, warp.image_wcs, &wanted, 1);
			assert_near((double)map.x[i] + map.origin_x, wanted.x,
			            2 * SKY_WARP_TOLERANCE);
			assert_near((double)map.y[i] + map.origin_y, wanted.y,
			            2 * SKY_WARP_TOLERANCE);
		}
	}
	sky_warp_free(&warp);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vector_kernels_match_plain),
		cmocka_unit_test(overlaps_add_up_to_the_area),
		cmocka_unit_test(rows_of_drops_match_plain),
		cmocka_unit_test(level_ignores_wild_pixels),
		cmocka_unit_test(keys_name_every_block_of_every_tile_once),
		cmocka_unit_test(positions_are_read_as_typed),
		cmocka_unit_test(warp_keeps_its_tolerance)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
