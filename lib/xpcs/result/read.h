/* Reading result files, ours and others': the current and the older APS layout, and NXxpcs. */
#ifndef SLUICE_XPCS_RESULT_READ_H
#define SLUICE_XPCS_RESULT_READ_H

#include "xpcs/fit/curves.h"
#include "xpcs/qmap/coordinates.h"
#include "xpcs/result/layout.h"

enum { XPCS_MATRIX_FRAMES_MAX = 1 << 18 };

struct xpcs_result {
	const char *path;
	hid_t file;
	const struct xpcs_places *places;
};

/* Rows of `cols` values; the owner frees them. */
struct xpcs_array {
	size_t rows, cols;
	double *values;
};

/* Row `index` of stored spreads, which may be empty; NaN beyond their end. */
struct xpcs_spread xpcs_spread_at(struct xpcs_array spreads, size_t index);

/* The layout of an open file, or NULL if it is not a result. */
const struct xpcs_places *xpcs_result_layout(hid_t file);

MUST_CHECK int xpcs_result_open(struct xpcs_result *result, const char *path, struct error *err);
void xpcs_result_close(struct xpcs_result *result);

/* `place` is one of result->places, and may be NULL. */
bool xpcs_result_has(const struct xpcs_result *result, const char *place);

/* A data set, with all axes but the last folded into rows. */
MUST_CHECK int xpcs_result_array(const struct xpcs_result *result, const char *place,
                                 struct xpcs_array *array, struct error *err);

/* The same for one that must have `count` values if it exists; else *list is left as it is. */
MUST_CHECK int xpcs_result_list(const struct xpcs_result *result, const char *place, size_t count,
                                struct xpcs_array *list, struct error *err);

/* The last row is the intensity of each frame, or NaN for a bad one. */
MUST_CHECK int xpcs_result_intensity(const struct xpcs_result *result, struct xpcs_array *trace,
                                     struct error *err);

/* The seconds that a frame lasts, after stride and average; NaN if the file does not say. */
double xpcs_result_frame_s(const struct xpcs_result *result);

/* The centres of `count` dynamic or static bins, for the caller to free; NaN where unknown. */
MUST_CHECK struct xpcs_bin *xpcs_result_bins(const struct xpcs_result *result, bool dynamic,
                                             size_t count, struct error *err);

/* The coordinates that `along` of those bins gives. */
void xpcs_result_axes(const struct xpcs_result *result, enum xpcs_coordinate axes[2]);

/*
 * Append the value of a data set as text; of a list, the mean of its finite numbers.  `name` is a
 * whole path, or one under /entry or /entry/sample.
 */
MUST_CHECK int xpcs_result_value(const char *path, const char *name, struct buffer *text,
                                 struct error *err);

/* Multi-tau g2; if there is none, the g2 that was taken from the two-time matrices. */
MUST_CHECK int xpcs_result_g2(const struct xpcs_result *result, struct g2_run *run,
                              struct error *err);

/* A two-time matrix for the eye: whole, and averaged over square blocks of `step` frames. */
struct xpcs_matrix_view {
	size_t frames, step, side;
	float *values; /* [side][side]; the owner frees them */
};

/*
 * Read matrix `index` into at most `side_max` blocks a side.  The diagonal holds shot
 * noise, so it is left out of the blocks, or if they are single, copied from its neighbours.
 */
MUST_CHECK int xpcs_result_matrix(const struct xpcs_result *result, size_t index, size_t side_max,
                                  struct xpcs_matrix_view *view, struct error *err);

/* A running mean of matrices, as upper triangles packed by rows.  It starts from zeros. */
struct xpcs_matrix_mean {
	size_t frames;
	float *cells;
	uint32_t *counts; /* of the matrices in which each cell was defined */
};

MUST_CHECK int xpcs_result_add_matrix(const char *path, size_t index,
                                      const struct xpcs_matrix_mean *mean, struct error *err);

/* Copy the upper half to the lower; of single frames, also replace the diagonal. */
void xpcs_matrix_mirror(const struct xpcs_matrix_view *view);

#endif
