/* Numbers keys 0, 1, 2 ... in the order in which they are first seen.  A zeroed struct is empty. */
#ifndef SLUICE_KDE_SUMS_INDEX_H
#define SLUICE_KDE_SUMS_INDEX_H

#include "base/buffer.h"

#define KDE_NO_PLACE UINT32_MAX

struct kde_index {
	struct buffer keys;  /* of uint64_t, by place */
	struct buffer slots; /* of uint32_t: a place plus 1, or 0; at most a quarter are used */
	int shift;           /* takes a hash to a slot */
};

static inline size_t
kde_index_count(const struct kde_index *index)
{
	return BUFFER_COUNT(&index->keys, uint64_t);
}

static inline uint64_t
kde_index_key(const struct kde_index *index, size_t place)
{
	return BUFFER_ITEMS(&index->keys, uint64_t)[place];
}

/* The slot that holds the key, or the empty one where it belongs.  There must be slots. */
static inline uint32_t *
kde_index_slot(const struct kde_index *index, uint64_t key)
{
	uint32_t *slots = BUFFER_ITEMS(&index->slots, uint32_t);
	size_t at = (key * 0x9e3779b97f4a7c15U) >> index->shift;

	while (slots[at] != 0 && kde_index_key(index, slots[at] - 1) != key)
		at = (at + 1) & (SIZE_MAX >> index->shift);
	return &slots[at];
}

/* KDE_NO_PLACE if the key is absent. */
static inline uint32_t
kde_index_find(const struct kde_index *index, uint64_t key)
{
	return index->keys.size > 0 ? *kde_index_slot(index, key) - 1 : KDE_NO_PLACE;
}

/* Add a key that is absent; KDE_NO_PLACE if memory runs out. */
uint32_t kde_index_add(struct kde_index *index, uint64_t key);

/* Find the key, or add it. */
static inline uint32_t
kde_index_place(struct kde_index *index, uint64_t key)
{
	const uint32_t place = kde_index_find(index, key);

	return place != KDE_NO_PLACE ? place : kde_index_add(index, key);
}

void kde_index_clear(struct kde_index *index);
void kde_index_free(struct kde_index *index);

#endif
