/* Passing a whole stream on, or summing it up. */
#ifndef SLUICE_KV_COPY_H
#define SLUICE_KV_COPY_H

#include "kv/reader.h"

/* Write the records in their order, as one segment.  A NULL path is standard output. */
MUST_CHECK int kv_copy(struct kv_reader *reader, const char *path, bool text, struct error *err);

/* Check every record, then write a table of the stream's tables, facts and cells. */
MUST_CHECK int kv_describe(struct kv_reader *reader, const char *path, struct error *err);

#endif
