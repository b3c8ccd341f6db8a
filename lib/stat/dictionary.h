/* Distinct byte strings, numbered from 0 as they come, with a count for each. */
#ifndef SLUICE_STAT_DICTIONARY_H
#define SLUICE_STAT_DICTIONARY_H

#include "base/buffer.h"
#include "table/read/field.h"

struct stat_entry {
	uint64_t code; /* the bytes themselves if there are at most 8; else their hash */
	size_t start, size;
	int64_t count;
};

/* A zeroed struct is empty. */
struct stat_dictionary {
	struct buffer entries; /* of struct stat_entry */
	struct buffer bytes;
	uint32_t *slots; /* an entry's number plus 1, or 0 */
	int slot_bits;
};

/* Add to the text's count and return its number, or -1 when out of memory. */
int64_t stat_dictionary_add(struct stat_dictionary *dictionary, struct table_text text,
                            int64_t count);

/* Give each text its number, without counting it.  False when out of memory. */
bool stat_dictionary_encode(struct stat_dictionary *dictionary, const struct table_text *texts,
                            size_t count, uint32_t *numbers);

/* -1 if it is absent. */
int64_t stat_dictionary_find(const struct stat_dictionary *dictionary, struct table_text text);
void stat_dictionary_free(struct stat_dictionary *dictionary);

static inline size_t
stat_dictionary_size(const struct stat_dictionary *dictionary)
{
	return BUFFER_COUNT(&dictionary->entries, struct stat_entry);
}

static inline int64_t
stat_dictionary_count(const struct stat_dictionary *dictionary, size_t number)
{
	return BUFFER_ITEMS(&dictionary->entries, struct stat_entry)[number].count;
}

/* Valid until the next addition. */
static inline struct table_text
stat_dictionary_text(const struct stat_dictionary *dictionary, size_t number)
{
	const struct stat_entry *entry =
		BUFFER_ITEMS(&dictionary->entries, struct stat_entry) + number;

	return (struct table_text){dictionary->bytes.data + entry->start, entry->size};
}

enum stat_collation {
	STAT_BYTE_ORDER,
	STAT_NATURAL_ORDER /* texts that are numbers first, by value; then the rest by bytes */
};

int stat_compare_bytes(struct table_text a, struct table_text b);

/* What the natural order compares first: the number, or infinity for a word. */
double stat_natural_value(struct table_text text);

/* The numbers of the texts in order, for the caller to free; or NULL. */
MUST_CHECK size_t *stat_dictionary_order(const struct stat_dictionary *dictionary,
                                         enum stat_collation collation, struct error *err);

#endif
