/* The lines of the text form.  A binary stream holds the same "#kv." lines at its start and end. */
#ifndef SLUICE_KV_TEXT_H
#define SLUICE_KV_TEXT_H

#include "base/input.h"
#include "kv/batch.h"

#define KV_LINE_PREFIX "#kv."
#define KV_MAGIC "\211SKV\r\n\032\n"

enum { KV_MAGIC_BYTES = sizeof KV_MAGIC - 1 };

/* Values of kv_block.table for the blocks that hold lines. */
enum { KV_HEAD_BLOCK = 0x10000, KV_END_BLOCK = 0x10001 };

/* What the version and end lines read so far add up to. */
struct kv_marks {
	uint64_t starts, ends, rows;
};

void kv_format_start(struct buffer *out, const struct kv_header *header);

/* The facts and cells that `header` has gained since it equalled `earlier`. */
void kv_format_news(struct buffer *out, const struct kv_header *header,
                    const struct kv_header *earlier);
void kv_format_end(struct buffer *out, uint64_t rows);
void kv_format_rows(struct buffer *out, uint64_t key, const struct kv_batch *batch);

/* Take in one line that starts with '#'.  Any that is not a "#kv." line is a comment. */
MUST_CHECK int kv_parse_mark(struct line line, struct kv_header *header, struct kv_marks *marks,
                             struct error *err);

/* Read the key and the table of a row, and leave *line holding its values. */
MUST_CHECK int kv_parse_key(struct line *line, const struct kv_header *header, uint64_t *key,
                            const struct kv_table **table, struct error *err);
MUST_CHECK int kv_parse_values(struct line values, struct kv_batch *batch, struct buffer *scratch,
                               struct error *err);

#endif
