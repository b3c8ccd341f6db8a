#include "xpcs/norm/matrices.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kv/sorter.h"

struct xpcs_matrices {
	const struct kv_header *header;
	const struct kv_table *cells, *frame_sums;
	enum two_time_norm norm;
	const struct xpcs_run *run;
	struct sorter *sorter;
	struct sorter_item held; /* the first record of a later bin, if its bytes are not NULL */
	size_t finished;
	struct kv_batch batch;
	struct buffer matrix, curves;
};

/* Arrays of a value per frame or per lag. */
enum { FACTORS, GOOD, G2, VARIANCE, PAIRS, AGED_G2, AGED_PAIRS, ROW, CURVE_COUNT };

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
	buffer_free(&matrices->matrix);
	buffer_free(&matrices->curves);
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
 * A frame that is bad, or whose own mean of 0 would be the divisor, is not good.
 */
static void
find_factors(const struct xpcs_matrices *matrices, double pixels, double *factors, double *good)
{
	const struct xpcs_run *run = matrices->run;
	double mean = 0;

	for (size_t frame = 0; frame < run->frames; frame++)
		if (!xpcs_spans_touch(&run->gaps, frame, frame + 1))
			mean += factors[frame] / run->good_frames;
	for (size_t frame = 0; frame < run->frames; frame++) {
		const double sum = matrices->norm == NORM_TIME ? mean : factors[frame];

		good[frame] = sum != 0 && !xpcs_spans_touch(&run->gaps, frame, frame + 1);
		factors[frame] = good[frame] != 0 ? sqrt(pixels) / sum : 0;
	}
}

/* Normalise the cells of a row, from the diagonal on, and add them to their diagonals' sums. */
ALWAYS_INLINE void
finish_row_loop(float *restrict cells, size_t count, const double *restrict factors,
                const double *restrict good, double *restrict row, double *restrict sums,
                double *restrict squares, double *restrict pairs)
{
	const double own_factor = factors[0];

	for (size_t lag = 0; lag < count; lag++) {
		const double value = cells[lag] * own_factor * factors[lag];

		row[lag] = value;
		sums[lag] += value;
		squares[lag] += value * value;
		pairs[lag] += good[lag];
		cells[lag] = (float)value /
		             (float)good[lag]; /* 0 / 0 is the NaN of a frame that is not good */
	}
}

VECTORIZED(finish_row,
           (float *cells, size_t count, const double *factors, const double *good, double *row,
            double *sums, double *squares, double *pairs),
           (cells, count, factors, good, row, sums, squares, pairs))

static void
finish_matrix(float *matrix, size_t frames, double *const *curve)
{
	const size_t span = frames / XPCS_AGES;

	for (size_t t1 = 0; t1 < frames; t1++) {
		float *cells = matrix + xpcs_triangle_row(frames, t1);
		const size_t age_start = span > 0 ? t1 / span * span : 0;

		if (curve[GOOD][t1] == 0) {
			for (size_t lag = 0; lag < frames - t1; lag++)
				cells[lag] = NAN;
			continue;
		}
		finish_row(cells, frames - t1, curve[FACTORS] + t1, curve[GOOD] + t1, curve[ROW],
		           curve[G2], curve[VARIANCE], curve[PAIRS]);
		for (size_t lag = 0; t1 < XPCS_AGES * span && t1 + lag < age_start + span; lag++) {
			curve[AGED_G2][age_start + lag] += curve[ROW][lag];
			curve[AGED_PAIRS][age_start + lag] += curve[GOOD][t1 + lag];
		}
	}
	for (size_t lag = 0; lag < frames; lag++) {
		const double mean = curve[G2][lag] / curve[PAIRS][lag];
		const double variance = curve[VARIANCE][lag] / curve[PAIRS][lag] - mean * mean;

		curve[G2][lag] = mean;
		curve[VARIANCE][lag] = variance < 0 ? 0 : variance;
		curve[AGED_G2][lag] /= curve[AGED_PAIRS][lag];
	}
}

int
xpcs_next_two_time(const struct xpcs_products *products, struct xpcs_two_time *result,
                   struct error *err)
{
	struct xpcs_matrices *matrices = products->matrices;
	const size_t frames = products->frames;
	const uint32_t qbin = products->two_time_bins[matrices->finished++];
	float *matrix =
		buffer_zeros(&matrices->matrix, xpcs_triangle_row(frames, frames), sizeof *matrix);
	double *curve[CURVE_COUNT] = {
		buffer_zeros(&matrices->curves, CURVE_COUNT * frames, sizeof(double))};

	if (matrix == NULL || curve[0] == NULL)
		return error_memory(err);
	for (size_t i = 1; i < CURVE_COUNT; i++)
		curve[i] = curve[i - 1] + frames;
	if (add_bin(matrices, qbin, matrix, curve[FACTORS], err) < 0)
		return -1;
	find_factors(matrices, (double)products->contrast[qbin - 1].pixels, curve[FACTORS],
	             curve[GOOD]);
	finish_matrix(matrix, frames, curve);
	*result = (struct xpcs_two_time){qbin,           matrix,      curve[G2], curve[VARIANCE],
	                                 curve[AGED_G2], curve[PAIRS]};
	return 0;
}
