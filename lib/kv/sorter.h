/*
 * A stable sort of byte strings in bounded memory.  Items are ordered by rank,
 * then by their first `name_size` bytes, then by arrival.  What does not fit goes
 * to an unlinked file in $TMPDIR.
 */
#ifndef SLUICE_KV_SORTER_H
#define SLUICE_KV_SORTER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct sorter;

struct sorter_item {
	uint64_t rank;
	const char *bytes;
	size_t size; /* under 4 GiB */
	size_t name_size;
};

MUST_CHECK struct sorter *sorter_create(size_t memory, struct error *err);
void sorter_free(struct sorter *sorter);

/* Copy an item in.  Not after the first sorter_next(). */
MUST_CHECK int sorter_add(struct sorter *sorter, struct sorter_item item, struct error *err);

/* The next item in order, valid until the next call: 1, 0 at the end, or -1. */
MUST_CHECK int sorter_next(struct sorter *sorter, struct sorter_item *item, struct error *err);

#endif
