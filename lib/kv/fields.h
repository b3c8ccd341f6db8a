/* Structs to and from streams.  One list of fields drives both, so the two cannot disagree. */
#ifndef SLUICE_KV_FIELDS_H
#define SLUICE_KV_FIELDS_H

#include "kv/kv.h"

/* A member that is an int64_t, a double or an allocated char *.  Lists end with a NULL name. */
struct field {
	const char *name;
	size_t offset;
	enum kv_type type;
	int64_t least, most;      /* of an int that is read */
	const char *const *words; /* if an int is an index into these, facts spell it out */
	bool incidental;          /* says nothing about pixels, and is not hashed */
};

/* clang-format off */
#define FIELD_INT(type, name, member, least, most) \
	{name, offsetof(type, member), KV_INT, least, most, NULL, false}
#define FIELD_WORD(type, name, member, words) \
	{name, offsetof(type, member), KV_INT, 0, 0, words, false}
#define FIELD_REAL(type, name, member) {name, offsetof(type, member), KV_F64, 0, 0, NULL, false}
#define FIELD_TEXT(type, name, member) {name, offsetof(type, member), KV_TEXT, 0, 0, NULL, false}
#define FIELD_LABEL(type, name, member) {name, offsetof(type, member), KV_TEXT, 0, 0, NULL, true}
#define FIELD_END {0}
/* clang-format on */

/* Texts that are NULL are stored, and so come back, as "". */
uint64_t fields_hash(uint64_t seed, const struct field *fields, const void *item);
void fields_free(const struct field *fields, void *item);

/* One fact for each field, under its name. */
int fields_to_facts(const struct field *fields, const void *item, struct kv_header *header,
                    struct error *err);
int fields_from_facts(const struct field *fields, void *item, const struct kv_header *header,
                      struct error *err);

/* One line with blanks between the fields, of which only the last may be a text. */
void fields_to_line(const struct field *fields, const void *item, struct buffer *line);
int fields_from_line(const struct field *fields, void *item, const char *line, struct error *err);

/* One row of a table that has a column for each field. */
void fields_layout(const struct field *fields, struct buffer *layout);
void fields_to_row(const struct field *fields, const void *item, struct kv_batch *batch);
int fields_from_row(const struct field *fields, void *item, const struct kv_batch *batch,
                    size_t row, struct error *err);

#endif
