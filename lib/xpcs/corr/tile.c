#include "xpcs/corr/tile.h"

_Static_assert((int)COUNTS_STEPS == ROWS_STEPS && (int)COUNTS_LANES == ROWS_LANES,
               "both kinds of row have one shape");

enum { REAL_ROW_BYTES = TAU_ROW * sizeof(float) };

static size_t
row_bytes(bool real)
{
	return real ? REAL_ROW_BYTES : XPCS_BLOCK;
}

/* Rows count from the tile's first, and those of the history are negative. */
static void *
row_at(const struct tile *tile, int64_t row)
{
	return tile->real ? (void *)(tile->reals + row * TAU_ROW) : tile->counts + row * XPCS_BLOCK;
}

static const void *
row_of(const struct tile *tile, uint32_t point)
{
	return row_at(tile, point - tile->first);
}

size_t
xpcs_tile_size(const struct tile_frame *frame)
{
	return (size_t)(frame->history + TILE_POINTS) * (XPCS_BLOCK + REAL_ROW_BYTES);
}

struct tile
xpcs_tile_make(const struct tile_frame *frame, uint32_t level, uint32_t first, char *room)
{
	char *reals = room + (size_t)(frame->history + TILE_POINTS) * XPCS_BLOCK;

	return (struct tile){frame,
	                     level,
	                     first,
	                     0,
	                     frame->block->beyond_bytes,
	                     (uint8_t *)room + (size_t)frame->history * XPCS_BLOCK,
	                     (float *)(void *)reals + (size_t)frame->history * TAU_ROW};
}

ALWAYS_INLINE void
widen_loop(const uint8_t *restrict counts, size_t rows, size_t width, float *restrict reals)
{
	for (size_t row = 0; row < rows; row++)
		for (size_t slot = 0; slot < width; slot++)
			reals[row * TAU_ROW + slot] = counts[row * XPCS_BLOCK + slot];
}

VECTORIZED(widen, (const uint8_t *counts, size_t rows, size_t width, float *reals),
           (counts, rows, width, reals))

static void
make_real(struct tile *tile)
{
	const size_t history = tile->frame->history;

	if (!tile->real)
		widen(tile->counts - history * XPCS_BLOCK, history + tile->count,
		      tile->frame->width, tile->reals - history * TAU_ROW);
	tile->real = true;
}

void
xpcs_tile_keep(const struct tile *tile, uint32_t rows, struct tile_rows *kept)
{
	kept->real = tile->real;
	kept->bytes.size = 0;
	buffer_append(&kept->bytes, row_at(tile, (int64_t)tile->count - rows),
	              rows * row_bytes(tile->real));
}

void
xpcs_tile_resume(struct tile *tile, const struct tile_rows *kept)
{
	const size_t size = kept->bytes.size;

	tile->real = size > 0 ? kept->real : tile->real;
	memset(row_at(tile, -(int64_t)tile->frame->history), 0,
	       tile->frame->history * row_bytes(tile->real) - size);
	if (size > 0)
		memcpy((char *)row_at(tile, 0) - size, kept->bytes.data, size);
}

void
xpcs_tile_fill(struct tile *tile, uint32_t count)
{
	const struct block *block = tile->frame->block;
	const struct xpcs_span points = {tile->first, tile->first + count};

	if (!tile->real) {
		memset(tile->counts, 0, (size_t)count * XPCS_BLOCK);
		if (!xpcs_block_spread_counts(block, tile->level, points, tile->counts, XPCS_BLOCK))
			make_real(tile);
	}
	if (tile->real) {
		memset(tile->reals, 0, (size_t)count * REAL_ROW_BYTES);
		xpcs_block_spread_reals(block, tile->level, points, tile->reals, TAU_ROW);
	}
	tile->count = count;
}

ALWAYS_INLINE void
join_counts_loop(const uint8_t *restrict rows, size_t count, uint8_t *restrict to,
                 bool *restrict small)
{
	uint8_t bits[COUNTS_LANES] = {0}, all = 0;

	for (size_t row = 0; row < count; row++, rows += 2 * XPCS_BLOCK, to += XPCS_BLOCK)
		for (size_t slot = 0; slot < XPCS_BLOCK; slot += COUNTS_LANES)
			for (size_t i = 0; i < COUNTS_LANES; i++)
				bits[i] |= to[slot + i] =
					(uint8_t)(rows[slot + i] + rows[XPCS_BLOCK + slot + i]);
	for (size_t i = 0; i < COUNTS_LANES; i++)
		all |= bits[i];
	*small = all < COUNTS_LIMIT;
}

VECTORIZED(join_counts, (const uint8_t *rows, size_t count, uint8_t *to, bool *small),
           (rows, count, to, small))

void
xpcs_tile_join(const struct tile *tile, struct tile *above)
{
	/* A window may start with the second point of a pair. */
	const uint32_t odd = tile->first % 2, count = (odd + tile->count) / 2;
	const void *rows = row_at(tile, -(int64_t)odd);
	uint8_t *counts = above->counts + (size_t)above->count * XPCS_BLOCK;
	float *reals = above->reals + (size_t)above->count * TAU_ROW;
	bool small = false;

	if (tile->real)
		tile->frame->reals->join(rows, count, tile->frame->width, reals);
	else
		join_counts(rows, count, counts, &small);
	if (!small)
		make_real(above);
	if (above->real && !tile->real)
		widen(counts, count, tile->frame->width, reals);
	above->count += count;
}

