/* From sorted records to combined blocks, and combined blocks as records.  See coadd(5). */
#ifndef SLUICE_SKY_REDUCE_BLOCKS_H
#define SLUICE_SKY_REDUCE_BLOCKS_H

#include "kv/sorter.h"
#include "sky/reduce/combine.h"

#define SKY_COMBINED_KIND "coadd.combined"

/* Records in order of key: from the sorter if there is one, else from a sorted stream. */
struct sky_supply {
	struct kv_reader *reader;
	struct sorter *sorter;
	const char *name; /* for messages */
};

/* Called by one thread at a time, in order of key. */
typedef int sky_block_sink(void *context, uint64_t key, struct sky_place place,
                           const struct sky_block *block, struct error *err);

struct sky_block_run {
	struct sky_supply supply;
	const struct kv_header *header; /* of the records */
	bool is_combined;               /* they are of SKY_COMBINED_KIND, not SKY_PIXELS_KIND */
	const struct sky_job *job;
	const struct sky_input_stats *inputs;
	const struct sky_combination *how;
	int threads;
	size_t memory;
	sky_block_sink *sink;
	void *context;
};

MUST_CHECK int sky_run_blocks(const struct sky_block_run *run, struct error *err);

/* Whether a stream of combined blocks has the columns for the extras. */
bool sky_combined_has_extras(const struct kv_header *header);

MUST_CHECK const struct kv_table *sky_combined_declare(struct kv_header *header,
                                                       struct sky_extras extras, struct error *err);

/* Append the covered pixels as one record. */
MUST_CHECK int sky_combined_encode(const struct sky_block *block, uint64_t key,
                                   const struct kv_table *table, struct sky_extras extras,
                                   struct buffer *out, struct error *err);

#endif
