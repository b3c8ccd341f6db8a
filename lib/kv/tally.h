/* The tally: proof that no task of a job was lost or counted twice.  See kv(5). */
#ifndef SLUICE_KV_TALLY_H
#define SLUICE_KV_TALLY_H

#include "kv/header.h"

/* Record that the stream holds a part of a source.  Mappers do so last, before they finish. */
MUST_CHECK int kv_tally_add(struct kv_header *header, uint64_t source, struct part part,
                            struct error *err);

/* What a mapper of a job with many sources has read. */
struct kv_input {
	uint64_t fingerprint; /* on which all parts agree, so it only samples a large file */
	uint64_t content; /* of all bytes, if they were all read and the fingerprint lacks some */
	struct paths files;
	bool empty; /* it had no rows, so counting it twice does no harm */
};

/* kv_tally_add() for such an input, with the facts that tell it from others and name it. */
MUST_CHECK int kv_tally_add_input(struct kv_header *header, struct kv_input input, struct part part,
                                  struct error *err);

enum kv_coverage {
	KV_ANY_CELLS,    /* a plain sum that is passed on: only doubles are refused */
	KV_WHOLE_SHARDS, /* any other reducer: every part of each shard that it holds */
	KV_EVERYTHING    /* a finisher */
};

struct kv_demand {
	enum kv_coverage coverage;
	bool one_source;
	int64_t sources; /* --expect; 0 for any number */
	bool incomplete; /* --incomplete: a missing cell gets a warning, not an error */
	bool repeats;    /* --allow-repeats: a source may come several times, each one whole */
};

/*
 * Check the cells.  When KV_WHOLE_SHARDS is overridden the header is marked, as
 * the missing parts cannot be added later; a finisher then needs the override too.
 */
MUST_CHECK int kv_tally_check(struct kv_header *header, struct kv_demand demand, struct error *err);

/* Order cells by source, shard and part, and join those that follow each other. */
void kv_tally_compact(struct buffer *cells);

/* The shard, from 1, to which kv-split deals a key. */
static inline uint32_t
kv_shard_of(uint64_t key, uint32_t shift, uint32_t count)
{
	return (uint32_t)(((key - 1) >> shift) % count) + 1;
}

/* Whether the stream holds any part of the key's shard. */
bool kv_tally_has_shard(const struct kv_header *header, uint64_t key, uint32_t shift);

#endif
