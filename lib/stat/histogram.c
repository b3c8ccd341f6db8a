#include "stat/histogram.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stat/math/sort.h"

enum {
	READ_BYTES = 1 << 14, /* for each run on the disk */
	ENTRY_BYTES = 96      /* about what a dictionary takes for an entry, with its sorting */
};

/* An encoded bin.  The bytes of a string follow it, so it may be unaligned. */
struct head {
	union {
		double value;
		uint64_t size;
	};
	int64_t count;
};

struct run {
	bool on_disk;
	uint64_t start, end;
};

struct histogram_reader {
	struct bin bin;
	const char *next, *end; /* in view */
	struct run rest;        /* on the disk */
	struct buffer window;
};

static inline int
compare(const struct bin *a, const struct bin *b)
{
	if (a->value != b->value)
		return a->value < b->value ? -1 : 1;
	return a->text.size + b->text.size == 0 ? 0 : stat_compare_bytes(a->text, b->text);
}

int
bin_compare(const struct bin *a, const struct bin *b)
{
	return compare(a, b);
}

static inline struct bin
decode(const char *bytes, bool strings)
{
	struct head head;

	memcpy(&head, bytes, sizeof head);
	if (strings)
		return (struct bin){0, {bytes + sizeof head, head.size}, head.count};
	return (struct bin){head.value, {NULL, 0}, head.count};
}

static void
encode(struct buffer *out, const struct bin *bin, bool strings)
{
	struct head head = {.value = bin->value + 0.0, .count = bin->count};

	if (strings)
		head.size = bin->text.size;
	buffer_append(out, &head, sizeof head);
	buffer_append(out, bin->text.bytes, bin->text.size);
}

void
histogram_free(struct histogram *histogram)
{
	buffer_free(&histogram->keys);
	stat_dictionary_free(&histogram->counted);
	buffer_free(&histogram->bins);
	buffer_free(&histogram->runs);
}

int
histogram_add_numbers(struct histogram *histogram, const double *values, size_t count,
                      struct error *err)
{
	uint64_t *keys = buffer_extend(&histogram->keys, count * sizeof *keys);

	if (keys == NULL)
		return error_memory(err);
	for (size_t i = 0; i < count; i++)
		keys[i] = sort_key(values[i]);
	return 0;
}

/* A number is counted under its big-endian key, whose bytes sort as it does. */
int
histogram_count(struct histogram *histogram, const struct bin *bin, struct error *err)
{
	const uint64_t key = __builtin_bswap64(sort_key(bin->value));
	const struct table_text text =
		histogram->strings ? bin->text
				   : (struct table_text){(const char *)&key, sizeof key};

	return stat_dictionary_add(&histogram->counted, text, bin->count) < 0 ? error_memory(err)
	                                                                      : 0;
}

int
histogram_merge(struct histogram *histogram, const struct histogram *other, struct error *err)
{
	struct stat_dictionary *counted = &histogram->counted;
	const size_t entries = stat_dictionary_size(counted), bytes = counted->bytes.size;

	if (other->keys.size > 0)
		buffer_append(&histogram->keys, other->keys.data, other->keys.size);
	for (size_t i = 0; i < stat_dictionary_size(&other->counted); i++)
		if (stat_dictionary_add(counted, stat_dictionary_text(&other->counted, i),
		                        stat_dictionary_count(&other->counted, i)) < 0)
			return error_memory(err);
	/* A key becomes a bin of twice its size, while the keys are still there. */
	histogram->store->held += other->keys.size * 3 / 2 + (counted->bytes.size - bytes) +
	                          (stat_dictionary_size(counted) - entries) * ENTRY_BYTES;
	return buffer_check(&histogram->keys, err);
}

