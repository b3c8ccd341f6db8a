/* Reading a histogram: a merge of its runs. */
#include <stdlib.h>

#include "base/cpu.h"
#include "base/heap.h"
#include "base/memory.h"
#include "stat/histogram/runs.h"

enum { READ_BYTES = 1 << 14 }; /* for each run on the disk */

struct histogram_reader {
	struct bin bin;
	const char *next, *end; /* in view */
	struct run rest;        /* on the disk */
	struct buffer window;
};

/* Bring `size` bytes into view: 1, 0 at the end of the run, or -1. */
static int
refill(const struct histogram *histogram, struct histogram_reader *reader, size_t size,
       struct error *err)
{
	struct run *rest = &reader->rest;

	if (rest->start == rest->end)
		return 0;
	rest->start -= (uintptr_t)reader->end - (uintptr_t)reader->next;
	size = size > READ_BYTES ? size : READ_BYTES;
	size = size < rest->end - rest->start ? size : rest->end - rest->start;
	char *room = buffer_array(&reader->window, size, 1);
	if (room == NULL)
		return error_memory(err);
	reader->next = room;
	reader->end = room + size;
	rest->start += size;
	return scratch_read(&histogram->store->file, room, size, rest->start - size, err) < 0 ? -1
	                                                                                      : 1;
}

static inline int
want(const struct histogram *histogram, struct histogram_reader *reader, size_t size,
     struct error *err)
{
	return (uintptr_t)reader->end - (uintptr_t)reader->next >= size
	               ? 1
	               : refill(histogram, reader, size, err);
}

static inline uint64_t
word_at(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof word);
	return word;
}

static int
advance_string(const struct histogram *histogram, struct histogram_reader *reader,
               struct error *err)
{
	struct string_head head;

	if (want(histogram, reader, sizeof head, err) < 0)
		return -1;
	memcpy(&head, reader->next, sizeof head);
	if (want(histogram, reader, sizeof head + head.size, err) < 0)
		return -1;
	reader->bin = (struct bin){0, {reader->next + sizeof head, head.size}, head.count};
	reader->next += sizeof head + head.size;
	return 1;
}

/* Move on to the run's next bin: 1, 0 at its end, or -1. */
static inline int
advance(const struct histogram *histogram, struct histogram_reader *reader, struct error *err)
{
	int status = want(histogram, reader, sizeof(uint64_t), err);

	if (status <= 0)
		return status;
	if (histogram->strings)
		return advance_string(histogram, reader, err);
	reader->bin.value = sort_value(word_at(reader->next));
	reader->bin.count = 1;
	for (;;) {
		reader->next += sizeof(uint64_t);
		status = want(histogram, reader, sizeof(uint64_t), err);
		if (status <= 0 || word_at(reader->next) >= SORT_LEAST)
			return status < 0 ? -1 : 1;
		reader->bin.count += (int64_t)word_at(reader->next);
	}
}

static inline bool
reader_leads(struct histogram_reader *const *a, struct histogram_reader *const *b)
{
	return bin_compare(&(*a)->bin, &(*b)->bin) < 0;
}

HEAP_DEFINE(readers, struct histogram_reader *, reader_leads)

int
stat_histogram_open_from(struct histogram_cursor *cursor, const struct histogram *histogram,
                         size_t first, struct error *err)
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
	readers_build(cursor->heap, count);
	return 0;
}

int
stat_histogram_open(struct histogram_cursor *cursor, const struct histogram *histogram,
                    struct error *err)
{
	return stat_histogram_open_from(cursor, histogram, 0, err);
}

int
stat_histogram_next(struct histogram_cursor *cursor, struct error *err)
{
	struct histogram_reader **heap = cursor->heap;
	struct bin *bin = &cursor->bin;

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
		readers_sink(heap, cursor->active, 0);
	} while (cursor->active > 0 && bin_compare(&heap[0]->bin, bin) == 0);
	cursor->rank += bin->count;
	return 1;
}

