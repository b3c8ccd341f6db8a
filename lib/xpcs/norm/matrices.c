#include "xpcs/norm/matrices.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kv/sorter.h"
#include "xpcs/corr/room.h"
#include "xpcs/norm/diagonals.h"

struct xpcs_matrices {
	const struct kv_header *header;
	const struct kv_table *cells, *frame_sums;
	enum two_time_norm norm;
	const struct xpcs_run *run;
	struct sorter *sorter;
	struct sorter_item held; /* the first record of a later bin, if its bytes are not NULL */
	size_t finished;
	struct kv_batch batch;
	size_t memory; /* for the matrix */
	struct matrix_room matrix;
	struct buffer curves, modes;
};

/* Where arrays of a value per frame or per lag start; each struct xpcs_diagonals has four. */
enum {
	FACTORS,
	WHOLE,
	AGED = WHOLE + 4,
	SCRATCH = AGED + 4,
	CURVE_COUNT = SCRATCH + DIAGONALS_SCRATCH
};

struct xpcs_matrices *
xpcs_matrices_create(const struct kv_header *header, const struct kv_table *const *tables,
                     enum two_time_norm norm, size_t memory, struct error *err)
{
	struct xpcs_matrices *matrices = memory_zeros(1, sizeof *matrices, err);

	if (matrices == NULL)
		return NULL;
	/* The other half is for the matrix, which takes half of what it took in xpcs-corr. */
	*matrices = (struct xpcs_matrices){.header = header,
	                                   .cells = tables[SUMS_C2],
	                                   .frame_sums = tables[SUMS_C2_FRAMES],
	                                   .norm = norm,
	                                   .memory = memory / 2,
	                                   .sorter = sorter_create(memory / 2, err)};
	if (matrices->sorter != NULL)
		return matrices;
	free(matrices);
	return NULL;
}

void
xpcs_matrices_free(struct xpcs_matrices *matrices)
{
	if (matrices == NULL)
		return;
	sorter_free(matrices->sorter);
	kv_batch_free(&matrices->batch);
	xpcs_room_close(&matrices->matrix);
	buffer_free(&matrices->curves);
	buffer_free(&matrices->modes);
	free(matrices);
}

int
xpcs_matrices_add(struct xpcs_matrices *matrices, const struct kv_record *record, struct error *err)
{
	return sorter_add(matrices->sorter,
	                  (struct sorter_item){record->key, record->bytes, record->size, 0}, err);
}

void
xpcs_matrices_settle(struct xpcs_matrices *matrices, const struct xpcs_run *run)
{
	matrices->run = run;
}

static int
add_record(struct xpcs_matrices *matrices, const struct kv_record *record, float *matrix,
           double *frame_sums, struct error *err)
{
	const struct kv_batch *batch = &matrices->batch;
	const uint64_t frames = matrices->run->frames;

	if (kv_decode(&matrices->batch, matrices->header, record, err) < 0)
		return -1;
	const bool cells = batch->table == matrices->cells;
	const int64_t *rows = kv_ints(batch, 0), *cols = cells ? kv_ints(batch, 1) : rows;
	const float *cell_sums = cells ? kv_floats(batch, 2) : NULL;
	for (size_t i = 0; i < batch->rows; i++) {
		const uint64_t row = (uint64_t)rows[i], col = (uint64_t)cols[i];

		if (row > col || col >= frames)
			return error_set(err,
			                 "bin %" PRIu64 ": a two-time sum lies outside the run",
			                 record->key);
		if (cells)
			matrix[xpcs_triangle_row(frames, row) + col - row] += cell_sums[i];
		else
			frame_sums[row] += kv_doubles(batch, 1)[i];
	}
	return 0;
}

static int
add_bin(struct xpcs_matrices *matrices, uint32_t qbin, float *matrix, double *frame_sums,
        struct error *err)
{
	struct sorter_item *item = &matrices->held;
	int status = item->bytes != NULL ? 1 : sorter_next(matrices->sorter, item, err);

