/*
 * The rims of crowded cells on a plane, four cells of a row at a time, in AVX2.  Each lane of a
 * vector serves one cell, so their sums fall on four neighbours in the patch; and the eight
 * mirror images of a rim cell share most of their arithmetic.
 */
#ifndef SLUICE_KDE_SPREAD_CROWD_H
#define SLUICE_KDE_SPREAD_CROWD_H

#include "kde/spread/job.h"

enum { KDE_CROWD_CELLS = 4 };

/*
 * Sums of the weight W times products of a point's U and V, which are its x and y from the frame,
 * and E = radius^2 - U^2 - V^2.
 */
enum kde_moment {
	KDE_W,
	KDE_WU,
	KDE_WV,
	KDE_WE,
	KDE_WUU,
	KDE_WUV,
	KDE_WVV,
	KDE_WUE,
	KDE_WVE,
	KDE_WEE,
	KDE_MOMENTS
};

struct kde_crowd {
	int x, y; /* its first cell, in the patch */
	const struct kde_point *points[KDE_CROWD_CELLS];
	uint32_t counts[KDE_CROWD_CELLS];
	uint32_t depth; /* the greatest count */
	double moments[KDE_MOMENTS][KDE_CROWD_CELLS];
};

/* How many columns to each side all points of a cell reach, `rows` away; -1 if not even their own.
 */
int kde_sure_reach(double radius, int rows);

/*
 * List one eighth of the job's rim in scratch->rim, and return the number of its cells, or -1.
 * scratch->inner gets the kde_sure_reach() of each distance to the radius + 1, as int.
 */
MUST_CHECK int kde_crowd_find_rim(const struct kde_job *job, struct kde_scratch *scratch,
                                  struct error *err);

/* Add the crowd's kernels to the patch beyond their sure reach, and find its moments. */
void kde_crowd_add(struct kde_crowd *crowd, const struct kde_job *job,
                   const struct kde_scratch *scratch);

#endif
