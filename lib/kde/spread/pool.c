#include "kde/spread/pool.h"

#include "kde/spread/discs.h"

/* Squares are counted from far to the north-west, and a key holds their row and column. */
enum { COLUMN_BITS = 36, SHIFT_LEAST = 6 };
static const int64_t ORIGIN_X = (int64_t)1 << 36, ORIGIN_Y = (int64_t)1 << 22;

void
kde_pool_start(struct kde_pool *pool, const struct kde_spec *spec, size_t memory)
{
	*pool = (struct kde_pool){
		.grid = spec->grid, .metric = kde_metric_of(spec), .shift = SHIFT_LEAST};
	while (1 << pool->shift < KDE_SIDE_MAX && 1 << pool->shift < 1.5 * pool->metric.reach)
		pool->shift++;
	buffer_reserve(&pool->points, memory);
}

void
kde_pool_clear(struct kde_pool *pool)
{
	kde_index_clear(&pool->index);
	pool->points.size = pool->runs.size = pool->squares.size = 0;
}

void
kde_pool_free(struct kde_pool *pool)
{
	kde_index_free(&pool->index);
	buffer_free(&pool->points);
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

/* Turn the points into cells and keep those that may count; returns their number. */
static size_t
place_points(struct kde_point *placed, const struct kde_pool *pool, const struct kde_point *points,
             size_t count)
{
	const struct raster_grid grid = pool->grid;
	const double bottom = (double)grid.rows - 1, right = (double)grid.columns - 1;
	const double reach = pool->metric.reach;
	const double reach_across = kde_reach_across(&pool->metric, 0, bottom);
	const double middle = grid.west + (double)grid.columns * grid.cell / 2;
	const double turn = pool->metric.step > 0 ? 180 : INFINITY;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		double east = points[i].x;

		if (fabs(east - middle) > turn)
			east -= 360 * round((east - middle) / 360);
		const double x = (east - grid.west) / grid.cell - 0.5;
		const double y = bottom + 0.5 - (points[i].y - grid.south) / grid.cell;
		if (points[i].weight != 0 && y > -reach && y < bottom + reach &&
		    x > -reach_across && x < right + reach_across)
			placed[kept++] = (struct kde_point){x, y, points[i].weight};
	}
	return kept;
}

int
kde_parcel_fill(struct kde_parcel *parcel, const struct kde_pool *pool,
                const struct kde_point *points, size_t count, struct error *err)
{
	struct kde_point *placed = buffer_array(&parcel->placed, count, sizeof *placed);
	uint32_t *places = buffer_array(&parcel->places, count, sizeof *places);

	if (placed == NULL || places == NULL)
		return error_memory(err);
	count = place_points(placed, pool, points, count);
	struct kde_point *sorted = buffer_array(&parcel->points, count, sizeof *sorted);
	uint32_t *ends = buffer_zeros(&parcel->ends, count + 1, sizeof *ends);
	if (sorted == NULL || ends == NULL)
		return error_memory(err);

	bool negative = false;
	kde_index_clear(&parcel->index);
	for (size_t i = 0; i < count; i++) {
		const uint64_t key = square_of(placed[i].y, ORIGIN_Y, pool->shift) << COLUMN_BITS |
		                     square_of(placed[i].x, ORIGIN_X, pool->shift);
		const uint32_t place = kde_index_place(&parcel->index, key);

		if (place == KDE_NO_PLACE)
			return error_memory(err);
		places[i] = place;
		ends[place + 1]++;
		negative |= placed[i].weight < 0;
	}
	for (size_t place = 1; place < kde_index_count(&parcel->index); place++)
		ends[place] += ends[place - 1];
	for (size_t i = 0; i < count; i++)
		sorted[ends[places[i]]++] = placed[i];
	parcel->negative = negative;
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
}

static int
add_run(struct kde_pool *pool, uint64_t key, struct kde_run run, struct error *err)
{
	const uint32_t number = (uint32_t)BUFFER_COUNT(&pool->runs, struct kde_run);
	const uint32_t place = kde_index_place(&pool->index, key);

	buffer_append(&pool->runs, &run, sizeof run);
	if (place == KDE_NO_PLACE || pool->runs.failed)
		return error_memory(err);
	if (place == BUFFER_COUNT(&pool->squares, struct kde_square)) {
		const uint64_t column = key & (((uint64_t)1 << COLUMN_BITS) - 1);
		const struct kde_square square = {(int64_t)(column << pool->shift) - ORIGIN_X,
		                                  (int64_t)(key >> COLUMN_BITS << pool->shift) -
		                                          ORIGIN_Y,
		                                  number, number, run.count};

		buffer_append(&pool->squares, &square, sizeof square);
		return buffer_check(&pool->squares, err);
	}
	struct kde_square *square = &BUFFER_ITEMS(&pool->squares, struct kde_square)[place];
	BUFFER_ITEMS(&pool->runs, struct kde_run)[square->last].next = number;
	square->last = number;
	square->count += run.count;
	return 0;
}

int
kde_pool_add(struct kde_pool *pool, const struct kde_parcel *parcel, struct error *err)
{
	const uint32_t base = (uint32_t)BUFFER_COUNT(&pool->points, struct kde_point);
	const uint32_t *ends = BUFFER_ITEMS(&parcel->ends, uint32_t);

	buffer_append(&pool->points, parcel->points.data, parcel->points.size);
	pool->negative |= parcel->negative;
	for (size_t i = 0; i < kde_index_count(&parcel->index); i++) {
		const uint32_t start = i > 0 ? ends[i - 1] : 0;
		const struct kde_run run = {base + start, ends[i] - start, KDE_NO_PLACE};

		if (add_run(pool, kde_index_key(&parcel->index, i), run, err) < 0)
			return -1;
	}
	return buffer_check(&pool->points, err);
}
