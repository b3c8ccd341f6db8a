/* g2 as colour, by age and delay. */
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/plot/pictures.h"

enum { MAPS_SHOWN = 6, DELAY_CELLS = 400 };

/* The share of a map that is beyond each end of the palette. */
static const double CLIP = 0.01;

/* One row of cells, which each take the point that is nearest on the log axis. */
static void
fill_row(struct g2_curve curve, struct chart_extent extent, float *cells)
{
	const struct g2_point *point = curve.points, *last = point + curve.count - 1;

	for (size_t i = 0; i < DELAY_CELLS; i++) {
		const double delay = extent.x_first * pow(extent.x_last / extent.x_first,
		                                          ((double)i + 0.5) / DELAY_CELLS);

		while (point < last && delay * delay > g2_delay(point) * g2_delay(point + 1))
			point++;
		cells[i] = delay > g2_delay(last) ? NAN : (float)point->g2;
	}
}

/* Segments are evenly spaced, so a row is a segment's number.  Returns the number of rows. */
static size_t
measure(const struct g2_run *run, struct chart_extent *extent)
{
	const struct g2_point *first = BUFFER_ITEMS(&run->points, struct g2_point),
			      *last = first + BUFFER_COUNT(&run->points, struct g2_point) - 1;
	const size_t rows = (size_t)(last->segment - first->segment) + 1;
	const double unit = g2_delay(first) / first->lag;

	*extent = (struct chart_extent){
		INFINITY, 0, first->frame * unit,
		(last->frame + (last->frame - first->frame) / ((double)rows - 1)) * unit};
	for (const struct g2_point *point = first; point <= last; point++) {
		extent->x_first = fmin(extent->x_first, g2_delay(point));
		extent->x_last = fmax(extent->x_last, g2_delay(point));
	}
	return rows;
}

static int
draw_bin(struct canvas canvas, const struct g2_run *run, const struct g2_point *bin,
         struct chart_map map, float *cells, struct error *err)
{
	const bool timed = !isnan(bin->tau);
	char title[LABEL_BYTES];

	for (size_t i = 0; i < map.width * map.height; i++)
		cells[i] = NAN;
	for (struct g2_curve curve = {0}; xpcs_g2_run_next(run, &curve);)
		if (curve.points->qbin == bin->qbin)
			fill_row(curve, map.extent,
			         cells + (size_t)(curve.points->segment - bin->segment) *
			                         DELAY_CELLS);
	xpcs_label_point(title, run, bin);
	map.values = cells;
	if (palette_scale_fit(&map.scale, cells, map.width * map.height, CLIP, err) < 0)
		return -1;
	return xpcs_place_map(
		canvas,
		&(struct chart_panel){title,
	                              .x = {timed ? "delay τ (s)" : "lag (frames)", AXIS_LOG},
	                              .y = {timed ? "age (s)" : "age (frames)"}},
		map, err);
}

/* Step through the chosen bins of the first segment. */
static bool
next_bin(const struct plot_request *request, const struct g2_run *run, struct g2_curve *curve)
{
	while (xpcs_g2_run_next(run, curve) &&
	       curve->points->segment == BUFFER_ITEMS(&run->points, struct g2_point)->segment)
		if (xpcs_selects_bin(request, curve->points->qbin))
			return true;
	return false;
}

static int
draw_run(const struct plot_request *request, const struct g2_run *run, struct error *err)
{
	struct chart_map map = {DELAY_CELLS, .label = "g2"};
	struct canvas canvas = {request, NULL};
	size_t selected = 0, seen = 0;

	map.height = measure(run, &map.extent);
	if (!(map.extent.y_last > map.extent.y_first && map.extent.x_last > map.extent.x_first) ||
	    map.height > BUFFER_COUNT(&run->points, struct g2_point))
		return error_set(
			err, "%s: a map needs segments in a row, two lags, and the frames of both",
			request->names[0]);
	for (struct g2_curve curve = {0}; next_bin(request, run, &curve);)
		selected++;
	if (selected == 0)
		return error_misuse(err, "%s: has none of the chosen bins", request->names[0]);
	if (selected > 1 && request->bare)
		return error_misuse(err, "--bare shows one map; choose its bin with --select");
	const size_t shown = xpcs_panels_shown(request, selected, MAPS_SHOWN);
	if (selected > 1 && (canvas.chart = xpcs_open_grid(request, shown, selected, err)) == NULL)
		return -1;
	float *cells = memory_zeros(map.height, DELAY_CELLS * sizeof *cells, err);
	int status = cells == NULL ? -1 : 0;
	for (struct g2_curve curve = {0}; status == 0 && next_bin(request, run, &curve);)
		if (xpcs_is_spread(seen++, selected, shown))
			status = draw_bin(canvas, run, curve.points, map, cells, err);
	free(cells);
	return selected > 1 ? chart_close(canvas.chart, status, err) : status;
}

int
xpcs_draw_ages(const struct plot_request *request, struct error *err)
{
	struct g2_run run;
	const int status = xpcs_g2_run_read(&run, request->files.names[0], NULL, err) < 0
	                           ? -1
	                           : draw_run(request, &run, err);

	xpcs_g2_run_free(&run);
	return status;
}