/* Make the bins from `start` to the end part of the runs: of the last one, if they go on rising. */
static int
enlist(struct histogram *histogram, size_t start, size_t last_bin, struct error *err)
{
	struct buffer *runs = &histogram->runs;
	const char *bins = histogram->bins.data;
	bool rising = false;

	if (buffer_check(&histogram->bins, err) < 0)
		return -1;
	if (start > 0) {
		const struct bin last = decode(bins + histogram->last_bin, histogram->strings);
		const struct bin first = decode(bins + start, histogram->strings);

		rising = compare(&last, &first) < 0;
	}
	if (!rising)
		buffer_append(runs, &(struct run){.start = start}, sizeof(struct run));
	if (buffer_check(runs, err) < 0)
		return -1;
	BUFFER_ITEMS(runs, struct run)
	[BUFFER_COUNT(runs, struct run) - 1].end = histogram->bins.size;
	histogram->last_bin = last_bin;
	histogram->store->held +=
		histogram->bins.size - start + (rising ? 0 : sizeof(struct histogram_reader));
	return 0;
}

int
histogram_append(struct histogram *histogram, const struct bin *bin, struct error *err)
{
	const size_t start = histogram->bins.size;

	encode(&histogram->bins, bin, histogram->strings);
	return enlist(histogram, start, start, err);
}

int
histogram_append_numbers(struct histogram *histogram, const double *values, const int64_t *counts,
                         size_t count, struct error *err)
{
	for (size_t first = 0, end = 1; first < count; first = end++) {
		const size_t start = histogram->bins.size;

		while (end < count && values[end - 1] < values[end])
			end++;
		struct head *heads = buffer_extend(&histogram->bins, (end - first) * sizeof *heads);
		for (size_t i = first; heads != NULL && i < end; i++)
			heads[i - first] =
				(struct head){.value = values[i] + 0.0, .count = counts[i]};
		if (enlist(histogram, start, histogram->bins.size - sizeof *heads, err) < 0)
			return -1;
	}
	return 0;
}

static int
settle_keys(struct histogram *histogram, struct error *err)
{
	uint64_t *keys = BUFFER_ITEMS(&histogram->keys, uint64_t);
	const size_t count = BUFFER_COUNT(&histogram->keys, uint64_t), start = histogram->bins.size;
	/* The room of the bins first serves the sort. */
	void *room = buffer_reserve(&histogram->bins, count * sizeof(struct head));
	struct head *heads = room;
	size_t last = 0, first_equal = 0;

	if (room == NULL)
		return error_memory(err);
	sort_keys(keys, count, room);
	for (size_t i = 0; i < count; i++) {
		const bool differs = keys[i] != keys[i - (i > 0)];

		last += differs;
		first_equal = differs ? i : first_equal;
		heads[last] = (struct head){.value = sort_value(keys[i]),
		                            .count = (int64_t)(i - first_equal + 1)};
	}
	histogram->bins.size += (last + 1) * sizeof *heads;
	buffer_free(&histogram->keys);
	return enlist(histogram, start, start + last * sizeof *heads, err);
}

static int
settle_counted(struct histogram *histogram, struct error *err)
{
	struct stat_dictionary *counted = &histogram->counted;
	size_t *order = stat_dictionary_order(counted, STAT_BYTE_ORDER, err);
	int status = order == NULL ? -1 : 0;

	for (size_t i = 0; status == 0 && i < stat_dictionary_size(counted); i++) {
		struct bin bin = {0, stat_dictionary_text(counted, order[i]),
		                  stat_dictionary_count(counted, order[i])};
		uint64_t key;

		if (!histogram->strings) {
			memcpy(&key, bin.text.bytes, sizeof key);
			bin = (struct bin){.value = sort_value(__builtin_bswap64(key)),
			                   .count = bin.count};
		}
		status = histogram_append(histogram, &bin, err);
	}
	free(order);
	stat_dictionary_free(counted);
	return status;
}

