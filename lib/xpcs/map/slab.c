#include "xpcs/map/slab.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "base/memory.h"

enum { FIRST_CAPACITY = 64, RUN_LENGTH_WORTH_CODING = 8, ARENA_WORDS = 1 << 20 };

/* Larger counts are squared as this one, so that the squares of a frame fit 64 bits. */
enum { SQUARED_MAX = 1 << 18, MEASURED_AT_ONCE = 1024 };

/* Each word is frame << 16 | count << 8 | slot, with frames from the slab's first. */
struct slab_bucket {
	uint32_t *next, *end, *words;
};

struct large_event {
	uint16_t frame, slot;
	uint32_t value;
};

int
xpcs_slab_init(struct slab *slab, const struct xpcs_layout *layout, const struct kv_table *table,
               struct error *err)
{
	*slab = (struct slab){
		.layout = layout,
		.table = table,
		.real = table->columns[2].type == KV_F32,
		.small = memory_zeros(layout->block_count + 1, sizeof *slab->small, err),
		.sheets.blocks = layout->block_count,
		.large = memory_zeros(layout->block_count, sizeof *slab->large, err),
		.is_flagged = memory_zeros(layout->block_count, XPCS_BLOCK, err),
	};
	return slab->small == NULL || slab->large == NULL || slab->is_flagged == NULL ? -1 : 0;
}

void
xpcs_slab_free(struct slab *slab)
{
	for (size_t i = 0; slab->large != NULL && i < slab->layout->block_count; i++)
		buffer_free(&slab->large[i]);
	for (size_t i = 0; i < BUFFER_COUNT(&slab->arenas, uint32_t *); i++)
		free(BUFFER_ITEMS(&slab->arenas, uint32_t *)[i]);
	buffer_free(&slab->arenas);
	for (size_t i = 0; i < COUNT_OF(slab->scratch); i++)
		buffer_free(&slab->scratch[i]);
	buffer_free(&slab->flagged);
	free(slab->small);
	free(slab->sheets.bytes);
	buffer_free(&slab->sheets.strokes);
	free(slab->large);
	free(slab->is_flagged);
}

static size_t
size_of(const struct slab_bucket *bucket)
{
	return bucket->words == NULL ? 0 : (size_t)(bucket->next - bucket->words);
}

/* Buckets are cut from huge pages: on small ones, each frame would miss the TLB once per block. */
__attribute__((noinline)) static bool
grow(struct slab *slab, struct slab_bucket *bucket)
{
	const size_t size = size_of(bucket), capacity = 2 * size + FIRST_CAPACITY;

	if (capacity > slab->spare_words) {
		const size_t words = capacity > ARENA_WORDS ? capacity : ARENA_WORDS;
		uint32_t **arena = buffer_extend(&slab->arenas, sizeof *arena);
		struct error ignored;

		if (arena == NULL ||
		    (*arena = memory_aligned(words * sizeof **arena, &ignored)) == NULL)
			return false;
		slab->spare = *arena;
		slab->spare_words = words;
	}
	if (size > 0)
		memcpy(slab->spare, bucket->words, size * sizeof *bucket->words);
	*bucket = (struct slab_bucket){slab->spare + size, slab->spare + capacity, slab->spare};
	slab->spare += capacity;
	slab->spare_words -= capacity;
	return true;
}

__attribute__((noinline)) static bool
add_large(struct slab *slab, uint32_t place, uint32_t frame, uint32_t value)
{
	struct buffer *bucket = &slab->large[place / XPCS_BLOCK];

	if (value == FRAME_FLAGGED && !slab->is_flagged[place]) {
		slab->is_flagged[place] = true;
		buffer_append(&slab->flagged, &place, sizeof place);
	}
	if (value != FRAME_FLAGGED && value != 0)
		buffer_append(bucket,
		              &(struct large_event){(uint16_t)frame, place % XPCS_BLOCK, value},
		              sizeof(struct large_event));
	return !bucket->failed && !slab->flagged.failed;
}

static inline bool
add_small(struct slab *slab, size_t block, uint32_t word)
{
	struct slab_bucket *bucket = &slab->small[block];

	if (__builtin_expect(bucket->next == bucket->end, 0) && !grow(slab, bucket))
		return false;
	__builtin_prefetch((const void *)((uintptr_t)bucket->next + 64), 1);
	*bucket->next++ = word;
	return true;
}

