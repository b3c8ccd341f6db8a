/* Rasters with a place on a map: their grid, and how their cells pass to and from files. */
#ifndef SLUICE_IMAGE_RASTER_H
#define SLUICE_IMAGE_RASTER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
	RASTER_TILE = 128,
	RASTER_TILE_CELLS = RASTER_TILE * RASTER_TILE,
	RASTER_SIDE_MAX = 1 << 20
};

#define RASTER_CELLS_MAX ((uint64_t)1 << 36)

/* Square cells; rows count from the north. */
struct raster_grid {
	size_t columns, rows;
	double west, south; /* outer edges */
	double cell;
};

/* The centre of a column, and of a row. */
static inline double
raster_x(const struct raster_grid *grid, size_t column)
{
	return grid->west + ((double)column + 0.5) * grid->cell;
}

static inline double
raster_y(const struct raster_grid *grid, size_t row)
{
	return grid->south + ((double)(grid->rows - row) - 0.5) * grid->cell;
}

static inline double
raster_north(const struct raster_grid *grid)
{
	return grid->south + (double)grid->rows * grid->cell;
}

static inline size_t
raster_tiles(size_t cells)
{
	return (cells + RASTER_TILE - 1) / RASTER_TILE;
}

static inline size_t
raster_tile_count(const struct raster_grid *grid)
{
	return raster_tiles(grid->columns) * raster_tiles(grid->rows);
}

/* Set the columns and rows, which are whole numbers, unless they are past the limits. */
MUST_CHECK int raster_grid_size(struct raster_grid *grid, double columns, double rows,
                                struct error *err);
MUST_CHECK int raster_grid_check(const struct raster_grid *grid, struct error *err);

/* RASTER_TILE rows, as tiles from west to east.  A tile that is NULL is all 0; NaN is no data. */
struct raster_strip {
	const double *const *tiles;
};

/* What a writer takes its cells from. */
struct raster_source {
	struct raster_grid grid;
	int epsg;        /* 0 if the coordinate system has no such code */
	const char *wkt; /* the coordinate system in Esri's words; NULL if unknown */
	bool geographic;
	const char *description;
	bool has_gaps; /* cells may be NaN */
	size_t bands;
	const char *const *names; /* of the bands; or NULL */
	/* The next strip from the north, band after band; valid until the next call. */
	int (*next)(void *context, struct raster_strip *strip, struct error *err);
	void *context;
};

/* Fetch the next strip if `row` starts one, and copy that row out of it.  Rows must come in order.
 */
MUST_CHECK int raster_next_row(const struct raster_source *source, size_t row,
                               struct raster_strip *strip, float *values, struct error *err);

/* What a reader fills: the grid, and the cells averaged down to a size that can be shown. */
struct raster_view {
	size_t side_max; /* set by the caller; 0 to read the grid alone.  Bands share the room */
	struct raster_grid grid;
	char *crs;         /* a code, WKT or a PROJ string; or NULL */
	char *description; /* or NULL */
	size_t factor;     /* cells along one side of a value */
	size_t width, height;
	size_t bands;  /* 0 is taken as 1 */
	char **names;  /* of the bands; each may be NULL */
	float *values; /* band after band */
};

/* For readers, once the grid is known: make the values, all 0. */
MUST_CHECK int raster_view_start(struct raster_view *view, struct error *err);
void raster_view_add(struct raster_view *view, size_t band, size_t column, size_t row,
                     const float *values, size_t count);
void raster_view_free(struct raster_view *view);

/* Read a source as if it were a file. */
MUST_CHECK int raster_view_fill(struct raster_view *view, const struct raster_source *source,
                                struct error *err);

#endif
