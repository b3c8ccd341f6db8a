/* Mean images, q-maps and two-time matrices. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/plane/plane.h"
#include "xpcs/plot/pictures.h"

enum { MATRICES_SHOWN = 6, MATRIX_SIDE = 350, LONE_MATRIX_SIDE = 500, BARE_MATRIX_SIDE = 4096 };

/* The share of a matrix that is beyond each end of the palette. */
static const double MATRIX_CLIP = 0.005;

int
xpcs_place_map(struct canvas canvas, const struct chart_panel *panel, struct chart_map map,
               struct error *err)
{
	map.scale = plot_scale(canvas.request, map.scale);
	if (canvas.chart == NULL)
		return plot_map(canvas.request, panel, &map, err);
	chart_panel(canvas.chart, panel);
	chart_map(canvas.chart, &map);
	return 0;
}

static struct chart_panel
detector_panel(const char *title)
{
	return (struct chart_panel){title, .x = {"column (pixel)", AXIS_INTEGER},
	                            .y = {"row (pixel)", AXIS_INTEGER, .reversed = true},
	                            .aspect = 1};
}

int
xpcs_draw_mean(struct canvas canvas, const float *values, size_t rows, size_t cols,
               struct error *err)
{
	const struct chart_panel panel = detector_panel("Mean pattern");

	return xpcs_place_map(canvas, &panel,
	                      (struct chart_map){cols, rows, values,
	                                         .scale = {PALETTE_EMBER, STRETCH_LOG, 0, 0},
	                                         .label = INTENSITY_LABEL},
	                      err);
}

/* A 0 outside all bins means that the pixel was not read. */
static bool
is_measured(const struct xpcs_qmap *qmap, size_t pixel, float mean)
{
	return qmap->mask[pixel] &&
	       (mean != 0 || qmap->fine.labels[pixel] > 0 || qmap->dynamic.labels[pixel] > 0);
}

int
xpcs_draw_result_mean(struct canvas canvas, const struct xpcs_result *result,
                      const struct xpcs_qmap *qmap, struct error *err)
{
	const char *place = result->places->mean_image;
	struct hdf5_shape shape;
	float *values =
		hdf5_read(result->file, place, H5T_NATIVE_FLOAT, XPCS_PIXELS_MAX, &shape, err);
	int status;

	if (values == NULL)
		return -1;
	if (shape.rank < 2 || shape.count == 0 ||
	    shape.count != shape.sizes[shape.rank - 2] * shape.sizes[shape.rank - 1]) {
		status = error_set(err, "%s: %s: is not one image", result->path, place);
	} else {
		const size_t rows = shape.sizes[shape.rank - 2], cols = shape.sizes[shape.rank - 1];

		for (size_t i = 0; qmap->rows == rows && qmap->cols == cols && i < shape.count; i++)
			values[i] = is_measured(qmap, i, values[i]) ? values[i] : NAN;
		status = xpcs_draw_mean(canvas, values, rows, cols, err);
	}
	free(values);
	return status;
}

int
xpcs_draw_qmap(struct canvas canvas, const struct xpcs_qmap *qmap, bool dynamic, struct error *err)
{
	const struct xpcs_partition *partition = dynamic ? &qmap->dynamic : &qmap->fine;
	const struct chart_panel panel = detector_panel("Q-map");
	const size_t count = (size_t)qmap->rows * qmap->cols;
	float *values = memory_zeros(count, sizeof *values, err);
	const struct chart_map map = {qmap->cols,
	                              qmap->rows,
	                              values,
	                              .scale = {.low = 0.5, .high = partition->bin_count + 0.5},
	                              .label = dynamic ? "dynamic bin" : "static bin",
	                              .categories = true};

	if (values == NULL)
		return -1;
	for (size_t i = 0; i < count; i++)
		values[i] = partition->labels[i] > 0 ? (float)partition->labels[i] : NAN;
	const int status = xpcs_place_map(canvas, &panel, map, err);
	free(values);
	return status;
}

int
xpcs_draw_qmap_file(const struct plot_request *request, struct error *err)
{
	static const char *const kinds[] = {"qmap", "static", NULL};
	const int kind = plot_choose_kind(request, kinds, err);
	struct xpcs_qmap qmap;

	if (kind < 0 || xpcs_need_one_file(request, err) < 0 ||
	    xpcs_qmap_read(&qmap, request->files.names[0], err) < 0)
		return -1;
	const int status = xpcs_draw_qmap((struct canvas){request, NULL}, &qmap, kind == 0, err);
	xpcs_qmap_free(&qmap);
	return status;
}

int
xpcs_draw_mean_file(const struct plot_request *request, struct error *err)
{
	static const char *const kinds[] = {"mean", NULL};
	struct xpcs_plane plane;

	if (plot_choose_kind(request, kinds, err) < 0 || xpcs_need_one_file(request, err) < 0 ||
	    xpcs_plane_read(&plane, request->files.names[0], err) < 0)
		return -1;
	const int status = xpcs_draw_mean((struct canvas){request, NULL}, plane.values, plane.rows,
	                                  plane.cols, err);
	free(plane.values);
	return status;
}

