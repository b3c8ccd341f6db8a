#include "kde/output/plot.h"

#include <math.h>
#include <stdio.h>

#include "image/formats/esri.h"
#include "image/formats/geotiff.h"
#include "kde/output/files.h"
#include "kde/output/finish.h"
#include "kde/output/picture.h"
#include "table/loaded.h"

enum { SIDE_MAX = 4096, STREAM_MEMORY = 1 << 30 };

static bool
is_density_stream(const struct plot_request *request)
{
	struct error ignored;
	struct kv_reader *reader = kv_open(request->files, &ignored);

	if (reader == NULL)
		return false;
	const char *kind = kv_get(kv_header_of(reader), "kind");
	const bool ours = kind != NULL && strcmp(kind, "kde.tiles") == 0;
	kv_close(reader);
	return ours;
}

static int
view_stream(const struct plot_request *request, struct raster_view *view, struct error *err)
{
	const struct kde_task task = {.paths = request->files, .resources = {1, STREAM_MEMORY}};
	const struct kv_demand demand = {.coverage = KV_EVERYTHING};
	struct kde_density density = {0};
	struct input first;
	const bool failed = input_open(&first, task.paths.names[0], err) < 0 ||
	                    kde_density_from_streams(&density, &first, &task, demand, err) < 0 ||
	                    kde_density_to_view(&density, view, err) < 0;

	kde_density_free(&density);
	return failed ? -1 : 0;
}

/* A table lists cell centres row by row, so the least step between neighbours is the cell. */
static int
infer_grid(const double *xs, const double *ys, size_t count, struct raster_grid *grid,
           struct error *err)
{
	struct kde_extent box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
	double cell = INFINITY;

	for (size_t i = 0; i < count; i++) {
		const double step =
			i == 0 ? 0
			       : fabs(ys[i] != ys[i - 1] ? ys[i] - ys[i - 1] : xs[i] - xs[i - 1]);

		if (!isfinite(xs[i] + ys[i]))
			return error_set(err, "a cell lacks its x or y");
		cell = step > 0 ? fmin(cell, step) : cell;
		box = (struct kde_extent){fmin(box.west, xs[i]), fmin(box.south, ys[i]),
		                          fmax(box.east, xs[i]), fmax(box.north, ys[i])};
	}
	if (isinf(cell))
		return error_set(
			err, "has fewer than two cells that are not 0; draw the raster instead");
	*grid = (struct raster_grid){
		.west = box.west - cell / 2, .south = box.south - cell / 2, .cell = cell};
	return raster_grid_size(grid, round((box.east - box.west) / cell) + 1,
	                        round((box.north - box.south) / cell) + 1, err);
}

static int
view_rows(const struct table_loaded *cells, struct raster_view *view, struct error *err)
{
	const struct raster_grid *grid = &view->grid;
	const double *xs = table_loaded_numbers(cells, "x"), *ys = table_loaded_numbers(cells, "y");
	const double *densities = table_loaded_numbers(cells, "density");

	if (infer_grid(xs, ys, cells->count, &view->grid, err) < 0 ||
	    raster_view_start(view, err) < 0)
		return error_at(err, "%s", table_name(cells->table));
	for (size_t i = 0; i < cells->count; i++) {
		const double x = fmin((xs[i] - grid->west) / grid->cell, (double)grid->columns - 1);
		const double y = fmin((ys[i] - grid->south) / grid->cell, (double)grid->rows - 1);
		const float value = (float)densities[i];

		raster_view_add(view, (size_t)x, grid->rows - 1 - (size_t)y, &value, 1);
	}
	return 0;
}

static int
view_table(const struct plot_request *request, struct raster_view *view, struct error *err)
{
	struct table_loaded cells;
	const int status = table_loaded_open(&cells, request->files, "x y density", "", err) < 0
	                           ? -1
	                           : view_rows(&cells, view, err);

	table_loaded_close(&cells);
	return status;
}

static int
draw(const struct plot_request *request, const struct raster_view *view, struct error *err)
{
	const struct raster_grid *grid = &view->grid;
	const bool sphere = grid->epsg == KDE_WGS84;
	const double side = grid->cell * (double)view->factor, north = raster_north(grid);
	const double latitude = fmin(fabs(grid->south + north) / 2, 75);
	const struct chart_map map = {
		.width = view->width,
		.height = view->height,
		.values = view->values,
		.extent = {grid->west, grid->west + (double)view->width * side, north,
	                   north - (double)view->height * side},
		.scale = plot_scale(request, kde_natural_scale(view)),
		.label = view->description != NULL ? view->description : "density"};
	char x[32] = "x", y[32] = "y";

	if (grid->epsg != 0) {
		snprintf(x, sizeof x, "x (EPSG:%d)", grid->epsg);
		snprintf(y, sizeof y, "y (EPSG:%d)", grid->epsg);
	}
	const struct chart_panel panel = {.x = {sphere ? "longitude (\u00b0)" : x},
	                                  .y = {sphere ? "latitude (\u00b0)" : y},
	                                  .aspect = sphere ? 1 / cos(latitude * KDE_RADIANS) : 1};
	return plot_map(request, &panel, &map, err);
}

enum plot_answer
kde_plot(const struct plot_request *request, struct error *err)
{
	static const char *const kinds[] = {"map", NULL};
	const char *path = request->files.names[0];
	const bool raster = geotiff_is_tiff(request->head, request->head_size) ||
	                    esri_is_header(request->head) || io_has_ending(path, ".flt");
	const bool table = !raster && plot_has_columns(request, "x y density");
	struct raster_view view = {.side_max = SIDE_MAX};

	if (!raster && !table && !is_density_stream(request))
		return PLOT_NOT_MINE;
	if ((raster || table) && request->files.count > 1)
		return error_misuse(err, "a map shows one raster at a time");
	if (plot_choose_kind(request, kinds, err) < 0)
		return PLOT_FAILED;
	int status = raster  ? kde_read_raster(path, &view, err)
	             : table ? view_table(request, &view, err)
	                     : view_stream(request, &view, err);
	if (status == 0 && request->bare)
		kde_clear_zeros(&view);
	if (status == 0)
		status = draw(request, &view, err);
	raster_view_free(&view);
	return status < 0 ? PLOT_FAILED : PLOT_DREW;
}
