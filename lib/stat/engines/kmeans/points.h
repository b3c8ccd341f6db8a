/* Rows that are kept to be read again, in memory or on the store's disk; and seeds among them. */
#ifndef SLUICE_STAT_ENGINES_KMEANS_POINTS_H
#define SLUICE_STAT_ENGINES_KMEANS_POINTS_H

#include "base/random.h"
#include "stat/engine.h"

struct points {
	size_t width;
	bool weighted;         /* the weights are a further column */
	const double *factors; /* as in struct stat_centers */
	struct stat_store *store;
	int64_t count;
	struct buffer *columns; /* of double: the latest rows; NULL while there are none */
	struct buffer spilled;  /* the blocks before them */
};

void stat_points_free(struct points *points);
MUST_CHECK int stat_points_add(struct points *points, const struct stat_rows *rows,
                               struct error *err);

/* Add the rows of `other`, which has none on the disk, and charge them to the store. */
MUST_CHECK int stat_points_merge(struct points *points, const struct points *other,
                                 struct error *err);
MUST_CHECK int stat_points_spill(struct points *points, struct error *err);

/* Room in which one thread views blocks of rows.  A zeroed struct is ready. */
struct stat_points_view {
	struct stat_rows rows;
	struct buffer columns, values;
};

size_t stat_points_block_count(const struct points *points);
MUST_CHECK int stat_points_view(const struct points *points, size_t block,
                                struct stat_points_view *view, struct error *err);
void stat_points_view_free(struct stat_points_view *view);

/* The sd of each column, or 1 for a constant one. */
MUST_CHECK int stat_points_scales(const struct points *points, double *scales, struct error *err);

/*
 * Each picks `k` centers, one after another, from points that must not be empty.  They differ
 * as long as there are distinct rows; the rest repeat one.
 */
MUST_CHECK int stat_points_seed_first(const struct points *points, size_t k, double *centers,
                                      struct error *err);
MUST_CHECK int stat_points_seed_spread(const struct points *points, size_t k, struct random random,
                                       double *centers, struct error *err);

#endif