/* Values of pixels without a place become 0.  `pixels` become places. */
__attribute__((noinline)) static bool
sort_into_buckets(struct slab *slab, uint32_t frame, uint32_t *pixels, uint32_t *values,
                  size_t count)
{
	const uint32_t *places = slab->layout->places;
	const uint32_t small_counts = slab->real ? 0 : UINT8_MAX;

	/* In a loop of their own, many of these misses of the cache overlap. */
	for (size_t i = 0; i < count; i++)
		pixels[i] = places[pixels[i]];
	for (size_t i = 0; i < count; i++) {
		const uint32_t place = pixels[i], value = values[i];

		if (place == XPCS_NO_PLACE)
			values[i] = 0;
		else if (__builtin_expect(value - 1 >= small_counts, 0)
		                 ? !add_large(slab, place, frame, value)
		                 : !add_small(slab, place / XPCS_BLOCK,
		                              frame << 16 | value << 8 | place % XPCS_BLOCK))
			return false;
	}
	return true;
}

/* The same for a sheet. */
__attribute__((noinline)) static bool
spread(struct slab *slab, uint32_t frame, const uint32_t *pixels, uint32_t *values, size_t count,
       uint8_t *sheet)
{
	const uint32_t *places = slab->layout->places;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		const uint32_t place = places[pixels[i]];

		if (__builtin_expect(place == XPCS_NO_PLACE, 0)) {
			values[i] = 0;
			continue;
		}
		__builtin_prefetch(sheet + place + 64, 1);
		const uint64_t sum = (uint64_t)sheet[place] + values[i];
		if (__builtin_expect(sum <= UINT8_MAX, 1))
			sheet[place] = (uint8_t)sum;
		else if (!add_large(slab, place, frame, values[i]))
			return false;
	}
	return true;
}

/* Sums over a frame's events. */
struct count_sums {
	uint64_t total, squares;
	uint32_t events, flagged;
};

/* If all the values fit a byte, their sums fit 32 bits, which is quicker. */
ALWAYS_INLINE bool
add_bytes(const uint32_t *values, size_t count, struct count_sums *sums)
{
	uint32_t bits = 0, total = 0, squares = 0, events = 0;

	for (size_t i = 0; i < count; i++) {
		bits |= values[i];
		events += values[i] != 0;
		total += values[i];
		squares += values[i] * values[i];
	}
	if (bits <= UINT8_MAX)
		*sums = (struct count_sums){sums->total + total, sums->squares + squares,
		                            sums->events + events, sums->flagged};
	return bits <= UINT8_MAX;
}

ALWAYS_INLINE void
measure_counts_loop(const uint32_t *values, size_t count, struct frame_measure *measure)
{
	struct count_sums sums = {0};

	for (size_t first = 0, end; first < count; first = end) {
		end = size_min(first + MEASURED_AT_ONCE, count);
		if (add_bytes(values + first, end - first, &sums))
			continue;
		for (size_t i = first; i < end; i++) {
			const uint32_t value = values[i] == FRAME_FLAGGED ? 0 : values[i];
			const uint32_t capped = u32_min(value, SQUARED_MAX);

			sums.flagged += values[i] == FRAME_FLAGGED;
			sums.events += value != 0;
			sums.total += value;
			sums.squares += (uint64_t)capped * capped;
		}
	}
	*measure = (struct frame_measure){
		measure->total + (float)sums.total, measure->events + sums.events,
		measure->flagged + sums.flagged, measure->squares + (float)sums.squares};
}

VECTORIZED(measure_counts, (const uint32_t *values, size_t count, struct frame_measure *measure),
           (values, count, measure))

static void
measure_reals(const uint32_t *values, size_t count, struct frame_measure *measure)
{
	double total = 0, squares = 0;

	for (size_t i = 0; i < count; i++) {
		const double value = values[i] == FRAME_FLAGGED ? 0 : frame_real(values[i]);

		measure->flagged += values[i] == FRAME_FLAGGED;
		measure->events += value != 0;
		total += value;
		squares += value * value;
	}
	measure->total += (float)total;
	measure->squares += (float)squares;
}

