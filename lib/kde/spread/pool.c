#include "kde/spread/pool.h"

#include <sys/types.h>

#include "base/cpu.h"
#include "kde/spread/discs.h"

/* Squares are counted from far to the north-west, and a key holds their band, row and column. */
enum { COLUMN_BITS = 32, ROW_BITS = 18, SHIFT_LEAST = 6 };
static const int64_t ORIGIN_X = (int64_t)1 << 36, ORIGIN_Y = (int64_t)1 << 22;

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
}

void
kde_pool_free(struct kde_pool *pool)
{
	kde_index_free(&pool->index);
	buffer_free(&pool->points);
	buffer_free(&pool->reaches);
	buffer_free(&pool->runs);
	buffer_free(&pool->squares);
}

/* The square of a coordinate; cell i runs from i - 0.5 to i + 0.5. */
static inline uint64_t
square_of(double coordinate, int64_t origin, int shift)
{
	const double edge = coordinate + 0.5;
	const int64_t whole = (int64_t)edge;

	return (uint64_t)(whole - (edge < (double)whole) + origin) >> shift;
}

/*
 * Turn the sites that may count into points in cells, find the square of each, and count those of
 * each square in `ends`.  Returns their number, or -1 if memory runs out.
 */
ALWAYS_INLINE ssize_t
place_sites(struct kde_parcel *parcel, const struct kde_pool *pool, const struct kde_site *sites,
            size_t count, bool varied)
{
	struct kde_point *placed = BUFFER_ITEMS(&parcel->placed, struct kde_point);
	uint32_t *places = BUFFER_ITEMS(&parcel->places, uint32_t),
		 *ends = BUFFER_ITEMS(&parcel->ends, uint32_t);
	const struct raster_grid grid = pool->grid;
	const int shift = pool->shift;
	const double bottom = (double)grid.rows - 1, right = (double)grid.columns - 1;
	const double middle = grid.west + (double)grid.columns * grid.cell / 2;
	const double turn = pool->metric.step > 0 ? 180 : INFINITY;
	double reach = pool->metric.reach,
	       reach_across = kde_reach_across(&pool->metric, 0, bottom);
	bool negative = false;
	ssize_t kept = 0;

	for (const struct kde_site *site = sites; site < sites + count; site++) {
		double east = site->x;

		if (fabs(east - middle) > turn)
			east -= 360 * round((east - middle) / 360);
		if (varied) {
			reach = BUFFER_ITEMS(&parcel->placed_reaches, double)[kept] =
				site->radius / grid.cell;
			reach_across = pool->metric.step > 0 ? INFINITY : reach;
		}
		const double x = (east - grid.west) / grid.cell - 0.5;
		const double y = bottom + 0.5 - (site->y - grid.south) / grid.cell;
		if (!(site->weight != 0 && y > -reach && y < bottom + reach && x > -reach_across &&
		      x < right + reach_across))
			continue;
		const uint64_t row =
			(uint64_t)site->band << ROW_BITS | square_of(y, ORIGIN_Y, shift);
		const uint32_t place = kde_index_place(
			&parcel->index, row << COLUMN_BITS | square_of(x, ORIGIN_X, shift));
		if (place == KDE_NO_PLACE)
			return -1;
		places[kept] = place;
		placed[kept++] = (struct kde_point){x, y, site->weight};
		ends[place + 1]++;
		negative |= site->weight < 0;
	}
	parcel->negative = negative;
	return kept;
}

