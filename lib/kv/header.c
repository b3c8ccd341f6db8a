#include "kv/header.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

enum { NAME_MAX_BYTES = 200 };

static const char *const type_names[] = {"int", "f64", "f32", "text"};

static int
check_name(const char *name, struct error *err)
{
	const size_t size = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	                                 "0123456789._-");

	if (size == 0 || size > NAME_MAX_BYTES || name[size] != '\0')
		return error_set(err, "'%.60s' is not a name of letters, digits and \"._-\"", name);
	return 0;
}

/* Open a gap for one item at `index`, or return NULL. */
static void *
insert(struct buffer *items, size_t index, size_t item_size)
{
	if (buffer_extend(items, item_size) == NULL)
		return NULL;
	char *gap = items->data + index * item_size;
	memmove(gap + item_size, gap, items->size - (index + 1) * item_size);
	return gap;
}

static void
free_table(struct kv_table *table)
{
	for (size_t i = 0; i < table->column_count; i++)
		free(table->columns[i].name);
	free(table->columns);
	free(table->layout);
	free(table->name);
	free(table);
}

void
kv_header_free(struct kv_header *header)
{
	for (size_t i = 0; i < kv_table_count(header); i++)
		free_table(BUFFER_ITEMS(&header->tables, struct kv_table *)[i]);
	for (size_t i = 0; i < BUFFER_COUNT(&header->facts, struct kv_fact); i++) {
		free(BUFFER_ITEMS(&header->facts, struct kv_fact)[i].name);
		free(BUFFER_ITEMS(&header->facts, struct kv_fact)[i].text);
	}
	buffer_free(&header->tables);
	buffer_free(&header->facts);
	buffer_free(&header->cells);
}

void
kv_layout_add(struct buffer *layout, const char *name, enum kv_type type)
{
	if (layout->size > 0)
		buffer_char(layout, ',');
	for (; *name != '\0'; name++) {
		if (*name == ',')
			buffer_char(layout, ',');
		buffer_char(layout, *name);
	}
	buffer_printf(layout, ":%s", type_names[type]);
}

/* Read "name:type" and the comma after it.  A comma within a name is doubled. */
static int
parse_column(const char **cursor, struct kv_column *column, struct error *err)
{
	struct buffer name = {0};
	const char *at = *cursor;

	while (*at != '\0') {
		const size_t commas = strspn(at, ",");

		if (commas % 2 == 1)
			break;
		buffer_append(&name, at, commas > 0 ? commas / 2 : 1);
		at += commas > 0 ? commas : 1;
	}
	*cursor = at + (*at == ',');
	char *colon = strrchr(buffer_string(&name), ':');
	column->name = name.data;
	for (size_t type = 0; colon != NULL && type < COUNT_OF(type_names); type++) {
		if (strcmp(colon + 1, type_names[type]) == 0) {
			*colon = '\0';
			column->type = (enum kv_type)type;
			return buffer_check(&name, err);
		}
	}
	return error_set(err, "column '%.60s' has no type of int, f64, f32 or text",
	                 buffer_string(&name));
}

static struct kv_table *
make_table(const char *name, const char *layout, struct error *err)
{
	struct kv_table *table = memory_zeros(1, sizeof *table, err);
	struct buffer columns = {0};
	int status = 0;

	if (table == NULL)
		return NULL;
	table->name = strdup(name);
	table->layout = strdup(layout);
	do {
		struct kv_column *column = buffer_extend(&columns, sizeof *column);

		if (column == NULL || table->name == NULL || table->layout == NULL) {
			status = error_memory(err);
			break;
		}
		status = parse_column(&layout, column, err);
		if (++table->column_count > KV_COLUMNS_MAX)
			status = error_set(err, "over %d columns", KV_COLUMNS_MAX);
	} while (status == 0 && *layout != '\0');
	table->columns = BUFFER_ITEMS(&columns, struct kv_column);
	if (status == 0)
		return table;
	error_prepend(err, "table %s", name);
	free_table(table);
	return NULL;
}

const struct kv_table *
kv_declare(struct kv_header *header, const char *name, const char *layout, struct error *err)
{
	const size_t count = kv_table_count(header);
	size_t place = 0;

	if (kv_find_table(header, name) != NULL)
		return kv_need_table(header, name, layout, err);
	if (count == KV_TABLES_MAX) {
		error_set(err, "over %d tables", KV_TABLES_MAX);
		return NULL;
	}
	struct kv_table *table = check_name(name, err) < 0 ? NULL : make_table(name, layout, err);
	if (table == NULL)
		return NULL;
	while (place < count && strcmp(kv_table_at(header, place)->name, name) < 0)
		place++;
	struct kv_table **slot = insert(&header->tables, place, sizeof *slot);
	if (slot == NULL) {
		free_table(table);
		error_memory(err);
		return NULL;
	}
	*slot = table;
	for (size_t i = place; i <= count; i++)
		BUFFER_ITEMS(&header->tables, struct kv_table *)[i]->index = (uint32_t)i;
	return table;
}

