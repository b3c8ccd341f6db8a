/* The lists of names and of numbers that options and facts hold. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/memory.h"
#include "base/number.h"
#include "stat/model/spec.h"
#include "table/read/field.h"

enum { LIST_MAX = STAT_LAG_MAX + 1, SHORT_LIST = 16 };

static int
index_names(struct stat_names *names, struct error *err)
{
	const size_t first = names->index == NULL ? 0 : names->count - 1;

	if (names->index == NULL &&
	    (names->index = memory_zeros(1, sizeof *names->index, err)) == NULL)
		return -1;
	for (size_t i = first; i < names->count; i++) {
		const struct table_text name = table_text_of(names->items[i]);

		if (stat_dictionary_find(names->index, name) < 0 &&
		    stat_dictionary_add(names->index, name, (int64_t)i) < 0)
			return error_memory(err);
	}
	return 0;
}

/* The room doubles at each power of two. */
int
stat_names_add(struct stat_names *names, const char *name, struct error *err)
{
	if ((names->count & (names->count - 1)) == 0) {
		char **items = reallocarray(names->items, 2 * names->count + 1, sizeof *items);

		if (items == NULL)
			return error_memory(err);
		names->items = items;
	}
	if ((names->items[names->count] = strdup(name)) == NULL)
		return error_memory(err);
	return ++names->count > SHORT_LIST ? index_names(names, err) : 0;
}

int
stat_names_printf(struct stat_names *names, struct error *err, const char *format, ...)
{
	char name[64];
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof name, format, args);
	va_end(args);
	return stat_names_add(names, name, err);
}

/* Read one field into `name`.  Returns the comma or the end after it, or NULL for a bad quote. */
static const char *
read_name(const char *at, struct buffer *name)
{
	at += strspn(at, " ");
	if (*at != '"') {
		const size_t size = strcspn(at, ",");
		const struct table_text text = table_trim((struct table_text){at, size});

		buffer_append(name, text.bytes, text.size);
		return at + size;
	}
	for (at++; at[0] != '"' || at[1] == '"'; at += 1 + (*at == '"')) {
		if (*at == '\0')
			return NULL;
		buffer_char(name, *at);
	}
	at += 1 + strspn(at + 1, " ");
	return *at == ',' || *at == '\0' ? at : NULL;
}

int
stat_names_parse(struct stat_names *names, const char *line, struct error *err)
{
	struct buffer name = {0};
	const char *at = line;
	int status = 0;

	do {
		name.size = 0;
		at = read_name(at, &name);
		if (at == NULL)
			status = error_set(err, "'%s' has a quotation mark out of place", line);
		else if (name.size == 0)
			status = error_set(err, "'%s' has an empty name", line);
		else if (names->count == STAT_REQUESTS_MAX)
			status = error_set(err, "more than %d names", STAT_REQUESTS_MAX);
		else
			status = stat_names_add(names, buffer_string(&name), err);
	} while (status == 0 && *at++ == ',');
	if (status == 0)
		status = buffer_check(&name, err);
	buffer_free(&name);
	return status;
}

void
stat_names_format(const struct stat_names *names, struct buffer *line)
{
	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		const bool quoted = strpbrk(name, ",\"") != NULL;

		buffer_text(line, i > 0 ? "," : "");
		buffer_text(line, quoted ? "\"" : "");
		for (; *name != '\0'; name++)
			buffer_append(line, *name == '"' ? "\"\"" : name, 1 + (*name == '"'));
		buffer_text(line, quoted ? "\"" : "");
	}
}

size_t
stat_names_find(const struct stat_names *names, const char *name)
{
	size_t index = 0;

	if (names->index != NULL) {
		const int64_t entry = stat_dictionary_find(names->index, table_text_of(name));

		return entry < 0 ? names->count
		                 : (size_t)stat_dictionary_count(names->index, (size_t)entry);
	}
	while (index < names->count && strcmp(names->items[index], name) != 0)
		index++;
	return index;
}

void
stat_names_free(struct stat_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
	if (names->index != NULL)
		stat_dictionary_free(names->index);
	free(names->index);
	*names = (struct stat_names){0};
}

int
stat_list_add(struct stat_list *list, int64_t value, struct error *err)
{
	if (list->count == LIST_MAX)
		return error_set(err, "more than %d numbers", LIST_MAX);
	/* The room doubles at each power of two. */
	if ((list->count & (list->count - 1)) == 0) {
		int64_t *items = reallocarray(list->items, 2 * list->count + 1, sizeof *items);

		if (items == NULL)
			return error_memory(err);
		list->items = items;
	}
	list->items[list->count++] = value;
	return 0;
}

int
stat_list_parse(struct stat_list *list, const char *text, int64_t least, int64_t most,
                struct error *err)
{
	do {
		struct list_range range;
		const bool sound = list_take_range(&text, &range);

		text += strspn(text, " \t");
		if (!sound || range.first < least || range.last > most ||
		    strchr(",", *text) == NULL)
			return error_set(err,
			                 "expected whole numbers from %" PRId64 " to %" PRId64
			                 ", such as 1,2,5-8",
			                 least, most);
		for (int64_t value = range.first; value <= range.last; value++)
			if (stat_list_add(list, value, err) < 0)
				return -1;
	} while (*text++ == ',');
	return 0;
}

int
stat_lags_parse(struct stat_list *lags, const char *text, struct error *err)
{
	bool *seen = memory_zeros(STAT_LAG_MAX + 1, sizeof *seen, err);
	int status = seen == NULL ? -1 : stat_list_parse(lags, text, 0, STAT_LAG_MAX, err);

	for (size_t i = 0; status == 0 && i < lags->count; i++) {
		if (seen[lags->items[i]])
			status = error_set(err, "lag %" PRId64 " comes twice", lags->items[i]);
		seen[lags->items[i]] = true;
	}
	free(seen);
	return status;
}