void
xpcs_tile_advance(struct tile *tile)
{
	const int64_t history = tile->frame->history;

	memmove(row_at(tile, -history), row_at(tile, TILE_POINTS - history),
	        (size_t)history * row_bytes(tile->real));
	tile->first += TILE_POINTS;
	tile->count = 0;
}

ALWAYS_INLINE void
add_by_pixel_loop(const uint16_t *restrict sums, size_t width, double *restrict to)
{
	for (size_t slot = 0; slot < width; slot++)
		to[slot] += sums[slot];
}

VECTORIZED(add_by_pixel, (const uint16_t *sums, size_t width, double *to), (sums, width, to))

static void
multiply_by_strip(const struct tile_frame *frame, const uint8_t *rows, size_t count,
                  const struct tile_products *products, double totals[ROWS_STEPS])
{
	const struct block_strips *strips = &frame->block->strips;
	double *sums = products->sums->by_strip + products->lag * XPCS_STRIPS + strips->first;

	memset(totals, 0, ROWS_STEPS * sizeof *totals);
	for (size_t i = 0; i < strips->count; i++) {
		const struct xpcs_span pixels = {strips->starts[i], strips->starts[i + 1]};
		uint32_t own[COUNTS_STEPS];

		if (pixels.first == pixels.end)
			continue;
		frame->counts->strip_products(rows, count, pixels, products->step, own);
		for (size_t k = 0; k < products->steps; k++) {
			sums[k * XPCS_STRIPS + i] += own[k];
			totals[k] += own[k];
		}
	}
}

void
xpcs_tile_multiply(const struct tile *tile, struct xpcs_span later, struct tile_products *products,
                   double totals[ROWS_STEPS])
{
	const struct tile_frame *frame = tile->frame;
	const void *rows = row_of(tile, later.first);
	const size_t count = later.end - later.first;

	if (tile->real) {
		frame->reals->products(rows, count, frame->width, products->step, products->steps,
		                       tau_rows_from(products->sums, products->lag), totals);
	} else if (products->sums->by_strip != NULL) {
		multiply_by_strip(frame, rows, count, products, totals);
	} else {
		if (!products->waiting)
			memset(products->counted, 0, sizeof products->counted);
		products->waiting = true;
		frame->counts->products(rows, count, frame->width, products->step,
		                        products->counted, totals);
	}
}

void
xpcs_tile_finish_products(const struct tile *tile, struct tile_products *products)
{
	for (size_t k = 0; products->waiting && k < products->steps; k++)
		add_by_pixel(products->counted[k], tile->frame->width,
		             products->sums->g2 + (products->lag + k) * TAU_ROW);
	products->waiting = false;
}

double
xpcs_tile_dot(const struct tile *tile, struct xpcs_span later, uint32_t step)
{
	const struct tile_frame *frame = tile->frame;
	const void *rows = row_of(tile, later.first);
	const size_t count = later.end - later.first;

	return tile->real ? frame->reals->dot(rows, count, frame->width, step)
	                  : frame->counts->dot(rows, count, frame->width, step);
}

ALWAYS_INLINE void
weigh_counts_loop(const uint8_t *restrict rows, const float *weights, size_t count, size_t width,
                  double *restrict sums)
{
	for (size_t row = 0; row < count; row++)
		for (size_t slot = 0; weights[row] != 0 && slot < width; slot++)
			sums[slot] += (double)weights[row] * rows[row * XPCS_BLOCK + slot];
}

VECTORIZED(weigh_counts,
           (const uint8_t *rows, const float *weights, size_t count, size_t width, double *sums),
           (rows, weights, count, width, sums))

static void
add_rows(const struct tile *tile, struct xpcs_span points, bool squared, double *sums)
{
	const struct tile_frame *frame = tile->frame;
	const void *rows = row_of(tile, points.first);
	_Alignas(64) uint16_t counted[XPCS_BLOCK];

	if (tile->real) {
		frame->reals->add(rows, points.end - points.first, frame->width, squared, sums);
	} else {
		frame->counts->sums(rows, points.end - points.first, frame->width, squared,
		                    counted);
		add_by_pixel(counted, frame->width, sums);
	}
}

void
xpcs_tile_add(const struct tile *tile, struct xpcs_span points, const float *weights, double *sums)
{
	const void *rows = row_of(tile, points.first);
	const size_t count = points.end - points.first;

	if (weights == NULL)
		add_rows(tile, points, false, sums);
	else if (tile->real)
		tile->frame->reals->weigh(rows, weights, count, tile->frame->width, sums);
	else
		weigh_counts(rows, weights, count, tile->frame->width, sums);
}

void
xpcs_tile_add_squares(const struct tile *tile, double *squares)
{
	add_rows(tile, (struct xpcs_span){tile->first, tile->first + tile->count}, true, squares);
}

void
xpcs_tile_add_by_strip(const struct tile *tile, struct xpcs_span points, double *sums)
{
	const struct tile_frame *frame = tile->frame;

	if (tile->real) {
		_Alignas(64) double by_pixel[XPCS_BLOCK] = {0};

		add_rows(tile, points, false, by_pixel);
		xpcs_tau_add_by_strip(by_pixel, 1, &frame->block->strips, sums);
	} else {
		_Alignas(64) uint16_t counted[XPCS_BLOCK];

		frame->counts->sums(row_of(tile, points.first), points.end - points.first,
		                    frame->width, false, counted);
		frame->counts->add_by_strip(counted, &frame->block->strips, sums);
	}
}
