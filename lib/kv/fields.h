/* Structs to and from streams.  One list of fields drives both, so the two cannot disagree. */
#ifndef SLUICE_KV_FIELDS_H
#define SLUICE_KV_FIELDS_H

#include "kv/kv.h"

/* A member that is an int64_t, a double or an allocated char *.  Lists end with a NULL name. */
struct kv_field {
	const char *name;
	size_t offset;
	enum kv_type type;
	int64_t least, most;      /* of an int that is read */
	const char *const *words; /* if an int is an index into these, facts spell it out */
	bool incidental;          /* says nothing about pixels, and is not hashed */
};

/* clang-format off */
#define KV_FIELD_INT(type, name, member, least, most) \
	{name, offsetof(type, member), KV_INT, least, most, NULL, false}
#define KV_FIELD_WORD(type, name, member, words) \
	{name, offsetof(type, member), KV_INT, 0, 0, words, false}
#define KV_FIELD_REAL(type, name, member) {name, offsetof(type, member), KV_F64, 0, 0, NULL, false}
#define KV_FIELD_TEXT(type, name, member) {name, offsetof(type, member), KV_TEXT, 0, 0, NULL, false}
#define KV_FIELD_LABEL(type, name, member) {name, offsetof(type, member), KV_TEXT, 0, 0, NULL, true}
#define KV_FIELD_END {0}
/* clang-format on */

/* Texts that are NULL are stored, and so come back, as "". */
uint64_t kv_fields_hash(uint64_t seed, const struct kv_field *fields, const void *item);
void kv_fields_free(const struct kv_field *fields, void *item);

/* One fact for each field, under its name. */
MUST_CHECK int kv_fields_to_facts(const struct kv_field *fields, const void *item,
                                  struct kv_header *header, struct error *err);
MUST_CHECK int kv_fields_from_facts(const struct kv_field *fields, void *item,
                                    const struct kv_header *header, struct error *err);

/* One line with blanks between the fields, of which only the last may be a text. */
void kv_fields_to_line(const struct kv_field *fields, const void *item, struct buffer *line);
MUST_CHECK int kv_fields_from_line(const struct kv_field *fields, void *item, const char *line,
                                   struct error *err);

/* One row of a table that has a column for each field. */
void kv_fields_layout(const struct kv_field *fields, struct buffer *layout);
void kv_fields_to_row(const struct kv_field *fields, const void *item, struct kv_batch *batch);
MUST_CHECK int kv_fields_from_row(const struct kv_field *fields, void *item,
                                  const struct kv_batch *batch, size_t row, struct error *err);

#endif
