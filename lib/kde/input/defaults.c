#include "kde/input/defaults.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/report.h"
#include "kde/input/survey.h"

enum { DIGITS = 6, SHORT_SIDE_CELLS = 250, LONG_SIDE_CELLS_MAX = 10000 };

/* A radius of fewer cells than the least loses weight; a cell chosen for it then gives enough. */
enum { RADIUS_CELLS_LEAST = 2, RADIUS_CELLS_ENOUGH = 4 };

static double
rounded(double value, int digits)
{
	char text[NUMBER_TEXT_MAX];
	const int size = snprintf(text, sizeof text, "%.*e", digits - 1, value);

	number_parse_double(text, (size_t)size, &value);
	return value + 0.0;
}

/* The multiple of `step` on the side of `value` that `direction`, floor or ceil, gives. */
static double
snapped(double value, double step, double (*direction)(double))
{
	return rounded(direction(value / step) * step, 15);
}

static double
power_of_ten_below(double value)
{
	return pow(10, floor(log10(value)));
}

/* Round the radius to what can be typed, and show it. */
static int
set_radius(struct kde_spec *spec, double radius, struct buffer *options, struct error *err)
{
	const double metres = radius * spec->unit_metres;
	const char *unit = !kde_on_sphere(spec) ? "" : metres >= 1000 ? "km" : "m";
	const double shown = unit[0] == '\0' ? radius : metres >= 1000 ? metres / 1000 : metres;
	char text[NUMBER_TEXT_MAX + 2];
	struct quantity length;
	const size_t size = number_format_double(text, rounded(shown, DIGITS));

	snprintf(text + size, sizeof text - size, "%s", unit);
	if (quantity_parse_positive(text, KDE_LENGTH_KINDS, &length, err) < 0)
		return -1;
	spec->radius = kde_on_sphere(spec) ? length.value / spec->unit_metres : length.value;
	buffer_printf(options, " --radius %s", text);
	return 0;
}

/* The box and a radius around it, so that every point keeps its whole weight on the map. */
static struct kde_extent
padded(const struct kde_spec *spec, struct kde_extent box, double radius)
{
	const double poleward = fmax(fabs(box.south), fabs(box.north));
	double across = radius;

	if (kde_on_sphere(spec))
		across = poleward + radius >= 90
		                 ? 180
		                 : asin(sin(radius * KDE_RADIANS) / cos(poleward * KDE_RADIANS)) /
		                           KDE_RADIANS;
	return (struct kde_extent){box.west - across, box.south - radius, box.east + across,
	                           box.north + radius};
}

/* Edges fall on multiples of a given cell, so that maps of different data line up. */
static struct kde_extent
choose_extent(const struct kde_spec *spec, struct kde_extent box, double radius)
{
	struct kde_extent extent = padded(spec, box, radius);
	const double step = spec->grid.cell > 0 ? spec->grid.cell : power_of_ten_below(radius / 10);

	extent = (struct kde_extent){
		snapped(extent.west, step, floor), snapped(extent.south, step, floor),
		snapped(extent.east, step, ceil), snapped(extent.north, step, ceil)};
	if (kde_on_sphere(spec)) {
		extent.south = fmax(extent.south, -90);
		extent.north = fmin(extent.north, 90);
		if (extent.east - extent.west >= 360)
			extent = (struct kde_extent){-180, extent.south, 180, extent.north};
	}
	return extent;
}

static void
show_extent(struct kde_extent extent, struct buffer *options)
{
	const double edges[] = {extent.west, extent.south, extent.east, extent.north};

	for (size_t i = 0; i < COUNT_OF(edges); i++) {
		buffer_text(options, i == 0 ? " --extent " : ",");
		buffer_double(options, edges[i]);
	}
}

static double
width_of(struct kde_extent extent)
{
	return extent.east - extent.west + (extent.east < extent.west ? 360 : 0);
}

static double
choose_cell(struct kde_extent extent, double radius)
{
	const double width = width_of(extent), height = extent.north - extent.south;
	const double usual = fmin(width, height) / SHORT_SIDE_CELLS;
	const double exact =
		fmax(radius < RADIUS_CELLS_LEAST * usual ? radius / RADIUS_CELLS_ENOUGH : usual,
	             fmax(width, height) / LONG_SIDE_CELLS_MAX);
	const double step = power_of_ten_below(exact) * pow(10, 1 - DIGITS);

	return snapped(exact * (1 - 1e-12), step, ceil);
}

/* A GIS looks for a place only between 180 W and 180 E, so a map across that line is opened there.
 */
