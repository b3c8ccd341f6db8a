/*
 * How a histogram's runs are encoded.
 *
 * Numbers are words of 64 bits.  A value is its sort_key(), and counts once.  A word below
 * SORT_LEAST, which no key is, adds that many to the count of the value before it.  So a run is
 * never longer than its values would be, and sorted keys turn into one where they lie.
 *
 * A string is a struct string_head and then its bytes, unaligned.
 */
#ifndef SLUICE_STAT_HISTOGRAM_RUNS_H
#define SLUICE_STAT_HISTOGRAM_RUNS_H

#include "stat/histogram/histogram.h"
#include "stat/math/sort.h"

struct string_head {
	uint64_t size;
	int64_t count;
};

/* Bytes of the histogram's `bins`, or of the store's disk. */
struct run {
	bool on_disk;
	uint64_t start, end;
};

/* A cursor over the runs from number `first`. */
MUST_CHECK int stat_histogram_open_from(struct histogram_cursor *cursor,
                                        const struct histogram *histogram, size_t first,
                                        struct error *err);

#endif
