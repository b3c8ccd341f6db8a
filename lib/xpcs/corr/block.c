#include "xpcs/corr/block.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/cpu.h"

enum { SLOT, FRAME, COUNT, COLUMNS };

/* Between these, a product of two values or points is a normal float. */
static const float LEAST_SAFE = 1e-18F, MOST_SAFE = 1e10F;

void
xpcs_block_start(struct block *block, size_t pixels)
{
	block->pixels = pixels;
	block->strips = (struct block_strips){0, 1, {0, (uint32_t)pixels}};
	block->slots.size = block->values.size = block->bursts.size = block->masked_count = 0;
	block->beyond_bytes = block->extreme = false;
	memset(block->masked, 0, sizeof block->masked);
}

void
xpcs_block_place(struct block *block, const struct xpcs_layout *layout, struct xpcs_block_id id)
{
	const struct xpcs_group *group = &layout->groups[id.group];
	const uint32_t first = (uint32_t)(id.block - group->first_block) * XPCS_BLOCK,
		       end = first + (uint32_t)id.pixels;
	struct block_strips *strips = &block->strips;

	strips->first = xpcs_strip_of(group, first);
	strips->count = xpcs_strip_of(group, end - 1) + 1 - strips->first;
	for (uint32_t i = 1; i <= strips->count; i++) {
		strips->starts[i] =
			u32_min(xpcs_strip_start(group, strips->first + i), end) - first;
		memset(strips->of_slot + strips->starts[i - 1], (int)(strips->first + i - 1),
		       strips->starts[i] - strips->starts[i - 1]);
	}
}

void
xpcs_block_free(struct block *block)
{
	buffer_free(&block->slots);
	buffer_free(&block->values);
	buffer_free(&block->bursts);
	buffer_free(&block->wide);
}

/* The column's values if they lie there as plain bytes, as xpcs-map writes them; else NULL. */
static const uint8_t *
plain_bytes(const struct kv_view *view)
{
	return !view->in_runs && view->values.width == 1 && view->values.base == 0
	               ? (const uint8_t *)view->values.bytes
	               : NULL;
}

static const int64_t *
widen(struct block *block, const struct kv_view *view, size_t rows)
{
	int64_t *wide = buffer_array(&block->wide, rows, sizeof *wide);

	if (wide != NULL)
		kv_view_ints(view, wide);
	return wide;
}

static int
unpack_slots(struct block *block, const struct kv_view *view, size_t rows, uint8_t *restrict slots,
             struct error *err)
{
	const uint8_t *bytes = plain_bytes(view);
	const int64_t *wide = bytes == NULL ? widen(block, view, rows) : NULL;
	uint64_t last = 0;

	if (bytes != NULL) {
		uint8_t last_byte = 0;

		for (size_t i = 0; i < rows; i++) {
			slots[i] = bytes[i];
			last_byte = bytes[i] > last_byte ? bytes[i] : last_byte;
		}
		last = last_byte;
	} else if (wide == NULL) {
		return error_memory(err);
	}
	for (size_t i = 0; wide != NULL && i < rows; i++) {
		slots[i] = (uint8_t)wide[i];
		last = (uint64_t)wide[i] > last ? (uint64_t)wide[i] : last;
	}
	if (last >= block->pixels)
		return error_set(err, "slot %" PRId64 " is outside a block of %zu pixels",
		                 (int64_t)last, block->pixels);
	return 0;
}

ALWAYS_INLINE void
bytes_to_floats_loop(const uint8_t *restrict bytes, size_t count, float *restrict values)
{
	for (size_t i = 0; i < count; i++)
		values[i] = bytes[i];
}

VECTORIZED(bytes_to_floats, (const uint8_t *bytes, size_t count, float *values),
           (bytes, count, values))

