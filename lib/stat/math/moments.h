/* Central moments that merge, after Pebay (Sandia report SAND2008-6212).  Zeroed is empty.
 * `n` is the number of rows, or the sum of their weights; NULL weights are all 1. */
#ifndef SLUICE_STAT_MOMENTS_H
#define SLUICE_STAT_MOMENTS_H

#include <stdbool.h>
#include <stddef.h>

#include "stat/math/wide.h"

/* The divisor of a variance.  Weights that add up to about 1 must not make it tiny. */
static inline double
stat_freedom(double n)
{
	return n >= 2 ? n - 1 : NAN;
}

/* mk is the sum of (x - mean)^k. */
struct moments {
	double n;
	double min, max;
	struct wide sum;
	double m2, m3, m4;
};

void stat_moments_add(struct moments *moments, const double *values, const double *weights,
                      size_t count);
void stat_moments_merge(struct moments *a, const struct moments *b);

/* m is the sum of (x - mean x) (y - mean y). */
struct comoment {
	double n;
	struct wide sum_x, sum_y;
	double m;
};

void stat_comoment_merge(struct comoment *a, const struct comoment *b);

/*
 * The comoments of several columns lie in a lower triangle: that of column x
 * with column y, where x <= y, is at triangle_size(y) + x.
 */
static inline size_t
triangle_size(size_t width)
{
	return width * (width + 1) / 2;
}

/* Add rows to a triangle.  `scratch` has room for width + 1 times STAT_BLOCK, or `count`. */
void stat_comoments_add(struct comoment *triangle, const double *const *columns,
                        const double *weights, size_t width, size_t count, double *scratch);

void stat_comoments_merge(struct comoment *triangle, const struct comoment *other, size_t width);

/* All that follows from the triangle of two columns.  What is undefined is NaN. */
struct bivariate {
	double n;
	struct wide mean_x, mean_y;
	double variance_x, variance_y, covariance, determinant, r;
	double slope, intercept;     /* y on x */
	double slope_x, intercept_x; /* x on y */
	bool singular;
};

struct bivariate stat_bivariate_of(const struct comoment triangle[3]);

/* The squared Mahalanobis distance; NaN if the covariance is singular. */
double stat_bivariate_distance(const struct bivariate *pair, double x, double y);

#endif
