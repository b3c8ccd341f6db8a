#include "kde/spread/pool.h"

#include "base/bounds.h"
#include "base/cpu.h"
#include "kde/spread/job.h"

/* Squares are counted from far to the north-west, and a key holds their band, row and column. */
enum { COLUMN_BITS = 32, ROW_BITS = 18, SHIFT_LEAST = 6 };
static const int64_t ORIGIN_X = (int64_t)1 << 36, ORIGIN_Y = (int64_t)1 << 22;

/* A square's runs double in length, up to this many points. */
enum { RUN_POINTS_MAX = 128 };

/* Points are given their places this many at a time, and copied when the memory has come. */
enum { HANDFUL = 64 };

/* The places next <= i < end among the pool's points. */
struct room {
	uint32_t next, end;
};

/* An x and a y. */
typedef double pair __attribute__((vector_size(16)));
typedef uint64_t whole_pair __attribute__((vector_size(16)));

void
kde_pool_start(struct kde_pool *pool, const struct kde_spec *spec, size_t memory)
{
	*pool = (struct kde_pool){.grid = spec->grid,
	                          .metric = kde_metric_of(spec),
	                          .shift = SHIFT_LEAST,
	                          .varied = spec->varied};
	while (1 << pool->shift < KDE_SIDE_MAX && 1 << pool->shift < 1.5 * pool->metric.reach)
		pool->shift++;
	buffer_reserve(&pool->points, memory);
}

void
kde_pool_clear(struct kde_pool *pool)
{
	kde_index_clear(&pool->index);
	pool->points.size = pool->reaches.size = pool->runs.size = pool->squares.size = 0;
	pool->rooms.size = 0;
}

void
kde_pool_free(struct kde_pool *pool)
{
	kde_index_free(&pool->index);
	buffer_free(&pool->points);
	buffer_free(&pool->reaches);
	buffer_free(&pool->runs);
	buffer_free(&pool->squares);
	buffer_free(&pool->rooms);
}

/* The key of a point's square.  Adding 2^52 leaves the nearest cell in a number's last bits. */
static inline uint64_t
key_of(pair point, uint32_t band, int shift)
{
	const pair sum = point + (pair){0x1p52 + (double)ORIGIN_X, 0x1p52 + (double)ORIGIN_Y};
	const whole_pair square = ((whole_pair)sum & (((uint64_t)1 << 52) - 1)) >> shift;

	return ((uint64_t)band << ROW_BITS | square[1]) << COLUMN_BITS | square[0];
}

/* Turn the sites that may count into points in cells, find the square of each, and count them. */
ALWAYS_INLINE size_t
place_sites(struct kde_parcel *parcel, const struct kde_pool *pool, const struct kde_site *sites,
            size_t count, bool varied)
{
	struct kde_point *points = BUFFER_ITEMS(&parcel->points, struct kde_point);
	uint64_t *keys = BUFFER_ITEMS(&parcel->keys, uint64_t);
	const struct raster_grid grid = pool->grid;
	const int shift = pool->shift;
	const double bottom = (double)grid.rows - 1, right = (double)grid.columns - 1;
	const double middle = grid.west + (double)grid.columns * grid.cell / 2;
	const double turn = pool->metric.step > 0 ? 180 : INFINITY;
	const pair last = {right, bottom};
	pair reach = {kde_reach_across(&pool->metric, 0, bottom), pool->metric.reach};
	bool negative = false;
	size_t kept = 0;

	for (const struct kde_site *site = sites; site < sites + count; site++) {
		double east = site->x;

		if (fabs(east - middle) > turn)
			east -= 360 * round((east - middle) / 360);
		if (varied) {
			reach[1] = BUFFER_ITEMS(&parcel->reaches, double)[kept] =
				site->radius / grid.cell;
			reach[0] = pool->metric.step > 0 ? INFINITY : reach[1];
		}
		const pair point = ((pair){east, site->y} - (pair){grid.west, grid.south}) /
		                           (pair){grid.cell, -grid.cell} +
		                   (pair){-0.5, bottom + 0.5};
		const whole_pair inside = (whole_pair)((point > -reach) & (point < last + reach));
		if (site->weight == 0 || (inside[0] & inside[1]) == 0)
			continue;
		keys[kept] = key_of(point, site->band, shift);
		points[kept++] = (struct kde_point){point[0], point[1], site->weight};
		negative |= site->weight < 0;
	}
	parcel->negative = negative;
	return kept;
}

int
kde_parcel_fill(struct kde_parcel *parcel, const struct kde_pool *pool,
                const struct kde_site *sites, size_t count, struct error *err)
{
	if (buffer_array(&parcel->points, count, sizeof(struct kde_point)) == NULL ||
	    buffer_array(&parcel->keys, count, sizeof(uint64_t)) == NULL ||
	    buffer_array(&parcel->reaches, pool->varied ? count : 0, sizeof(double)) == NULL)
		return error_memory(err);
	const size_t kept = pool->varied ? place_sites(parcel, pool, sites, count, true)
	                                 : place_sites(parcel, pool, sites, count, false);
	parcel->points.size = kept * sizeof(struct kde_point);
	return 0;
}