static int
unpack_values(struct block *block, const struct kv_view *view, enum kv_type type, size_t rows,
              float *values, struct error *err)
{
	if (plain_bytes(view) != NULL) {
		bytes_to_floats(plain_bytes(view), rows, values);
		return 0;
	}
	if (type == KV_F32) {
		memcpy(values, view->bytes, rows * sizeof *values);
	} else {
		const int64_t *wide = widen(block, view, rows);

		if (wide == NULL)
			return error_memory(err);
		for (size_t i = 0; i < rows; i++)
			values[i] = (float)wide[i];
	}
	int unsound = 0, beyond_bytes = 0, extreme = 0;
	for (size_t i = 0; i < rows; i++) {
		const float size = fabsf(values[i]);

		unsound |= !isfinite(size);
		beyond_bytes |= !(values[i] >= 0 && values[i] <= UINT8_MAX &&
		                  (float)(uint8_t)values[i] == values[i]);
		extreme |= (size > MOST_SAFE) | ((size < LEAST_SAFE) & (size > 0));
	}
	block->beyond_bytes |= beyond_bytes;
	block->extreme |= extreme;
	return unsound ? error_set(err, "a count is not a finite number") : 0;
}

/* Describe the record's events, which start at `first`, as bursts. */
static int
unpack_frames(struct block *block, const struct kv_view *view, size_t rows, uint32_t first,
              struct error *err)
{
	const bool in_runs = view->in_runs && view->step == 0;
	const size_t count = in_runs ? view->values.count : rows;
	const int64_t *frames = in_runs ? NULL : widen(block, view, rows);
	struct burst *bursts = buffer_extend(&block->bursts, count * sizeof *bursts);
	uint64_t last = 0;

	if (bursts == NULL || (!in_runs && frames == NULL))
		return error_memory(err);
	for (uint32_t i = 0; !in_runs && i < count; i++) {
		last = (uint64_t)frames[i] > last ? (uint64_t)frames[i] : last;
		bursts[i] = (struct burst){(uint32_t)frames[i], first + i, 1};
	}
	for (uint32_t i = 0, at = 0; in_runs && i < count; at += bursts[i++].count) {
		const uint64_t frame = (uint64_t)kv_packed_at(&view->values, i);
		const uint32_t length = (uint32_t)kv_packed_at(&view->lengths, i);

		last = frame > last ? frame : last;
		bursts[i] = (struct burst){(uint32_t)frame, first + at, length};
	}
	return last < XPCS_FRAMES_MAX
	               ? 0
	               : error_set(err, "frame %" PRId64 " is outside the run", (int64_t)last);
}

static int
add_masks(struct block *block, const struct kv_view *view, size_t rows, struct error *err)
{
	uint8_t *slots = buffer_reserve(&block->slots, rows);

	if (slots == NULL)
		return error_memory(err);
	if (unpack_slots(block, view, rows, slots, err) < 0)
		return -1;
	for (size_t i = 0; i < rows; i++) {
		block->masked_count += !block->masked[slots[i]];
		block->masked[slots[i]] = true;
	}
	return 0;
}

int
xpcs_block_add(struct block *block, const struct kv_record *record,
               const struct xpcs_event_tables *tables, struct error *err)
{
	const size_t rows = record->rows, first = block_events(block);
	struct kv_view views[COLUMNS];

	if (record->table == tables->masked->index)
		return kv_view(record, tables->masked, views, err) < 0
		               ? -1
		               : add_masks(block, views, rows, err);
	if (kv_view(record, tables->events, views, err) < 0)
		return -1;
	if (first + rows > UINT32_MAX)
		return error_set(err, "a block has over 2^32 events; use --average");
	uint8_t *slots = buffer_extend(&block->slots, rows);
	float *values = buffer_extend(&block->values, rows * sizeof *values);
	if (slots == NULL || values == NULL)
		return error_memory(err);
	if (unpack_slots(block, &views[SLOT], rows, slots, err) < 0 ||
	    unpack_values(block, &views[COUNT], tables->events->columns[COUNT].type, rows, values,
	                  err) < 0)
		return -1;
	return unpack_frames(block, &views[FRAME], rows, (uint32_t)first, err);
}

