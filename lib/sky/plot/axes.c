#include "sky/plot/axes.h"

#include <stdio.h>

enum { PROBES = 21, LINE_POINTS = 200, LINES_WANTED = 5, LABEL_MAX = 64 };

static const double BEND_MAX = 0.01; /* of a side: how far coordinates may stray from the axes */
static const double SPAN_MIN = 0.01; /* degrees; under this, ticks would need too many digits */

static const char *const SHORT_NAMES[][2] = {{"RA", "Dec"}, {"l", "b"}, {"λ", "β"}, {"SGL", "SGB"}};
static const char *const AXIS_NAMES[][2] = {
	{"RA (°)", "Dec (°)"},
	{"galactic longitude (°)", "galactic latitude (°)"},
	{"ecliptic longitude (°)", "ecliptic latitude (°)"},
	{"supergalactic longitude (°)", "supergalactic latitude (°)"}};

static int
kind_of(const struct sky_preview *preview)
{
	const enum sky_system system = sky_wcs_frame(preview->wcs)->system;

	return system == SKY_GALACTIC        ? 1
	       : system == SKY_ECLIPTIC      ? 2
	       : system == SKY_SUPERGALACTIC ? 3
	                                     : 0;
}

/* The longitude and latitude at these shares of the preview's width and height. */
static struct sky_point
place_at(const struct sky_preview *preview, double across, double up)
{
	const struct sky_point pixel = {across * (double)(preview->width * preview->factor) - 0.5,
	                                up * (double)(preview->height * preview->factor) - 0.5};
	struct sky_direction direction;
	struct sky_point place;

	sky_wcs_to_sky(preview->wcs, &pixel, 1, &direction);
	if (isnan(direction.r[0]))
		return (struct sky_point){NAN, NAN};
	sky_to_frame(sky_wcs_frame(preview->wcs), direction, &place.x, &place.y);
	return place;
}

static bool
follows_axes(const struct sky_preview *preview, struct chart_extent extent)
{
	const double width = extent.x_last - extent.x_first,
		     height = extent.y_last - extent.y_first;

	for (int row = 0; row <= 4; row++) {
		for (int column = 0; column <= 4; column++) {
			const struct sky_point at = place_at(preview, column / 4.0, row / 4.0);

			if (!(fabs((at.x - extent.x_first) / width - column / 4.0) < BEND_MAX &&
			      fabs((at.y - extent.y_first) / height - row / 4.0) < BEND_MAX))
				return false;
		}
	}
	return fmin(fabs(width), fabs(height)) > SPAN_MIN;
}

static struct sky_axes
axes_over(const struct sky_preview *preview, struct chart_extent extent, const char *const names[2])
{
	const double per_x = (double)preview->width / fabs(extent.x_last - extent.x_first);
	const double per_y = (double)preview->height / fabs(extent.y_last - extent.y_first);

	return (struct sky_axes){
		.panel = {.x = {.label = names[0], .from = extent.x_first, .to = extent.x_last},
	                  .y = {.label = names[1], .from = extent.y_first, .to = extent.y_last},
	                  .aspect = per_y / per_x},
		.extent = extent};
}

/* FITS counts pixels from 1. */
struct sky_axes
sky_choose_axes(const struct sky_preview *preview)
{
	static const char *const pixel_names[] = {"x (pixels)", "y (pixels)"};
	struct sky_axes axes = axes_over(
		preview,
		(struct chart_extent){0.5, 0.5 + (double)(preview->width * preview->factor), 0.5,
	                              0.5 + (double)(preview->height * preview->factor)},
		pixel_names);

	if (preview->wcs == NULL)
		return axes;
	const struct chart_extent sky = {place_at(preview, 0, 0.5).x, place_at(preview, 1, 0.5).x,
	                                 place_at(preview, 0.5, 0).y, place_at(preview, 0.5, 1).y};
	axes.needs_lines = true;
	return follows_axes(preview, sky) ? axes_over(preview, sky, AXIS_NAMES[kind_of(preview)])
	                                  : axes;
}

