/* Heat maps and pictures inside a panel. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "image/chart/parts.h"

enum { PALETTE_STOPS = 64 };

/* Cells of the source laid on a grid that suits the panel. */
struct grid {
	size_t width, height;
	struct chart_extent extent;
};

/* The source's cells from `start` up to `end` fall in one of the grid's. */
struct run {
	size_t start, end;
};

/* About a cell a pixel.  Large cells are repeated, since viewers of PDF and SVG would blur them. */
static size_t
cells_for(size_t source, double pixels)
{
	const size_t most = (size_t)fmax(pixels, 2);

	return source > most ? most : most / source * source;
}

static struct grid
lay_grid(const struct chart *chart, size_t width, size_t height, struct chart_extent extent)
{
	if (extent.x_first == extent.x_last || extent.y_first == extent.y_last)
		extent = (struct chart_extent){-0.5, (double)width - 0.5, -0.5,
		                               (double)height - 0.5};
	return (struct grid){
		cells_for(width, 0.8 * chart->zoom * chart->width / (double)chart->columns),
		cells_for(height, 0.8 * chart->zoom * chart->height / (double)chart->rows), extent};
}

static struct run
run_of(size_t cell, size_t cells, size_t source)
{
	const size_t start = cell * source / cells, end = (cell + 1) * source / cells;

	return (struct run){start, end > start ? end : start + 1};
}

static float
block_mean(const struct chart_map *map, struct run across, struct run down)
{
	double sum = 0, count = 0;

	if (map->categories)
		return map->values[(down.start + down.end) / 2 * map->width +
		                   (across.start + across.end) / 2];
	for (size_t y = down.start; y < down.end; y++)
		for (size_t x = across.start; x < across.end; x++) {
			const float value = map->values[y * map->width + x];

			sum += isfinite(value) ? value : 0;
			count += isfinite(value) ? 1 : 0;
		}
	return (float)(sum / count);
}

/* Begin the clause for the grid's RGBA cells, and return room for them, or NULL. */
static uint8_t *
add_cells(struct panel *panel, const struct grid *grid)
{
	/* gnuplot cannot lay cells on a log axis, so they go on a second one, of logarithms. */
	const bool logarithmic = panel->x.kind == AXIS_LOG;
	struct chart_extent edges = grid->extent;

	axis_include(&panel->x, edges.x_first);
	axis_include(&panel->x, edges.x_last);
	edges.x_first = logarithmic ? log(edges.x_first) : edges.x_first;
	edges.x_last = logarithmic ? log(edges.x_last) : edges.x_last;
	const double dx = (edges.x_last - edges.x_first) / (double)grid->width;
	const double dy = (edges.y_last - edges.y_first) / (double)grid->height;
	axis_include(&panel->y, edges.y_first);
	axis_include(&panel->y, edges.y_last);
	panel->x.snug = panel->y.snug = true;
	buffer_text(&panel->settings, "unset grid\n");
	buffer_printf(
		chart_panel_clause(panel),
		"binary array=(%zu,%zu) format='%%uchar%%uchar%%uchar%%uchar' dx=%.17e dy=%.17e "
		"%s %s origin=(%.17e,%.17e) using 1:2:3:4 %swith rgbalpha",
		grid->width, grid->height, fabs(dx), fabs(dy), dx < 0 ? "flipx" : "",
		dy < 0 ? "flipy" : "", fmin(edges.x_first, edges.x_last) + fabs(dx) / 2,
		fmin(edges.y_first, edges.y_last) + fabs(dy) / 2, logarithmic ? "axes x2y1 " : "");
	return buffer_extend(&panel->data, grid->width * grid->height * PICTURE_RGBA);
}

