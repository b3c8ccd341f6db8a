#include "kde/input/source.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

static void
want_columns(struct kde_source *source)
{
	const struct kde_columns *columns = &source->columns;
	const ssize_t numbers[] = {columns->x, columns->y, columns->weight, columns->radius};
	const ssize_t texts[] = {columns->geometry, columns->by};

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (numbers[i] >= 0)
			table_want(source->table, (size_t)numbers[i], TABLE_NUMBERS);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i] >= 0)
			table_want(source->table, (size_t)texts[i], TABLE_TEXTS);
}

/* GDAL's CSV has one form, but for a spare comma in a header of one column. */
static int
open_tables(struct kde_source *source, struct error *err)
{
	const struct table_options *given = &source->selection->table;

	source->options = (struct table_options){.separator = ',',
	                                         .header = true,
	                                         .pad = true,
	                                         .series = true,
	                                         .keep_total = true,
	                                         .skip_given = true,
	                                         .missing = given->missing,
	                                         .where = given->where};
	if (!source->has_wkt)
		source->options.decimal = given->decimal;
	table_close(source->table);
	source->table = table_open((struct paths){source->table_paths, source->paths.count},
	                           &source->options, err);
	return source->table != NULL ? 0 : -1;
}

static int
open_layers(struct kde_source *source, const char *geometry, struct error *err)
{
	const struct kde_selection *selection = source->selection;
	/* Coordinates among the attributes stand for the feature, however many parts it has. */
	const bool whole = selection->whole || selection->latitude != NULL || selection->x != NULL;

	source->has_wkt = geometry != NULL;
	source->tables = memory_zeros(source->paths.count, sizeof *source->tables, err);
	source->systems = memory_zeros(source->paths.count, sizeof *source->systems, err);
	source->table_paths =
		(const char **)memory_zeros(source->paths.count, sizeof *source->table_paths, err);
	if (source->tables == NULL || source->systems == NULL || source->table_paths == NULL)
		return -1;
	for (size_t i = 0; i < source->paths.count; i++) {
		const struct kde_conversion job = {.path = source->paths.names[i],
		                                   .layer = selection->layer,
		                                   .layer_option = "--layer",
		                                   .crs = selection->crs,
		                                   .own_crs_first = selection->own_crs_first,
		                                   .whole = whole,
		                                   .geometry = geometry,
		                                   .table = selection->table};

		if (kde_layer_convert(&job, &source->systems[i], &source->tables[i], err) < 0)
			return -1;
		const bool known = kde_crs_known(&source->systems[i]);
		if (known != kde_crs_known(source->systems))
			return error_set(err,
			                 "%s: has %s coordinate system, but an earlier file has %s",
			                 job.path, known ? "a" : "no", known ? "none" : "one");
		source->table_paths[i] = source->tables[i].path;
	}
	source->crs = source->systems[0];
	return open_tables(source, err) < 0
	               ? -1
	               : kde_columns_find(source->table, true, selection, &source->columns, err);
}

/* Whether a column, perhaps followed by a condition, is given by its number. */
static bool
is_number(const char *name)
{
	const size_t digits = name != NULL ? strspn(name, "0123456789") : 0;

	return digits > 0 && strchr("=!<>", name[digits]) != NULL;
}

/* GDAL moves the geometry to the front, which changes the numbers of the columns before it. */
static int
check_named(const struct kde_source *source, struct error *err)
{
	const struct kde_selection *selection = source->selection;
	bool numbered = is_number(selection->weight) || is_number(selection->radius) ||
	                is_number(selection->by);

	for (size_t i = 0; i < selection->table.where.count; i++)
		numbered |= is_number(selection->table.where.items[i]);
	if (numbered && source->columns.geometry > 0)
		return error_misuse(err, "%s: has geometry, so give its other columns by name",
		                    table_name(source->table));
	return 0;
}

static int
check_not_layer(const struct kde_source *source, const char *path, struct error *err)
{
	const int is_layer = kde_path_is_layer(path, err);

	if (is_layer <= 0)
		return is_layer;
	return error_misuse(err, "%s: is a layer, but %s is a table; give files of one kind", path,
	                    table_name(source->table));
}

