#include "kde/output/plot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "image/formats/esri.h"
#include "image/formats/geotiff.h"
#include "kde/output/files.h"
#include "kde/output/finish.h"
#include "kde/output/picture.h"
#include "kde/sums/facts.h"
#include "table/loaded.h"

enum { SIDE_MAX = 4096, PANELS_MAX = 64, STREAM_MEMORY = 1 << 30 };

static bool
is_density_stream(const struct plot_request *request)
{
	struct error ignored;
	struct kv_reader *reader = kv_open(request->files, &ignored);

	if (reader == NULL)
		return false;
	const char *kind = kv_get(kv_header_of(reader), "kind");
	const bool ours = kind != NULL && strcmp(kind, KDE_KIND) == 0;
	kv_close(reader);
	return ours;
}

static int
view_stream(const struct plot_request *request, struct raster_view *view, struct kde_crs *crs,
            struct error *err)
{
	const struct kde_task task = {.paths = request->files, .resources = {1, STREAM_MEMORY}};
	const struct kv_demand demand = {.coverage = KV_EVERYTHING};
	struct kde_density density = {0};
	struct input first;
	const bool failed =
		input_open(&first, task.paths.names[0], err) < 0 ||
		kde_density_from_streams(&density, &first, &task, demand, err) < 0 ||
		(density.spec.listed &&
	         error_set(err, "%s: the values of --at are no map", request->names[0]) < 0) ||
		kde_density_to_view(&density, view, err) < 0;

	*crs = density.spec.crs;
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

/* The rows of a group stand together. */
static bool
starts_group(const struct table_text *groups, size_t row)
{
	return groups != NULL &&
	       (row == 0 || groups[row].size != groups[row - 1].size ||
	        memcmp(groups[row].bytes, groups[row - 1].bytes, groups[row].size) != 0);
}

static int
view_rows(const struct table_loaded *cells, const char *column, struct raster_view *view,
          struct error *err)
{
	const struct raster_grid *grid = &view->grid;
	const double *xs = table_loaded_numbers(cells, "x"), *ys = table_loaded_numbers(cells, "y");
	const double *values = table_loaded_numbers(cells, column);
	const struct table_text *groups = table_loaded_texts(cells, "group");

	for (size_t i = 0; i < cells->count; i++)
		view->bands += starts_group(groups, i);
	view->description = strdup(column);
	if (infer_grid(xs, ys, cells->count, &view->grid, err) < 0 ||
	    raster_view_start(view, err) < 0)
		return -1;
	for (size_t i = 0, band = 0; i < cells->count; i++) {
		const double x = (xs[i] - grid->west) / grid->cell,
			     y = (ys[i] - grid->south) / grid->cell;
		const float value = (float)values[i];

		if (fabs(remainder(x - 0.5, 1)) + fabs(remainder(y - 0.5, 1)) > 0.25)
			return error_set(err, "its places are not the cells of a grid");
		if (starts_group(groups, i)) {
			band += i > 0;
			view->names[band] = strndup(groups[i].bytes, groups[i].size);
		}
		raster_view_add(view, band, (size_t)x, grid->rows - 1 - (size_t)y, &value, 1);
	}
	return 0;
}

static int
view_table(const struct plot_request *request, struct raster_view *view, struct error *err)
{
	const bool ratio = !plot_has_columns(request, "density");
	struct table_loaded cells;
	int status = table_loaded_open(&cells, request->files, ratio ? "x y ratio" : "x y density",
	                               plot_has_columns(request, "group") ? "group" : "", err);

	if (status == 0 && view_rows(&cells, ratio ? "ratio" : "density", view, err) < 0)
		status = error_at(err, "%s", request->names[0]);
	table_loaded_close(&cells);
	return status;
}

/* Keep the bands that --select names.  A band with no name goes by its number. */
static int
select_bands(const struct plot_request *request, struct raster_view *view, struct error *err)
{
	const size_t size = view->width * view->height;
	size_t kept = 0;

	if (view->bands == 1)
		return 0;
	for (size_t band = 0; band < view->bands; band++) {
		char *name = view->names[band], number[NUMBER_TEXT_MAX];

		number_format_int(number, (int64_t)band + 1);
		view->names[band] = NULL;
		if (!plot_selects(request, name != NULL ? name : number)) {
			free(name);
			continue;
		}
		memmove(view->values + kept * size, view->values + band * size,
		        size * sizeof *view->values);
		view->names[kept++] = name != NULL ? name : strdup(number);
	}
	view->bands = kept;
	if (kept == 0)
		return error_misuse(err, "--select names none of the bands");
	if (kept > (request->bare ? 1 : PANELS_MAX))
		return error_misuse(err,
		                    "there are %zu bands, but room for %d; choose with --select",
		                    kept, request->bare ? 1 : PANELS_MAX);
	return 0;
}

/* Small maps, all on one scale. */
static int
draw_bands(const struct plot_request *request, const struct raster_view *view,
           struct chart_panel panel, struct chart_map map, struct error *err)
{
	const size_t columns = (size_t)ceil(sqrt((double)view->bands));
	struct chart *chart =
		chart_open(&request->page, (view->bands + columns - 1) / columns, columns, err);

