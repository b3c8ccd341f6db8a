#include "kde/input/defaults.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/report.h"

enum { DIGITS = 6, SHORT_SIDE_CELLS = 250, LONG_SIDE_CELLS_MAX = 10000 };

/* The cells in a radius, where the cell is chosen for its sake. */
enum { RADIUS_CELLS_ENOUGH = 4 };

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
	const double metres = radius * spec->crs.metres;
	const char *unit = !kde_on_sphere(spec) ? "" : metres >= 1000 ? "km" : "m";
	const double shown = unit[0] == '\0' ? radius : metres >= 1000 ? metres / 1000 : metres;
	char text[NUMBER_TEXT_MAX + 2];
	struct quantity length;
	const size_t size = number_format_double(text, rounded(shown, DIGITS));

	snprintf(text + size, sizeof text - size, "%s", unit);
	if (quantity_parse_positive(text, KDE_LENGTH_KINDS, &length, err) < 0)
		return -1;
	spec->radius = kde_on_sphere(spec) ? length.value / spec->crs.metres : length.value;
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
choose_extent(const struct kde_spec *spec, struct kde_extent box, double margin)
{
	struct kde_extent extent = margin > 0 ? padded(spec, box, margin) : box;
	const double size =
		margin > 0 ? margin : fmin(box.east - box.west, box.north - box.south) / 10;
	const double step = spec->grid.cell > 0 ? spec->grid.cell : power_of_ten_below(size / 10);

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
		fmax(radius < KDE_RADIUS_CELLS_LEAST * usual ? radius / RADIUS_CELLS_ENOUGH : usual,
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

/* What the map is to show: the study area, or else the points. */
static struct kde_extent
box_of(const struct kde_spec *spec, const struct kde_choice *choice,
       const struct kde_survey *survey)
{
	struct kde_extent box = choice->area != NULL ? kde_area_box(choice->area) : survey->box;
	const double turn = kde_on_sphere(spec) ? 360 * floor((box.west + 180) / 360) : 0;

	box.west -= turn;
	box.east -= turn;
	return box;
}

static struct kde_extent
extent_for(const struct kde_spec *spec, const struct kde_choice *choice,
           const struct kde_survey *survey, double radius)
{
	if (choice->request->has_extent)
		return choice->request->extent;
	return choose_extent(spec, box_of(spec, choice, survey), choice->area != NULL ? 0 : radius);
}

static int
choose_grid(struct kde_spec *spec, const struct kde_choice *choice, const struct kde_survey *survey,
            struct error *err)
{
	const bool given_extent = choice->request->has_extent;
	const double given_cell = spec->grid.cell;
	struct kde_extent extent =
		extent_for(spec, choice, survey, spec->varied ? survey->widest : spec->radius);

	if (given_cell == 0)
		spec->grid.cell =
			choose_cell(extent, spec->varied ? survey->narrowest : spec->radius);
	if (kde_on_sphere(spec) && !given_extent && box_of(spec, choice, survey).east > 180)
		extent = opened_at_antimeridian(extent);
	if (kde_on_sphere(spec) && width_of(extent) == 360 &&
	    (given_cell == 0 ||
	     (!given_extent && given_cell <= 180 && 360 / given_cell <= RASTER_SIDE_MAX)))
		spec->grid.cell = dividing_the_circle(spec->grid.cell);
	if (!given_extent)
		show_extent(extent, choice->options);
	if (spec->grid.cell != given_cell) {
		buffer_text(choice->options, " --cell ");
		buffer_double(choice->options, spec->grid.cell);
	}
	return kde_spec_cover(spec, extent, err);
}

static void
warn_of_weights(double mean)
{
	if (fabs(mean - 1) > 1e-9)
		report_warning(
			"the default radius depends on the unit of the weights, as it counts a "
			"weight of 1 as one point; with a mean weight of 1, not %.3g, it would be "
			"%.3g times as large; give a --radius, or --radius cv",
			mean, pow(mean, 0.2));
}

/* A chosen radius is at least two cells, of the size that is given or else of the finest default.
 */
static int
choose_radius(struct kde_spec *spec, const struct kde_choice *choice,
              const struct kde_survey *survey, struct error *err)
{
	const bool cross_validate = choice->request->cross_validate;
	double radius = survey->radius;

	if (radius > 0 && cross_validate &&
	    kde_cross_validate(spec, survey, kde_spool_count(choice->spool), choice->threads,
	                       &radius, err) < 0)
		return -1;
	if (!(radius > 0 && isfinite(radius)))
		return error_misuse(err, "all the weight is at one place, so no radius can be "
		                         "chosen; give --radius");
	if (!cross_validate)
		warn_of_weights(survey->weight /
		                (choice->lines > 0 ? (double)choice->lines : survey->count));
	const double cell = spec->grid.cell > 0
	                            ? spec->grid.cell
	                            : choose_cell(extent_for(spec, choice, survey, radius), radius);
	if (radius < KDE_RADIUS_CELLS_LEAST * cell && !spec->listed) {
		report_note("the radius is raised from %.2g cells to %d, so that no weight is lost",
		            radius / cell, KDE_RADIUS_CELLS_LEAST);
		radius = KDE_RADIUS_CELLS_LEAST * cell * 1.001;
	}
	return set_radius(spec, radius, choice->options, err);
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

bool
kde_needs_points(const struct kde_request *request, const struct kde_spec *spec)
{
	const bool has_box = request->has_extent || request->within != NULL;

	return request->adaptive || (spec->radius == 0 && !spec->varied) ||
	       (spec->grid.columns == 0 && (!has_box || (spec->varied && spec->grid.cell == 0)));
}

static int
choose(struct kde_spec *spec, const struct kde_choice *choice, struct kde_survey *survey,
       struct error *err)
{
	const struct kde_request *request = choice->request;

	if (choice->lines > 0 && (request->adaptive || request->cross_validate))
		return error_misuse(err, "--adaptive and --radius cv are for points, not lines");
	if (choice->spool != NULL && kde_spool_count(choice->spool) == 0)
		return error_set(err, "there are no points to choose a radius or a grid from; for "
		                      "an empty map give --radius, --cell and --extent");
	if (choice->spool != NULL &&
	    kde_survey(choice->spool, kde_on_sphere(spec), survey, err) < 0)
		return -1;
	if (spec->radius == 0 && request->input.radius == NULL &&
	    choose_radius(spec, choice, survey, err) < 0)
		return -1;
	if (request->adaptive &&
	    kde_pilot_create(choice->pilot, spec, survey, choice->threads, err) < 0)
		return -1;
	if (spec->grid.columns > 0)
		return 0;
	if (choose_grid(spec, choice, survey, err) < 0)
		return -1;
	return request->has_extent || choice->area != NULL
	               ? 0
	               : report_outside(choice->spool, spec, err);
}

int
kde_choose_defaults(struct kde_spec *spec, const struct kde_choice *choice, struct error *err)
{
	struct kde_survey survey = {0};
	const int status = choose(spec, choice, &survey, err);

	free(survey.sample);
	return status;
}
