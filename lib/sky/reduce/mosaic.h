/* Writing a result, one file or tiles, from blocks that come in order of key. */
#ifndef SLUICE_SKY_REDUCE_MOSAIC_H
#define SLUICE_SKY_REDUCE_MOSAIC_H

#include "sky/reduce/describe.h"

struct sky_mosaic;

/*
 * `path` is NULL for standard output.  With `weight_path`, the weights go there and neither
 * file has extensions.  A tile's name is put before the endings of both.
 */
MUST_CHECK struct sky_mosaic *sky_mosaic_open(const struct sky_provenance *provenance,
                                              const char *path, const char *weight_path,
                                              struct error *err);

MUST_CHECK int sky_mosaic_put(struct sky_mosaic *mosaic, struct sky_place place,
                              const struct sky_block *block, struct error *err);

/*
 * Keep the last file if `status` is not negative, and free the mosaic, which may be NULL.
 * The tiles that were written, as int64_t, are appended to `tiles`.
 */
MUST_CHECK int sky_mosaic_close(struct sky_mosaic *mosaic, int status, struct buffer *tiles,
                                struct error *err);

/* Append the name of a tile's file. */
void sky_tile_path(const struct sky_grid *grid, int64_t tile, const char *path,
                   struct buffer *name);

/*
 * Warn of files that are named like tiles of `path` but are not from this job.  `written` holds
 * the job's tiles as int64_t.  Tiles that --only left out are expected to be there.
 */
MUST_CHECK int sky_warn_of_old_tiles(const struct sky_job *job, const char *path,
                                     const struct buffer *written, struct error *err);

#endif
