#include "table/loaded.h"

#include <stdio.h>

static int
want(struct table *table, const char *names, enum table_use use, struct error *err)
{
	char name[64];

	for (int used; sscanf(names, "%63s%n", name, &used) == 1; names += used) {
		const bool all = strcmp(name, "*") == 0;
		const ssize_t named = all ? 0 : table_find(table, name, err);

		if (named < 0)
			return -1;
		for (size_t i = 0; i < table_column_count(table); i++)
			if (all ? use == TABLE_TEXTS || table_looks_numeric(table, i)
			        : i == (size_t)named)
				table_want(table, i, use);
	}
	return 0;
}

int
table_loaded_open(struct table_loaded *loaded, struct paths paths, const char *numbers,
                  const char *texts, struct error *err)
{
	static const struct table_options options = {
		.header = true, .quotes = true, .keep_total = true};

	*loaded = (struct table_loaded){table_open(paths, &options, err)};
	if (loaded->table == NULL || want(loaded->table, numbers, TABLE_NUMBERS, err) < 0 ||
	    want(loaded->table, texts, TABLE_TEXTS, err) < 0 ||
	    (loaded->rows = table_load(loaded->table, err)) == NULL)
		return -1;
	loaded->count = table_row_count(loaded->rows);
	if (loaded->count == 0)
		return error_set(err, "%s: has no rows to draw", table_name(loaded->table));
	return 0;
}

void
table_loaded_close(struct table_loaded *loaded)
{
	table_close(loaded->table);
}

ssize_t
table_loaded_column(const struct table_loaded *loaded, const char *name)
{
	ssize_t column = name == NULL ? -1 : (ssize_t)table_column_count(loaded->table) - 1;

	while (column >= 0 && strcmp(table_column_name(loaded->table, (size_t)column), name) != 0)
		column--;
	return column;
}

const double *
table_loaded_numbers(const struct table_loaded *loaded, const char *name)
{
	const ssize_t column = table_loaded_column(loaded, name);

	return column < 0 ? NULL : table_numbers(loaded->rows, (size_t)column);
}

const struct table_text *
table_loaded_texts(const struct table_loaded *loaded, const char *name)
{
	const ssize_t column = table_loaded_column(loaded, name);

	return column < 0 ? NULL : table_texts(loaded->rows, (size_t)column);
}