static int
open_files(struct kde_source *source, struct input *first, struct error *err)
{
	const struct kde_selection *selection = source->selection;
	const int is_layer = kde_is_layer(first, source->paths.names[0], err);

	if (is_layer != 0) {
		input_close(first);
		return is_layer < 0 ? -1 : open_layers(source, NULL, err);
	}
	source->table = table_open_peeked(first, source->paths, &selection->table, err);
	if (source->table == NULL ||
	    kde_columns_find(source->table, false, selection, &source->columns, err) < 0)
		return -1;
	for (size_t i = 1; i < source->paths.count; i++)
		if (check_not_layer(source, source->paths.names[i], err) < 0)
			return -1;
	if (selection->layer != NULL)
		return error_misuse(err, "%s: is a table, and has no layers",
		                    table_name(source->table));
	if (source->columns.geometry < 0)
		return 0;
	if (check_named(source, err) < 0)
		return -1;
	return open_layers(source,
	                   table_column_name(source->table, (size_t)source->columns.geometry), err);
}

static int
find_system(struct kde_source *source, struct error *err)
{
	const char *named = source->selection->crs;

	if (source->columns.geometry >= 0)
		return 0;
	source->crs = source->columns.degrees ? kde_wgs84 : (struct kde_crs){0};
	if (named != NULL && kde_crs_parse(named, &source->crs, err) < 0)
		return -1;
	if (!source->columns.degrees || source->crs.sphere || source->crs.metres == 0)
		return 0;
	if (!source->selection->own_crs_first)
		return error_misuse(err,
		                    "the columns are latitude and longitude, but %s is a "
		                    "projection; name its columns with --x and --y",
		                    kde_crs_name(&source->crs));
	source->crs = kde_wgs84;
	return 0;
}

int
kde_source_open(struct kde_source *source, struct input *first, struct paths paths,
                const struct kde_selection *selection, struct error *err)
{
	struct input own;

	*source = (struct kde_source){.paths = paths, .selection = selection};
	if (first == NULL && input_open(&own, paths.names[0], err) < 0)
		return -1;
	if (open_files(source, first != NULL ? first : &own, err) < 0 ||
	    find_system(source, err) < 0)
		return kde_source_name_error(source, err);
	want_columns(source);
	return 0;
}

const struct kde_crs *
kde_source_system(const struct kde_source *source, const struct table_rows *rows)
{
	for (size_t i = 1; source->columns.geometry >= 0 && i < source->paths.count; i++)
		if (table_rows_path(rows) == source->table_paths[i] &&
		    kde_crs_differ(&source->systems[i], &source->crs))
			return &source->systems[i];
	return &source->crs;
}

int
kde_source_rewind(struct kde_source *source, struct error *err)
{
	source->rewound = true;
	if (open_tables(source, err) < 0)
		return kde_source_name_error(source, err);
	want_columns(source);
	return 0;
}

void
kde_source_close(struct kde_source *source)
{
	table_close(source->table);
	for (size_t i = 0; source->tables != NULL && i < source->paths.count; i++)
		scratch_close(&source->tables[i]);
	free(source->tables);
	free(source->systems);
	free((void *)source->table_paths);
}

int
kde_source_name_error(const struct kde_source *source, struct error *err)
{
	for (size_t i = 0; source->tables != NULL && i < source->paths.count; i++) {
		const size_t size = strlen(source->tables[i].path);

		if (size == 0 || strncmp(err->text, source->tables[i].path, size) != 0 ||
		    strncmp(err->text + size, ": ", 2) != 0)
			continue;
		memmove(err->text, err->text + size + 2, strlen(err->text + size + 2) + 1);
		return error_at(err, "%s, as a table", source->paths.names[i]);
	}
	return -1;
}

/* The spec needs no part in it: streams with different specs do not merge at all. */
struct kv_input
kde_source_input(const struct kde_source *source)
{
	const struct kde_columns *columns = &source->columns;
	const int64_t choices[] = {columns->x, columns->y, columns->weight, columns->degrees};
	const int64_t rarer[] = {columns->radius, columns->by};
	struct kv_input input = table_input(source->table);

	input.files = source->paths;
	input.fingerprint = hash_bytes(input.fingerprint, choices, sizeof choices);
	if (columns->radius >= 0 || columns->by >= 0)
		input.fingerprint = hash_bytes(input.fingerprint, rarer, sizeof rarer);
	if (source->selection->crs != NULL)
		input.fingerprint = hash_text(input.fingerprint, source->crs.text);
	return input;
}
