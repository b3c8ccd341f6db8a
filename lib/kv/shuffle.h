/* The shuffle: sorting by key, and splitting into shards. */
#ifndef SLUICE_KV_SHUFFLE_H
#define SLUICE_KV_SHUFFLE_H

#include "kv/pairs.h"

enum { KV_SHARDS_MAX = 4096 };

struct kv_destination {
	const char *path; /* NULL for standard output; for a split, the prefix */
	bool text;
};

/* Put all of the stream's records into the sorter. */
MUST_CHECK int kv_load_records(struct kv_reader *reader, struct sorter *sorter, struct error *err);

/* Write the records or lines in order of key, and otherwise in their own order. */
MUST_CHECK int kv_sort(struct kv_either *input, size_t memory, struct kv_destination to,
                       struct error *err);

/* Write PREFIX1 to PREFIX`count`. */
MUST_CHECK int kv_split(struct kv_either *input, uint32_t count, struct kv_destination to,
                        struct error *err);

#endif