static struct kde_extent
opened_at_antimeridian(struct kde_extent extent)
{
	struct buffer compact = {0};

	show_extent(extent, &compact);
	if (width_of(extent) < 360)
		report_note("the points lie on both sides of longitude 180, so the map spans all "
		            "longitudes; for a compact one give%s",
		            buffer_string(&compact));
	buffer_free(&compact);
	return (struct kde_extent){-180, extent.south, 180, extent.north};
}

/* Columns that go round the Earth must meet, with no gap and no overlap. */
static double
dividing_the_circle(double cell)
{
	const double columns = fmin(ceil(360 / cell - 1e-6), RASTER_SIDE_MAX);

	return fabs(columns * cell - 360) < 1e-6 * cell ? cell : 360 / columns;
}

static int
choose_grid(struct kde_spec *spec, const struct kde_extent *given, struct kde_extent box,
            struct buffer *options, struct error *err)
{
	const double given_cell = spec->grid.cell;
	struct kde_extent extent = given != NULL ? *given : choose_extent(spec, box, spec->radius);

	if (given_cell == 0)
		spec->grid.cell = choose_cell(extent, spec->radius);
	if (kde_on_sphere(spec) && given == NULL && box.east > 180)
		extent = opened_at_antimeridian(extent);
	if (kde_on_sphere(spec) && width_of(extent) == 360 && (given == NULL || given_cell == 0) &&
	    given_cell <= 180 && (given_cell == 0 || 360 / given_cell <= RASTER_SIDE_MAX))
		spec->grid.cell = dividing_the_circle(spec->grid.cell);
	if (given == NULL)
		show_extent(extent, options);
	if (spec->grid.cell != given_cell) {
		buffer_text(options, " --cell ");
		buffer_double(options, spec->grid.cell);
	}
	return kde_spec_cover(spec, extent, err);
}

/* A chosen radius is at least two cells, of the size that is given or else of the finest default.
 */
static int
choose_radius(struct kde_spec *spec, const struct kde_extent *given,
              const struct kde_survey *survey, struct buffer *options, struct error *err)
{
	const double radius = survey->radius;

	if (!(radius > 0 && isfinite(radius)))
		return error_misuse(err, "all the weight is at one place, so no radius can be "
		                         "chosen; give --radius");
	const double cell =
		spec->grid.cell > 0
			? spec->grid.cell
			: choose_cell(given != NULL ? *given
	                                            : choose_extent(spec, survey->box, radius),
	                              radius);
	if (radius < RADIUS_CELLS_LEAST * cell) {
		report_note("the radius is raised from %.2g cells to %d, so that no weight is lost",
		            radius / cell, RADIUS_CELLS_LEAST);
		return set_radius(spec, RADIUS_CELLS_LEAST * cell * 1.001, options, err);
	}
	return set_radius(spec, radius, options, err);
}

static void
warn_of_weights(const struct kde_survey *survey)
{
	if (fabs(survey->mean_weight - 1) > 1e-9)
		report_warning("the default radius depends on the unit of the weights, as it "
		               "counts a weight of 1 as one point; with a mean weight of 1, not "
		               "%.3g, it would be %.3g times as large; consider --radius",
		               survey->mean_weight, pow(survey->mean_weight, 0.2));
}

static int
report_outside(struct kde_spool *spool, const struct kde_spec *spec, struct error *err)
{
	const int64_t outside = kde_count_outside(spool, spec, err);

	if (outside > 0)
		report_warning("the extent leaves outside %" PRId64 " of %" PRIu64
		               " points, which lie far from the rest; --extent can include them",
		               outside, kde_spool_count(spool));
	return outside < 0 ? -1 : 0;
}

int
kde_choose_defaults(struct kde_spec *spec, const struct kde_extent *given, struct kde_spool *spool,
                    struct buffer *options, struct error *err)
{
	struct kde_survey survey = {0};

	if (spool != NULL && kde_spool_count(spool) == 0)
		return error_set(err, "there are no points to choose a grid from; for an empty map "
		                      "give --radius, --cell and --extent");
	if (spool != NULL && kde_survey(spool, kde_on_sphere(spec), &survey, err) < 0)
		return -1;
	if (spec->radius == 0) {
		if (choose_radius(spec, given, &survey, options, err) < 0)
			return -1;
		warn_of_weights(&survey);
	}
	if (spec->grid.columns > 0)
		return 0;
	if (choose_grid(spec, given, survey.box, options, err) < 0)
		return -1;
	return given == NULL ? report_outside(spool, spec, err) : 0;
}