/* The range of each coordinate, a little widened.  Longitudes run on through 0 or 360. */
static void
find_ranges(const struct sky_preview *preview, double low[2], double high[2])
{
	static const double limits[2] = {180, 90};
	double middle = place_at(preview, 0.5, 0.5).x;

	low[0] = low[1] = high[0] = high[1] = NAN;
	for (int row = 0; row < PROBES; row++) {
		for (int column = 0; column < PROBES; column++) {
			const struct sky_point at =
				place_at(preview, column / (PROBES - 1.0), row / (PROBES - 1.0));

			middle = isnan(middle) ? at.x : middle;
			const double values[2] = {middle + remainder(at.x - middle, 360), at.y};
			for (int axis = 0; axis < 2; axis++) {
				low[axis] = fmin(low[axis], values[axis]);
				high[axis] = fmax(high[axis], values[axis]);
			}
		}
	}
	for (int axis = 0; axis < 2; axis++) {
		const double margin = (high[axis] - low[axis]) / PROBES,
			     center = axis == 0 ? middle : 0;

		low[axis] = fmax(low[axis] - margin, center - limits[axis] + 1e-6);
		high[axis] = fmin(high[axis] + margin, center + limits[axis] - 1e-6);
	}
}

static double
round_step(double span)
{
	const double rough = span / LINES_WANTED, unit = pow(10, floor(log10(rough)));

	return rough > 35   ? 60
	       : rough > 15 ? 30
	                    : unit * (rough > 6 * unit     ? 10
	                              : rough > 2.5 * unit ? 5
	                              : rough > 1.2 * unit ? 2
	                                                   : 1);
}

/* Text is dark, so it gets a white ground, in shares of the picture's longer side. */
static void
draw_label(struct chart *chart, const struct sky_preview *preview, double x, double y,
           const char *text)
{
	static const struct colour white = {255, 255, 255};
	const double side = (double)int_max(preview->hdu->width, preview->hdu->height);
	const double right = x + side * (0.012 + 0.0135 * (double)strlen(text));
	const double bottom = y - 0.004 * side, top = y + 0.032 * side;

	if (right > (double)preview->hdu->width)
		return;
	chart_series(chart, &(struct chart_series){.style = CHART_BLOCKS,
	                                           .count = 1,
	                                           .x = &x,
	                                           .y = &bottom,
	                                           .x_end = &right,
	                                           .y_end = &top,
	                                           .colour = &white});
	chart_label(chart, x, y, text);
}

/* Where coordinate `axis` has this value, while the other runs from `from` to `to`. */
static void
draw_line(struct chart *chart, const struct sky_preview *preview, int axis, double value,
          double from, double to)
{
	static const struct colour colour = {230, 159, 0};
	const double width = (double)preview->hdu->width, height = (double)preview->hdu->height;
	double x[LINE_POINTS], y[LINE_POINTS];
	int first = -1, last = -1;
	char label[LABEL_MAX];

	for (int i = 0; i < LINE_POINTS; i++) {
		const double other = from + (to - from) * i / (LINE_POINTS - 1);
		const struct sky_direction direction =
			sky_from_frame(sky_wcs_frame(preview->wcs), axis == 0 ? value : other,
		                       axis == 0 ? other : value);
		struct sky_point at;

		sky_wcs_to_pixels(preview->wcs, &direction, 1, &at);
		const bool jumps = i > 0 && fabs(at.x + 1 - x[i - 1]) > width / 4;
		const bool shows = at.x > -0.5 && at.x < width - 0.5 && at.y > -0.5 &&
		                   at.y < height - 0.5 && !jumps;
		x[i] = shows ? at.x + 1 : NAN;
		y[i] = shows ? at.y + 1 : NAN;
		first = first < 0 && shows ? i : first;
		last = shows ? i : last;
	}
	if (last - first < LINE_POINTS / 8)
		return;
	chart_series(chart, &(struct chart_series){.style = CHART_DASHES,
	                                           .count = LINE_POINTS,
	                                           .x = x,
	                                           .y = y,
	                                           .colour = &colour});
	const int at = first + (last - first) * (axis == 0 ? 2 : 5) / 9;
	snprintf(label, sizeof label, "%s %.9g°", SHORT_NAMES[kind_of(preview)][axis],
	         axis == 0 ? value - 360 * floor(value / 360) : value);
	if (!isnan(x[at]))
		draw_label(chart, preview, x[at], y[at], label);
}

void
sky_draw_lines(struct chart *chart, const struct sky_preview *preview)
{
	double low[2], high[2];

	find_ranges(preview, low, high);
	for (int axis = 0; axis < 2 && high[axis] - low[axis] > 1e-9; axis++) {
		const double step = round_step(high[axis] - low[axis]);

		for (int64_t i = llround(ceil(low[axis] / step)); (double)i * step < high[axis];
		     i++)
			draw_line(chart, preview, axis, (double)i * step, low[1 - axis],
			          high[1 - axis]);
	}
}
