#include "xpcs/average/pool.h"

#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/norm/g2.h"

/* Runs are dealt to the batches in turn.  With enough of them, their scatter gives the error. */
enum { BATCHES = XPCS_MODE_SOURCES_MAX, RUNS_FOR_SCATTER = 16 };

/* Runs that differ by more than this share of their pixels would seem to differ in brightness. */
static const double PIXEL_SLACK = 0.01;

/* The columns of the stored groups, moments and pairs. */
enum { QBIN, SBIN, PIXELS, GROUP_COLUMNS };
enum { G2, PAST, FUTURE, MOMENTS };
enum { PAIRS, FRAMES_IN_POINT, PAIR_COLUMNS };

/*
 * A row holds the sums over runs at one lag, with each run weighted by its pairs: the moments and
 * the pixels of each group, then the cross products of the groups' intensities, and the pairs.
 */
enum { PIXEL_PAIRS = MOMENTS, PER_GROUP };
enum { ROW_CROSS, ROW_PAIRS, ROW_END };

static size_t
row_size(const struct xpcs_pool *pool)
{
	return pool->group_count * PER_GROUP + ROW_END;
}

static double *
row_of(const struct xpcs_pool *pool, size_t batch, size_t lag)
{
	return pool->batches + (batch * pool->lag_count + lag) * row_size(pool);
}

static double
column_sum(const double *values, size_t rows, size_t width, size_t column)
{
	double sum = 0;

	for (size_t row = 0; row < rows; row++)
		sum += values[row * width + column];
	return sum;
}

/* The sum of IP x IF over pairs of different groups: the brightness squared, free of shot noise. */
static double
cross_product(const double *moments, size_t groups, size_t width)
{
	double past = 0, future = 0, cross = 0;

	for (const double *group = moments; group < moments + groups * width; group += width) {
		cross += group[PAST] * future + group[FUTURE] * past;
		past += group[PAST];
		future += group[FUTURE];
	}
	return cross;
}

struct run_sums {
	struct xpcs_array groups, moments, pairs;
};

static int
read_sums(const struct xpcs_result *result, size_t lags, struct run_sums *sums, struct error *err)
{
	if (xpcs_result_array(result, XPCS_RESULT_GROUPS, &sums->groups, err) < 0 ||
	    xpcs_result_list(result, XPCS_RESULT_MOMENTS, lags * sums->groups.rows * MOMENTS,
	                     &sums->moments, err) < 0 ||
	    xpcs_result_list(result, XPCS_RESULT_PAIRS, lags * PAIR_COLUMNS, &sums->pairs, err) < 0)
		return -1;
	if (sums->groups.cols != GROUP_COLUMNS || sums->moments.values == NULL ||
	    sums->pairs.values == NULL)
		return error_set(err, "%s: /xpcs/sums is damaged", result->path);
	return 0;
}

static bool
goes_with(const struct xpcs_pool *pool, const struct run_sums *sums)
{
	const size_t groups = sums->groups.rows;

	for (size_t lag = 0; lag < pool->lag_count; lag++)
		if (sums->pairs.values[lag * PAIR_COLUMNS + PAIRS] > 0 &&
		    !isfinite(column_sum(sums->moments.values + lag * groups * MOMENTS, groups,
		                         MOMENTS, G2)))
			return false;
	return pool->runs == 0 ||
	       (groups == pool->group_count &&
	        fabs(column_sum(sums->groups.values, groups, GROUP_COLUMNS, PIXELS) /
	                     column_sum(pool->groups.values, groups, GROUP_COLUMNS, PIXELS) -
	             1) <= PIXEL_SLACK);
}

