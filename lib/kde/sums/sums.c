#include "kde/sums/sums.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "kde/sums/index.h"
#include "kv/sorter.h"

enum { TILE_BYTES = RASTER_TILE_CELLS * sizeof(double) };

/* A spilled tile is a list of these, each followed by its sums, none of which is 0. */
struct stretch {
	uint32_t first, count;
};

/* Room for the tiles is taken at once, up to this much: room that grows loses its huge pages. */
enum { FIRST_BYTES_MAX = 64 << 20 };

struct kde_sums {
	size_t across, per_band; /* tiles in a row, and in all rows */
	size_t memory;
	struct kde_index index;
	struct buffer cells; /* the tiles in memory, by their place in the index */
	struct buffer scratch;
	struct sorter *spilled; /* NULL until needed */

	bool reading;
	struct buffer order; /* of uint64_t: the tiles in memory, sorted */
	size_t given;
	struct sorter_item ahead;
	int more; /* whether `ahead` holds an item */
};

struct kde_sums *
kde_sums_create(const struct raster_grid *grid, size_t memory, struct error *err)
{
	struct kde_sums *sums = memory_zeros(1, sizeof *sums, err);

	if (sums != NULL) {
		sums->across = raster_tiles(grid->columns);
		sums->per_band = raster_tile_count(grid);
		sums->memory = memory;
		buffer_reserve(&sums->cells, size_min(size_min(sums->per_band * TILE_BYTES, memory),
		                                      FIRST_BYTES_MAX));
	}
	return sums;
}

void
kde_sums_free(struct kde_sums *sums)
{
	if (sums == NULL)
		return;
	kde_index_free(&sums->index);
	buffer_free(&sums->cells);
	buffer_free(&sums->scratch);
	buffer_free(&sums->order);
	if (sums->spilled != NULL)
		sorter_free(sums->spilled);
	free(sums);
}

static double *
cells_at(const struct kde_sums *sums, size_t place)
{
	return BUFFER_ITEMS(&sums->cells, double) + place * RASTER_TILE_CELLS;
}

static void
pack(const double *cells, struct buffer *out)
{
	out->size = 0;
	for (uint32_t i = 0; i < RASTER_TILE_CELLS; i++) {
		struct stretch stretch = {i, 0};

		while (i < RASTER_TILE_CELLS && cells[i] != 0)
			i++;
		stretch.count = i - stretch.first;
		if (stretch.count > 0) {
			buffer_append(out, &stretch, sizeof stretch);
			buffer_append(out, cells + stretch.first, stretch.count * sizeof *cells);
		}
	}
}

static void
add_packed(double *cells, struct sorter_item item)
{
	for (const char *at = item.bytes; at < item.bytes + item.size;) {
		struct stretch stretch;

		memcpy(&stretch, at, sizeof stretch);
		at += sizeof stretch;
		for (size_t i = 0; i < stretch.count; i++, at += sizeof(double)) {
			double sum;

			memcpy(&sum, at, sizeof sum);
			cells[stretch.first + i] += sum;
		}
	}
}

static int
spill(struct kde_sums *sums, struct error *err)
{
	if (sums->spilled == NULL && (sums->spilled = sorter_create(sums->memory / 3, err)) == NULL)
		return -1;
	for (size_t i = 0; i < kde_index_count(&sums->index); i++) {
		pack(cells_at(sums, i), &sums->scratch);
		const struct sorter_item item = {kde_index_key(&sums->index, i), sums->scratch.data,
		                                 sums->scratch.size, 0};
		if (buffer_check(&sums->scratch, err) < 0 ||
		    (item.size > 0 && sorter_add(sums->spilled, item, err) < 0))
			return -1;
	}
	kde_index_clear(&sums->index);
	sums->cells.size = 0;
	return 0;
}

double *
kde_sums_tile(struct kde_sums *sums, uint64_t tile, struct error *err)
{
	const uint32_t place = kde_index_find(&sums->index, tile);

	if (place != KDE_NO_PLACE)
		return cells_at(sums, place);
	if (sums->cells.size >= sums->memory / 3 * 2 && spill(sums, err) < 0)
		return NULL;
	double *cells = buffer_extend(&sums->cells, TILE_BYTES);
	if (cells == NULL || kde_index_add(&sums->index, tile) == KDE_NO_PLACE) {
		(void)error_memory(err);
		return NULL;
	}
	return memset(cells, 0, TILE_BYTES);
}

static bool
is_empty(const struct kde_patch *patch)
{
	for (int y = 0; y < patch->height; y++)
		for (int x = 0; x < patch->width; x++)
			if (patch->cells[(size_t)y * patch->stride + (size_t)x] != 0)
				return false;
	return true;
}

/* A tile is seldom in a cache, and its rows are too short for the processor to fetch ahead. */
ALWAYS_INLINE void
add_cells_loop(double *restrict to, const struct kde_patch *piece)
{
	enum { ROWS_AHEAD = 8, LINE_CELLS = 8 };
	const size_t width = (size_t)piece->width, height = (size_t)piece->height;

	for (size_t y = 0; y < height + ROWS_AHEAD; y++) {
		for (size_t x = 0; y < height && x < width + LINE_CELLS - 1; x += LINE_CELLS)
			__builtin_prefetch(to + y * RASTER_TILE + size_min(x, width - 1), 1);
		for (size_t x = 0; y >= ROWS_AHEAD && x < width; x++)
			to[(y - ROWS_AHEAD) * RASTER_TILE + x] +=
				piece->cells[(y - ROWS_AHEAD) * piece->stride + x];
	}
}