static int
compare_bursts(const void *left, const void *right)
{
	const struct burst *a = left, *b = right;

	return a->frame != b->frame ? (a->frame > b->frame) - (a->frame < b->frame)
	                            : (a->start > b->start) - (a->start < b->start);
}

static void
blank_masked(struct block *block)
{
	const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t);
	float *values = BUFFER_ITEMS(&block->values, float);

	for (size_t i = 0; i < block_events(block); i++)
		if (block->masked[slots[i]])
			values[i] = 0;
}

int
xpcs_block_settle(struct block *block, uint32_t frames, const struct buffer *gaps,
                  struct error *err)
{
	struct burst *bursts = BUFFER_ITEMS(&block->bursts, struct burst);
	const size_t count = BUFFER_COUNT(&block->bursts, struct burst);
	size_t ordered = 1, kept = 0;

	while (ordered < count && bursts[ordered - 1].frame <= bursts[ordered].frame)
		ordered++;
	if (ordered < count)
		qsort(bursts, count, sizeof *bursts, compare_bursts);
	if (count > 0 && bursts[count - 1].frame >= frames)
		return error_set(err, "frame %" PRIu32 " is outside a run of %" PRIu32,
		                 bursts[count - 1].frame, frames);
	if (gaps->size > 0) {
		for (size_t i = 0; i < count; i++)
			if (!xpcs_spans_touch(gaps, bursts[i].frame, bursts[i].frame + 1))
				bursts[kept++] = bursts[i];
		block->bursts.size = kept * sizeof *bursts;
	}
	if (block->masked_count > 0)
		blank_masked(block);
	return 0;
}

const struct burst *
xpcs_block_bursts_from(const struct block *block, uint32_t frame)
{
	const struct burst *bursts = BUFFER_ITEMS(&block->bursts, struct burst);
	size_t high = BUFFER_COUNT(&block->bursts, struct burst),
	       low = frame == UINT32_MAX ? high : 0;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (bursts[middle].frame < frame)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? bursts + low : bursts; /* which may be NULL */
}

