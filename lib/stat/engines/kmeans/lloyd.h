/* One run of Lloyd's method: its centers, and what a pass over the rows has added up. */
#ifndef SLUICE_STAT_ENGINES_KMEANS_LLOYD_H
#define SLUICE_STAT_ENGINES_KMEANS_LLOYD_H

#include "stat/engines/kmeans/points.h"
#include "stat/math/wide.h"

struct cluster {
	double n;       /* rows, or their weights */
	double changed; /* rows that the pass before gave to another cluster */
	double error;   /* the sum of squared distances to the center */
};

/* Arrays hold `k` clusters, or as many points of `width` coordinates. */
struct lloyd {
	size_t k, width;
	int64_t pass;    /* from 1; 0 while there are only centers */
	double *centers; /* to which this pass gives the rows; NaN until they are set */
	double *before;  /* those of the pass before, or again these */
	struct cluster *clusters;
	struct wide *sums; /* of the clusters' rows */
	double *scratch;
	const double *factors; /* as in struct stat_centers */
};

MUST_CHECK int stat_lloyd_start(struct lloyd *run, size_t k, size_t width, struct error *err);
void stat_lloyd_free(struct lloyd *run);

/* Give the rows to their nearest centers. */
void stat_lloyd_add(struct lloyd *run, const struct stat_rows *rows);

/* Add the sums of the same pass over other rows. */
void stat_lloyd_merge(struct lloyd *run, const struct lloyd *other);

struct cluster stat_lloyd_total(const struct lloyd *run);

/* The means of the clusters; an empty one keeps its center. */
void stat_lloyd_means(const struct lloyd *run, double *means);
bool stat_lloyd_is_done(const struct lloyd *run, const struct stat_spec *spec);

/* Make `run` ready for the pass after `last`, or for the same pass again; they may be one run. */
void stat_lloyd_follow(struct lloyd *run, const struct lloyd *last, bool again);

/* Make passes over the points, starting with the one for which the run is ready, until it is done.
 */
MUST_CHECK int stat_lloyd_iterate(struct lloyd *run, const struct points *points,
                                  const struct stat_spec *spec, int threads, struct error *err);

#endif
