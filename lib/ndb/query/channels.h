/* A channel is one thread of one source: a cadence that runs on from file to file. */
#ifndef SLUICE_NDB_CHANNELS_H
#define SLUICE_NDB_CHANNELS_H

#include "ndb/query/cursor.h"

/* The first member of whatever a caller keeps for each. */
struct ndb_channel {
	const char *source;
	int64_t thread;
};

static inline struct ndb_channel
ndb_channel_name(const struct ndb_frame *frame)
{
	return (struct ndb_channel){frame->file->record.entry.source, frame->alone.thread};
}

int ndb_channel_compare(const struct ndb_channel *a, const struct ndb_channel *b);

/*
 * Find a channel in `channels`, a buffer of pointers in order of source and
 * thread.  A new one has `size` bytes, zeroed but for its name.  NULL without memory.
 */
MUST_CHECK void *ndb_channel_of(struct buffer *channels, struct ndb_channel wanted, size_t size,
                                struct error *err);

void ndb_channels_free(struct buffer *channels);

#endif