size_t
kv_table_count(const struct kv_header *header)
{
	return BUFFER_COUNT(&header->tables, struct kv_table *);
}

const struct kv_table *
kv_table_at(const struct kv_header *header, size_t index)
{
	return BUFFER_ITEMS(&header->tables, struct kv_table *)[index];
}

const struct kv_table *
kv_find_table(const struct kv_header *header, const char *name)
{
	for (size_t i = 0; i < kv_table_count(header); i++)
		if (strcmp(kv_table_at(header, i)->name, name) == 0)
			return kv_table_at(header, i);
	return NULL;
}

const struct kv_table *
kv_need_table(const struct kv_header *header, const char *name, const char *layout,
              struct error *err)
{
	const struct kv_table *table = kv_find_table(header, name);

	if (table == NULL)
		error_set(err, "the stream has no table %s", name);
	else if (strcmp(table->layout, layout) != 0)
		error_set(err, "table %s has the columns %.300s in one place and %.300s in another",
		          name, table->layout, layout);
	else
		return table;
	return NULL;
}

/* The index of the first fact whose name is not before `name`. */
static size_t
fact_place(const struct kv_header *header, const char *name)
{
	size_t low = 0, high = BUFFER_COUNT(&header->facts, struct kv_fact);

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (strcmp(BUFFER_ITEMS(&header->facts, struct kv_fact)[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct kv_fact *
find_fact(const struct kv_header *header, const char *name)
{
	const size_t place = fact_place(header, name);

	if (place == BUFFER_COUNT(&header->facts, struct kv_fact))
		return NULL;
	struct kv_fact *fact = BUFFER_ITEMS(&header->facts, struct kv_fact) + place;
	return strcmp(fact->name, name) == 0 ? fact : NULL;
}

const struct kv_fact *
kv_find_fact(const struct kv_header *header, const char *name)
{
	return find_fact(header, name);
}

const struct kv_fact *
kv_facts_under(const struct kv_header *header, const char *prefix, size_t *count)
{
	const struct kv_fact *facts = BUFFER_ITEMS(&header->facts, struct kv_fact);
	const size_t first = fact_place(header, prefix);
	size_t end = first;

	while (end < BUFFER_COUNT(&header->facts, struct kv_fact) &&
	       strncmp(facts[end].name, prefix, strlen(prefix)) == 0)
		end++;
	*count = end - first;
	return end > first ? facts + first : NULL;
}

void
kv_unset_under(struct kv_header *header, const char *prefix)
{
	size_t count;

	for (const struct kv_fact *facts = kv_facts_under(header, prefix, &count); count-- > 0;)
		kv_unset(header, facts[count].name);
}

/* Whether "#kv.NAME=" would be read back as something other than a fact of that name. */
static bool
is_reserved(const char *name)
{
	static const char *const words[] = {"version", "end", "cell"};
	static const char *const prefixes[] = {"table.", "sum.", "max."};
	bool found = false;

	for (size_t i = 0; i < COUNT_OF(words); i++)
		found |= strcmp(name, words[i]) == 0;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		found |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
	return found;
}

static int
add_fact(struct kv_header *header, const char *name, enum kv_merge merge, const char *text,
         int64_t number, struct error *err)
{
	if (check_name(name, err) < 0)
		return -1;
	if (is_reserved(name))
		return error_set(err, "a fact cannot be named %s", name);
	const struct kv_fact fact = {strdup(name), merge,
	                             merge == KV_EQUAL ? strdup(text) : malloc(NUMBER_TEXT_MAX),
	                             number};
	struct kv_fact *slot =
		fact.name == NULL || fact.text == NULL
			? NULL
			: insert(&header->facts, fact_place(header, name), sizeof fact);
	if (slot == NULL) {
		free(fact.name);
		free(fact.text);
		return error_memory(err);
	}
	if (merge != KV_EQUAL)
		number_format_int(fact.text, number);
	*slot = fact;
	return 0;
}

static int
merge_fact(struct kv_header *header, const char *name, enum kv_merge merge, const char *text,
           int64_t number, struct error *err)
{
	struct kv_fact *held = find_fact(header, name);

	if (held == NULL)
		return add_fact(header, name, merge, text, number, err);
	if (held->merge != merge)
		return error_set(err, "the fact %s is merged in two different ways", name);
	if (merge == KV_EQUAL && strcmp(held->text, text) != 0)
		return error_set(err,
		                 "the fact %s is '%.300s' in one segment and '%.300s' in another; "
		                 "they come from different runs or options",
		                 name, held->text, text);
	if (merge == KV_SUM && __builtin_add_overflow(held->number, number, &held->number))
		return error_set(err, "the fact %s overflows", name);
	if (merge == KV_MAX && number > held->number)
		held->number = number;
	if (merge != KV_EQUAL)
		number_format_int(held->text, held->number);
	return 0;
}

int
kv_merge_fact(struct kv_header *header, const struct kv_fact *fact, struct error *err)
{
	return merge_fact(header, fact->name, fact->merge, fact->text, fact->number, err);
}

int
kv_set(struct kv_header *header, const char *name, const char *text, struct error *err)
{
	return merge_fact(header, name, KV_EQUAL, text, 0, err);
}

int
kv_set_int(struct kv_header *header, const char *name, int64_t value, struct error *err)
{
	char text[NUMBER_TEXT_MAX];

	number_format_int(text, value);
	return kv_set(header, name, text, err);
}

int
kv_set_double(struct kv_header *header, const char *name, double value, struct error *err)
{
	char text[NUMBER_TEXT_MAX];

	number_format_double(text, value);
	return kv_set(header, name, text, err);
}

int
kv_add(struct kv_header *header, const char *name, int64_t amount, struct error *err)
{
	return merge_fact(header, name, KV_SUM, "", amount, err);
}

int
kv_raise(struct kv_header *header, const char *name, int64_t value, struct error *err)
{
	return merge_fact(header, name, KV_MAX, "", value, err);
}

void
kv_unset(struct kv_header *header, const char *name)
{
	struct kv_fact *fact = find_fact(header, name);

	if (fact == NULL)
		return;
	free(fact->name);
	free(fact->text);
	header->facts.size -= sizeof *fact;
	memmove(fact, fact + 1, (size_t)(header->facts.data + header->facts.size - (char *)fact));
}

const char *
kv_get(const struct kv_header *header, const char *name)
{
	const struct kv_fact *fact = find_fact(header, name);

	return fact == NULL ? NULL : fact->text;
}

int
kv_get_int(const struct kv_header *header, const char *name, int64_t least, int64_t most,
           int64_t *value, struct error *err)
{
	const char *text = kv_get(header, name);

	if (text == NULL)
		return error_set(err, "the stream lacks the fact %s", name);
	if (!number_parse_int(text, strlen(text), value) || *value < least || *value > most)
		return error_set(err,
		                 "the fact %s is '%.60s', not a whole number from %" PRId64
		                 " to %" PRId64,
		                 name, text, least, most);
	return 0;
}

int
kv_get_double(const struct kv_header *header, const char *name, double *value, struct error *err)
{
	const char *text = kv_get(header, name);

	if (text == NULL)
		return error_set(err, "the stream lacks the fact %s", name);
	if (!number_parse_double(text, strlen(text), value))
		return error_set(err, "the fact %s is '%.60s', not a number", name, text);
	return 0;
}

int
kv_inherit(struct kv_header *header, const struct kv_header *from, struct error *err)
{
	/* First, so that streams of two kinds are reported as that and not by some detail. */
	const char *kind = kv_get(from, "kind");

	if (kind != NULL && kv_set(header, "kind", kind, err) < 0)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&from->facts, struct kv_fact); i++)
		if (kv_merge_fact(header, BUFFER_ITEMS(&from->facts, struct kv_fact) + i, err) < 0)
			return -1;
	buffer_append(&header->cells, from->cells.data, from->cells.size);
	return buffer_check(&header->cells, err);
}

int
kv_copy_tables(struct kv_header *header, const struct kv_header *from, struct error *err)
{
	for (size_t i = 0; i < kv_table_count(from); i++)
		if (kv_declare(header, kv_table_at(from, i)->name, kv_table_at(from, i)->layout,
		               err) == NULL)
			return -1;
	return 0;
}

int
kv_need_kind(const struct kv_header *header, const char *kind, const char *advice,
             struct error *err)
{
	const char *found = kv_get(header, "kind");

	if (found != NULL && strcmp(found, kind) == 0)
		return 0;
	return error_set(err, "the stream is of kind %.60s, not %s; %s",
	                 found != NULL ? found : "(none)", kind, advice);
}