/* Returns the weight that the run's own g2 has in the pool at this lag. */
static double
add_lag(struct xpcs_pool *pool, const struct run_sums *sums, size_t lag)
{
	const size_t groups = pool->group_count;
	const double pairs = sums->pairs.values[lag * PAIR_COLUMNS + PAIRS],
		     *moments = sums->moments.values + lag * groups * MOMENTS;
	double *row = row_of(pool, pool->runs % BATCHES, lag);

	if (!(pairs > 0))
		return 0;
	for (size_t group = 0; group < groups; group++, row += PER_GROUP) {
		for (size_t i = 0; i < MOMENTS; i++)
			row[i] += pairs * moments[group * MOMENTS + i];
		row[PIXEL_PAIRS] += pairs * sums->groups.values[group * GROUP_COLUMNS + PIXELS];
	}
	row[ROW_CROSS] += pairs * cross_product(moments, groups, MOMENTS);
	row[ROW_PAIRS] += pairs;
	return pairs * column_sum(moments, groups, MOMENTS, PAST) *
	       column_sum(moments, groups, MOMENTS, FUTURE);
}

static int
add_sums(struct xpcs_pool *pool, struct run_sums *sums, struct xpcs_term g2, struct error *err)
{
	if (pool->runs == 0) {
		pool->group_count = sums->groups.rows;
		if ((pool->batches = memory_zeros(BATCHES * pool->lag_count,
		                                  row_size(pool) * sizeof(double), err)) == NULL)
			return -1;
	}
	double *weights = memory_zeros(pool->lag_count, sizeof *weights, err);
	if (weights == NULL)
		return -1;
	for (size_t lag = 0; lag < pool->lag_count; lag++)
		weights[lag] = add_lag(pool, sums, lag);
	g2.row_weights = weights;
	const int status = pool->runs < RUNS_FOR_SCATTER ? xpcs_mean_add(&pool->g2, g2, err) : 0;
	free(weights);
	if (pool->runs++ == 0) {
		pool->groups = sums->groups;
		pool->pairs = sums->pairs;
		sums->groups.values = sums->pairs.values = NULL;
	}
	return status;
}

int
xpcs_pool_add(struct xpcs_pool *pool, const struct xpcs_result *result, struct xpcs_term g2,
              struct error *err)
{
	struct run_sums sums = {0};

	if (!xpcs_result_has(result, XPCS_RESULT_GROUPS))
		return 0;
	pool->lag_count = g2.array.rows;
	int status = read_sums(result, pool->lag_count, &sums, err);
	if (status == 0 && goes_with(pool, &sums))
		status = add_sums(pool, &sums, g2, err) < 0 ? -1 : 1;
	free(sums.groups.values);
	free(sums.moments.values);
	free(sums.pairs.values);
	return status;
}

/* One bin's g2 from a row.  `seen` and `chance` are as in g2.h, if a point is one frame. */
struct pooled_bin {
	double g2, seen, chance, lit;
};

static void
divide(const struct xpcs_pool *pool, const double *row, struct pooled_bin *bins)
{
	const double *end = row + pool->group_count * PER_GROUP;
	/* The mean square of the runs' brightness over its squared mean, which would lift g2. */
	const double ratio =
		end[ROW_CROSS] * end[ROW_PAIRS] / cross_product(row, pool->group_count, PER_GROUP);
	const double lift = ratio > 0 && isfinite(ratio) ? ratio : 1;

	memset(bins, 0, pool->g2.cols * sizeof *bins);
	for (size_t group = 0; group < pool->group_count; group++, row += PER_GROUP) {
		const double qbin = pool->groups.values[group * GROUP_COLUMNS + QBIN];
		const double expected = lift * row[PAST] * row[FUTURE] / row[PIXEL_PAIRS];

		if (!(qbin >= 1 && qbin <= (double)pool->g2.cols) || expected == 0 ||
		    isnan(expected))
			continue;
		struct pooled_bin *bin = &bins[(size_t)qbin - 1];
		bin->g2 += row[G2] / expected;
		bin->seen += row[G2] / (expected * expected);
		bin->chance += 1 / expected;
		bin->lit++;
	}
	for (struct pooled_bin *bin = bins; bin < bins + pool->g2.cols; bin++)
		*bin = (struct pooled_bin){bin->g2 / bin->lit, bin->seen / (bin->lit * bin->lit),
		                           bin->chance / (bin->lit * bin->lit), bin->lit};
}

