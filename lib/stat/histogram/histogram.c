/* Filling a histogram. */
#include <stdlib.h>

#include "stat/histogram/runs.h"

/* About what these take, with their later sorting or merging. */
enum { ENTRY_BYTES = 96, RUN_BYTES = 128 };

static const int64_t WORD_COUNT_MAX = SORT_LEAST - 1;

void
stat_histogram_free(struct histogram *histogram)
{
	buffer_free(&histogram->keys);
	stat_dictionary_free(&histogram->counted);
	buffer_free(&histogram->bins);
	buffer_free(&histogram->runs);
}

int
stat_histogram_add_numbers(struct histogram *histogram, const double *values, size_t count,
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
stat_histogram_count(struct histogram *histogram, const struct bin *bin, struct error *err)
{
	const uint64_t key = __builtin_bswap64(sort_key(bin->value));
	const struct table_text text =
		histogram->strings ? bin->text
				   : (struct table_text){(const char *)&key, sizeof key};

	return stat_dictionary_add(&histogram->counted, text, bin->count) < 0 ? error_memory(err)
	                                                                      : 0;
}

int
stat_histogram_merge(struct histogram *histogram, const struct histogram *other, struct error *err)
{
	struct stat_dictionary *counted = &histogram->counted;
	const size_t entries = stat_dictionary_size(counted), bytes = counted->bytes.size;

	if (other->keys.size > 0)
		buffer_append(&histogram->keys, other->keys.data, other->keys.size);
	for (size_t i = 0; i < stat_dictionary_size(&other->counted); i++)
		if (stat_dictionary_add(counted, stat_dictionary_text(&other->counted, i),
		                        stat_dictionary_count(&other->counted, i)) < 0)
			return error_memory(err);
	histogram->store->held += other->keys.size + (counted->bytes.size - bytes) +
	                          (stat_dictionary_size(counted) - entries) * ENTRY_BYTES;
	return buffer_check(&histogram->keys, err);
}

static void
encode(struct buffer *out, const struct bin *bin, bool strings)
{
	if (strings) {
		buffer_append(out, &(struct string_head){bin->text.size, bin->count},
		              sizeof(struct string_head));
		buffer_append(out, bin->text.bytes, bin->text.size);
		return;
	}
	buffer_append(out, &(uint64_t){sort_key(bin->value)}, sizeof(uint64_t));
	for (int64_t more = bin->count - 1; more > 0; more -= WORD_COUNT_MAX)
		buffer_append(out, more < WORD_COUNT_MAX ? &more : &WORD_COUNT_MAX, sizeof more);
}

/* The value of the bin that starts at this byte. */
static struct bin
value_at(const struct histogram *histogram, size_t start)
{
	const char *bytes = histogram->bins.data + start;
	uint64_t word;

	memcpy(&word, bytes, sizeof word);
	return histogram->strings ? (struct bin){.text = {bytes + sizeof(struct string_head), word}}
	                          : (struct bin){.value = sort_value(word)};
}

/* Make the bins from `start` to the end a run, or part of the last one if they go on rising. */
static int
enlist(struct histogram *histogram, size_t start, size_t last_bin, struct error *err)
{
	struct buffer *runs = &histogram->runs;
	bool rising = false;

	if (buffer_check(&histogram->bins, err) < 0)
		return -1;
	if (start > 0) {
		const struct bin last = value_at(histogram, histogram->last_bin);
		const struct bin first = value_at(histogram, start);

		rising = bin_compare(&last, &first) < 0;
	}
	if (!rising)
		buffer_append(runs, &(struct run){.start = start}, sizeof(struct run));
	if (buffer_check(runs, err) < 0)
		return -1;
	BUFFER_ITEMS(runs, struct run)
	[BUFFER_COUNT(runs, struct run) - 1].end = histogram->bins.size;
	histogram->last_bin = last_bin;
	histogram->store->held += histogram->bins.size - start + (rising ? 0 : RUN_BYTES);
	return 0;
}

int
stat_histogram_append(struct histogram *histogram, const struct bin *bin, struct error *err)
{
	const size_t start = histogram->bins.size;

	encode(&histogram->bins, bin, histogram->strings);
	return enlist(histogram, start, start, err);
}

/* Append the bins for as long as they rise and need two words at most.  Returns how many, or -1. */
static ssize_t
append_rising(struct histogram *histogram, const double *values, const int64_t *counts,
              size_t count, struct error *err)
{
	const size_t start = histogram->bins.size;
	uint64_t *words = buffer_reserve(&histogram->bins, 2 * count * sizeof *words), previous = 0;
	size_t taken = 0, used = 0, last = 0;

	if (words == NULL)
		return error_memory(err);
	for (; taken < count; taken++) {
		const uint64_t key = sort_key(values[taken]);
		const int64_t more = counts[taken] - 1;

		if (key <= previous || more > WORD_COUNT_MAX)
			break;
		words[last = used] = previous = key;
		words[used + 1] = (uint64_t)more;
		used += more > 0 ? 2 : 1;
	}
	if (taken == 0)
		return stat_histogram_append(histogram, &(struct bin){*values, .count = *counts},
		                             err) < 0
		               ? -1
		               : 1;
	histogram->bins.size += used * sizeof *words;
	return enlist(histogram, start, start + last * sizeof *words, err) < 0 ? -1
	                                                                       : (ssize_t)taken;
}

int
stat_histogram_append_numbers(struct histogram *histogram, const double *values,
                              const int64_t *counts, size_t count, struct error *err)
{
	for (size_t done = 0; done < count;) {
		const ssize_t taken =
			append_rising(histogram, values + done, counts + done, count - done, err);

		if (taken < 0)
			return -1;
		done += (size_t)taken;
	}
	return 0;
}

/* Turn sorted keys into a run, in place and without a branch.  Returns its number of words. */
static size_t
count_repeats(uint64_t *words, size_t count)
{
	uint64_t previous = 0, repeats = 0;
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t key = words[i], same = -(uint64_t)(key == previous);

		repeats = (repeats + 1) & same;
		used += repeats <= 1;
		words[used - 1] = repeats | (key & ~same);
		previous = key;
	}
	return used;
}

