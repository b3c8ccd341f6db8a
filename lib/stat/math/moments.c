#include "stat/math/moments.h"

#include "stat/math/kernels.h"
#include "stat/math/matrix.h"

enum { FEW_ROWS = 24 }; /* below this, the vector loops cost more than they save */

/* Store each value less the weighted mean.  Returns the weighted sum, and that of the weights. */
static struct wide
center_weighted(const double *values, const double *weights, size_t count, double *deviations,
                double *n)
{
	struct wide sum = {0}, weight = {weights != NULL ? 0 : (double)count, 0};

	for (size_t i = 0; weights != NULL && i < count; i++) {
		sum = wide_add(sum, wide_of_product(weights[i], values[i]));
		weight = wide_add(weight, (struct wide){weights[i], 0});
	}
	for (size_t i = 0; weights == NULL && i < count; i++) {
		const struct wide next = wide_of_sum(sum.high, values[i]);

		sum = (struct wide){next.high, sum.low + next.low};
	}
	sum = wide_for_rounded_count(wide_of_sum(sum.high, sum.low), weight);
	const struct wide mean = wide_mean(sum, *n = weight.high);
	for (size_t i = 0; i < count; i++)
		deviations[i] = wide_deviation(values[i], mean);
	return sum;
}

static struct moments
moments_of_block(const double *values, const double *weights, size_t count)
{
	double deviations[STAT_BLOCK], range[2] = {INFINITY, -INFINITY}, m[3] = {0},
				       n = (double)count;
	struct wide sum;

	if (weights == NULL && count >= FEW_ROWS) {
		sum = stat_center(values, count, deviations);
		stat_extend_range(values, count, range);
		stat_power_sums(deviations, count, m);
	} else {
		sum = center_weighted(values, weights, count, deviations, &n);
		for (size_t i = 0; i < count; i++) {
			const double square = deviations[i] * deviations[i];
			const double weighted = weights != NULL ? weights[i] * square : square;

			range[0] = values[i] < range[0] ? values[i] : range[0];
			range[1] = values[i] > range[1] ? values[i] : range[1];
			m[0] += weighted;
			m[1] += weighted * deviations[i];
			m[2] += weighted * square;
		}
	}
	return (struct moments){n, range[0], range[1], sum, m[0], m[1], m[2]};
}

void
stat_moments_add(struct moments *moments, const double *values, const double *weights, size_t count)
{
	for (size_t start = 0; start < count; start += STAT_BLOCK) {
		const struct moments block =
			moments_of_block(values + start, weights != NULL ? weights + start : NULL,
		                         stat_block_size(start, count));

		stat_moments_merge(moments, &block);
	}
}

static struct wide
add_sums(struct wide a, double a_count, struct wide b, double b_count)
{
	return wide_for_rounded_count(wide_add(a, b), wide_of_sum(a_count, b_count));
}

static double
mean_step(struct wide from, double from_count, struct wide to, double to_count)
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
	const double n = a->n + b->n, p = a->n / n, q = b->n / n;
	const double d = mean_step(a->sum, a->n, b->sum, b->n), d2 = d * d;
	const double between = d2 * n * p * q;

	a->m4 += b->m4 + between * d2 * (p * p - p * q + q * q) +
	         6 * d2 * (p * p * b->m2 + q * q * a->m2) + 4 * d * (p * b->m3 - q * a->m3);
	a->m3 += b->m3 + between * d * (p - q) + 3 * d * (p * b->m2 - q * a->m2);
	a->m2 += b->m2 + between;
	a->sum = add_sums(a->sum, a->n, b->sum, b->n);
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
	const double weight = a->n * b->n / (a->n + b->n);

	a->m += b->m + mean_step(a->sum_x, a->n, b->sum_x, b->n) *
	                       mean_step(a->sum_y, a->n, b->sum_y, b->n) * weight;
	a->sum_x = add_sums(a->sum_x, a->n, b->sum_x, b->n);
	a->sum_y = add_sums(a->sum_y, a->n, b->sum_y, b->n);
	a->n += b->n;
}

/* A merge of triangles.  What depends on one column alone is found once, and not for each pair. */
struct joining {
	double n, weight;
	double steps[MATRIX_SIZE_MAX]; /* between the means */
	struct wide sums[MATRIX_SIZE_MAX];
};

/* Take in the other part's sum of column y.  Columns come in order, each before its pairs. */
static void
join_column(struct joining *join, const struct comoment *row, size_t y, struct wide sum, double n)
{
	const struct comoment *own = &row[y];

	join->n = own->n + n;
	join->weight = own->n * n / join->n;
	join->steps[y] = own->n == 0 ? 0 : mean_step(own->sum_y, own->n, sum, n);
	join->sums[y] = add_sums(own->sum_y, own->n, sum, n);
}

static void
join_pair(const struct joining *join, struct comoment *row, size_t x, size_t y, double m)
{
	row[x] = (struct comoment){join->n, join->sums[x], join->sums[y],
	                           row[x].m + (m + join->steps[x] * join->steps[y] * join->weight)};
}

void
stat_comoments_add(struct comoment *triangle, const double *const *columns, const double *weights,
                   size_t width, size_t count, double *scratch)
{
	struct joining join;

	for (size_t start = 0; start < count; start += STAT_BLOCK) {
		const size_t size = stat_block_size(start, count);

		for (size_t y = 0; y < width; y++) {
			struct comoment *row = triangle + triangle_size(y);
			double *deviations = scratch + y * size, *weighted = deviations,
			       n = (double)size;
			const struct wide sum =
				weights == NULL
					? stat_center(columns[y] + start, size, deviations)
					: center_weighted(columns[y] + start, weights + start, size,
			                                  deviations, &n);

			if (weights != NULL) {
				weighted = scratch + width * size;
				for (size_t i = 0; i < size; i++)
					weighted[i] = weights[start + i] * deviations[i];
			}
			join_column(&join, row, y, sum, n);
			for (size_t x = 0; x <= y; x++)
				join_pair(&join, row, x, y,
				          stat_dot(scratch + x * size, weighted, size));
		}
	}
}

void
stat_comoments_merge(struct comoment *triangle, const struct comoment *other, size_t width)
{
	struct joining join;

	for (size_t y = 0; other->n > 0 && y < width; y++) {
		struct comoment *row = triangle + triangle_size(y);
		const struct comoment *more = other + triangle_size(y);

		join_column(&join, row, y, more[y].sum_y, more[y].n);
		for (size_t x = 0; x <= y; x++)
			join_pair(&join, row, x, y, more[x].m);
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
	const double n = triangle[1].n;
	const double freedom = stat_freedom(n);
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
