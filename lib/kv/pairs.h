/* Anybody's plain "key<TAB>value" lines, with any text as the key. */
#ifndef SLUICE_KV_PAIRS_H
#define SLUICE_KV_PAIRS_H

#include "base/input.h"
#include "kv/reader.h"
#include "kv/sorter.h"

/* The input of a tool that takes either a stream or plain lines. */
struct kv_either {
	struct kv_reader *stream; /* NULL for plain lines */
	struct input in;
	struct paths paths;
	size_t next_path;
	uint64_t line_number;
	bool allows_empty;
};

MUST_CHECK int kv_either_open(struct kv_either *input, struct paths paths, struct error *err);

/* The same, but a file of no bytes holds no lines, and is not the sign of a failed program. */
MUST_CHECK int kv_either_open_trusting(struct kv_either *input, struct paths paths,
                                       struct error *err);
void kv_either_close(struct kv_either *input);

/* The next line that is not blank, as an item that sorts by its key's bytes: 1, 0 or -1. */
MUST_CHECK int kv_next_pair(struct kv_either *input, struct sorter_item *pair, struct error *err);

#endif