int
histogram_settle(struct histogram *histogram, struct error *err)
{
	if (histogram->keys.size > 0 && settle_keys(histogram, err) < 0)
		return -1;
	return stat_dictionary_size(&histogram->counted) > 0 ? settle_counted(histogram, err) : 0;
}

/* Bring `size` bytes into view, which the run is known to hold. */
static int
refill(const struct histogram *histogram, struct histogram_reader *reader, size_t size,
       struct error *err)
{
	struct run *rest = &reader->rest;

	rest->start -= (uint64_t)(reader->end - reader->next);
	size = size > READ_BYTES ? size : READ_BYTES;
	size = size < rest->end - rest->start ? size : rest->end - rest->start;
	char *room = buffer_array(&reader->window, size, 1);
	if (room == NULL)
		return error_memory(err);
	reader->next = room;
	reader->end = room + size;
	rest->start += size;
	return stat_store_get(histogram->store, room, size, rest->start - size, err);
}

/* Move on to the run's next bin: 1, 0 at its end, or -1. */
static inline int
advance(const struct histogram *histogram, struct histogram_reader *reader, struct error *err)
{
	size_t size = sizeof(struct head);

	if (reader->next == reader->end && reader->rest.start == reader->rest.end)
		return 0;
	if ((size_t)(reader->end - reader->next) < size && refill(histogram, reader, size, err) < 0)
		return -1;
	size += decode(reader->next, histogram->strings).text.size;
	if ((size_t)(reader->end - reader->next) < size && refill(histogram, reader, size, err) < 0)
		return -1;
	reader->bin = decode(reader->next, histogram->strings);
	reader->next += size;
	return 1;
}