/* From all batches but one; a `left_out` of BATCHES leaves out none.  `row` is scratch space. */
static void
estimate(const struct xpcs_pool *pool, size_t lag, size_t left_out, double *row,
         struct pooled_bin *bins)
{
	const size_t size = row_size(pool);

	memset(row, 0, size * sizeof *row);
	for (size_t batch = 0; batch < BATCHES && batch < pool->runs; batch++) {
		const double *sums = row_of(pool, batch, lag);

		for (size_t i = 0; batch != left_out && i < size; i++)
			row[i] += sums[i];
	}
	divide(pool, row, bins);
}

/* The jackknife.  `deviations` come as g2 without each batch, and are left in units of the error.
 */
static double
error_from_scatter(struct pooled_bin whole, double frames_in_point, size_t batches,
                   double *deviations)
{
	const double count = (double)batches,
		     unit = isnan(frames_in_point) ? 1 : frames_in_point * frames_in_point;
	double mean = 0, squares = 0;

	for (size_t batch = 0; batch < batches; batch++) {
		deviations[batch] = isnan(deviations[batch]) ? whole.g2 : deviations[batch];
		mean += deviations[batch] / count;
	}
	for (size_t batch = 0; batch < batches; batch++) {
		deviations[batch] = (mean - deviations[batch]) * sqrt((count - 1) / count);
		squares += deviations[batch] * deviations[batch];
	}
	const double error = xpcs_g2_error(
		whole.g2, (struct g2_variances){squares, whole.seen / unit, whole.chance / unit},
		!isnan(frames_in_point));
	for (size_t batch = 0; batch < batches; batch++)
		deviations[batch] /= fmax(error, sqrt(squares));
	return error;
}

/* `deviations` is [qbin][lag][batch]. */
static void
finish_lag(struct xpcs_pool *pool, size_t lag, size_t batches, double *row, struct pooled_bin *bins,
           double *deviations)
{
	const size_t cols = pool->g2.cols;

	for (size_t batch = 0; batch < batches; batch++) {
		estimate(pool, lag, batch, row, bins);
		for (size_t bin = 0; bin < cols; bin++)
			deviations[(bin * pool->lag_count + lag) * batches + batch] = bins[bin].g2;
	}
	estimate(pool, lag, BATCHES, row, bins);
	for (size_t bin = 0; bin < cols; bin++) {
		pool->g2.values[lag * cols + bin] = bins[bin].g2;
		if (batches > 0)
			pool->g2.errors[lag * cols + bin] = error_from_scatter(
				bins[bin], pool->pairs.values[lag * PAIR_COLUMNS + FRAMES_IN_POINT],
				batches, deviations + (bin * pool->lag_count + lag) * batches);
	}
}

int
xpcs_pool_finish(struct xpcs_pool *pool, struct error *err)
{
	const size_t lags = pool->lag_count, cols = pool->g2.cols;
	const size_t batches = pool->runs < RUNS_FOR_SCATTER ? 0
	                       : pool->runs < BATCHES        ? pool->runs
	                                                     : BATCHES;
	double *row = memory_zeros(row_size(pool) + cols * lags * batches, sizeof *row, err);
	struct pooled_bin *bins = memory_zeros(cols, sizeof *bins, err);

	if (batches > 0 && pool->g2.modes == NULL)
		pool->g2.modes = memory_zeros(lags * cols, sizeof *pool->g2.modes, err);
	const bool ready = row != NULL && bins != NULL && (batches == 0 || pool->g2.modes != NULL);
	for (size_t lag = 0; ready && lag < lags; lag++)
		finish_lag(pool, lag, batches, row, bins, row + row_size(pool));
	for (size_t bin = 0; ready && batches > 0 && bin < cols; bin++)
		xpcs_find_modes(row + row_size(pool) + bin * lags * batches, lags, batches, false,
		                pool->g2.modes + bin, cols);
	free(row);
	free(bins);
	return ready ? 0 : -1;
}

void
xpcs_pool_free(struct xpcs_pool *pool)
{
	free(pool->groups.values);
	free(pool->pairs.values);
	free(pool->batches);
	xpcs_mean_free(&pool->g2);
}
