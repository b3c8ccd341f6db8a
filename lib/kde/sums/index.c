#include "kde/sums/index.h"

enum { FIRST_BITS = 14 };

static bool
grow(struct kde_index *index)
{
	const int shift = index->slots.size == 0 ? 64 - FIRST_BITS : index->shift - 1;

	if (buffer_zeros(&index->slots, (SIZE_MAX >> shift) + 1, sizeof(uint32_t)) == NULL) {
		index->keys.size = 0;
		return false;
	}
	index->shift = shift;
	for (size_t i = 0; i < kde_index_count(index); i++)
		*kde_index_slot(index, kde_index_key(index, i)) = (uint32_t)i + 1;
	return true;
}

uint32_t
kde_index_add(struct kde_index *index, uint64_t key)
{
	const size_t place = kde_index_count(index);

	if (4 * place >= BUFFER_COUNT(&index->slots, uint32_t) && !grow(index))
		return KDE_NO_PLACE;
	buffer_append(&index->keys, &key, sizeof key);
	if (index->keys.failed)
		return KDE_NO_PLACE;
	*kde_index_slot(index, key) = (uint32_t)place + 1;
	return (uint32_t)place;
}

void
kde_index_clear(struct kde_index *index)
{
	index->keys.size = 0;
	if (index->slots.size > 0)
		memset(index->slots.data, 0, index->slots.size);
}

void
kde_index_free(struct kde_index *index)
{
	buffer_free(&index->keys);
	buffer_free(&index->slots);
}
