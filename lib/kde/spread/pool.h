/* Points that wait to be spread, in cells, and grouped by the square that they lie in. */
#ifndef SLUICE_KDE_POOL_H
#define SLUICE_KDE_POOL_H

#include "kde/spread/metric.h"
#include "kde/sums/index.h"

/* Consecutive points of one square. */
struct kde_run {
	uint32_t start, count;
	uint32_t next; /* the square's next run, or KDE_NO_PLACE */
};

struct kde_square {
	int64_t left, top;    /* its first cell */
	uint32_t first, last; /* runs */
	uint32_t count, band;
	double reach; /* the greatest of its points */
};

/* Some points that one thread has made ready.  A zeroed struct is empty. */
struct kde_parcel {
	struct buffer points;  /* of struct kde_point */
	struct buffer keys;    /* of uint64_t: each point's square */
	struct buffer reaches; /* of double, for each point, if they vary */
	bool negative;
};

struct kde_pool {
	struct raster_grid grid;
	struct kde_metric metric;
	int shift; /* a square has a side of 2 to this power */
	struct kde_index index;
	bool varied;
	struct buffer points, reaches, runs, squares;
	struct buffer rooms; /* for each square, what is left of its last run */
	bool negative;       /* some weight has been, in this batch or before */
};

void kde_pool_start(struct kde_pool *pool, const struct kde_spec *spec, size_t memory);
void kde_pool_clear(struct kde_pool *pool);
void kde_pool_free(struct kde_pool *pool);

/* In any thread: fill the parcel, without points that weigh nothing or are far from the grid. */
MUST_CHECK int kde_parcel_fill(struct kde_parcel *parcel, const struct kde_pool *pool,
                               const struct kde_site *sites, size_t count, struct error *err);
void kde_parcel_free(struct kde_parcel *parcel);

MUST_CHECK int kde_pool_add(struct kde_pool *pool, const struct kde_parcel *parcel,
                            struct error *err);

/* Before the points are used: cut the last runs short, and fill their room with weights of 0. */
void kde_pool_close(struct kde_pool *pool);

static inline size_t
kde_pool_bytes(const struct kde_pool *pool)
{
	return pool->points.size + pool->reaches.size + pool->runs.size + 3 * pool->squares.size;
}

#endif
