/*
 * Records as they lie in a binary stream: a batch of one table's rows that share
 * a key, column by column.  This is the fast way in and out; kv/batch.h is the
 * easy one.  Records of a text stream are encoded as they are read.
 */
#ifndef SLUICE_KV_RECORD_H
#define SLUICE_KV_RECORD_H

#include "kv/header.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "streams are read in place");

#define KV_KEY_MAX ((uint64_t)1 << 53) /* so that awk and sort -n keep keys exact */
/* Of one record.  Rows times columns is limited too, since a constant column takes no room. */
enum { KV_ROWS_MAX = 1 << 24, KV_VALUES_MAX = 1 << 27, KV_PAYLOAD_MAX = 1 << 28 };

/* The start of every block. */
struct kv_block {
	uint64_t checksum; /* of the rest of the block */
	uint64_t key;
	uint32_t size; /* of the payload that follows */
	uint32_t rows;
	uint32_t table;
} __attribute__((packed));

struct kv_record {
	uint64_t key;
	uint32_t table; /* compare with kv_table.index */
	uint32_t rows;
	const char *bytes; /* the whole block */
	size_t size;
};

/* The record that starts at `bytes`. */
struct kv_record kv_record_at(const char *bytes);

/* Step through encoded records; start with *offset at 0. */
bool kv_records_next(const struct buffer *records, size_t *offset, struct kv_record *record);

/*
 * To encode a record, in any thread: begin, put each column in the table's order,
 * and end with what kv_begin() returned.  A record of no rows is dropped.
 */
size_t kv_begin(struct buffer *out);
void kv_put_ints(struct buffer *out, const int64_t *values, size_t rows);
void kv_put_doubles(struct buffer *out, const double *values, size_t rows);
void kv_put_floats(struct buffer *out, const float *values, size_t rows);
void kv_put_texts(struct buffer *out, const int64_t *sizes, size_t rows, const char *bytes);

/* Room for an int column as unsigned offsets from `base` of `width` (1, 2 or 4) bytes, or NULL. */
void *kv_put_offsets(struct buffer *out, int64_t base, size_t width, size_t rows);

/* An int column whose rows all hold `value`. */
void kv_put_constant(struct buffer *out, int64_t value);

/* An int column as runs, each of `length` values that rise from `first` by `step` (0 or 1). */
void kv_put_runs(struct buffer *out, const int64_t *firsts, const int64_t *lengths, size_t runs,
                 int step);

MUST_CHECK int kv_end(struct buffer *out, size_t start, uint64_t key, const struct kv_table *table,
                      size_t rows, struct error *err);

/* Fill in the head of the block that began at `start`, with no check of its fields. */
void kv_seal(struct buffer *out, size_t start, uint64_t key, uint32_t table, uint32_t rows);
bool kv_is_intact(const struct kv_record *record);

/* Integers as `base` plus unsigned offsets of 0, 1, 2, 4 or 8 bytes, not aligned. */
struct kv_packed {
	int64_t base;
	size_t width;
	size_t count;
	const char *bytes;
};

/* One column, in place. */
struct kv_view {
	bool in_runs;
	int step;
	struct kv_packed values;  /* ints, the firsts of runs, or the sizes of texts */
	struct kv_packed lengths; /* of runs; checked to be positive and to add up to the rows */
	const char *bytes;        /* floats or texts */
};

/* Find the record's columns and check that they fill it exactly. */
MUST_CHECK int kv_view(const struct kv_record *record, const struct kv_table *table,
                       struct kv_view *views, struct error *err);

static inline int64_t
kv_packed_at(const struct kv_packed *packed, size_t index)
{
	const char *at = packed->bytes + index * packed->width;
	uint64_t offset = 0;

	switch (packed->width) { /* constant sizes, so that each copy is a single load */
	case 1:
		memcpy(&offset, at, 1);
		break;
	case 2:
		memcpy(&offset, at, 2);
		break;
	case 4:
		memcpy(&offset, at, 4);
		break;
	case 8:
		memcpy(&offset, at, 8);
		break;
	default:
		break;
	}
	return (int64_t)((uint64_t)packed->base + offset);
}

/* Expand an int column into one value per row. */
void kv_view_ints(const struct kv_view *view, int64_t *values);

#endif
