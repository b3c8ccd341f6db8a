#include "stat/plot/sheet.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

int
stat_sheet_open(struct sheet *sheet, const struct plot_request *request, const char *path,
                struct error *err)
{
	static const struct table_options options = {.header = true, .keep_total = true};

	*sheet = (struct sheet){.request = request, .path = path};
	if ((sheet->table = table_open((struct paths){&sheet->path, 1}, &options, err)) == NULL)
		return -1;
	for (size_t j = 0; j < table_column_count(sheet->table); j++)
		table_want(sheet->table, j, TABLE_TEXTS);
	if ((sheet->rows = table_load(sheet->table, err)) == NULL)
		return -1;
	sheet->count = table_row_count(sheet->rows);
	return sheet->count > 0 ? 0 : error_set(err, "%s: has no rows to draw", request->names[0]);
}

void
stat_sheet_close(struct sheet *sheet)
{
	for (size_t i = 0; i < BUFFER_COUNT(&sheet->kept, void *); i++)
		free(BUFFER_ITEMS(&sheet->kept, void *)[i]);
	buffer_free(&sheet->kept);
	table_close(sheet->table);
}

void *
stat_sheet_keep(struct sheet *sheet, size_t count, size_t size)
{
	void **slot = buffer_extend(&sheet->kept, sizeof *slot);
	void *items = slot != NULL ? *slot = calloc(count + 1, size) : NULL;

	sheet->failed |= items == NULL;
	return items;
}

ssize_t
stat_sheet_column(const struct sheet *sheet, const char *name)
{
	ssize_t column = (ssize_t)table_column_count(sheet->table) - 1;

	while (column >= 0 && strcmp(table_column_name(sheet->table, (size_t)column), name) != 0)
		column--;
	return column;
}

double
stat_sheet_number(const struct sheet *sheet, ssize_t column, size_t row)
{
	double value;

	if (column < 0 ||
	    !table_to_number(sheet->rows, table_texts(sheet->rows, (size_t)column)[row], &value))
		return NAN;
	return isfinite(value) ? value : NAN;
}

struct subset
stat_sheet_all(struct sheet *sheet)
{
	struct subset all = {"", stat_sheet_keep(sheet, sheet->count, sizeof *all.rows), 0};

	for (; all.rows != NULL && all.count < sheet->count; all.count++)
		all.rows[all.count] = all.count;
	return all;
}

/* Give each row the number of its values, which are joined with commas. */
static bool
number_rows(const struct sheet *sheet, struct subset rows, size_t first, size_t width,
            struct stat_dictionary *names, size_t *numbers)
{
	struct buffer name = {0};
	int64_t number = 0;

	for (size_t i = 0; number >= 0 && i < rows.count; i++) {
		name.size = 0;
		for (size_t j = first; j < first + width; j++) {
			const struct table_text text = table_texts(sheet->rows, j)[rows.rows[i]];

			buffer_text(&name, j > first ? ", " : "");
			buffer_append(&name, text.bytes, text.size);
		}
		buffer_char(&name, '\0');
		number = name.failed ? -1
		                     : stat_dictionary_add(
					       names, (struct table_text){name.data, name.size}, 1);
		numbers[i] = (size_t)number;
	}
	buffer_free(&name);
	return number >= 0;
}

struct subsets
stat_sheet_divide(struct sheet *sheet, struct subset rows, size_t first, size_t width)
{
	struct stat_dictionary names = {0};
	size_t *numbers = stat_sheet_keep(sheet, rows.count, sizeof *numbers);
	size_t *room = stat_sheet_keep(sheet, rows.count, sizeof *room);

	sheet->failed = sheet->failed || !number_rows(sheet, rows, first, width, &names, numbers);
	struct subsets parts = {
		stat_sheet_keep(sheet, stat_dictionary_size(&names), sizeof *parts.items), 0};
	char *text = stat_sheet_keep(sheet, names.bytes.size, 1);
	for (; !sheet->failed && parts.count < stat_dictionary_size(&names); parts.count++) {
		const struct table_text name = stat_dictionary_text(&names, parts.count);

		parts.items[parts.count] =
			(struct subset){memcpy(text, name.bytes, name.size), room, 0};
		text += name.size;
		room += stat_dictionary_count(&names, parts.count);
	}
	for (size_t i = 0; !sheet->failed && i < rows.count; i++) {
		struct subset *part = &parts.items[numbers[i]];

		assert(part != NULL && part->rows != NULL);
		part->rows[part->count++] = rows.rows[i];
	}
	stat_dictionary_free(&names);
	return parts;
}

double *
stat_sheet_numbers(struct sheet *sheet, struct subset rows, ssize_t column)
{
	double *numbers = stat_sheet_keep(sheet, rows.count, sizeof *numbers);

	for (size_t i = 0; numbers != NULL && i < rows.count; i++)
		numbers[i] = stat_sheet_number(sheet, column, rows.rows[i]);
	return numbers;
}
