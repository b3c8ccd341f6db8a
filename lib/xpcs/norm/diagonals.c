#include "xpcs/norm/diagonals.h"

#include "xpcs/norm/g2.h"

enum { BANDS = XPCS_MODE_SOURCES_MAX };

ALWAYS_INLINE void
add_row_loop(const float *restrict cells, size_t count, double *restrict sums,
             double *restrict pairs, double *restrict squares)
{
	for (size_t lag = 0; lag < count; lag++) {
		const float defined = isnan(cells[lag]) ? 0.0F : 1.0F;
		const float value = isnan(cells[lag]) ? 0 : cells[lag];

		sums[lag] += value;
		pairs[lag] += defined;
		squares[lag] += (double)value * value;
	}
}

VECTORIZED(add_row,
           (const float *cells, size_t count, double *sums, double *pairs, double *squares),
           (cells, count, sums, pairs, squares))

static void
find_means(const struct finished_matrix *matrix, size_t first, size_t span,
           struct xpcs_diagonals result)
{
	for (size_t row = 0; row < span; row++)
		add_row(matrix->cells + xpcs_triangle_row(matrix->products->frames, first + row),
		        span - row, result.g2, result.pairs, result.variance);
	for (size_t lag = 0; lag < span; lag++) {
		const double mean = result.g2[lag] /= result.pairs[lag];
		const double variance = result.variance[lag] / result.pairs[lag] - mean * mean;

		result.variance[lag] = variance < 0 ? 0 : variance;
	}
}

ALWAYS_INLINE void
folded_squares_loop(const double *before, const double *after, size_t count, double *total)
{
	double sums[4] = {0};

	for (size_t i = 0; i + 4 <= count; i += 4)
		for (size_t lane = 0; lane < 4; lane++)
			sums[lane] += (before[i + lane] + after[i + lane]) *
			              (before[i + lane] + after[i + lane]);
	*total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
	for (size_t i = count / 4 * 4; i < count; i++)
		*total += (before[i] + after[i]) * (before[i] + after[i]);
}

VECTORIZED(folded_squares, (const double *before, const double *after, size_t count, double *total),
           (before, after, count, total))

/*
 * By Bartlett's formula, the noise at a lag is a sum over j of independent noises, each times
 * excess[j - lag] + excess[j + lag].  Bands of j, which widen like the lags of multi-tau, are the
 * sources of the modes.  `excess` runs from -span to 2 span, and `scratch` takes what is left.
 */
static void
find_modes(const double *excess, size_t span, double *scratch, struct xpcs_diagonals result)
{
	double *before = scratch + span, *deviations = scratch + 3 * span;
	size_t edges[BANDS + 1] = {0};

	/* before[j] is the sum of the excess below j. */
	scratch[0] = 0;
	for (size_t i = 1; i < 3 * span; i++)
		scratch[i] = scratch[i - 1] + (excess - span)[i - 1];
	for (size_t band = 1; band <= BANDS; band++)
		edges[band] = (size_t)fmin(fmax(round(pow((double)span, (double)band / BANDS)),
		                                (double)edges[band - 1] + 1),
		                           (double)span);
	for (size_t lag = 0; lag < span; lag++) {
		const double *early = before - lag, *late = before + lag;
		double squares;

		folded_squares(excess - lag, excess + lag, span, &squares);
		for (size_t band = 0; band < BANDS; band++) {
			const size_t from = edges[band], to = edges[band + 1];

			deviations[lag * BANDS + band] =
				isnan(result.g2[lag])
					? 0
					: (early[to] - early[from] + late[to] - late[from]) /
						  sqrt(squares * (double)(to - from));
		}
	}
	xpcs_find_modes(deviations, span, BANDS, true, result.modes, 1);
}

/*
 * Bartlett's formula for the variance of the mean of `count` cells of a diagonal, up to a factor
 * that is the same for any count.  `excess` is g2 - 1, also at negative lags.
 */
