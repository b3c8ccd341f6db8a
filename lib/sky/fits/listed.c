/* A table that names each image with its maps and its flux scale. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/watch.h"
#include "sky/fits/names.h"
#include "table/reader.h"

enum { IMAGE, WEIGHT, MASK, SCALE, ZERO_POINT, COLUMNS };

static const char *const COLUMN_NAMES[COLUMNS] = {"image", "weight", "mask", "scale", "zero_point"};

struct listing {
	struct table *table;
	const struct table_rows *rows;
	ssize_t columns[COLUMNS]; /* -1 for one that the table lacks */
};

/* Any other column is refused, since a misspelt one would be ignored without a word. */
static int
find_columns(struct listing *listing, struct error *err)
{
	for (size_t column = 0; column < table_column_count(listing->table); column++) {
		const char *name = table_column_name(listing->table, column);
		int known = 0;

		while (known < COLUMNS && strcasecmp(name, COLUMN_NAMES[known]) != 0)
			known++;
		if (known == COLUMNS || listing->columns[known] >= 0)
			return error_set(err,
			                 "has a column '%s'; the first row may name image, weight, "
			                 "mask, scale and zero_point, once each",
			                 name);
		listing->columns[known] = (ssize_t)column;
		table_want(listing->table, column, known < SCALE ? TABLE_TEXTS : TABLE_NUMBERS);
	}
	return listing->columns[IMAGE] < 0 ? error_set(err, "has no column 'image'") : 0;
}

/* *file stays NULL if the field is missing or a dash. */
static int
read_file(const struct listing *listing, int which, size_t row, char **file, struct error *err)
{
	if (listing->columns[which] < 0)
		return 0;
	const struct table_text text =
		table_trim(table_texts(listing->rows, (size_t)listing->columns[which])[row]);
	if (table_is_missing(listing->table, text) || (text.size == 1 && text.bytes[0] == '-'))
		return 0;
	return (*file = strndup(text.bytes, text.size)) == NULL ? error_memory(err) : 0;
}

static double
read_number(const struct listing *listing, int which, size_t row)
{
	return listing->columns[which] < 0
	               ? NAN
	               : table_numbers(listing->rows, (size_t)listing->columns[which])[row];
}

static int
read_row(const struct listing *listing, size_t row, struct sky_name *name, struct error *err)
{
	char *image = NULL;

	*name = (struct sky_name){0};
	const int status = read_file(listing, IMAGE, row, &image, err) < 0 ? -1
	                   : image == NULL ? error_set(err, "names no image")
	                                   : sky_name_parse(image, name, err);
	free(image);
	if (status < 0 || read_file(listing, WEIGHT, row, &name->weight, err) < 0 ||
	    read_file(listing, MASK, row, &name->mask, err) < 0)
		return -1;
	name->is_listed = true;
	name->scale = read_number(listing, SCALE, row);
	name->zero_point = read_number(listing, ZERO_POINT, row);
	if (name->scale <= 0 || isinf(name->scale) || isinf(name->zero_point))
		return error_set(err, "a scale must be above 0, and a zero point finite");
	return watch_input(name->path, err);
}

static int
read_rows(struct listing *listing, struct buffer *names, struct error *err)
{
	if (find_columns(listing, err) < 0)
		return error_at(err, "%s", table_name(listing->table));
	if ((listing->rows = table_load(listing->table, err)) == NULL)
		return -1;
	for (size_t row = 0; row < table_row_count(listing->rows); row++) {
		struct sky_name *name = buffer_extend(names, sizeof *name);

		if (name == NULL)
			return error_memory(err);
		if (read_row(listing, row, name, err) < 0)
			return table_add_location(listing->rows, row, err);
	}
	return 0;
}

int
sky_names_from_table(const char *path, struct buffer *names, struct error *err)
{
	const struct table_options options = {.header = true, .pad = true, .keep_total = true};
	struct listing listing = {.table = table_open((struct paths){&path, 1}, &options, err),
	                          .columns = {-1, -1, -1, -1, -1}};

	if (listing.table == NULL)
		return -1;
	const int status = read_rows(&listing, names, err);
	table_close(listing.table);
	return status;
}