int
xpcs_slab_add(struct slab *slab, uint32_t frame, struct frame_events *events,
              struct frame_measure *measure, struct buffer *records, struct error *err)
{
	uint32_t *pixels = BUFFER_ITEMS(&events->pixels, uint32_t),
		 *values = BUFFER_ITEMS(&events->values, uint32_t);
	const size_t count = frame_event_count(events);
	const bool painted = events->bytes.size > 0;
	uint8_t *sheet = NULL;

	events->pixels.size = events->values.size = events->bytes.size = 0;
	if ((slab->events > 2 * SLAB_EVENTS || sheets_are_full(&slab->sheets, frame) ||
	     (painted && slab->events > 0 && slab->sheets.count == 0)) &&
	    xpcs_slab_encode(slab, records, err) < 0)
		return -1;
	if ((painted || slab->sheets.count > 0 ||
	     (slab->events == 0 && !slab->real && xpcs_sheets_suit(&slab->sheets, count))) &&
	    (sheet = xpcs_sheets_open(&slab->sheets, frame, err)) == NULL)
		return -1;
	if (painted &&
	    xpcs_sheets_paint(&slab->sheets, slab->layout, BUFFER_ITEMS(&events->bytes, uint8_t),
	                      sheet, measure, err) < 0)
		return -1;
	slab->events += count;
	if (sheet != NULL
	            ? !spread(slab, frame - slab->first_frame, pixels, values, count, sheet)
	            : !sort_into_buckets(slab, frame - slab->first_frame, pixels, values, count))
		return error_memory(err);
	(slab->real ? measure_reals : measure_counts)(values, count, measure);
	return 0;
}

ALWAYS_INLINE void
take_bytes_loop(const uint32_t *restrict words, size_t count, int shift, uint8_t *restrict bytes)
{
	for (size_t i = 0; i < count; i++)
		bytes[i] = (uint8_t)(words[i] >> shift);
}

VECTORIZED(take_bytes, (const uint32_t *words, size_t count, int shift, uint8_t *bytes),
           (words, count, shift, bytes))

static void
put_bytes(struct buffer *records, const uint32_t *words, size_t count, int shift)
{
	uint8_t *bytes = kv_put_offsets(records, 0, 1, count);

	if (bytes != NULL)
		take_bytes(words, count, shift, bytes);
}

static void
put_column(struct buffer *records, const uint8_t *values, size_t count)
{
	uint8_t *bytes = kv_put_offsets(records, 0, 1, count);

	if (bytes != NULL)
		memcpy(bytes, values, count);
}

/* How many of the words belong to the first one's frame. */
static size_t
run_length(const uint32_t *words, size_t count)
{
	const uint32_t last = words[0] | UINT16_MAX;
	size_t within = 0;

	for (size_t half; (half = count / 2) > 0; count -= half)
		within += words[within + half] <= last ? half : 0;
	return within + 1;
}

static void
put_frames(struct slab *slab, const uint32_t *words, size_t count, struct buffer *records)
{
	const size_t span = (words[count - 1] >> 16) - (words[0] >> 16) + 1;

	if (count < RUN_LENGTH_WORTH_CODING * span) {
		char *offsets = kv_put_offsets(records, slab->first_frame, sizeof(uint16_t), count);

		for (size_t i = 0; offsets != NULL && i < count; i++)
			memcpy(offsets + i * sizeof(uint16_t),
			       &(uint16_t){(uint16_t)(words[i] >> 16)}, sizeof(uint16_t));
		return;
	}
	int64_t *frames = buffer_array(&slab->scratch[0], 2 * span, sizeof *frames);
	size_t runs = 0;

	if (frames == NULL) {
		records->failed = true;
		return;
	}
	int64_t *lengths = frames + span;
	for (size_t at = 0; at < count; at += (size_t)lengths[runs++]) {
		frames[runs] = slab->first_frame + (words[at] >> 16);
		lengths[runs] = (int64_t)run_length(words + at, count - at);
	}
	kv_put_runs(records, frames, lengths, runs, 0);
}