static double
total_of(const float *values, size_t count)
{
	double totals[4] = {0};
	size_t i = 0;

	for (; i + 4 <= count; i += 4)
		for (size_t lane = 0; lane < 4; lane++)
			totals[lane] += values[i + lane];
	for (; i < count; i++)
		totals[0] += values[i];
	return (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

/*
 * Floats add up bytes exactly.  The last step reads into the buffer's slack, so that the number
 * of steps seldom changes from one burst to the next.
 */
ALWAYS_INLINE double
total_of_bytes(const float *values, int32_t count)
{
	typedef float floats __attribute__((vector_size(32), aligned(4), may_alias));
	typedef int32_t ints __attribute__((vector_size(32), aligned(4), may_alias));
	const ints lanes = {0, 1, 2, 3, 4, 5, 6, 7};
	floats sums = {0};

	for (; count > 0; count -= 16, values += 16)
		sums += (floats)(((const ints *)values)[0] & (lanes < count)) +
		        (floats)(((const ints *)values)[1] & (lanes + 8 < count));
	return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
	       ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

ALWAYS_INLINE void
add_series_loop(const struct block *block, uint32_t first, double *series)
{
	const struct burst *end = xpcs_block_bursts_from(block, UINT32_MAX);
	const float *values = BUFFER_ITEMS(&block->values, float);

	for (const struct burst *burst = xpcs_block_bursts_from(block, first); burst < end; burst++)
		series[burst->frame - first] +=
			burst->count == 1 ? values[burst->start]
			: block->beyond_bytes || burst->count > UINT16_MAX
				? total_of(values + burst->start, burst->count)
				: total_of_bytes(values + burst->start, (int32_t)burst->count);
}

VECTORIZED(add_series, (const struct block *block, uint32_t first, double *series),
           (block, first, series))

void
xpcs_block_add_series(const struct block *block, uint32_t first, double *series)
{
	add_series(block, first, series);
}

bool
xpcs_block_spread_counts(const struct block *block, uint32_t level, struct xpcs_span points,
                         uint8_t *rows, size_t stride)
{
	const struct burst *end = xpcs_block_bursts_from(block, points.end << level);
	const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t);
	const float *values = BUFFER_ITEMS(&block->values, float);
	int bits = 0;

	if (block->beyond_bytes)
		return false;
	for (const struct burst *burst = xpcs_block_bursts_from(block, points.first << level);
	     burst < end; burst++) {
		uint8_t *row = rows + ((burst->frame >> level) - points.first) * stride;

		for (size_t i = burst->start, last = i + burst->count; i < last; i++) {
			const int sum = row[slots[i]] + (int)values[i];

			row[slots[i]] = (uint8_t)sum;
			bits |= sum;
		}
	}
	return bits < COUNTS_LIMIT;
}

void
xpcs_block_spread_reals(const struct block *block, uint32_t level, struct xpcs_span points,
                        float *rows, size_t stride)
{
	const struct burst *end = xpcs_block_bursts_from(block, points.end << level);
	const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t);
	const float *values = BUFFER_ITEMS(&block->values, float);

	for (const struct burst *burst = xpcs_block_bursts_from(block, points.first << level);
	     burst < end; burst++) {
		float *row = rows + ((burst->frame >> level) - points.first) * stride;

		for (size_t i = burst->start, last = i + burst->count; i < last; i++)
			row[slots[i]] += values[i];
	}
}

int
xpcs_block_copy(struct block *to, const struct block *from, uint32_t frame, struct error *err)
{
	const struct burst *kept = xpcs_block_bursts_from(from, frame),
			   *end = xpcs_block_bursts_from(from, UINT32_MAX);

	to->pixels = from->pixels;
	to->strips = from->strips;
	if (to->masked_count > 0 || from->masked_count > 0)
		memcpy(to->masked, from->masked, sizeof to->masked);
	to->masked_count = from->masked_count;
	to->beyond_bytes = from->beyond_bytes;
	to->extreme = from->extreme;
	to->slots.size = to->values.size = to->bursts.size = 0;
	if (kept == end)
		return 0;
	const uint32_t start = kept->start;
	const size_t count = block_events(from) - start;
	struct burst *bursts = buffer_array(&to->bursts, (size_t)(end - kept), sizeof *bursts);

	buffer_append(&to->slots, from->slots.data + start, count);
	buffer_append(&to->values, BUFFER_ITEMS(&from->values, float) + start,
	              count * sizeof(float));
	if (bursts == NULL || to->slots.failed || to->values.failed)
		return error_memory(err);
	for (; kept < end; kept++)
		*bursts++ = (struct burst){kept->frame, kept->start - start, kept->count};
	return 0;
}

int
xpcs_block_list_hits(const struct block *block, struct hit_lists *lists, struct error *err)
{
	const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t);
	const float *values = BUFFER_ITEMS(&block->values, float);
	const struct burst *bursts = BUFFER_ITEMS(&block->bursts, struct burst);
	struct hit *hits = buffer_array(&lists->hits, block_events(block), sizeof *hits);
	uint32_t latest[XPCS_BLOCK], *end = lists->end;

	if (hits == NULL)
		return error_memory(err);
	memset(latest, 0xff, sizeof latest);
	memset(end, 0, sizeof lists->end);
	for (size_t i = 0; i < block_events(block); i++)
		end[slots[i]]++;
	for (uint32_t slot = 0, start = 0; slot < XPCS_BLOCK; slot++) {
		lists->start[slot] = start;
		start += end[slot];
		end[slot] = lists->start[slot];
	}
	for (size_t b = 0; b < BUFFER_COUNT(&block->bursts, struct burst); b++) {
		const struct burst burst = bursts[b];

		for (size_t i = burst.start; i < burst.start + burst.count; i++) {
			const uint8_t slot = slots[i];

			if (latest[slot] == burst.frame)
				hits[end[slot] - 1].value += values[i];
			else
				hits[end[slot]++] = (struct hit){burst.frame, values[i]};
			latest[slot] = burst.frame;
		}
	}
	return 0;
}