VECTORIZED(add_cells, (double *to, const struct kde_patch *piece), (to, piece))

static int
add_within_tile(struct kde_sums *sums, const struct kde_patch *piece, struct error *err)
{
	const size_t left = (size_t)piece->left, top = (size_t)piece->top;

	if (is_empty(piece))
		return 0;
	double *to = kde_sums_tile(sums,
	                           piece->band * sums->per_band + top / RASTER_TILE * sums->across +
	                                   left / RASTER_TILE,
	                           err);
	if (to == NULL)
		return -1;
	to += top % RASTER_TILE * RASTER_TILE + left % RASTER_TILE;
	add_cells(to, piece);
	return 0;
}

/* How many of `count` cells from `start` lie in the same tile. */
static int
within_tile(int64_t start, int count)
{
	const int room = RASTER_TILE - (int)(start % RASTER_TILE);

	return count < room ? count : room;
}

int
kde_sums_add(struct kde_sums *sums, const struct kde_patch *patch, struct error *err)
{
	struct kde_patch piece = *patch;

	for (int y = 0; y < patch->height; y += piece.height) {
		piece.top = patch->top + y;
		piece.height = within_tile(piece.top, patch->height - y);
		for (int x = 0; x < patch->width; x += piece.width) {
			piece.left = patch->left + x;
			piece.width = within_tile(piece.left, patch->width - x);
			piece.cells = patch->cells + (size_t)y * patch->stride + x;
			if (add_within_tile(sums, &piece, err) < 0)
				return -1;
		}
	}
	return 0;
}

const double *
kde_sums_find(const struct kde_sums *sums, uint64_t tile)
{
	const uint32_t place = kde_index_find(&sums->index, tile);

	return place != KDE_NO_PLACE ? cells_at(sums, place) : NULL;
}

double
kde_sums_peek(const struct kde_sums *sums, size_t column, size_t row)
{
	const double *cells =
		kde_sums_find(sums, row / RASTER_TILE * sums->across + column / RASTER_TILE);

	return cells != NULL ? cells[row % RASTER_TILE * RASTER_TILE + column % RASTER_TILE] : 0;
}

static uint64_t
moved(const struct kde_sums *sums, const uint32_t *places, uint64_t tile)
{
	return places[tile / sums->per_band] * sums->per_band + tile % sums->per_band;
}

static int
move_spilled(struct kde_sums *sums, const uint32_t *places, struct error *err)
{
	struct sorter *old = sums->spilled;
	struct sorter_item item;

	sums->spilled = sorter_create(sums->memory / 3, err);
	int status = sums->spilled != NULL ? 0 : -1;
	while (status == 0 && (status = sorter_next(old, &item, err)) > 0) {
		item.rank = moved(sums, places, item.rank);
		status = sorter_add(sums->spilled, item, err);
	}
	sorter_free(old);
	return status;
}

int
kde_sums_move_bands(struct kde_sums *sums, const uint32_t *places, struct error *err)
{
	struct kde_index old = sums->index;
	int status = sums->spilled != NULL ? move_spilled(sums, places, err) : 0;

	sums->index = (struct kde_index){0};
	for (size_t i = 0; status == 0 && i < kde_index_count(&old); i++)
		if (kde_index_add(&sums->index, moved(sums, places, kde_index_key(&old, i))) ==
		    KDE_NO_PLACE)
			status = error_memory(err);
	kde_index_free(&old);
	return status;
}

static int
compare_tiles(const void *a, const void *b)
{
	const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static int
start_reading(struct kde_sums *sums, struct error *err)
{
	sums->reading = true;
	if (sums->spilled != NULL) {
		if (spill(sums, err) < 0)
			return -1;
		buffer_free(&sums->cells);
		sums->more = sorter_next(sums->spilled, &sums->ahead, err);
		return sums->more;
	}
	buffer_append(&sums->order, sums->index.keys.data, sums->index.keys.size);
	if (buffer_check(&sums->order, err) < 0)
		return -1;
	qsort(sums->order.data, kde_index_count(&sums->index), sizeof(uint64_t), compare_tiles);
	return 0;
}

static int
next_spilled(struct kde_sums *sums, uint64_t *tile, const double **cells, struct error *err)
{
	double *total = buffer_zeros(&sums->scratch, RASTER_TILE_CELLS, sizeof *total);

	if (total == NULL)
		return error_memory(err);
	*tile = sums->ahead.rank;
	*cells = total;
	while (sums->more > 0 && sums->ahead.rank == *tile) {
		add_packed(total, sums->ahead);
		sums->more = sorter_next(sums->spilled, &sums->ahead, err);
	}
	return sums->more < 0 ? -1 : 1;
}

int
kde_sums_next(struct kde_sums *sums, uint64_t *tile, const double **cells, struct error *err)
{
	if (!sums->reading && start_reading(sums, err) < 0)
		return -1;
	if (sums->more > 0)
		return next_spilled(sums, tile, cells, err);
	if (sums->given == BUFFER_COUNT(&sums->order, uint64_t))
		return 0;
	*tile = BUFFER_ITEMS(&sums->order, uint64_t)[sums->given++];
	*cells = cells_at(sums, kde_index_find(&sums->index, *tile));
	return 1;
}
