/* Seeded random jobs against the definition, summed point by point in long double. */
#include "kde/request.h"
#include "kde/spread/spreader.h"
#include "unit.h"

enum { POINTS_MAX = 60000, PROBES = 150, LOT = 1000 };

struct trial {
	struct random random;
	struct kde_spec spec;
	struct kde_site points[POINTS_MAX];
	size_t count;
	bool negative;
	size_t memory;
	double *sums;
	double error;
};

static struct trial trial;

static double
between(double low, double high)
{
	return low + (high - low) * random_uniform(&trial.random);
}

static double
log_between(double low, double high)
{
	return exp(between(log(low), log(high)));
}

static bool
one_in(uint64_t count)
{
	return random_below(&trial.random, count) == 0;
}

/* In the order of kde_kernels. */
enum { QUARTIC, EPANECHNIKOV, TRIWEIGHT, UNIFORM, TRIANGULAR, GAUSSIAN, KERNELS };

static long double
kernel_at(long double u2)
{
	const long double heights[] = {3 * (1 - u2) * (1 - u2), 2 * (1 - u2),
	                               4 * (1 - u2) * (1 - u2) * (1 - u2), 1, 3 * (1 - sqrtl(u2))};
	const ptrdiff_t kernel = trial.spec.kernel - kde_kernels;

	return kernel == GAUSSIAN ? 8 * exp(-8 * (double)u2) / (1 - exp(-8)) : heights[kernel];
}

/* The chord of an arc, in degrees. */
static long double
chord(long double degrees)
{
	return kde_on_sphere(&trial.spec) ? sin((double)(degrees * M_PIl / 360)) * 360 / M_PIl
	                                  : degrees;
}

/* Weight per square cell; *reached says whether any point is within the radius. */
static double
definition(size_t column, size_t row, bool *reached)
{
	const struct raster_grid *grid = &trial.spec.grid;
	const long double x = grid->west + (column + 0.5L) * grid->cell;
	const long double y = grid->south + (grid->rows - row - 0.5L) * grid->cell;
	const long double cosine = fmaxl(cosl(y * M_PIl / 180), 0);
	long double sum = 0;

	*reached = false;
	for (const struct kde_site *p = trial.points; p < trial.points + trial.count; p++) {
		if (fabsl(p->y - y) > p->radius)
			continue;
		const long double radius = chord(p->radius);
		const long double squeeze =
			kde_on_sphere(&trial.spec) ? cosine * cos(p->y * M_PI / 180) : 1;
		const long double dx = chord(p->x - x), dy = chord(p->y - y);
		const long double u2 = (dy * dy + squeeze * dx * dx) / (radius * radius);
		*reached |= u2 < 1;
		sum += u2 < 1 ? p->weight * kernel_at(u2) / (radius * radius) : 0;
	}
	return (double)(sum * grid->cell * grid->cell / M_PIl);
}

static void
choose_sphere(double columns, double rows, double radius)
{
	struct error err;
	const bool round = one_in(2);
	const double cell =
		round ? 360 / (one_in(2) ? floor(columns) : columns) : log_between(1e-4, 0.5);
	const double height = fmin(rows * cell, 180), west = one_in(2) ? -180 : between(-200, 200);
	const double south = one_in(3) ? 90 - height : one_in(2) ? -90 : between(-90, 90 - height);

	trial.spec.grid = (struct raster_grid){.cell = cell};
	trial.spec.crs = kde_wgs84;
	trial.spec.radius = fmin(radius * cell, 170);
	assert_ok(kde_spec_cover(&trial.spec,
	                         (struct kde_extent){west, south,
	                                             west + (round ? 360 : columns * cell),
	                                             fmin(south + height, 90)},
	                         &err));
}

/* Tight clusters, so that cells are crowded, and a scatter that runs past the edges. */
static void
choose_points(void)
{
	const struct raster_grid *grid = &trial.spec.grid;
	const double margin = 1.2 * trial.spec.radius;
	struct kde_site centre = {0};
	double spread = 0;

	for (size_t i = 0; i < trial.count; i++) {
		struct kde_site point = {
			between(grid->west - margin, raster_x(grid, grid->columns) + margin),
			between(grid->south - margin, raster_north(grid) + margin),
			one_in(50) ? 0 : between(trial.negative ? -1 : 0.1, 2)};

		if (i % (trial.count / 4 + 1) == 0) {
			centre = i > 0 ? point
			               : (struct kde_site){raster_x(grid, 3), raster_y(grid, 0), 0};
			spread = grid->cell * log_between(0.3, 20);
		}
		if (!one_in(5)) {
			point.x = centre.x + spread * random_normal(&trial.random);
			point.y = centre.y + spread * random_normal(&trial.random);
		}
		if (kde_on_sphere(&trial.spec))
			point = (struct kde_site){remainder(point.x, 360),
			                          fmax(-90, fmin(90, point.y)), point.weight};
		point.radius = trial.spec.radius * (trial.spec.varied ? log_between(0.1, 1.05) : 1);
		trial.points[i] = point;
	}
}

