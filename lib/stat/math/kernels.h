/* The inner loops.  Each rounds alike on every processor; only its speed differs. */
#ifndef SLUICE_STAT_KERNELS_H
#define SLUICE_STAT_KERNELS_H

#include <stdbool.h>
#include <stddef.h>

#include "stat/math/wide.h"

/* Rows that are summed directly.  Longer runs are cut into blocks, which are merged. */
enum { STAT_BLOCK = 512 };

static inline size_t
stat_block_size(size_t start, size_t count)
{
	return count - start < STAT_BLOCK ? count - start : STAT_BLOCK;
}

bool stat_all_finite(const double *values, size_t count);
struct wide stat_sum(const double *values, size_t count);
double stat_dot(const double *a, const double *b, size_t count);

/* Widen range[0]..range[1] to hold the values. */
void stat_extend_range(const double *values, size_t count, double range[2]);

/* Store each value less the mean of all, and return their sum. */
struct wide stat_center(const double *values, size_t count, double *deviations);

/* The sums of the second, third and fourth powers. */
void stat_power_sums(const double *values, size_t count, double sums[3]);

/* `k` points of `width` coordinates, one after another. */
struct stat_centers {
	const double *points;
	size_t k, width;
	const double *factors; /* by which differences along each axis are multiplied; NULL for 1 */
};

/* For `count` rows from `start`: the nearest center, the first of ties, and its squared distance.
 */
void stat_nearest(const double *const *columns, size_t start, size_t count,
                  struct stat_centers centers, int64_t *nearest, double *distances);

#endif