/* The bar is linear in the value, or in its logarithm; other stretches bend its colours. */
static void
add_colour_bar(struct panel *panel, const struct chart_map *map, const struct colour_scale *scale)
{
	const bool logarithmic = scale->stretch == STRETCH_LOG;
	struct buffer *script = &panel->settings;

	buffer_text(script, "set palette defined (");
	for (int stop = 0; stop <= PALETTE_STOPS; stop++) {
		const double place = (double)stop / PALETTE_STOPS;
		const double share = (palette_scale_value(scale, place) - scale->low) /
		                     (scale->high - scale->low);
		const struct colour colour = palette_colour(scale->palette, place);

		buffer_printf(script, "%s%f '#%02x%02x%02x'", stop == 0 ? "" : ", ",
		              logarithmic ? place : share, colour.red, colour.green, colour.blue);
	}
	buffer_text(script, ")\n");
	axis_free(&panel->bar);
	axis_start(&panel->bar, 'c',
	           &(struct chart_axis){map->label,
	                                logarithmic       ? AXIS_LOG
	                                : map->categories ? AXIS_INTEGER
	                                                  : AXIS_LINEAR,
	                                scale->low, scale->high});
	/* gnuplot draws the bar only for a plot that uses the palette. */
	buffer_text(&panel->clauses, ", NaN with lines linecolor palette fraction 0");
	panel->has_colour_bar = true;
}

static int
draw_map(struct chart *chart, const struct chart_map *map, const struct grid *grid, float *cells,
         struct error *err)
{
	const size_t count = grid->width * grid->height;
	struct colour_scale scale = map->scale;

	for (size_t i = 0; i < count; i++)
		cells[i] = block_mean(map, run_of(i % grid->width, grid->width, map->width),
		                      run_of(i / grid->width, grid->height, map->height));
	if (!(scale.low < scale.high) && palette_scale_fit(&scale, cells, count, 0, err) < 0)
		return -1;
	if (scale.stretch == STRETCH_LOG && scale.low <= 0)
		return error_misuse(err, "a log stretch needs a range above 0");

	uint8_t *rgba = add_cells(&chart->panel, grid);
	if (rgba == NULL)
		return error_memory(err);
	picture_paint(rgba, cells, count, &scale);
	add_colour_bar(&chart->panel, map, &scale);
	return 0;
}

void
chart_map(struct chart *chart, const struct chart_map *map)
{
	if (map->width == 0 || map->height == 0)
		return;

	const struct grid grid = lay_grid(chart, map->width, map->height, map->extent);
	float *cells = memory_zeros(grid.width * grid.height, sizeof *cells, &chart->failure);
	if (cells == NULL || draw_map(chart, map, &grid, cells, &chart->failure) < 0)
		chart->failed = true;
	free(cells);
}

/* `channel` counts through red, green, blue and alpha. */
static uint8_t
channel_mean(const struct picture *picture, size_t channel, struct run across, struct run down)
{
	const size_t offset = picture->format == PICTURE_GREY ? 0 : channel;
	const size_t count = (across.end - across.start) * (down.end - down.start);
	size_t sum = count / 2;

	if (channel == 3 && picture->format != PICTURE_RGBA)
		return UINT8_MAX;
	for (size_t y = down.start; y < down.end; y++)
		for (size_t x = across.start; x < across.end; x++)
			sum += picture->pixels[(y * picture->width + x) * picture->format + offset];
	return (uint8_t)(sum / count);
}

void
chart_picture(struct chart *chart, const struct picture *picture, struct chart_extent extent)
{
	if (picture->width == 0 || picture->height == 0)
		return;

	const struct grid grid = lay_grid(chart, picture->width, picture->height, extent);
	uint8_t *rgba = add_cells(&chart->panel, &grid);
	for (size_t i = 0; rgba != NULL && i < grid.width * grid.height; i++)
		for (size_t channel = 0; channel < PICTURE_RGBA; channel++)
			*rgba++ =
				channel_mean(picture, channel,
			                     run_of(i % grid.width, grid.width, picture->width),
			                     run_of(i / grid.width, grid.height, picture->height));
}