static inline void
sift_down(struct histogram_reader **heap, size_t count, size_t at)
{
	struct histogram_reader *moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && compare(&heap[child + 1]->bin, &heap[child]->bin) < 0;
		if (compare(&moving->bin, &heap[child]->bin) <= 0)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static int
open_runs(struct histogram_cursor *cursor, const struct histogram *histogram, size_t first,
          struct error *err)
{
	const size_t count = BUFFER_COUNT(&histogram->runs, struct run) - first;

	*cursor = (struct histogram_cursor){.histogram = histogram};
	if ((cursor->readers = memory_zeros(count, sizeof *cursor->readers, err)) == NULL ||
	    (cursor->heap = memory_zeros(count, sizeof *cursor->heap, err)) == NULL)
		return -1;
	cursor->count = cursor->active = count;
	for (size_t i = 0; i < count; i++) {
		const struct run run = BUFFER_ITEMS(&histogram->runs, struct run)[first + i];
		struct histogram_reader *reader = cursor->heap[i] = &cursor->readers[i];

		if (run.on_disk) {
			reader->rest = run;
		} else {
			reader->next = histogram->bins.data + run.start;
			reader->end = histogram->bins.data + run.end;
		}
		if (advance(histogram, reader, err) < 0)
			return -1;
	}
	for (size_t i = count / 2; i-- > 0;)
		sift_down(cursor->heap, count, i);
	return 0;
}

int
histogram_open(struct histogram_cursor *cursor, const struct histogram *histogram,
               struct error *err)
{
	return open_runs(cursor, histogram, 0, err);
}

int
histogram_next(struct histogram_cursor *cursor, struct error *err)
{
	struct bin *bin = &cursor->bin;
	struct histogram_reader **heap = cursor->heap;

	if (cursor->active == 0)
		return 0;
	*bin = heap[0]->bin;
	bin->count = 0;
	if (cursor->histogram->strings) {
		char *copy = buffer_array(&cursor->text, bin->text.size, 1);

		if (copy == NULL)
			return error_memory(err);
		bin->text.bytes = memcpy(copy, bin->text.bytes, bin->text.size);
	}
	do {
		bin->count += heap[0]->bin.count;
		const int status = advance(cursor->histogram, heap[0], err);
		if (status < 0)
			return -1;
		if (status == 0)
			heap[0] = heap[--cursor->active];
		sift_down(heap, cursor->active, 0);
	} while (cursor->active > 0 && compare(&heap[0]->bin, bin) == 0);
	cursor->rank += bin->count;
	return 1;
}

/* The reader of a cursor's only run of numbers, where there is nothing to merge; or NULL. */
static struct histogram_reader *
only_reader(const struct histogram_cursor *cursor)
{
	return cursor->active == 1 && !cursor->histogram->strings ? cursor->heap[0] : NULL;
}

int
histogram_seek(struct histogram_cursor *cursor, int64_t rank, struct error *err)
{
	while (cursor->rank < rank) {
		struct histogram_reader *only = only_reader(cursor);

		if (only != NULL) {
			const char *next = only->next;
			struct bin bin = only->bin;
			int64_t passed = cursor->rank;

			for (; next != only->end && passed + bin.count < rank;
			     next += sizeof(struct head)) {
				passed += bin.count;
				bin = decode(next, false);
			}
			only->next = next;
			only->bin = bin;
			cursor->rank = passed;
		}
		const int status = histogram_next(cursor, err);
		if (status <= 0)
			return status < 0 ? -1 : error_set(err, "the histogram ends early");
	}
	return 0;
}

ssize_t
histogram_next_numbers(struct histogram_cursor *cursor, double *values, int64_t *counts,
                       size_t limit, struct error *err)
{
	size_t count = 0;

	while (count < limit && cursor->active > 0) {
		struct histogram_reader *only = only_reader(cursor);

		if (only != NULL) {
			const char *next = only->next, *end = only->end;
			struct bin bin = only->bin;
			int64_t passed = cursor->rank;

			for (; next != end && count + 1 < limit; next += sizeof(struct head)) {
				values[count] = bin.value;
				passed += counts[count++] = bin.count;
				bin = decode(next, false);
			}
			only->next = next;
			only->bin = bin;
			cursor->rank = passed;
		}
		if (histogram_next(cursor, err) < 0)
			return -1;
		values[count] = cursor->bin.value;
		counts[count++] = cursor->bin.count;
	}
	return (ssize_t)count;
}

void
histogram_close(struct histogram_cursor *cursor)
{
	for (size_t i = 0; i < cursor->count; i++)
		buffer_free(&cursor->readers[i].window);
	free(cursor->readers);
	free(cursor->heap);
	buffer_free(&cursor->text);
}

/* Replace the runs in memory, which start at number `first`, by one. */
static int
merge_runs(struct histogram *histogram, size_t first, struct error *err)
{
	struct histogram_cursor cursor;
	struct buffer merged = {0};
	int status = open_runs(&cursor, histogram, first, err);

	while (status >= 0 && (status = histogram_next(&cursor, err)) > 0)
		encode(&merged, &cursor.bin, histogram->strings);
	histogram_close(&cursor);
	buffer_free(&histogram->bins);
	histogram->bins = merged;
	histogram->runs.size = (first + 1) * sizeof(struct run);
	return status < 0 ? -1 : buffer_check(&merged, err);
}

int
histogram_shed(struct histogram *histogram, struct error *err)
{
	if (histogram_settle(histogram, err) < 0)
		return -1;
	if (histogram->bins.size == 0)
		return 0;
	struct run *runs = BUFFER_ITEMS(&histogram->runs, struct run);
	const size_t last = BUFFER_COUNT(&histogram->runs, struct run) - 1;
	size_t first = last;

	while (first > 0 && !runs[first - 1].on_disk)
		first--;
	if ((first < last && merge_runs(histogram, first, err) < 0) ||
	    stat_store_put(histogram->store, histogram->bins.data, histogram->bins.size,
	                   &runs[first].start, err) < 0)
		return -1;
	runs[first].on_disk = true;
	runs[first].end = runs[first].start + histogram->bins.size;
	buffer_free(&histogram->bins);
	return 0;
}
