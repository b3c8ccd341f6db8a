/*
 * The output grid, and how it is cut.  Blocks are fixed squares of the whole grid, and the
 * units of work.  Tiles are the output files; a block in their overlap has a key in each, and
 * the same pixels under both.  An untiled grid is one tile.
 */
#ifndef SLUICE_SKY_PLAN_GRID_H
#define SLUICE_SKY_PLAN_GRID_H

#include "base/buffer.h"
#include "sky/numbers.h"

enum {
	SKY_BLOCK = 64,
	SKY_BLOCK_PIXELS = SKY_BLOCK * SKY_BLOCK,
	SKY_GRID_SIDE_MAX = 1 << 24,
	SKY_FILE_SIDE_MAX = 1 << 18,
	SKY_TILES_MAX = 1 << 24,
	SKY_TILE_NAME_MAX = 48
};

#define SKY_FILE_PIXELS_MAX ((int64_t)1 << 34)

struct sky_grid {
	char *wcs;
	int64_t width, height;
	int64_t tile_width, tile_height; /* 0 for one file */
	int64_t overlap;                 /* pixels that neighbours share */
};

static inline bool
sky_grid_is_tiled(const struct sky_grid *grid)
{
	return grid->tile_width > 0;
}

/* The other functions assume a grid that has passed this. */
MUST_CHECK int sky_grid_check(const struct sky_grid *grid, struct error *err);

/* Tiles are numbered from 0, row by row. */
int64_t sky_tile_columns(const struct sky_grid *grid);
int64_t sky_tile_count(const struct sky_grid *grid);
struct sky_box sky_tile_box(const struct sky_grid *grid, int64_t tile);

/* The columns and rows of the tiles that meet a box of the grid. */
struct sky_box sky_tiles_under(const struct sky_grid *grid, struct sky_box box);

/* "COLUMN-ROW", counted from 1. */
void sky_tile_name(const struct sky_grid *grid, int64_t tile, char name[SKY_TILE_NAME_MAX]);

/* The tile that has this name, or -1. */
int64_t sky_tile_number(const struct sky_grid *grid, const char *name, size_t size);

/* Turn names with commas between into one flag a tile, to be freed.  "" names them all. */
MUST_CHECK bool *sky_tiles_named(const struct sky_grid *grid, const char *names, struct error *err);

/* A block of a tile, by its first pixel on the grid. */
struct sky_place {
	int64_t tile, x, y;
};

/* Keys run through the blocks of each tile row by row; (key - 1) >> shift is the tile. */
int sky_key_shift(const struct sky_grid *grid);
uint64_t sky_key_of(const struct sky_grid *grid, struct sky_place place);
MUST_CHECK int sky_place_of(const struct sky_grid *grid, uint64_t key, struct sky_place *place,
                            struct error *err);

#endif