ALWAYS_INLINE void
bartlett_loop(const double *excess, int lag, int count, double *variance)
{
	double sums[4] = {0}, sum = 0;
	int apart = 0;

#define TERM(j) ((count - (j)) * (excess[j] * excess[j] + excess[(j) + lag] * excess[(j)-lag]))
	for (; apart + 4 <= count; apart += 4)
		for (int lane = 0; lane < 4; lane++)
			sums[lane] += TERM(apart + lane);
	for (; apart < count; apart++)
		sum += TERM(apart);
	sum += (sums[0] + sums[1]) + (sums[2] + sums[3]);
	*variance = fmax(2 * sum - TERM(0), TERM(0) / 2) / count / count;
#undef TERM
}

VECTORIZED(bartlett, (const double *excess, int lag, int count, double *variance),
           (excess, lag, count, variance))

/* Set variances[n - 1] to that of the mean intensity of n frames, in the unit of bartlett(). */
static void
find_intensity_variances(const double *excess, size_t span, double *variances)
{
	double edge = -excess[0], square = 0;

	for (size_t n = 1; n <= span; n++) {
		edge += 2 * excess[n - 1];
		square += edge;
		variances[n - 1] = square / (double)(n * n);
	}
}

/*
 * The cells of a diagonal are not independent, so the variance along it is not that of its mean.
 * Bartlett's formula gives both from g2 itself, and their ratio does not depend on the number of
 * speckles.  The last diagonals are short, and borrow the factor from those before them.
 */
static void
find_errors(const struct finished_matrix *matrix, size_t span, struct xpcs_diagonals result)
{
	const struct xpcs_products *products = matrix->products;
	const struct xpcs_contrast *counts = &products->contrast[matrix->qbin - 1];
	double *excess = matrix->scratch + span, *intensity = excess + 2 * span;
	double measured = 0, expected = 0;

	memset(matrix->scratch, 0, 3 * span * sizeof *excess);
	for (size_t lag = 0; lag < span; lag++)
		excess[lag] = *(excess - lag) =
			isnan(result.g2[lag]) ? 0 : result.g2[lag] / matrix->lift - 1;
	find_intensity_variances(excess, span, intensity);
	for (size_t lag = 0; lag < span; lag++) {
		const double count = (double)(span - lag), pairs = result.pairs[lag];
		const double kept = lag > 1 ? (double)lag / (double)span : 0;
		double of_cell, of_mean;

		result.g2_err[lag] = NAN;
		if (pairs == 0)
			continue;
		bartlett(excess, (int)lag, 1, &of_cell);
		bartlett(excess, (int)lag, (int)count, &of_mean);
		double along = of_cell - of_mean;
		/* The noise of each frame's mean is then in the cells, and that of the run's is
		 * not. */
		if (matrix->one_divisor) {
			const double shared = 2 * (1 + fmax(1 - (double)lag / count, 0)) *
			                      intensity[span - lag - 1];

			along += 2 * (excess[0] + excess[lag]) - shared;
			of_mean += fmax(shared - 4 * intensity[span - 1] * (double)span /
			                                 (double)products->frames,
			                0);
		}
		measured = kept * measured + pairs * result.variance[lag];
		expected = kept * expected + pairs * fmax(along, 0);
		const double chance =
			1 / (counts->mean * counts->mean * (double)counts->pixels * pairs);
		const struct g2_variances variances = {measured / expected * of_mean * count /
		                                               pairs,
		                                       chance * result.g2[lag], chance};
		result.g2_err[lag] = xpcs_g2_error(result.g2[lag], variances, products->counts);
	}
	find_modes(excess, span, intensity + span, result);
}

void
xpcs_measure_diagonals(const struct finished_matrix *matrix, size_t first, size_t span,
                       struct xpcs_diagonals result)
{
	const struct xpcs_diagonals own = {result.g2 + first, result.variance + first,
	                                   result.pairs + first, result.g2_err + first,
	                                   result.modes + first};

	find_means(matrix, first, span, own);
	if (!matrix->products->pixel_errors && span > 0)
		find_errors(matrix, span, own);
	for (size_t lag = 0; matrix->products->pixel_errors && lag < span; lag++)
		own.g2_err[lag] = sqrt(own.variance[lag] / own.pairs[lag]);
}