/* Merge a block's two buckets by frame, into columns of any width. */
static void
put_mixed(struct slab *slab, size_t block, size_t count, struct buffer *records)
{
	const uint32_t *small = slab->small[block].words, *small_end = slab->small[block].next;
	const struct large_event *large = BUFFER_ITEMS(&slab->large[block], struct large_event);
	size_t large_left = BUFFER_COUNT(&slab->large[block], struct large_event);
	int64_t *frames = buffer_array(&slab->scratch[0], count, sizeof *frames);
	int64_t *counts = buffer_array(&slab->scratch[1], count, sizeof *counts);
	float *reals = buffer_array(&slab->scratch[2], count, sizeof *reals);
	uint8_t *slots = kv_put_offsets(records, 0, 1, count);

	if (frames == NULL || counts == NULL || reals == NULL || slots == NULL) {
		records->failed = true;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct large_event event;

		if (small == small_end || (large_left > 0 && large->frame < *small >> 16)) {
			event = *large++;
			large_left--;
		} else {
			event = (struct large_event){(uint16_t)(*small >> 16), *small & UINT8_MAX,
			                             *small >> 8 & UINT8_MAX};
			small++;
		}
		slots[i] = (uint8_t)event.slot;
		frames[i] = slab->first_frame + event.frame;
		counts[i] = event.value;
		reals[i] = frame_real(event.value);
	}
	kv_put_ints(records, frames, count);
	if (slab->real)
		kv_put_floats(records, reals, count);
	else
		kv_put_ints(records, counts, count);
}

/* Returns the number of rows. */
static size_t
put_buckets(struct slab *slab, size_t block, struct buffer *records)
{
	struct slab_bucket *bucket = &slab->small[block];
	const size_t count =
		size_of(bucket) + BUFFER_COUNT(&slab->large[block], struct large_event);

	if (slab->large[block].size > 0) {
		put_mixed(slab, block, count, records);
	} else if (count > 0) {
		put_bytes(records, bucket->words, count, 0);
		put_frames(slab, bucket->words, count, records);
		put_bytes(records, bucket->words, count, 8);
	}
	bucket->next = bucket->words;
	slab->large[block].size = 0;
	return count;
}

/* The same from the sheets.  A block that also has large values goes by way of its bucket. */
static size_t
put_sheets(struct slab *slab, size_t block, struct buffer *records)
{
	const size_t sheets = slab->sheets.count;
	int64_t *frames = buffer_array(&slab->scratch[0], 2 * sheets, sizeof *frames);
	uint8_t *slots = buffer_array(&slab->scratch[1], sheets, XPCS_BLOCK);
	uint8_t *counts = buffer_array(&slab->scratch[2], sheets, XPCS_BLOCK);
	size_t runs = 0;

	if (frames == NULL || slots == NULL || counts == NULL) {
		records->failed = true;
		return 0;
	}
	int64_t *lengths = frames + sheets;
	const size_t count =
		xpcs_sheets_take(&slab->sheets, block, cpu_level(), slots, counts, lengths);
	for (size_t sheet = 0; sheet < sheets; sheet++) {
		frames[runs] = slab->sheets.first_frame + (int64_t)sheet;
		lengths[runs] = lengths[sheet];
		runs += lengths[runs] > 0;
	}
	if (count > 0 && slab->large[block].size == 0) {
		put_column(records, slots, count);
		kv_put_runs(records, frames, lengths, runs, 0);
		put_column(records, counts, count);
		return count;
	}
	for (size_t run = 0, i = 0; run < runs; run++)
		for (const size_t end = i + (size_t)lengths[run]; i < end; i++)
			records->failed |=
				!add_small(slab, block,
			                   (uint32_t)(frames[run] - slab->first_frame) << 16 |
			                           (uint32_t)counts[i] << 8 | slots[i]);
	return put_buckets(slab, block, records);
}

int
xpcs_slab_encode(struct slab *slab, struct buffer *records, struct error *err)
{
	for (size_t block = 0; block < slab->layout->block_count; block++) {
		const size_t start = kv_begin(records),
			     rows = (slab->sheets.count > 0 ? put_sheets : put_buckets)(slab, block,
		                                                                        records);

		if (kv_end(records, start, xpcs_key_of(slab->layout, block), slab->table, rows,
		           err) < 0)
			return -1;
	}
	slab->events = slab->sheets.count = 0;
	return 0;
}
