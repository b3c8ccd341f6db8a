/*
 * The quartic kernels of a crowded cell.  Its points enter the sweep as one, over the
 * cells that they all reach; the thin rim that only some reach is added point by point.
 */
#ifndef SLUICE_KDE_RIM_H
#define SLUICE_KDE_RIM_H

#include "kde/spread/job.h"

/* The rim of any cell of one row. */
struct kde_rim {
	struct kde_frame frame; /* on that row, at column 0 */
	size_t count;
	int widest;
	const int32_t *inner;         /* of that row, if the rim can be moved to another */
	double *level, *east, *south; /* the duals, scaled so that their last number is -1 */
	double *gain;                 /* the square of what they were divided by */
	double *sums;
	int32_t *across, *offset; /* in columns, and in cells of the patch */
};

/* Whether the job's geometry allows rims. */
bool kde_rim_possible(const struct kde_job *job);

/*
 * Find the rim of the cells in row `y`.  In each row of the patch, inner[row] becomes how
 * many columns to each side all their points reach: -1 if not even their own.  *rim is zeroed,
 * or is the rim of an earlier row of the same job.
 */
MUST_CHECK int kde_rim_find(struct kde_rim *rim, const struct kde_job *job, double y,
                            int32_t *inner, struct buffer *store, struct error *err);

/* Add to the patch the rim of the points of the cell in column `x`. */
void kde_rim_add(const struct kde_rim *rim, const struct kde_job *job, int x,
                 const struct kde_point *points, size_t count);

#endif
