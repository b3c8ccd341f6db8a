#include "stat/dictionary.h"

#include <math.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"

enum { SHORT_BYTES = 8, FIRST_SLOT_BITS = 3, SLOT_BITS_MAX = 32 };

/* Short texts, the usual labels, are told apart by this code and their size alone. */
ALWAYS_INLINE uint64_t
code_of(struct table_text text)
{
	const unsigned char *bytes = (const unsigned char *)text.bytes;
	uint32_t head, tail;

	if (text.size > SHORT_BYTES)
		return hash_bytes(0, bytes, text.size);
	if (text.size == 0)
		return 0;
	if (text.size < sizeof head)
		return (uint64_t)bytes[0] << 16 | (uint64_t)bytes[text.size / 2] << 8 |
		       bytes[text.size - 1];
	memcpy(&head, bytes, sizeof head);
	memcpy(&tail, bytes + text.size - sizeof tail, sizeof tail);
	return (uint64_t)tail << 32 | head;
}

ALWAYS_INLINE size_t
first_slot(uint64_t code, int bits)
{
	const uint64_t golden = 0x9e3779b97f4a7c15U, mixed = code * golden;

	return (mixed ^ mixed >> 32) * golden >> (64 - bits);
}

/* The slot that holds the text, or the empty one where it belongs. */
ALWAYS_INLINE uint32_t *
probe(const struct stat_dictionary *dictionary, struct table_text text, uint64_t code)
{
	const struct stat_entry *entries = BUFFER_ITEMS(&dictionary->entries, struct stat_entry);
	const size_t mask = ((size_t)1 << dictionary->slot_bits) - 1;

	for (size_t at = first_slot(code, dictionary->slot_bits);; at = (at + 1) & mask) {
		uint32_t *slot = &dictionary->slots[at];

		if (*slot == 0)
			return slot;
		const struct stat_entry *entry = &entries[*slot - 1];
		if (entry->code == code && entry->size == text.size &&
		    (text.size <= SHORT_BYTES ||
		     memcmp(dictionary->bytes.data + entry->start, text.bytes, text.size) == 0))
			return slot;
	}
}

static bool
grow(struct stat_dictionary *dictionary)
{
	const int bits = dictionary->slots == NULL ? FIRST_SLOT_BITS : dictionary->slot_bits + 1;
	uint32_t *slots = bits > SLOT_BITS_MAX ? NULL : calloc((size_t)1 << bits, sizeof *slots);

	if (slots == NULL)
		return false;
	free(dictionary->slots);
	dictionary->slots = slots;
	dictionary->slot_bits = bits;
	for (size_t i = 0; i < stat_dictionary_size(dictionary); i++)
		*probe(dictionary, stat_dictionary_text(dictionary, i),
		       BUFFER_ITEMS(&dictionary->entries, struct stat_entry)[i].code) =
			(uint32_t)i + 1;
	return true;
}

static int64_t
insert(struct stat_dictionary *dictionary, struct table_text text, int64_t count)
{
	const struct stat_entry entry = {code_of(text), dictionary->bytes.size, text.size, count};
	const size_t number = stat_dictionary_size(dictionary);
	/* A small table is kept sparse, since a collision costs a mispredicted branch. */
	const size_t room = number * (number < 256 ? 16 : number < 4096 ? 8 : 2);

	if (room >= (size_t)1 << dictionary->slot_bits || dictionary->slots == NULL)
		if (!grow(dictionary))
			return -1;
	buffer_append(&dictionary->bytes, text.bytes, text.size);
	buffer_append(&dictionary->entries, &entry, sizeof entry);
	if (dictionary->bytes.failed || dictionary->entries.failed)
		return -1;
	*probe(dictionary, text, entry.code) = (uint32_t)number + 1;
	return (int64_t)number;
}

int64_t
stat_dictionary_add(struct stat_dictionary *dictionary, struct table_text text, int64_t count)
{
	const uint32_t slot =
		dictionary->slots == NULL ? 0 : *probe(dictionary, text, code_of(text));

	if (slot == 0)
		return insert(dictionary, text, count);
	BUFFER_ITEMS(&dictionary->entries, struct stat_entry)[slot - 1].count += count;
	return slot - 1;
}

bool
stat_dictionary_encode(struct stat_dictionary *dictionary, const struct table_text *texts,
                       size_t count, uint32_t *numbers)
{
	if (dictionary->slots == NULL && !grow(dictionary))
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint32_t slot = *probe(dictionary, texts[i], code_of(texts[i]));
		const int64_t number = slot > 0 ? slot - 1 : insert(dictionary, texts[i], 0);

		if (number < 0)
			return false;
		numbers[i] = (uint32_t)number;
	}
	return true;
}

int64_t
stat_dictionary_find(const struct stat_dictionary *dictionary, struct table_text text)
{
	return dictionary->slots == NULL ? -1
	                                 : (int64_t)*probe(dictionary, text, code_of(text)) - 1;
}

void
stat_dictionary_free(struct stat_dictionary *dictionary)
{
	buffer_free(&dictionary->entries);
	buffer_free(&dictionary->bytes);
	free(dictionary->slots);
	*dictionary = (struct stat_dictionary){0};
}

int
stat_compare_bytes(struct table_text a, struct table_text b)
{
	const size_t shared = a.size < b.size ? a.size : b.size;
	const int order = shared == 0 ? 0 : memcmp(a.bytes, b.bytes, shared);

	return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

double
stat_natural_value(struct table_text text)
{
	double value;

	return number_parse_double(text.bytes, text.size, &value) && !isnan(value) ? value
	                                                                           : INFINITY;
}

struct ranked {
	double value;
	struct table_text text;
	size_t number;
};

static int
compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->value != b->value)
		return a->value < b->value ? -1 : 1;
	return stat_compare_bytes(a->text, b->text);
}

size_t *
stat_dictionary_order(const struct stat_dictionary *dictionary, enum stat_collation collation,
                      struct error *err)
{
	const size_t count = stat_dictionary_size(dictionary);
	struct ranked *ranked = memory_zeros(count, sizeof *ranked, err);
	size_t *order = ranked == NULL ? NULL : memory_zeros(count, sizeof *order, err);

	if (order != NULL) {
		for (size_t i = 0; i < count; i++) {
			const struct table_text text = stat_dictionary_text(dictionary, i);

			ranked[i] = (struct ranked){
				collation == STAT_BYTE_ORDER ? 0 : stat_natural_value(text), text,
				i};
		}
		qsort(ranked, count, sizeof *ranked, compare_ranked);
		for (size_t i = 0; i < count; i++)
			order[i] = ranked[i].number;
	}
	free(ranked);
	return order;
}
