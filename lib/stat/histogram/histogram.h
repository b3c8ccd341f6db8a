/*
 * The exact histogram of a column of numbers or of strings, of any size.  It is a set of
 * sorted runs of bins, in memory or on the store's disk, which are merged as they are read.
 */
#ifndef SLUICE_STAT_HISTOGRAM_HISTOGRAM_H
#define SLUICE_STAT_HISTOGRAM_HISTOGRAM_H

#include "stat/dictionary.h"
#include "stat/model/store.h"

struct bin {
	double value;           /* 0 for strings */
	struct table_text text; /* empty for numbers */
	int64_t count;
};

static inline int
bin_compare(const struct bin *a, const struct bin *b)
{
	if (a->value != b->value)
		return a->value < b->value ? -1 : 1;
	return a->text.size + b->text.size == 0 ? 0 : stat_compare_bytes(a->text, b->text);
}

/* Zeroed, with `strings` and `store` set, it is empty. */
struct histogram {
	bool strings;
	struct stat_store *store;

	/* Not yet in order. */
	struct buffer keys;             /* of sort_key(), one for each number */
	struct stat_dictionary counted; /* strings, or the bytes of numbers that often repeat */

	struct buffer bins; /* encoded: the runs that are in memory, end to end */
	size_t last_bin;    /* where the last of them starts */
	struct buffer runs;
};

void stat_histogram_free(struct histogram *histogram);

/* Not to be mixed with the other ways of adding values. */
MUST_CHECK int stat_histogram_add_numbers(struct histogram *histogram, const double *values,
                                          size_t count, struct error *err);

/* Quicker and smaller for values that repeat. */
MUST_CHECK int stat_histogram_count(struct histogram *histogram, const struct bin *bin,
                                    struct error *err);

/* Add what `other` has been given by the two functions above, and charge it to the store. */
MUST_CHECK int stat_histogram_merge(struct histogram *histogram, const struct histogram *other,
                                    struct error *err);

/* Add bins, quickly if they rise, and charge them to the store. */
MUST_CHECK int stat_histogram_append(struct histogram *histogram, const struct bin *bin,
                                     struct error *err);
MUST_CHECK int stat_histogram_append_numbers(struct histogram *histogram, const double *values,
                                             const int64_t *counts, size_t count,
                                             struct error *err);

/* Put everything in order, as a cursor needs it. */
MUST_CHECK int stat_histogram_settle(struct histogram *histogram, struct error *err);

/* Move everything to the disk. */
MUST_CHECK int stat_histogram_spill(struct histogram *histogram, struct error *err);

struct histogram_cursor {
	struct bin bin; /* the current one */
	int64_t rank;   /* of its last value, from 1 */

	const struct histogram *histogram;
	struct histogram_reader *readers; /* one for each run */
	struct histogram_reader **heap;   /* those that have bins left, the least on top */
	size_t count, active;
	struct buffer text;
};

/* Close the cursor whether or not this succeeds. */
MUST_CHECK int stat_histogram_open(struct histogram_cursor *cursor,
                                   const struct histogram *histogram, struct error *err);

/* Move to the next distinct value: 1, 0 at the end, or -1. */
MUST_CHECK int stat_histogram_next(struct histogram_cursor *cursor, struct error *err);

/* Move on, unless the cursor is already there or past it, to the bin that holds a rank. */
MUST_CHECK int stat_histogram_seek(struct histogram_cursor *cursor, int64_t rank,
                                   struct error *err);

/* For numbers: up to `limit` bins at once, where that is over 2.  Returns how many, or -1. */
MUST_CHECK ssize_t stat_histogram_next_numbers(struct histogram_cursor *cursor, double *values,
                                               int64_t *counts, size_t limit, struct error *err);
void stat_histogram_close(struct histogram_cursor *cursor);

#endif
