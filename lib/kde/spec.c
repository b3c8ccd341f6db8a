#include "kde/spec.h"

#include <math.h>

/* A cell of 1 mm, beyond which degrees in doubles no longer place points well. */
static const double DEGREES_LEAST = 1e-8;
static const double RADIUS_CELLS_LEAST = 1e-6;

const char *const kde_per_names[] = {"unit", "cell", "m2", "ha", "km2", "ft2", "acre", "mi2", NULL};

const char *const kde_edge_names[] = {"none", "uniform", "diggle", NULL};

static const struct {
	const char *label, *line_label;
	double square_metres;
	double metres; /* of the unit in which lines are counted */
} AREAS[] = {{"density per square unit", "length per square unit", 0, 0},
             {"expected count", "expected length", 0, 1000},
             {"density per m\u00b2", "m per m\u00b2", 1, 1},
             {"density per hectare", "m per hectare", 1e4, 1},
             {"density per km\u00b2", "km per km\u00b2", 1e6, 1000},
             {"density per ft\u00b2", "ft per ft\u00b2", 0.09290304, 0.3048},
             {"density per acre", "ft per acre", 4046.8564224, 0.3048},
             {"density per mi\u00b2", "mi per mi\u00b2", 2589988.110336, 1609.344}};

static int
check_sphere(const struct kde_spec *spec, struct error *err)
{
	const struct raster_grid *grid = &spec->grid;
	const double slack = 1e-9;

	if (grid->cell < DEGREES_LEAST || grid->cell > 180)
		return error_misuse(err, "a cell of %g degrees; give --cell from %g to 180",
		                    grid->cell, DEGREES_LEAST);
	if (raster_y(grid, 0) > 90 + slack || raster_y(grid, grid->rows - 1) < -90 - slack ||
	    fabs(grid->west) > 360 || raster_x(grid, grid->columns - 1) - grid->west > 360 + slack)
		return error_misuse(err,
		                    "the grid reaches past a pole, or more than once round the "
		                    "Earth");
	return 0;
}

int
kde_spec_check(const struct kde_spec *spec, struct error *err)
{
	if (raster_grid_check(&spec->grid, err) < 0)
		return -1;
	const double cells = spec->radius / spec->grid.cell;
	const bool fits = spec->listed
	                          ? cells > 0
	                          : cells >= RADIUS_CELLS_LEAST && cells <= KDE_RADIUS_CELLS_MAX;
	if (!fits && !(spec->varied && cells == 0))
		return error_misuse(err,
		                    "the radius is %g cells, but must be from %g to %d; check the "
		                    "units of --radius and --cell",
		                    cells, RADIUS_CELLS_LEAST, KDE_RADIUS_CELLS_MAX);
	if (spec->per > KDE_PER_CELL && !(spec->crs.metres > 0))
		return error_misuse(err, "--per %s needs the unit of x and y; name it with --crs",
		                    kde_per_names[spec->per]);
	if (!(spec->tolerance >= 0 && spec->tolerance <= 0.1))
		return error_misuse(err, "--tolerance must be from 0 to 0.1");
	if (kde_on_sphere(spec) && spec->radius > 180)
		return error_misuse(err, "a radius of %g km reaches past the far side of the Earth",
		                    spec->radius * spec->crs.metres / 1000);
	return kde_on_sphere(spec) && !spec->listed ? check_sphere(spec, err) : 0;
}

int
kde_spec_check_radius(const struct kde_spec *spec, struct error *err)
{
	const double cell = spec->grid.cell;

	if (spec->radius >= cell / 10 || spec->radius == 0 || spec->listed)
		return 0;
	if (kde_on_sphere(spec))
		return error_misuse(
			err,
			"a cell of %g degrees (%.4g km) is over ten times the radius, so most "
			"points would miss the map; give a smaller --cell, with a unit as in 100m",
			cell, cell * spec->crs.metres / 1000);
	return error_misuse(err,
	                    "a cell of %g is over ten times the radius of %g, so most points would "
	                    "miss the map; give a smaller --cell",
	                    cell, spec->radius);
}

/* The area of a cell on the sphere, over the square of its side.  A pole may cut it short. */
static double
area_on_sphere(const struct raster_grid *grid, size_t row)
{
	const double middle = raster_y(grid, row);
	const double up = fmin(grid->cell / 2, 90 - middle),
		     down = fmin(grid->cell / 2, 90 + middle);

	return 2 * cos((middle + (up - down) / 2) * KDE_RADIANS) *
	       sin((up + down) / 2 * KDE_RADIANS) / (grid->cell * KDE_RADIANS);
}

double
kde_row_scale(const struct kde_spec *spec, size_t row)
{
	const double cell = spec->grid.cell, metres = cell * spec->crs.metres;

	if (spec->per == KDE_PER_CELL)
		return kde_on_sphere(spec) ? area_on_sphere(&spec->grid, row) : 1;
	if (spec->per == KDE_PER_UNIT)
		return 1 / (cell * cell);
	return AREAS[spec->per].square_metres / (metres * metres);
}

double
kde_line_scale(const struct kde_spec *spec)
{
	return spec->crs.metres > 0 && spec->per != KDE_PER_UNIT
	               ? spec->crs.metres / AREAS[spec->per].metres
	               : 1;
}

const char *
kde_value_label(const struct kde_spec *spec, bool lines)
{
	return spec->ratio ? "ratio" : lines ? AREAS[spec->per].line_label : AREAS[spec->per].label;
}