	while (status > 0 && item->rank <= qbin) {
		const struct kv_record record = kv_record_at(item->bytes);

		if (item->rank == qbin &&
		    add_record(matrices, &record, matrix, frame_sums, err) < 0)
			return -1;
		status = sorter_next(matrices->sorter, item, err);
	}
	if (status <= 0)
		item->bytes = NULL;
	return status < 0 ? -1 : 0;
}

/*
 * Turn the sum of y in each frame into the factor that normalises its row and column.
 * A frame that is bad, or whose own mean of 0 would be the divisor, gets NaN.
 */
static void
find_factors(const struct xpcs_matrices *matrices, double pixels, double *factors)
{
	const struct xpcs_run *run = matrices->run;
	double mean = 0;

	for (size_t frame = 0; frame < run->frames; frame++)
		if (!xpcs_spans_touch(&run->gaps, frame, frame + 1))
			mean += factors[frame] / run->good_frames;
	for (size_t frame = 0; frame < run->frames; frame++) {
		const double sum = matrices->norm == NORM_TIME ? mean : factors[frame];

		factors[frame] = sum != 0 && !xpcs_spans_touch(&run->gaps, frame, frame + 1)
		                         ? sqrt(pixels) / sum
		                         : NAN;
	}
}

/* Normalise the cells of a row, from the diagonal on. */
ALWAYS_INLINE void
finish_row_loop(float *restrict cells, size_t count, const double *restrict factors)
{
	for (size_t lag = 0; lag < count; lag++)
		cells[lag] = (float)(cells[lag] * factors[0] * factors[lag]);
}

VECTORIZED(finish_row, (float *cells, size_t count, const double *factors), (cells, count, factors))

static struct xpcs_diagonals
diagonals_in(double *curves, struct xpcs_modes *modes, size_t frames)
{
	return (struct xpcs_diagonals){curves, curves + frames, curves + 2 * frames,
	                               curves + 3 * frames, modes};
}

int
xpcs_next_two_time(const struct xpcs_products *products, struct xpcs_two_time *result,
                   struct error *err)
{
	struct xpcs_matrices *matrices = products->matrices;
	const size_t frames = products->frames, span = frames / XPCS_AGES;
	const uint32_t qbin = products->two_time_bins[matrices->finished++];
	const struct xpcs_contrast *counts = &products->contrast[qbin - 1];
	const size_t size = xpcs_triangle_row(frames, frames) * sizeof(float);
	double *curves = buffer_zeros(&matrices->curves, CURVE_COUNT * frames, sizeof *curves);
	struct xpcs_modes *modes = buffer_zeros(&matrices->modes, 2 * frames, sizeof *modes);

	if (curves == NULL || modes == NULL)
		return error_memory(err);
	if (matrices->matrix.start != NULL)
		memset(matrices->matrix.start, 0, size);
	else if (xpcs_room_open(&matrices->matrix, size, size > matrices->memory, err) < 0)
		return -1;
	float *cells = matrices->matrix.start;
	double *factors = curves + FACTORS * frames;
	if (add_bin(matrices, qbin, cells, factors, err) < 0)
		return -1;
	find_factors(matrices, (double)counts->pixels, factors);
	for (size_t row = 0; row < frames; row++)
		finish_row(cells + xpcs_triangle_row(frames, row), frames - row, factors + row);

	const struct finished_matrix matrix = {products,
	                                       qbin,
	                                       cells,
	                                       matrices->norm == NORM_TIME,
	                                       matrices->norm == NORM_STATIC ? 1 : counts->lift,
	                                       curves + SCRATCH * frames};
	*result = (struct xpcs_two_time){
		qbin, cells, diagonals_in(curves + WHOLE * frames, modes, frames),
		diagonals_in(curves + AGED * frames, modes + frames, frames)};
	xpcs_measure_diagonals(&matrix, 0, frames, result->whole);
	for (size_t age = 0; age < XPCS_AGES; age++)
		xpcs_measure_diagonals(&matrix, age * span, span, result->aged);
	return 0;
}
