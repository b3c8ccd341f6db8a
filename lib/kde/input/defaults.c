#include "kde/input/defaults.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/report.h"
#include "kde/input/survey.h"

enum { DIGITS = 6, SHORT_SIDE_CELLS = 250, LONG_SIDE_CELLS_MAX = 10000 };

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

static int
choose_radius(struct kde_spec *spec, double radius, struct buffer *options, struct error *err)
{
	const double metres = radius * spec->unit_metres;
	char text[NUMBER_TEXT_MAX + 2];
	struct quantity length;

	if (!(radius > 0 && isfinite(radius)))
		return error_misuse(err, "all the weight is at one place, so no radius can be "
		                         "chosen; give --radius");
	const double shown = !kde_on_sphere(spec) ? radius
	                     : metres >= 1000     ? metres / 1000
	                                          : metres;
	const size_t size = number_format_double(text, rounded(shown, DIGITS));
	snprintf(text + size, sizeof text - size, "%s",
	         !kde_on_sphere(spec) ? ""
	         : metres >= 1000     ? "km"
	                              : "m");
	if (quantity_parse_positive(text, KDE_LENGTH_KINDS, &length, err) < 0)
		return -1;
	spec->radius = kde_on_sphere(spec) ? length.value / spec->unit_metres : length.value;
	buffer_printf(options, " --radius %s", text);
	return 0;
}

/* The box and a radius around it, so that every point keeps its whole weight on the map. */
static struct kde_extent
padded(const struct kde_spec *spec, struct kde_extent box)
{
	const double radius = spec->radius, poleward = fmax(fabs(box.south), fabs(box.north));
	double across = radius;

	if (kde_on_sphere(spec))
		across = poleward + radius >= 90
		                 ? 180
		                 : asin(sin(radius * KDE_RADIANS) / cos(poleward * KDE_RADIANS)) /
		                           KDE_RADIANS;
	const double turn = kde_on_sphere(spec) ? 360 * floor((box.west - across + 180) / 360) : 0;
	return (struct kde_extent){box.west - across - turn, box.south - radius,
	                           box.east + across - turn, box.north + radius};
}

/* Edges fall on multiples of a given cell, so that maps of different data line up. */
static struct kde_extent
choose_extent(const struct kde_spec *spec, struct kde_extent box, struct buffer *options)
{
	struct kde_extent extent = padded(spec, box);
	const double step =
		spec->grid.cell > 0 ? spec->grid.cell : power_of_ten_below(spec->radius / 10);

	extent = (struct kde_extent){
		snapped(extent.west, step, floor), snapped(extent.south, step, floor),
		snapped(extent.east, step, ceil), snapped(extent.north, step, ceil)};
	if (kde_on_sphere(spec)) {
		extent.south = fmax(extent.south, -90);
		extent.north = fmin(extent.north, 90);
		if (extent.east - extent.west >= 360)
			extent = (struct kde_extent){-180, extent.south, 180, extent.north};
	}
	const double edges[] = {extent.west, extent.south, extent.east, extent.north};
	for (size_t i = 0; i < COUNT_OF(edges); i++) {
		buffer_text(options, i == 0 ? " --extent " : ",");
		buffer_double(options, edges[i]);
	}
	return extent;
}

static double
choose_cell(struct kde_extent extent, struct buffer *options)
{
	const double width = extent.east - extent.west + (extent.east < extent.west ? 360 : 0);
	const double height = extent.north - extent.south;
	const double exact = fmax(fmin(width, height) / SHORT_SIDE_CELLS,
	                          fmax(width, height) / LONG_SIDE_CELLS_MAX);
	const double step = power_of_ten_below(exact) * pow(10, 1 - DIGITS);
	const double cell = snapped(exact * (1 - 1e-12), step, ceil);

	buffer_text(options, " --cell ");
	buffer_double(options, cell);
	return cell;
}

int
kde_choose_grid(struct kde_spec *spec, struct kde_extent extent, struct buffer *options,
                struct error *err)
{
	if (spec->grid.cell == 0)
		spec->grid.cell = choose_cell(extent, options);
	return kde_spec_cover(spec, extent, err);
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
kde_choose_defaults(struct kde_spec *spec, struct kde_spool *spool, struct buffer *options,
                    struct error *err)
{
	struct kde_survey survey = {0};

	if (kde_spool_count(spool) == 0)
		return error_set(err,
		                 "there are no points to choose a grid from; for an empty map give "
		                 "--radius, --cell and --extent");
	if (kde_survey(spool, kde_on_sphere(spec), &survey, err) < 0 ||
	    (spec->radius == 0 && choose_radius(spec, survey.radius, options, err) < 0))
		return -1;
	if (spec->grid.columns > 0)
		return 0;
	if (kde_choose_grid(spec, choose_extent(spec, survey.box, options), options, err) < 0)
		return -1;
	return report_outside(spool, spec, err);
}