/*
 * The fast path, for a single run of numbers, where there is nothing to merge: the number of
 * words in view, up to `limit`, that are whole bins and are followed by another.
 */
static size_t
plain_words(const struct histogram_cursor *cursor, size_t limit)
{
	if (cursor->active != 1 || cursor->histogram->strings)
		return 0;
	const struct histogram_reader *only = cursor->heap[0];
	size_t count = (size_t)(only->end - only->next) / sizeof(uint64_t);

	count = count > limit ? limit : count - (count > 0);
	while (count > 0 && word_at(only->next + count * sizeof(uint64_t)) < SORT_LEAST)
		count--;
	return count;
}

/* Pass the reader's bin and the words after it, which hold `total` values. */
static int
pass_words(struct histogram_cursor *cursor, size_t count, int64_t total, struct error *err)
{
	struct histogram_reader *only = cursor->heap[0];

	cursor->rank += only->bin.count + total;
	only->next += count * sizeof(uint64_t);
	return advance(cursor->histogram, only, err);
}

ALWAYS_INLINE void
add_values_loop(const char *words, size_t count, int64_t *total)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t word = word_at(words + i * sizeof word);

		sum += word < SORT_LEAST ? word : 1;
	}
	*total = (int64_t)sum;
}
VECTORIZED(add_values, (const char *words, size_t count, int64_t *total), (words, count, total))

static int64_t
count_values(const char *words, size_t count)
{
	int64_t total;

	add_values(words, count, &total);
	return total;
}

int
stat_histogram_seek(struct histogram_cursor *cursor, int64_t rank, struct error *err)
{
	enum { STRIDE = 1024 };

	for (size_t words;
	     rank - cursor->rank > STRIDE && (words = plain_words(cursor, STRIDE)) > 0;) {
		const int64_t total = count_values(cursor->heap[0]->next, words);

		if (cursor->rank + cursor->heap[0]->bin.count + total >= rank)
			break;
		if (pass_words(cursor, words, total, err) < 0)
			return -1;
	}
	while (cursor->rank < rank) {
		const int status = stat_histogram_next(cursor, err);

		if (status <= 0)
			return status < 0 ? -1 : error_set(err, "the histogram ends early");
	}
	return 0;
}

/* Decode whole bins without a branch, and return their number.  One further value is spoilt. */
static size_t
decode_words(const char *words, size_t count, double *values, int64_t *counts)
{
	size_t bins = 0;
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t word = word_at(words + i * sizeof word),
			       is_value = word >= SORT_LEAST;

		values[bins] = sort_value(word);
		bins += is_value;
		total = ((total + word) & (is_value - 1)) | is_value;
		counts[bins - 1] = (int64_t)total;
	}
	return bins;
}

ssize_t
stat_histogram_next_numbers(struct histogram_cursor *cursor, double *values, int64_t *counts,
                            size_t limit, struct error *err)
{
	const size_t words = plain_words(cursor, limit - 2);
	size_t count = 0;

	if (words > 0) {
		const struct histogram_reader *only = cursor->heap[0];

		values[0] = only->bin.value;
		counts[0] = only->bin.count;
		count = 1 + decode_words(only->next, words, values + 1, counts + 1);
		return pass_words(cursor, words, count_values(only->next, words), err) < 0
		               ? -1
		               : (ssize_t)count;
	}
	for (; count < limit && cursor->active > 0; count++) {
		if (stat_histogram_next(cursor, err) < 0)
			return -1;
		values[count] = cursor->bin.value;
		counts[count] = cursor->bin.count;
	}
	return (ssize_t)count;
}

void
stat_histogram_close(struct histogram_cursor *cursor)
{
	for (size_t i = 0; i < cursor->count; i++)
		buffer_free(&cursor->readers[i].window);
	free(cursor->readers);
	free(cursor->heap);
	buffer_free(&cursor->text);
}
