/* Rows that are kept to be read again, in memory or on the store's disk; and seeds among them. */
#ifndef SLUICE_STAT_ENGINES_KMEANS_POINTS_H
#define SLUICE_STAT_ENGINES_KMEANS_POINTS_H

#include "base/random.h"
#include "stat/engine.h"

struct points {
	size_t width;
	struct stat_store *store;
	int64_t count;
	struct buffer *columns; /* of double: the latest rows; NULL while there are none */
	struct buffer spilled;  /* the blocks before them */
};

void points_free(struct points *points);
int points_add(struct points *points, const struct stat_rows *rows, struct error *err);

/* Add the rows of `other`, which has none on the disk, and charge them to the store. */
int points_merge(struct points *points, const struct points *other, struct error *err);
int points_shed(struct points *points, struct error *err);

/* Room in which one thread views blocks of rows.  A zeroed struct is ready. */
struct points_view {
	struct stat_rows rows;
	struct buffer columns, values;
};

size_t points_block_count(const struct points *points);
int points_view(const struct points *points, size_t block, struct points_view *view,
                struct error *err);
void points_view_free(struct points_view *view);

/*
 * Each picks `k` centers, one after another, from points that must not be empty.  They differ
 * as long as there are distinct rows; the rest repeat one.
 */
int points_seed_first(const struct points *points, size_t k, double *centers, struct error *err);
int points_seed_spread(const struct points *points, size_t k, struct random random, double *centers,
                       struct error *err);

#endif
