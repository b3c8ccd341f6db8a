/* Palettes, colour scales and PNG files. */
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "base/scratch.h"
#include "base/watch.h"
#include "image/formats/image.h"
#include "image/formats/picture.h"
#include "unit.h"

/* CIE L*, from 0 to 100: another measure of lightness than the one that the palettes follow. */
static double
lightness(struct colour colour)
{
	const double levels[] = {colour.red, colour.green, colour.blue};
	const double shares[] = {0.2126, 0.7152, 0.0722};
	double luminance = 0;

	for (int i = 0; i < 3; i++) {
		const double level = levels[i] / 255;

		luminance += shares[i] *
		             (level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4));
	}
	return luminance > 0.008856 ? 116 * cbrt(luminance) - 16 : 903.3 * luminance;
}

static void
lightness_rises_steadily(void **state)
{
	for (enum palette palette = PALETTE_OCEAN; palette <= PALETTE_GREY; palette++) {
		struct colour colours[9];

		palette_fill(palette, colours, 9);
		const double step = (lightness(colours[8]) - lightness(colours[1])) / 7;
		assert_true(step > 8);
		for (int i = 2; i < 9; i++)
			assert_near(lightness(colours[i]) - lightness(colours[i - 1]), step,
			            0.25 * step);
	}
	for (int i = 0; i < 5; i++)
		assert_near(lightness(palette_colour(PALETTE_BALANCE, i / 10.0)),
		            lightness(palette_colour(PALETTE_BALANCE, 1 - i / 10.0)), 3);
}

static void
stretches_invert(void **state)
{
	for (enum stretch stretch = STRETCH_LINEAR; stretch <= STRETCH_ASINH; stretch++) {
		const struct colour_scale scale = {PALETTE_GREY, stretch, 2, 200};

		for (int i = 0; i <= 10; i++)
			assert_near(
				palette_scale_place(&scale, palette_scale_value(&scale, i / 10.0)),
				i / 10.0, 1e-7);
		assert_near(palette_scale_place(&scale, -5), 0, 0);
		assert_near(palette_scale_place(&scale, INFINITY), 1, 0);
		assert_true(isnan(palette_scale_place(&scale, NAN)));
	}
	assert_near(
		palette_scale_place(&(struct colour_scale){PALETTE_GREY, STRETCH_LOG, 2, 200}, 20),
		0.5, 1e-15);
}

static void
scales_fit_their_values(void **state)
{
	struct colour_scale scale = {0};
	struct error err;
	float values[103] = {[101] = NAN, [102] = INFINITY};

	for (int i = 0; i <= 100; i++)
		values[i] = (float)(i * 37 % 101);
	assert_ok(palette_scale_fit(&scale, values, 103, 0.1, &err));
	assert_true(scale.low == 10 && scale.high == 90);
	scale.stretch = STRETCH_LOG;
	assert_ok(palette_scale_fit(&scale, values, 103, 0, &err));
	assert_true(scale.low == 1 && scale.high == 100);
	for (size_t count = 0; count <= 2; count++) {
		assert_ok(palette_scale_fit(&scale, values, count, 0.1, &err));
		assert_true(0 < scale.low && scale.low < scale.high);
	}
}

static void
png_files_read_back(void **state)
{
	uint8_t pixels[7 * 5 * PICTURE_RGBA];
	struct random random = {1};
	struct image_file file;
	struct error err;
	char path[4096];

	for (int i = 0; i < 3; i++) {
		const enum picture_format format =
			(enum picture_format[]){PICTURE_GREY, PICTURE_RGB, PICTURE_RGBA}[i];

		snprintf(path, sizeof path, "%s/image_colours.%d.%d.png", scratch_folder(),
		         getpid(), i);
		for (size_t pixel = 0; pixel < 35; pixel++)
			memset(pixels + pixel * format, (uint8_t)random_bits(&random), format);
		assert_ok(picture_write_png(path, &(struct picture){7, 5, format, pixels}, &err));
		assert_ok(image_open(&file, path, NULL, &err));
		assert_true(file.cols == 7 && file.rows == 5);
		double *values = image_read_values(&file, &err);
		assert_non_null(values);
		for (size_t pixel = 0; pixel < 35; pixel++)
			assert_true(values[pixel] == pixels[pixel * format]);
		free(values);
		image_close(&file);
		assert_ok(watch_allow(path, WATCH_ANY, &err));
		assert_int_equal(truncate(path, 100), 0);
		assert_ok(image_open(&file, path, NULL, &err));
		assert_null(image_read_values(&file, &err));
		assert_non_null(strstr(err.text, "cannot be read as PNG"));
		image_close(&file);
		unlink(path);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lightness_rises_steadily), cmocka_unit_test(stretches_invert),
		cmocka_unit_test(scales_fit_their_values), cmocka_unit_test(png_files_read_back)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