static void
choose(uint64_t seed, bool sphere, double radius_least, double count_least, double count_most)
{
	trial.random = (struct random){seed};
	const double columns = between(20, 400), rows = between(20, 300);
	const double radius = log_between(radius_least, 120), cell = log_between(1e-3, 1e3);

	trial.spec = (struct kde_spec){
		.grid = {(size_t)columns, (size_t)rows, cell * between(-1e4, 1e4),
	                 cell * between(-1e4, 1e4), cell},
		.kernel = &kde_kernels[one_in(3) ? QUARTIC : random_below(&trial.random, KERNELS)],
		.radius = radius * cell};
	if (sphere)
		choose_sphere(columns, rows, radius);
	trial.count = (size_t)log_between(count_least, count_most);
	trial.negative = count_least < 100 && one_in(4);
	trial.spec.varied = count_least < 100 && one_in(5);
	trial.memory = one_in(3) ? 1 << 17 : 1 << 26;
	choose_points();
}

static void
compute(int threads)
{
	const struct raster_grid *grid = &trial.spec.grid;
	struct error err;
	struct kde_sums *sums = kde_sums_create(grid, trial.memory, &err);
	struct kde_spreader *spreader = kde_spreader_create(
		&trial.spec, sums, (struct kde_resources){threads, trial.memory}, 1, &err);
	const double *cells;
	uint64_t tile;

	assert_ok(kde_spec_check(&trial.spec, &err));
	for (size_t i = 0; i < trial.count; i += LOT) {
		assert_ok(kde_spreader_prepare(spreader, 0, trial.points + i,
		                               trial.count - i < LOT ? trial.count - i : LOT,
		                               &err));
		assert_ok(kde_spreader_accept(spreader, 0, &err));
	}
	assert_ok(kde_spreader_flush(spreader, &err));
	trial.error = kde_spreader_error(spreader);
	trial.sums = calloc(grid->columns * grid->rows, sizeof *trial.sums);
	while (kde_sums_next(sums, &tile, &cells, &err) > 0) {
		for (size_t i = 0; i < RASTER_TILE_CELLS; i++) {
			const size_t x =
				tile % raster_tiles(grid->columns) * RASTER_TILE + i % RASTER_TILE;
			const size_t y =
				tile / raster_tiles(grid->columns) * RASTER_TILE + i / RASTER_TILE;

			if (x < grid->columns && y < grid->rows)
				trial.sums[y * grid->columns + x] = cells[i];
			else
				require(cells[i] == 0, "a sum lies outside the grid");
		}
	}
	kde_spreader_free(spreader);
	kde_sums_free(sums);
}

static size_t
highest_cell(void)
{
	size_t best = 0;

	for (size_t i = 0; i < trial.spec.grid.columns * trial.spec.grid.rows; i++)
		best = fabs(trial.sums[i]) > fabs(trial.sums[best]) ? i : best;
	return best;
}

/* Probe the highest cell, the edges, where seams lie, and cells anywhere. */
static void
check_exact(uint64_t seed)
{
	const size_t columns = trial.spec.grid.columns, rows = trial.spec.grid.rows,
		     top = highest_cell();
	bool reached;
	const double peak = fabs(definition(top % columns, top / columns, &reached));

	for (size_t probe = 0; probe < PROBES; probe++) {
		size_t x = one_in(4) ? (columns - 1) * one_in(2)
		                     : random_below(&trial.random, columns);
		size_t y = one_in(4) ? (rows - 1) * one_in(2) : random_below(&trial.random, rows);

		x = probe == 0 ? top % columns : x;
		y = probe == 0 ? top / columns : y;
		const double found = trial.sums[y * columns + x],
			     wanted = definition(x, y, &reached);
		require(fabs(found - wanted) <= 1e-9 * peak && (reached || found == 0) &&
		                (trial.negative || found >= 0),
		        "seed %d, %s, radius %g cells, cell %zu %zu: %.17g is not %.17g; the peak "
		        "is %g",
		        (int)seed, trial.spec.kernel->name,
		        trial.spec.radius / trial.spec.grid.cell, x, y, found, wanted, peak);
	}
}

/* $KDE_TRIALS runs more of them. */
static uint64_t
trials(void)
{
	const char *text = getenv("KDE_TRIALS");

	return text != NULL ? strtoull(text, NULL, 10) : 72;
}

static void
run_exact(bool sphere)
{
	for (uint64_t seed = 0; seed < trials(); seed++) {
		choose(seed, sphere, 0.4, 1, 6000);
		compute(1);
		check_exact(seed);
		free(trial.sums);
	}
}

