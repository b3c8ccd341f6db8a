/* Adding up the values of each key, which may come in any order. */
#ifndef SLUICE_KV_SUM_H
#define SLUICE_KV_SUM_H

#include "kv/pairs.h"
#include "kv/tally.h"

struct kv_sum_options {
	const char *output; /* NULL for standard output */
	const char *table;  /* of a stream; NULL if it has only one */
	size_t memory;
	struct kv_demand demand;
};

/* Plain lines give plain lines; a stream gives a table with a header row. */
MUST_CHECK int kv_sum(struct kv_either *input, const struct kv_sum_options *options,
                      struct error *err);

#endif
