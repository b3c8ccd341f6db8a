#include "sky/plan/grid.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

/* How one axis is cut. */
struct cut {
	int64_t length, side, step, count;
};

static struct cut
cut_of(int64_t length, int64_t side, int64_t overlap)
{
	if (side == 0 || side >= length)
		return (struct cut){length, length, length, 1};
	const int64_t step = side - overlap;
	return (struct cut){length, side, step, (length - overlap + step - 1) / step};
}

static struct cut
across(const struct sky_grid *grid)
{
	return cut_of(grid->width, grid->tile_width, grid->overlap);
}

static struct cut
upward(const struct sky_grid *grid)
{
	return cut_of(grid->height, grid->tile_height, grid->overlap);
}

int
sky_grid_check(const struct sky_grid *grid, struct error *err)
{
	if (int_min(grid->width, grid->height) < 1 ||
	    int_max(grid->width, grid->height) > SKY_GRID_SIDE_MAX)
		return error_set(err,
		                 "a grid of %" PRId64 " x %" PRId64
		                 " pixels is not within 1 to %d a side",
		                 grid->width, grid->height, SKY_GRID_SIDE_MAX);
	if (2 * grid->overlap > int_min(grid->tile_width, grid->tile_height) ||
	    (grid->tile_width == 0) != (grid->tile_height == 0))
		return error_misuse(err, "--overlap can be at most half of --tile");
	const int64_t width = across(grid).side, height = upward(grid).side;
	if (int_max(width, height) > SKY_FILE_SIDE_MAX || width * height > SKY_FILE_PIXELS_MAX)
		return error_set(err,
		                 "%" PRId64 " x %" PRId64 " pixels are too many for one file; "
		                 "use a coarser --scale, or cut the grid with --tile",
		                 width, height);
	if (sky_tile_count(grid) > SKY_TILES_MAX)
		return error_set(err, "%" PRId64 " tiles are more than %d; make --tile larger",
		                 sky_tile_count(grid), SKY_TILES_MAX);
	return 0;
}

int64_t
sky_tile_columns(const struct sky_grid *grid)
{
	return across(grid).count;
}

int64_t
sky_tile_count(const struct sky_grid *grid)
{
	return across(grid).count * upward(grid).count;
}

struct sky_box
sky_tile_box(const struct sky_grid *grid, int64_t tile)
{
	const struct cut x = across(grid), y = upward(grid);
	const int64_t x0 = tile % x.count * x.step, y0 = tile / x.count * y.step;

	return (struct sky_box){x0, y0, int_min(x0 + x.side, x.length),
	                        int_min(y0 + y.side, y.length)};
}

static int64_t
first_holding(struct cut cut, int64_t pixel)
{
	return pixel < cut.side ? 0 : (pixel - cut.side) / cut.step + 1;
}

struct sky_box
sky_tiles_under(const struct sky_grid *grid, struct sky_box box)
{
	const struct cut x = across(grid), y = upward(grid);

	return (struct sky_box){first_holding(x, box.x0), first_holding(y, box.y0),
	                        int_min((box.x1 - 1) / x.step + 1, x.count),
	                        int_min((box.y1 - 1) / y.step + 1, y.count)};
}

void
sky_tile_name(const struct sky_grid *grid, int64_t tile, char name[SKY_TILE_NAME_MAX])
{
	snprintf(name, SKY_TILE_NAME_MAX, "%" PRId64 "-%" PRId64, tile % across(grid).count + 1,
	         tile / across(grid).count + 1);
}

int64_t
sky_tile_number(const struct sky_grid *grid, const char *name, size_t size)
{
	const char *dash = memchr(name, '-', size);
	int64_t column, row;

	if (dash == NULL || !number_parse_int(name, (size_t)(dash - name), &column) ||
	    !number_parse_int(dash + 1, (size_t)(name + size - dash - 1), &row) || column < 1 ||
	    column > across(grid).count || row < 1 || row > upward(grid).count)
		return -1;
	return (row - 1) * across(grid).count + column - 1;
}

bool *
sky_tiles_named(const struct sky_grid *grid, const char *names, struct error *err)
{
	const size_t count = (size_t)sky_tile_count(grid);
	bool *wanted = memory_zeros(count, sizeof *wanted, err);

	if (wanted != NULL && names[0] == '\0')
		memset(wanted, true, count);
	while (wanted != NULL && names[0] != '\0') {
		const size_t size = strcspn(names, ",");
		const int64_t tile = sky_tile_number(grid, names, size);

		if (tile < 0) {
			error_misuse(err,
			             "there is no tile '%.*s'; they run from 1-1 to %" PRId64
			             "-%" PRId64,
			             (int)size, names, across(grid).count, upward(grid).count);
			free(wanted);
			return NULL;
		}
		wanted[tile] = true;
		names += size + (names[size] == ',');
	}
	return wanted;
}

/* Enough blocks for a tile, wherever it starts. */
static int64_t
blocks_along(struct cut cut)
{
	return (cut.side + 2 * SKY_BLOCK - 2) / SKY_BLOCK;
}

int
sky_key_shift(const struct sky_grid *grid)
{
	const int64_t blocks = blocks_along(across(grid)) * blocks_along(upward(grid));
	int shift = 0;

	while ((int64_t)1 << shift < blocks)
		shift++;
	return shift;
}

uint64_t
sky_key_of(const struct sky_grid *grid, struct sky_place place)
{
	const struct sky_box box = sky_tile_box(grid, place.tile);
	const int64_t column = place.x / SKY_BLOCK - box.x0 / SKY_BLOCK;
	const int64_t row = place.y / SKY_BLOCK - box.y0 / SKY_BLOCK;

	return (uint64_t)(1 + (place.tile << sky_key_shift(grid)) +
	                  row * blocks_along(across(grid)) + column);
}

int
sky_place_of(const struct sky_grid *grid, uint64_t key, struct sky_place *place, struct error *err)
{
	const int shift = sky_key_shift(grid);
	const int64_t block = (int64_t)((key - 1) & (((uint64_t)1 << shift) - 1));

	place->tile = (int64_t)((key - 1) >> shift);
	if (place->tile < sky_tile_count(grid)) {
		const struct sky_box box = sky_tile_box(grid, place->tile);

		place->x = (box.x0 / SKY_BLOCK + block % blocks_along(across(grid))) * SKY_BLOCK;
		place->y = (box.y0 / SKY_BLOCK + block / blocks_along(across(grid))) * SKY_BLOCK;
		if (place->x < box.x1 && place->y < box.y1)
			return 0;
	}
	return error_set(err, "key %" PRIu64 " lies outside the grid", key);
}