	if (chart == NULL)
		return -1;
	for (size_t band = 0; band < view->bands;
	     band++, map.values += view->width * view->height) {
		panel.title = view->names[band];
		chart_panel(chart, &panel);
		chart_map(chart, &map);
	}
	return chart_close(chart, 0, err);
}

static int
draw(const struct plot_request *request, const struct raster_view *view, const struct kde_crs *crs,
     struct error *err)
{
	const struct raster_grid *grid = &view->grid;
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
	char x[64] = "x", y[64] = "y";

	if (kde_crs_known(crs)) {
		snprintf(x, sizeof x, "x (%.50s)", kde_crs_name(crs));
		snprintf(y, sizeof y, "y (%.50s)", kde_crs_name(crs));
	}
	const struct chart_panel panel = {.title = view->names[0],
	                                  .x = {crs->sphere ? "longitude (\u00b0)" : x},
	                                  .y = {crs->sphere ? "latitude (\u00b0)" : y},
	                                  .aspect = crs->sphere ? 1 / cos(latitude * KDE_RADIANS)
	                                                        : 1};
	return view->bands > 1 ? draw_bands(request, view, panel, map, err)
	                       : plot_map(request, &panel, &map, err);
}

enum plot_answer
kde_plot(const struct plot_request *request, struct error *err)
{
	static const char *const kinds[] = {"map", NULL};
	const char *path = request->files.names[0];
	const bool raster = geotiff_is_tiff(request->head, request->head_size) ||
	                    esri_is_header(request->head) || io_has_ending(path, ".flt");
	const bool table = !raster && (plot_has_columns(request, "x y density") ||
	                               plot_has_columns(request, "x y ratio"));
	struct kde_crs crs = {0};
	struct raster_view view = {.side_max = SIDE_MAX};

	if (!raster && !table && !is_density_stream(request))
		return PLOT_NOT_MINE;
	if ((raster || table) && request->files.count > 1)
		return error_misuse(err, "a map shows one raster at a time");
	if (plot_choose_kind(request, kinds, err) < 0)
		return PLOT_FAILED;
	int status = raster  ? kde_read_raster(path, &view, &crs, err)
	             : table ? view_table(request, &view, err)
	                     : view_stream(request, &view, &crs, err);
	if (status == 0)
		status = select_bands(request, &view, err);
	if (status == 0 && request->bare)
		kde_clear_zeros(&view);
	if (status == 0)
		status = draw(request, &view, &crs, err);
	raster_view_free(&view);
	return status < 0 ? PLOT_FAILED : PLOT_DREW;
}