static int
settle_keys(struct histogram *histogram, struct error *err)
{
	uint64_t *words = BUFFER_ITEMS(&histogram->keys, uint64_t);
	const size_t count = BUFFER_COUNT(&histogram->keys, uint64_t);
	uint64_t *scratch = malloc((count < SORT_SCRATCH ? count : SORT_SCRATCH) * sizeof *scratch);

	if (scratch == NULL)
		return error_memory(err);
	stat_sort_keys(words, count, scratch);
	free(scratch);
	const size_t used = count_repeats(words, count);
	const size_t last = used - 1 - (words[used - 1] < SORT_LEAST);

	/* A histogram that takes keys has no other bins in memory. */
	histogram->bins = histogram->keys;
	histogram->bins.size = used * sizeof *words;
	histogram->keys = (struct buffer){0};
	return enlist(histogram, 0, last * sizeof *words, err);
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
			bin.value = sort_value(__builtin_bswap64(key));
		}
		status = stat_histogram_append(histogram, &bin, err);
	}
	free(order);
	stat_dictionary_free(counted);
	return status;
}

int
stat_histogram_settle(struct histogram *histogram, struct error *err)
{
	if (histogram->keys.size > 0 && settle_keys(histogram, err) < 0)
		return -1;
	return stat_dictionary_size(&histogram->counted) > 0 ? settle_counted(histogram, err) : 0;
}

/* Replace the runs in memory, which start at number `first`, by one. */
static int
merge_runs(struct histogram *histogram, size_t first, struct error *err)
{
	struct histogram_cursor cursor;
	struct buffer merged = {0};
	int status = stat_histogram_open_from(&cursor, histogram, first, err);

	while (status >= 0 && (status = stat_histogram_next(&cursor, err)) > 0)
		encode(&merged, &cursor.bin, histogram->strings);
	stat_histogram_close(&cursor);
	buffer_free(&histogram->bins);
	histogram->bins = merged;
	histogram->runs.size = (first + 1) * sizeof(struct run);
	return status < 0 ? -1 : buffer_check(&merged, err);
}

int
stat_histogram_spill(struct histogram *histogram, struct error *err)
{
	if (stat_histogram_settle(histogram, err) < 0)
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
