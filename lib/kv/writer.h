/* Writing a stream: one segment, in either form. */
#ifndef SLUICE_KV_WRITER_H
#define SLUICE_KV_WRITER_H

#include "kv/batch.h"

struct kv_writer;

/*
 * Start a stream at `path` (NULL for standard output), as text if asked or on a
 * terminal.  `header` must outlive the writer: the facts and cells that it gains
 * from now on are written at the end.
 */
MUST_CHECK struct kv_writer *kv_create(const char *path, bool text, const struct kv_header *header,
                                       struct error *err);

MUST_CHECK int kv_write(struct kv_writer *writer, const struct kv_record *record,
                        struct error *err);

/* Write records that were encoded into `records`, and empty it. */
MUST_CHECK int kv_write_all(struct kv_writer *writer, struct buffer *records, struct error *err);

/* Write the batch as one record, and empty it. */
MUST_CHECK int kv_write_batch(struct kv_writer *writer, uint64_t key, struct kv_batch *batch,
                              struct error *err);

/*
 * Free the writer, which may be NULL if `status` is negative.  Only a status that
 * is not negative ends the stream, so that after a failure readers refuse it.
 */
MUST_CHECK int kv_finish(struct kv_writer *writer, int status, struct error *err);

#endif