static void
the_plane_is_exact(void **state)
{
	run_exact(false);
}

static void
the_sphere_is_exact(void **state)
{
	run_exact(true);
}

/* More discs than one sweep holds, and crowded cells. */
static void
crowds_are_exact_in_any_number_of_threads(void **state)
{
	for (uint64_t seed = 0; seed < trials() / 9; seed++) {
		choose(seed, seed % 2, 15, 30000, POINTS_MAX);
		trial.spec.kernel = &kde_kernels[seed % 4 < 2   ? QUARTIC
		                                 : seed / 4 % 2 ? TRIWEIGHT
		                                                : EPANECHNIKOV];
		for (size_t i = 0; seed % 8 == 4 && i < trial.count; i += 3)
			trial.points[i].weight *= -1;
		trial.negative = seed % 8 == 4;
		compute(1);
		double *alone = trial.sums;
		compute(3);
		assert_memory_equal(alone, trial.sums,
		                    trial.spec.grid.columns * trial.spec.grid.rows * sizeof *alone);
		check_exact(seed);
		free(alone);
		free(trial.sums);
	}
}

/* Many points on the centres and corners of a few cells, and some on their own. */
static void
choose_lattice(size_t columns, size_t rows, double radius, struct kde_xy place)
{
	trial.random = (struct random){(uint64_t)radius};
	trial.spec = (struct kde_spec){.grid = {columns, rows, 0, 0, 1},
	                               .kernel = &kde_kernels[QUARTIC],
	                               .radius = radius};
	trial.count = 400;
	trial.negative = false;
	trial.memory = 1 << 26;
	for (size_t i = 0; i < trial.count; i++) {
		const uint64_t halves = i % 50 == 0 ? 40 : 8;

		trial.points[i] = (struct kde_site){
			place.x + (double)random_below(&trial.random, halves) / 2,
			place.y + (double)random_below(&trial.random, halves / 4) / 2,
			between(1, 9), radius};
	}
}

/* These radii pass through many centres, which must stay 0 while all within them are not. */
static void
cells_at_the_radius_are_empty(void **state)
{
	static const double radii[] = {5, 12.5, 25, 32.5};

	for (size_t i = 0; i < COUNT_OF(radii); i++) {
		choose_lattice(90, 80, radii[i], (struct kde_xy){35, 36});
		compute(1);
		for (size_t cell = 0; cell < (size_t)90 * 80; cell++) {
			bool reached;
			const double wanted = definition(cell % 90, cell / 90, &reached);

			require(reached ? fabs(trial.sums[cell] - wanted) < 1e-11 &&
			                          trial.sums[cell] > 0
			                : trial.sums[cell] == 0,
			        "radius %g, cell %zu: %g is not %g", radii[i], cell,
			        trial.sums[cell], wanted);
		}
		free(trial.sums);
	}
}

/* A patch that is cut into bands, and grids that hold only a piece of the discs' edges. */
static void
wide_discs_are_exact(void **state)
{
	static const struct {
		size_t columns, rows;
		double radius;
		struct kde_xy place;
	} cases[] = {{1300, 1200, 600.3, {640, 590}},
	             {30, 30, 700, {-480, -480}},
	             {20, 400, 300, {305, 200}},
	             {400, 20, 300, {200, -290}}};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		choose_lattice(cases[i].columns, cases[i].rows, cases[i].radius, cases[i].place);
		compute(2);
		check_exact(i);
		free(trial.sums);
	}
}

static void
a_tolerance_keeps_its_bound(void **state)
{
	size_t approximate = 0;

	for (uint64_t seed = 0; seed < trials() / 3; seed++) {
		choose(seed, seed % 2, 15, 2000, 30000);
		trial.spec.kernel = &kde_kernels[QUARTIC];
		compute(2);
		double *exact = trial.sums;
		const double peak = exact[highest_cell()];
		trial.spec.tolerance = log_between(1e-4, 0.1);
		compute(2);
		require(trial.error <= trial.spec.tolerance * peak,
		        "seed %d: the bound is too wide", (int)seed);
		for (size_t i = 0; i < trial.spec.grid.columns * trial.spec.grid.rows; i++)
			require(fabs(trial.sums[i] - exact[i]) <= trial.error + 1e-9 * peak,
			        "seed %d: %g is not %g, give or take %g", (int)seed, trial.sums[i],
			        exact[i], trial.error);
		approximate += trial.error > 0;
		free(exact);
		free(trial.sums);
	}
	assert_true(approximate >= trials() / 9);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_plane_is_exact),
		cmocka_unit_test(the_sphere_is_exact),
		cmocka_unit_test(crowds_are_exact_in_any_number_of_threads),
		cmocka_unit_test(cells_at_the_radius_are_empty),
		cmocka_unit_test(wide_discs_are_exact),
		cmocka_unit_test(a_tolerance_keeps_its_bound)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
