/* Reading a two-time matrix band by band, so that one of any size can be looked at. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/result/read.h"

enum { BAND_ROWS = 256 };

struct source {
	char name[128];
	hid_t set;
	int rank;
	size_t index; /* along the first axis, if there are three */
};

struct block {
	double sum, count;
};

static int
open_source(const struct xpcs_result *result, size_t index, struct source *source, size_t *frames,
            struct error *err)
{
	const bool numbered = result->places == &xpcs_aps_places;
	struct hdf5_shape shape;

	if (numbered)
		snprintf(source->name, sizeof source->name, "%s%05zu", result->places->two_time,
		         index + 1);
	else
		snprintf(source->name, sizeof source->name, "%s", result->places->two_time);
	if (hdf5_shape_of(result->file, source->name, &shape, err) < 0)
		return -1;
	*frames = shape.rank == (numbered ? 2 : 3) ? shape.sizes[shape.rank - 1] : 0;
	if (*frames == 0 || *frames > XPCS_MATRIX_FRAMES_MAX ||
	    shape.sizes[shape.rank - 2] != *frames || (!numbered && index >= shape.sizes[0]))
		return error_set(err, "%s: %s: is not a square matrix of up to %d frames",
		                 result->path, source->name, XPCS_MATRIX_FRAMES_MAX);
	source->rank = shape.rank;
	source->index = index;
	source->set = H5Dopen2(result->file, source->name, H5P_DEFAULT);
	return source->set < 0 ? hdf5_fail(result->file, source->name, "cannot be opened", err) : 0;
}

/* `height` rows from `first`, and `width` columns from `first`. */
static herr_t
read_band(const struct source *source, size_t first, size_t height, size_t width, float *band)
{
	const hsize_t start[] = {source->index, first, first}, count[] = {1, height, width};
	const int skipped = 3 - source->rank;
	const hid_t place = H5Dget_space(source->set);
	const hid_t memory = H5Screate_simple(source->rank, count + skipped, NULL);

	H5Sselect_hyperslab(place, H5S_SELECT_SET, start + skipped, NULL, count + skipped, NULL);
	const herr_t status =
		H5Dread(source->set, H5T_NATIVE_FLOAT, memory, place, H5P_DEFAULT, band);
	H5Sclose(memory);
	H5Sclose(place);
	return status;
}

/* `values` begins on the diagonal of this row. */
static void
add_row(const struct xpcs_matrix_view *view, size_t row, const float *values, struct block *blocks)
{
	struct block *const line = blocks + row / view->step * view->side;

	for (size_t column = row + 1; column < view->frames;) {
		struct block *block = &line[column / view->step];
		const size_t edge = (column / view->step + 1) * view->step;

		for (; column < edge && column < view->frames; column++) {
			const float value = values[column - row];

			block->sum += isfinite(value) ? value : 0;
			block->count += isfinite(value) ? 1 : 0;
		}
	}
}

static herr_t
sum_blocks(const struct source *source, const struct xpcs_matrix_view *view, float *band,
           struct block *blocks)
{
	for (size_t first = 0; first < view->frames; first += BAND_ROWS) {
		const size_t width = view->frames - first;
		const size_t height = width < BAND_ROWS ? width : BAND_ROWS;

		if (read_band(source, first, height, width, band) < 0)
			return -1;
		for (size_t row = 0; row < height; row++)
			add_row(view, first + row, band + row * width + row, blocks);
	}
	return 0;
}

void
xpcs_matrix_mirror(const struct xpcs_matrix_view *view)
{
	const size_t side = view->side;
	float *const values = view->values;

	for (size_t row = 0; row < side; row++)
		for (size_t column = row + 1; column < side; column++)
			values[column * side + row] = values[row * side + column];
	for (size_t i = 0; i < side && side > 1; i++) {
		const size_t before = i > 0 ? i - 1 : 1, after = i + 1 < side ? i + 1 : i - 1;

		if (view->step == 1 || isnan(values[i * side + i]))
			values[i * side + i] =
				(values[i * side + before] + values[i * side + after]) / 2;
	}
}

int
xpcs_result_matrix(const struct xpcs_result *result, size_t index, size_t side_max,
                   struct xpcs_matrix_view *view, struct error *err)
{
	struct source source;
	struct block *blocks = NULL;
	float *band = NULL;
	int status = -1;

	*view = (struct xpcs_matrix_view){0};
	if (open_source(result, index, &source, &view->frames, err) < 0)
		return -1;
	view->step = (view->frames + side_max - 1) / side_max;
	view->side = (view->frames + view->step - 1) / view->step;
	if ((band = memory_zeros(view->frames, BAND_ROWS * sizeof *band, err)) != NULL &&
	    (blocks = memory_zeros(view->side * view->side, sizeof *blocks, err)) != NULL) {
		if (sum_blocks(&source, view, band, blocks) < 0)
			hdf5_fail(result->file, source.name, "cannot be read as numbers", err);
		else
			view->values = memory_zeros(view->side * view->side, sizeof(float), err);
	}
	if (blocks != NULL && view->values != NULL) {
		for (size_t i = 0; i < view->side * view->side; i++)
			view->values[i] = (float)(blocks[i].sum / blocks[i].count);
		xpcs_matrix_mirror(view);
		status = 0;
	}
	H5Dclose(source.set);
	free(blocks);
	free(band);
	return status;
}

static herr_t
add_cells(const struct source *source, const struct xpcs_matrix_mean *mean, float *band)
{
	size_t cell = 0;

	for (size_t row = 0; row < mean->frames; row++) {
		const size_t within = row % BAND_ROWS, first = row - within,
			     width = mean->frames - first;

		if (within == 0 && read_band(source, first, width < BAND_ROWS ? width : BAND_ROWS,
		                             width, band) < 0)
			return -1;
		for (size_t column = within; column < width; column++, cell++) {
			const float value = band[within * width + column];

			if (isfinite(value))
				mean->cells[cell] +=
					(value - mean->cells[cell]) / (float)++mean->counts[cell];
		}
	}
	return 0;
}

int
xpcs_result_add_matrix(const char *path, size_t index, const struct xpcs_matrix_mean *mean,
                       struct error *err)
{
	struct xpcs_result result;
	struct source source;
	size_t frames;

	if (xpcs_result_open(&result, path, err) < 0)
		return -1;
	int status = open_source(&result, index, &source, &frames, err);
	if (status == 0) {
		float *band = memory_zeros(frames, BAND_ROWS * sizeof *band, err);

		if (band == NULL)
			status = -1;
		else if (frames != mean->frames)
			status = error_set(err, "%s: %s: has %zu frames, but the run has %zu", path,
			                   source.name, frames, mean->frames);
		else if (add_cells(&source, mean, band) < 0)
			status = hdf5_fail(result.file, source.name, "cannot be read as numbers",
			                   err);
		free(band);
		H5Dclose(source.set);
	}
	xpcs_result_close(&result);
	return status;
}
