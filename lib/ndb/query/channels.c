#include "ndb/query/channels.h"

#include <stdlib.h>

#include "base/memory.h"

int
ndb_channel_compare(const struct ndb_channel *a, const struct ndb_channel *b)
{
	const int order = strcmp(a->source, b->source);

	return order != 0 ? order : (a->thread > b->thread) - (a->thread < b->thread);
}

void *
ndb_channel_of(struct buffer *channels, struct ndb_channel wanted, size_t size, struct error *err)
{
	const size_t count = BUFFER_COUNT(channels, struct ndb_channel *);
	size_t low = 0, high = count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		struct ndb_channel *channel = BUFFER_ITEMS(channels, struct ndb_channel *)[middle];
		const int order = ndb_channel_compare(channel, &wanted);

		if (order == 0)
			return channel;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	struct ndb_channel *fresh = memory_zeros(1, size, err);
	if (fresh == NULL || buffer_extend(channels, sizeof fresh) == NULL) {
		free(fresh);
		error_fill(err, ERROR_DATA, "out of memory");
		return NULL;
	}
	struct ndb_channel **place = BUFFER_ITEMS(channels, struct ndb_channel *) + low;
	memmove(place + 1, place, (count - low) * sizeof *place);
	*fresh = wanted;
	return *place = fresh;
}

void
ndb_channels_free(struct buffer *channels)
{
	for (size_t i = 0; i < BUFFER_COUNT(channels, struct ndb_channel *); i++)
		free(BUFFER_ITEMS(channels, struct ndb_channel *)[i]);
	buffer_free(channels);
}