int
kde_parcel_fill(struct kde_parcel *parcel, const struct kde_pool *pool,
                const struct kde_site *sites, size_t count, struct error *err)
{
	const size_t varied = pool->varied ? count : 0;
	const struct kde_point *placed = buffer_array(&parcel->placed, count, sizeof *placed);
	const double *placed_reaches =
		buffer_array(&parcel->placed_reaches, varied, sizeof(double));
	const uint32_t *places = buffer_array(&parcel->places, count, sizeof *places);
	uint32_t *ends = buffer_zeros(&parcel->ends, count + 1, sizeof *ends);

	if (placed == NULL || placed_reaches == NULL || places == NULL || ends == NULL)
		return error_memory(err);
	kde_index_clear(&parcel->index);
	const ssize_t kept = pool->varied ? place_sites(parcel, pool, sites, count, true)
	                                  : place_sites(parcel, pool, sites, count, false);
	if (kept < 0)
		return error_memory(err);
	struct kde_point *sorted = buffer_array(&parcel->points, (size_t)kept, sizeof *sorted);
	double *reaches =
		buffer_array(&parcel->reaches, pool->varied ? (size_t)kept : 0, sizeof *reaches);
	if (sorted == NULL || reaches == NULL)
		return error_memory(err);
	for (size_t place = 1; place < kde_index_count(&parcel->index); place++)
		ends[place] += ends[place - 1];
	for (ssize_t i = 0; i < kept; i++) {
		const uint32_t to = ends[places[i]]++;

		sorted[to] = placed[i];
		if (varied > 0)
			reaches[to] = placed_reaches[i];
	}
	return 0;
}

void
kde_parcel_free(struct kde_parcel *parcel)
{
	kde_index_free(&parcel->index);
	buffer_free(&parcel->points);
	buffer_free(&parcel->ends);
	buffer_free(&parcel->places);
	buffer_free(&parcel->placed);
	buffer_free(&parcel->reaches);
	buffer_free(&parcel->placed_reaches);
}

static int
add_run(struct kde_pool *pool, uint64_t key, struct kde_run run, struct error *err)
{
	const uint32_t number = (uint32_t)BUFFER_COUNT(&pool->runs, struct kde_run);
	const uint32_t place = kde_index_place(&pool->index, key);
	double reach = pool->varied ? 0 : pool->metric.reach;

	buffer_append(&pool->runs, &run, sizeof run);
	if (place == KDE_NO_PLACE || pool->runs.failed)
		return error_memory(err);
	for (size_t i = 0; pool->varied && i < run.count; i++)
		reach = fmax(reach, BUFFER_ITEMS(&pool->reaches, double)[run.start + i]);
	if (place == BUFFER_COUNT(&pool->squares, struct kde_square)) {
		const uint64_t column = key & (((uint64_t)1 << COLUMN_BITS) - 1);
		const uint64_t row = key >> COLUMN_BITS & ((1 << ROW_BITS) - 1);
		const struct kde_square square = {(int64_t)(column << pool->shift) - ORIGIN_X,
		                                  (int64_t)(row << pool->shift) - ORIGIN_Y,
		                                  number,
		                                  number,
		                                  run.count,
		                                  (uint32_t)(key >> (COLUMN_BITS + ROW_BITS)),
		                                  reach};

		buffer_append(&pool->squares, &square, sizeof square);
		return buffer_check(&pool->squares, err);
	}
	struct kde_square *square = &BUFFER_ITEMS(&pool->squares, struct kde_square)[place];
	BUFFER_ITEMS(&pool->runs, struct kde_run)[square->last].next = number;
	square->last = number;
	square->count += run.count;
	square->reach = reach > square->reach ? reach : square->reach;
	return 0;
}

int
kde_pool_add(struct kde_pool *pool, const struct kde_parcel *parcel, struct error *err)
{
	const uint32_t base = (uint32_t)BUFFER_COUNT(&pool->points, struct kde_point);
	const uint32_t *ends = BUFFER_ITEMS(&parcel->ends, uint32_t);

	buffer_append(&pool->points, parcel->points.data, parcel->points.size);
	buffer_append(&pool->reaches, parcel->reaches.data, parcel->reaches.size);
	if (pool->reaches.failed)
		return error_memory(err);
	pool->negative |= parcel->negative;
	for (size_t i = 0; i < kde_index_count(&parcel->index); i++) {
		const uint32_t start = i > 0 ? ends[i - 1] : 0;
		const struct kde_run run = {base + start, ends[i] - start, KDE_NO_PLACE};

		if (add_run(pool, kde_index_key(&parcel->index, i), run, err) < 0)
			return -1;
	}
	return buffer_check(&pool->points, err);
}
