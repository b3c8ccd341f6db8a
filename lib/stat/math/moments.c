#include "stat/math/moments.h"

#include "stat/math/kernels.h"
#include "stat/math/matrix.h"

void
stat_moments_add(struct moments *moments, const double *values, size_t count)
{
	for (size_t start = 0; start < count; start += STAT_BLOCK) {
		const size_t size = stat_block_size(start, count);
		double deviations[STAT_BLOCK], range[2] = {INFINITY, -INFINITY}, m[3];
		const struct wide sum = stat_center(values + start, size, deviations);

		stat_extend_range(values + start, size, range);
		stat_power_sums(deviations, size, m);
		stat_moments_merge(moments, &(struct moments){(int64_t)size, range[0], range[1],
		                                              sum, m[0], m[1], m[2]});
	}
}

static double
mean_step(struct wide from, int64_t from_count, struct wide to, int64_t to_count)
{
	return wide_difference(wide_mean(to, to_count), wide_mean(from, from_count));
}

/* The least of two bounds, either of which may be unknown. */
static double
least(double a, double b)
{
	return a < b || isnan(a) ? a : b;
}

void
stat_moments_merge(struct moments *a, const struct moments *b)
{
	if (a->n == 0 || b->n == 0) {
		*a = a->n == 0 ? *b : *a;
		return;
	}
	const double n = (double)(a->n + b->n), p = (double)a->n / n, q = (double)b->n / n;
	const double d = mean_step(a->sum, a->n, b->sum, b->n), d2 = d * d;
	const double between = d2 * n * p * q;

	a->m4 += b->m4 + between * d2 * (p * p - p * q + q * q) +
	         6 * d2 * (p * p * b->m2 + q * q * a->m2) + 4 * d * (p * b->m3 - q * a->m3);
	a->m3 += b->m3 + between * d * (p - q) + 3 * d * (p * b->m2 - q * a->m2);
	a->m2 += b->m2 + between;
	a->sum = wide_add(a->sum, b->sum);
	a->min = least(a->min, b->min);
	a->max = -least(-a->max, -b->max);
	a->n += b->n;
}

void
stat_comoment_merge(struct comoment *a, const struct comoment *b)
{
	if (a->n == 0 || b->n == 0) {
		*a = a->n == 0 ? *b : *a;
		return;
	}
	const double weight = (double)a->n * (double)b->n / (double)(a->n + b->n);

	a->m += b->m + mean_step(a->sum_x, a->n, b->sum_x, b->n) *
	                       mean_step(a->sum_y, a->n, b->sum_y, b->n) * weight;
	a->sum_x = wide_add(a->sum_x, b->sum_x);
	a->sum_y = wide_add(a->sum_y, b->sum_y);
	a->n += b->n;
}

void
stat_comoments_add(struct comoment *triangle, const double *const *columns, size_t width,
                   size_t count, double *scratch)
{
	struct wide sums[MATRIX_SIZE_MAX];

	for (size_t start = 0; start < count; start += STAT_BLOCK) {
		const size_t size = stat_block_size(start, count);
		struct comoment *next = triangle;

		for (size_t y = 0; y < width; y++) {
			sums[y] = stat_center(columns[y] + start, size, scratch + y * size);
			for (size_t x = 0; x <= y; x++) {
				const double m =
					stat_dot(scratch + x * size, scratch + y * size, size);

				stat_comoment_merge(
					next++,
					&(struct comoment){(int64_t)size, sums[x], sums[y], m});
			}
		}
	}
}

/* mean_y - slope mean_x, where the two terms may nearly cancel. */
static double
intercept_of(struct wide mean_y, double slope, struct wide mean_x)
{
	return fma(-slope, mean_x.high, mean_y.high) + (mean_y.low - slope * mean_x.low);
}

/* NaN for a sum that has overflowed, which could otherwise pass for a slope or a correlation of 0.
 */
static double
finite_or_nan(double value)
{
	return isfinite(value) ? value : NAN;
}

struct bivariate
stat_bivariate_of(const struct comoment triangle[3])
{
	const double xx = finite_or_nan(triangle[0].m), xy = finite_or_nan(triangle[1].m),
		     yy = finite_or_nan(triangle[2].m);
	const int64_t n = triangle[1].n;
	const double freedom = n > 1 ? (double)(n - 1) : NAN;
	const double spread = isnormal(xx * yy) ? sqrt(xx * yy) : sqrt(xx) * sqrt(yy);
	const double r = spread > 0 ? xy / spread : NAN;
	struct bivariate pair = {
		.n = n,
		.mean_x = wide_mean(triangle[1].sum_x, n),
		.mean_y = wide_mean(triangle[1].sum_y, n),
		.variance_x = xx / freedom,
		.variance_y = yy / freedom,
		.covariance = xy / freedom,
		.r = fabs(r) > 1 ? copysign(1, r) : r,
		.slope = xx > 0 ? xy / xx : NAN,
		.slope_x = yy > 0 ? xy / yy : NAN,
	};
	const double unexplained = spread > 0 ? (1 - pair.r) * (1 + pair.r) : 0;

	pair.determinant = pair.variance_x * pair.variance_y * unexplained;
	pair.singular = !(unexplained > MATRIX_SINGULAR);
	pair.intercept = intercept_of(pair.mean_y, pair.slope, pair.mean_x);
	pair.intercept_x = intercept_of(pair.mean_x, pair.slope_x, pair.mean_y);
	return pair;
}

double
stat_bivariate_distance(const struct bivariate *pair, double x, double y)
{
	const double dx = wide_deviation(x, pair->mean_x);
	const double residual = wide_deviation(y, pair->mean_y) - pair->slope * dx;

	if (pair->singular)
		return NAN;
	return dx * dx / pair->variance_x +
	       residual * residual / (pair->variance_y * (1 - pair->r) * (1 + pair->r));
}