void
kde_parcel_free(struct kde_parcel *parcel)
{
	buffer_free(&parcel->points);
	buffer_free(&parcel->keys);
	buffer_free(&parcel->reaches);
}

static bool
add_square(struct kde_pool *pool, uint64_t key)
{
	const uint64_t column = key & (((uint64_t)1 << COLUMN_BITS) - 1);
	const uint64_t row = key >> COLUMN_BITS & ((1 << ROW_BITS) - 1);
	const struct kde_square square = {.left = (int64_t)(column << pool->shift) - ORIGIN_X,
	                                  .top = (int64_t)(row << pool->shift) - ORIGIN_Y,
	                                  .band = (uint32_t)(key >> (COLUMN_BITS + ROW_BITS)),
	                                  .reach = pool->varied ? 0 : pool->metric.reach};

	buffer_append(&pool->squares, &square, sizeof square);
	buffer_append(&pool->rooms, &(struct room){0}, sizeof(struct room));
	return !pool->squares.failed && !pool->rooms.failed &&
	       kde_index_add(&pool->index, key) != KDE_NO_PLACE;
}

/* Give a square a new run; false if memory runs out. */
static bool
add_run(struct kde_pool *pool, uint32_t place)
{
	const uint32_t number = (uint32_t)BUFFER_COUNT(&pool->runs, struct kde_run);
	struct kde_square *square = &BUFFER_ITEMS(&pool->squares, struct kde_square)[place];
	const struct kde_run run = {(uint32_t)BUFFER_COUNT(&pool->points, struct kde_point),
	                            (uint32_t)size_min(square->count + 1, RUN_POINTS_MAX),
	                            KDE_NO_PLACE};

	buffer_append(&pool->runs, &run, sizeof run);
	if (pool->runs.failed ||
	    !buffer_extend(&pool->points, run.count * sizeof(struct kde_point)) ||
	    (pool->varied && !buffer_extend(&pool->reaches, run.count * sizeof(double))))
		return false;
	if (square->count == 0)
		square->first = number;
	else
		BUFFER_ITEMS(&pool->runs, struct kde_run)[square->last].next = number;
	square->last = number;
	square->count += run.count;
	BUFFER_ITEMS(&pool->rooms, struct room)
	[place] = (struct room){run.start, run.start + run.count};
	return true;
}

/* False if memory runs out. */
static bool
find_places(struct kde_pool *pool, const uint64_t *keys, size_t count, uint32_t *restrict places)
{
	struct kde_index index = pool->index; /* a copy stays in registers */

	for (size_t i = 0; i < count; i++) {
		uint32_t square = kde_index_find(&index, keys[i]);

		if (__builtin_expect(square == KDE_NO_PLACE, 0)) {
			square = (uint32_t)kde_index_count(&index);
			if (!add_square(pool, keys[i]))
				return false;
			index = pool->index;
		}
		struct room *room = &BUFFER_ITEMS(&pool->rooms, struct room)[square];
		if (__builtin_expect(room->next == room->end, 0) && !add_run(pool, square))
			return false;
		places[i] = room->next++;
		__builtin_prefetch(&BUFFER_ITEMS(&pool->points, struct kde_point)[places[i]].weight,
		                   1);
	}
	return true;
}

static void
add_reach(struct kde_pool *pool, uint64_t key, uint32_t place, double reach)
{
	struct kde_square *square =
		&BUFFER_ITEMS(&pool->squares, struct kde_square)[kde_index_find(&pool->index, key)];

	BUFFER_ITEMS(&pool->reaches, double)[place] = reach;
	square->reach = fmax(square->reach, reach);
}

int
kde_pool_add(struct kde_pool *pool, const struct kde_parcel *parcel, struct error *err)
{
	const struct kde_point *points = BUFFER_ITEMS(&parcel->points, struct kde_point);
	const uint64_t *keys = BUFFER_ITEMS(&parcel->keys, uint64_t);
	const size_t total = BUFFER_COUNT(&parcel->points, struct kde_point);
	uint32_t places[HANDFUL];

	pool->negative |= parcel->negative;
	for (size_t from = 0; from < total; from += HANDFUL) {
		const size_t count = size_min(total - from, HANDFUL);

		if (!find_places(pool, keys + from, count, places))
			return error_memory(err);
		struct kde_point *all = BUFFER_ITEMS(&pool->points, struct kde_point);
		for (size_t i = 0; i < count; i++)
			all[places[i]] = points[from + i];
		for (size_t i = 0; pool->varied && i < count; i++)
			add_reach(pool, keys[from + i], places[i],
			          BUFFER_ITEMS(&parcel->reaches, double)[from + i]);
	}
	return 0;
}

void
kde_pool_close(struct kde_pool *pool)
{
	for (size_t i = 0; i < BUFFER_COUNT(&pool->squares, struct kde_square); i++) {
		struct kde_square *square = &BUFFER_ITEMS(&pool->squares, struct kde_square)[i];
		const struct room room = BUFFER_ITEMS(&pool->rooms, struct room)[i];
		const uint32_t left = room.end - room.next;

		memset(BUFFER_ITEMS(&pool->points, struct kde_point) + room.next, 0,
		       left * sizeof(struct kde_point));
		BUFFER_ITEMS(&pool->runs, struct kde_run)[square->last].count -= left;
		square->count -= left;
	}
}
