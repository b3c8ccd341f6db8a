/*
 * What a stream says about itself: its tables, its facts and the cells of the
 * tally that it holds.  See kv(5).  A zeroed struct is an empty header.
 */
#ifndef SLUICE_KV_HEADER_H
#define SLUICE_KV_HEADER_H

#include "base/buffer.h"
#include "base/io.h"

enum { KV_VERSION = 1, KV_TABLES_MAX = 256, KV_COLUMNS_MAX = 1 << 16 };

enum kv_type { KV_INT, KV_F64, KV_F32, KV_TEXT };

struct kv_column {
	char *name;
	enum kv_type type;
};

struct kv_table {
	char *name;
	char *layout;   /* as declared: "frame:int,count:f32" */
	uint32_t index; /* its place among the tables, which are kept in order of name */
	struct kv_column *columns;
	size_t column_count;
};

/* How two segments' values combine.  Sums and maxima are whole numbers. */
enum kv_merge { KV_EQUAL, KV_SUM, KV_MAX };

struct kv_fact {
	char *name;
	enum kv_merge merge;
	char *text;
	int64_t number; /* for KV_SUM and KV_MAX */
};

/* Parts first..last of a source's `parts`, as far as they fall in one shard. */
struct kv_cell {
	uint64_t source;
	uint32_t first, last, parts;
	struct part shard;
};

struct kv_header {
	struct buffer tables; /* of struct kv_table *, by name */
	struct buffer facts;  /* of struct kv_fact, by name */
	struct buffer cells;  /* of struct kv_cell, as they arrived */
};

void kv_header_free(struct kv_header *header);

/*
 * Declare a table, before any record is made.  Names of tables and facts are of
 * letters, digits and "._-".  Types are int, f64, f32 and text.  The table lives
 * as long as the header.  Declaring the same layout again does no harm.
 */
MUST_CHECK const struct kv_table *kv_declare(struct kv_header *header, const char *name,
                                             const char *layout, struct error *err);

/* Append a column of any name to a layout. */
void kv_layout_add(struct buffer *layout, const char *name, enum kv_type type);

size_t kv_table_count(const struct kv_header *header);
const struct kv_table *kv_table_at(const struct kv_header *header, size_t index);

/* NULL if there is none. */
const struct kv_table *kv_find_table(const struct kv_header *header, const char *name);

/* The table, which must exist with exactly this layout. */
MUST_CHECK const struct kv_table *kv_need_table(const struct kv_header *header, const char *name,
                                                const char *layout, struct error *err);

/* Each merges a fact into the header.  A value that conflicts is an error. */
MUST_CHECK int kv_set(struct kv_header *header, const char *name, const char *text,
                      struct error *err);
MUST_CHECK int kv_set_int(struct kv_header *header, const char *name, int64_t value,
                          struct error *err);
MUST_CHECK int kv_set_double(struct kv_header *header, const char *name, double value,
                             struct error *err);
MUST_CHECK int kv_add(struct kv_header *header, const char *name, int64_t amount,
                      struct error *err);
MUST_CHECK int kv_raise(struct kv_header *header, const char *name, int64_t value,
                        struct error *err);
MUST_CHECK int kv_merge_fact(struct kv_header *header, const struct kv_fact *fact,
                             struct error *err);
void kv_unset(struct kv_header *header, const char *name);
void kv_unset_under(struct kv_header *header, const char *prefix);

/* NULL if absent.  The pointers last until the header next changes. */
const struct kv_fact *kv_find_fact(const struct kv_header *header, const char *name);
const char *kv_get(const struct kv_header *header, const char *name);

/* The facts whose names begin with `prefix`, which lie side by side; "" gives all. */
const struct kv_fact *kv_facts_under(const struct kv_header *header, const char *prefix,
                                     size_t *count);

/* A fact that must be there, and within least..most. */
MUST_CHECK int kv_get_int(const struct kv_header *header, const char *name, int64_t least,
                          int64_t most, int64_t *value, struct error *err);
MUST_CHECK int kv_get_double(const struct kv_header *header, const char *name, double *value,
                             struct error *err);

/* Merge the facts and cells of `from`, but not its tables: a reducer's first step. */
MUST_CHECK int kv_inherit(struct kv_header *header, const struct kv_header *from,
                          struct error *err);
MUST_CHECK int kv_copy_tables(struct kv_header *header, const struct kv_header *from,
                              struct error *err);

/* Demand that the fact "kind" is this one; `advice` says where such streams come from. */
MUST_CHECK int kv_need_kind(const struct kv_header *header, const char *kind, const char *advice,
                            struct error *err);

#endif
