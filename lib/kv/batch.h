/*
 * Rows of one table as plain arrays: the easy way to build and to read records.
 * A zeroed struct is ready for kv_batch_start() or kv_decode().
 */
#ifndef SLUICE_KV_BATCH_H
#define SLUICE_KV_BATCH_H

#include "kv/record.h"

struct kv_values {
	struct buffer items; /* int64_t, double or float; for text, the sizes as int64_t */
	struct buffer bytes; /* texts, end to end */
	struct buffer ends;  /* of size_t: where each text ends */
};

struct kv_batch {
	const struct kv_table *table;
	size_t rows;           /* whole rows so far */
	size_t next_column;    /* of the row being added */
	struct buffer columns; /* of struct kv_values */
	struct buffer views;
};

/* Empty the batch and make it ready for rows of `table`. */
MUST_CHECK int kv_batch_start(struct kv_batch *batch, const struct kv_table *table,
                              struct error *err);
void kv_batch_free(struct kv_batch *batch);

/* Add the next value, row by row.  kv_add_real() serves f64 and f32. */
void kv_add_int(struct kv_batch *batch, int64_t value);
void kv_add_real(struct kv_batch *batch, double value);
void kv_add_text(struct kv_batch *batch, const char *text, size_t size);

/* Append the rows to `out` as one record, and empty the batch. */
MUST_CHECK int kv_encode(struct kv_batch *batch, uint64_t key, struct buffer *out,
                         struct error *err);

/* Replace the batch's content by the record's rows. */
MUST_CHECK int kv_decode(struct kv_batch *batch, const struct kv_header *header,
                         const struct kv_record *record, struct error *err);

const int64_t *kv_ints(const struct kv_batch *batch, size_t column);
const double *kv_doubles(const struct kv_batch *batch, size_t column);
const float *kv_floats(const struct kv_batch *batch, size_t column);

/* Not terminated, and may hold any byte. */
const char *kv_text(const struct kv_batch *batch, size_t column, size_t row, size_t *size);

#endif
