/*
 * The raster while it is being added up, as weight per square cell.  Only tiles that
 * hold something exist, and those that do not fit in memory wait in $TMPDIR.
 */
#ifndef SLUICE_KDE_SUMS_SUMS_H
#define SLUICE_KDE_SUMS_SUMS_H

#include "kde/spec.h"

/* A rectangle of cells inside the grid. */
struct kde_patch {
	int64_t left, top;
	int width, height;
	size_t stride;
	double *cells;
	uint32_t band;
};

struct kde_sums;

MUST_CHECK struct kde_sums *kde_sums_create(const struct raster_grid *grid, size_t memory,
                                            struct error *err);
void kde_sums_free(struct kde_sums *sums);

MUST_CHECK int kde_sums_add(struct kde_sums *sums, const struct kde_patch *patch,
                            struct error *err);

/*
 * The RASTER_TILE_CELLS sums of a tile, to be added to before the next call.  Tiles are
 * numbered from 0, row by row from the north-west, and so are the cells in each.  The tiles of each
 * band follow those of the one before.
 */
MUST_CHECK double *kde_sums_tile(struct kde_sums *sums, uint64_t tile, struct error *err);

/* What has been added to a tile, or NULL, and to a cell; both leave out what has been spilled. */
const double *kde_sums_find(const struct kde_sums *sums, uint64_t tile);
double kde_sums_peek(const struct kde_sums *sums, size_t column, size_t row);

/* Once all is added, and before it is read: give each band i the number places[i]. */
MUST_CHECK int kde_sums_move_bands(struct kde_sums *sums, const uint32_t *places,
                                   struct error *err);

/* Once all is added: the next tile in order, valid until the next call.  1, 0 at the end, or -1. */
MUST_CHECK int kde_sums_next(struct kde_sums *sums, uint64_t *tile, const double **cells,
                             struct error *err);

#endif