/* The matrices to show. */
struct choice {
	size_t count, selected;
	size_t indices[MATRICES_SHOWN];
	int64_t qbins[MATRICES_SHOWN];
};

static bool
is_label(double value)
{
	return value >= 1 && value <= XPCS_BINS_MAX;
}

static int
choose_matrices(const struct plot_request *request, const struct xpcs_result *result,
                struct choice *choice, struct error *err)
{
	struct xpcs_array labels;
	size_t seen = 0;

	*choice = (struct choice){0};
	if (!xpcs_result_has(result, result->places->two_time_bins))
		return error_set(err,
		                 "%s: holds no two-time matrix; xpcs-corr --two-time makes them",
		                 result->path);
	if (xpcs_result_array(result, result->places->two_time_bins, &labels, err) < 0)
		return -1;
	for (size_t i = 0; i < labels.cols; i++)
		choice->selected += is_label(labels.values[i]) &&
		                    xpcs_selects_bin(request, (int64_t)labels.values[i]);
	for (size_t i = 0; i < labels.cols; i++)
		if (is_label(labels.values[i]) &&
		    xpcs_selects_bin(request, (int64_t)labels.values[i]) &&
		    xpcs_is_spread(seen++, choice->selected,
		                   xpcs_panels_shown(request, choice->selected, MATRICES_SHOWN))) {
			choice->indices[choice->count] = i;
			choice->qbins[choice->count++] = (int64_t)labels.values[i];
		}
	free(labels.values);
	return 0;
}

int
xpcs_draw_matrix(struct canvas canvas, const struct xpcs_matrix_view *view, const char *label,
                 double frame_s, struct error *err)
{
	const double end = (double)(view->side * view->step) * (isnan(frame_s) ? 1 : frame_s);
	struct chart_map map = {
		view->side, view->side, view->values, {0, end, 0, end}, .label = "C(t₁, t₂)"};
	char title[2 * LABEL_BYTES];

	snprintf(title, sizeof title, "Two-time, %s", label);
	if (palette_scale_fit(&map.scale, view->values, view->side * view->side, MATRIX_CLIP, err) <
	    0)
		return -1;
	return xpcs_place_map(
		canvas,
		&(struct chart_panel){title, .x = {isnan(frame_s) ? "t₁ (frames)" : "t₁ (s)"},
	                              .y = {isnan(frame_s) ? "t₂ (frames)" : "t₂ (s)"},
	                              .aspect = 1},
		map, err);
}

static int
draw_matrices(struct canvas canvas, const struct xpcs_result *result, const struct choice *choice,
              struct error *err)
{
	const size_t side = canvas.request->bare   ? BARE_MATRIX_SIDE
	                    : canvas.chart == NULL ? LONE_MATRIX_SIDE
	                                           : MATRIX_SIDE;
	enum xpcs_coordinate axes[2];
	int64_t last = 1;

	xpcs_result_axes(result, axes);
	for (size_t i = 0; i < choice->count; i++)
		last = choice->qbins[i] > last ? choice->qbins[i] : last;
	struct xpcs_bin *bins = xpcs_result_bins(result, true, (size_t)last, err);
	int status = bins == NULL ? -1 : 0;

	for (size_t i = 0; status >= 0 && i < choice->count; i++) {
		const int64_t qbin = choice->qbins[i];
		struct xpcs_matrix_view view;
		char label[LABEL_BYTES];

		xpcs_label_bin(label, qbin, bins[qbin - 1], axes);
		status = xpcs_result_matrix(result, choice->indices[i], side, &view, err);
		if (status >= 0)
			status = xpcs_draw_matrix(canvas, &view, label, xpcs_result_frame_s(result),
			                          err);
		free(view.values);
	}
	free(bins);
	return status;
}

int
xpcs_draw_two_time(struct canvas canvas, const struct xpcs_result *result, struct error *err)
{
	const struct plot_request *request = canvas.request;
	struct choice choice;

	if (choose_matrices(request, result, &choice, err) < 0)
		return -1;
	if (canvas.chart != NULL) {
		/* In a report --select is for g2, and may name no bin that has a matrix. */
		if (choice.count == 0 &&
		    choose_matrices(&(struct plot_request){0}, result, &choice, err) < 0)
			return -1;
		choice.count = choice.count > 0;
		return draw_matrices(canvas, result, &choice, err);
	}
	if (choice.count == 0)
		return error_misuse(err, "%s: none of the chosen bins has a two-time matrix",
		                    result->path);
	if (choice.count == 1)
		return draw_matrices(canvas, result, &choice, err);
	if (request->bare)
		return error_misuse(err, "--bare shows one matrix; choose its bin with --select");
	if ((canvas.chart = xpcs_open_grid(request, choice.count, choice.selected, err)) == NULL)
		return -1;
	return chart_close(canvas.chart, draw_matrices(canvas, result, &choice, err), err);
}
