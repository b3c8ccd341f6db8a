#include "table/read/rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "table/read/totals.h"

/* The lines or records between two places in the chunk. */
static uint64_t
lines_between(const struct table_chunk *chunk, size_t from, size_t to)
{
	return chunk->records > 0 ? to - from
	                          : table_count_bytes(chunk->text + from, to - from,
	                                              chunk->file->layout.newline);
}

int
table_chunk_add_location(const struct table_chunk *chunk, size_t place, struct error *err)
{
	return table_file_add_location(chunk->file, chunk->lines + lines_between(chunk, 0, place),
	                               err);
}

static int
make_columns(struct table_rows *rows, size_t width, struct error *err)
{
	if (rows->columns == NULL)
		rows->columns = memory_zeros(width, sizeof *rows->columns, err);
	rows->width = rows->columns != NULL ? width : 0;
	return rows->columns != NULL ? 0 : -1;
}

/* A binary table's cell, if it holds numbers; else NULL. */
static const struct table_cell *
number_cell(const struct table_rows *rows, size_t column)
{
	const struct table_file *file = rows->chunk.file;
	const struct table_cell *cells = file->layout.cells;

	return cells != NULL && cells[file->places[column]].kind <= TABLE_FLOAT
	               ? &cells[file->places[column]]
	               : NULL;
}

static bool
needs_texts(const struct table_rows *rows, const struct table_request *request, size_t column)
{
	return request->uses[column] != 0 &&
	       (request->uses[column] != TABLE_NUMBERS || number_cell(rows, column) == NULL);
}

static struct table_fetched
fetched_of(const struct table_rows *rows)
{
	return (struct table_fetched){rows->chunk.store.data, rows->chunk.records,
	                              BUFFER_ITEMS(&rows->starts, uint32_t), rows->count};
}

/* What table_rows_cut() does for text. */
static int
take_records(struct table_rows *rows, const struct table_request *request, struct error *err)
{
	const struct table_file *file = rows->chunk.file;
	const size_t count = rows->chunk.records;
	uint32_t *starts = buffer_array(&rows->starts, count, sizeof *starts);
	size_t size = 1;

	for (size_t j = 0; j < rows->width; j++)
		if (needs_texts(rows, request, j))
			size += table_cell_text_size(&file->layout.cells[file->places[j]]);
	char *room = buffer_array(&rows->written, count, size);
	if (starts == NULL || room == NULL)
		return error_memory(err);
	for (; rows->count < count; rows->count++)
		starts[rows->count] = (uint32_t)rows->count;
	for (size_t j = 0; j < rows->width; j++) {
		rows->columns[j].texts.size = 0;
		if (!needs_texts(rows, request, j))
			continue;
		struct table_text *texts =
			buffer_array(&rows->columns[j].texts, count, sizeof *texts);
		if (texts == NULL)
			return error_memory(err);
		room = table_cell_texts(&file->layout.cells[file->places[j]], fetched_of(rows),
		                        room, texts);
	}
	return 0;
}

static enum table_order
compare_field(const void *context, size_t row, const struct table_filter *filter)
{
	const struct table_rows *rows = context;

	return table_filter_compare(filter, table_texts(rows, filter->column)[row],
	                            &rows->chunk.file->layout.notation);
}

bool
table_row_passes(const struct table_rows *rows, const struct table_request *request, size_t row,
                 const struct table_filter **unsure)
{
	return table_filters_pass(&request->filters, compare_field, rows, row, unsure);
}

static int
filter_rows(struct table_rows *rows, const struct table_request *request, struct error *err)
{
	uint32_t *starts = BUFFER_ITEMS(&rows->starts, uint32_t);
	const struct table_filter *unsure;
	size_t kept = 0;

	if (table_totals_look_unfiltered(rows, request, err) < 0)
		return -1;
	for (size_t row = 0; row < rows->count; row++) {
		if (!table_row_passes(rows, request, row, &unsure))
			continue;
		if (unsure != NULL) {
			table_filter_fail(unsure, request->model->columns[unsure->column].name,
			                  table_texts(rows, unsure->column)[row], err);
			return table_add_location(rows, row, err);
		}
		for (size_t j = 0; j < rows->width; j++) {
			struct table_text *texts =
				BUFFER_ITEMS(&rows->columns[j].texts, struct table_text);

			if (rows->columns[j].texts.size > 0)
				texts[kept] = texts[row];
		}
		starts[kept++] = starts[row];
	}
	rows->count = kept;
	return 0;
}

/* A first row with no number, and with several words where numbers belong. */
static bool
may_hold_units(const struct table_rows *rows, size_t row)
{
	const struct table_layout *layout = &rows->chunk.file->layout;
	struct table_row whole = {0};
	size_t words = 0, numbers = 0;

	if (row == 0 && rows->chunk.records == 0 && rows->chunk.lines == layout->lines)
		table_rows_split_again(rows, row, &whole);
	for (size_t j = 0; j < whole.count; j++) {
		numbers += table_may_be_number(whole.fields[j]);
		words += layout->columns[j].numeric &&
		         !table_field_is_missing(whole.fields[j], layout->notation.missing);
	}
	table_row_free(&whole);
	return numbers == 0 && words > 1;
}

static int
refuse_word(const struct table_rows *rows, const char *name, struct table_text word, size_t row,
            struct error *err)
{
	const struct table_notation point = {'.', true}, comma = {',', true};
	double value;
	const bool by_point = table_field_number(word, &point, &value);
	const bool by_comma = table_field_number(word, &comma, &value);
	const char *advice = "is not a number; mend it, or name it with --missing if it stands for "
			     "a missing value";

	if (by_point && by_comma)
		advice =
			"may have a decimal mark or a mark between thousands; give --decimal point "
			"or --decimal comma";
	else if (by_point || by_comma)
		advice = by_point ? "has a decimal point, where commas are expected; see --decimal"
		                  : "has a decimal comma, where points are expected; see --decimal";
	if (may_hold_units(rows, row))
		error_fill(
			err, ERROR_DATA,
			"column '%s': '%.*s' is not a number, nor is any other field of this row; "
			"leave out a row of units with --where '%s!=%.*s'",
			name, table_shown(word), word.bytes, name, table_shown(word), word.bytes);
	else
		error_fill(err, ERROR_DATA, "column '%s': '%.*s' %s", name, table_shown(word),
		           word.bytes, advice);
	return table_add_location(rows, row, err);
}

/* Of several words, the one in the earliest row is reported. */
static int
read_numbers(struct table_rows *rows, const struct table_request *request, struct error *err)
{
	const struct table_notation *notation = &rows->chunk.file->layout.notation;
	size_t good = rows->count, at_fault = 0;

	for (size_t j = 0; j < rows->width; j++) {
		if ((request->uses[j] & TABLE_NUMBERS) == 0)
			continue;
		double *values =
			buffer_array(&rows->columns[j].numbers, rows->count, sizeof *values);
		const struct table_text *texts = table_texts(rows, j);
		size_t read = 0;

		if (values == NULL)
			return error_memory(err);
		if (number_cell(rows, j) != NULL) {
			table_cell_numbers(number_cell(rows, j), fetched_of(rows),
			                   notation->missing, values);
			continue;
		}
		if (rows->chunk.records == 0)
			read = table_field_numbers(texts, good, notation, values);
		/* The texts of records lack the margin that the fast way needs. */
		while (read < good && table_field_number(texts[read], notation, &values[read]))
			read++;
		at_fault = read < good ? j : at_fault;
		good = read;
	}
	if (good == rows->count)
		return 0;
	return refuse_word(rows, request->model->columns[at_fault].name,
	                   table_trim(table_texts(rows, at_fault)[good]), good, err);
}

int
table_rows_parse(struct table_rows *rows, const struct table_request *request, struct error *err)
{
	const struct table_chunk *chunk = &rows->chunk;

	rows->count = 0;
	rows->warned_of_total = false;
	for (size_t j = 0; j < request->model->width; j++)
		if (request->uses[j] != 0 && chunk->file->places[j] == SIZE_MAX)
			return error_set(err, "%s: has no column '%s', which the first file has",
			                 io_name(chunk->file->path),
			                 request->model->columns[j].name);
	if (make_columns(rows, request->model->width, err) < 0 ||
	    (chunk->records > 0 ? take_records : table_rows_cut)(rows, request, err) < 0 ||
	    (request->filters.size > 0 && filter_rows(rows, request, err) < 0) ||
	    (chunk->last && !request->options->keep_total &&
	     table_totals_refuse_named(rows, request, err) < 0))
		return -1;
	return read_numbers(rows, request, err);
}

int
table_rows_append(struct table_rows *rows, const struct table_rows *more, struct error *err)
{
	const uint32_t *starts = BUFFER_ITEMS(&more->starts, uint32_t);
	const struct table_chunk *chunk = &more->chunk;
	struct table_origin origin = {chunk->file, chunk->lines, chunk->id};
	bool failed = false;

	if (make_columns(rows, more->width, err) < 0)
		return -1;
	for (size_t j = 0; j < rows->width; j++) {
		const struct table_values *from = &more->columns[j];
		struct table_values *to = &rows->columns[j];

		if (from->texts.size > 0)
			buffer_append(&to->texts, from->texts.data,
			              more->count * sizeof(struct table_text));
		if (from->numbers.data != NULL)
			buffer_append(&to->numbers, from->numbers.data,
			              more->count * sizeof(double));
		failed |= to->texts.failed || to->numbers.failed;
	}
	for (size_t i = 0, counted = 0; i < more->count; counted = starts[i++]) {
		origin.lines += lines_between(chunk, counted, starts[i]);
		origin.id = chunk->id + starts[i];
		buffer_append(&rows->origins, &origin, sizeof origin);
	}
	rows->count += more->count;
	if (rows->chunk.file == NULL)
		rows->chunk.file = chunk->file;
	return failed || rows->origins.failed ? error_memory(err) : 0;
}

void
table_rows_free(struct table_rows *rows)
{
	for (size_t j = 0; j < rows->width; j++) {
		buffer_free(&rows->columns[j].texts);
		buffer_free(&rows->columns[j].numbers);
	}
	free(rows->columns);
	buffer_free(&rows->chunk.store);
	buffer_free(&rows->starts);
	buffer_free(&rows->origins);
	buffer_free(&rows->marks);
	buffer_free(&rows->fields);
	buffer_free(&rows->line_fields);
	buffer_free(&rows->written);
	buffer_free(&rows->picks);
}

size_t
table_row_count(const struct table_rows *rows)
{
	return rows->count;
}

const double *
table_numbers(const struct table_rows *rows, size_t column)
{
	return column < rows->width ? BUFFER_ITEMS(&rows->columns[column].numbers, double) : NULL;
}

const struct table_text *
table_texts(const struct table_rows *rows, size_t column)
{
	return column < rows->width ? BUFFER_ITEMS(&rows->columns[column].texts, struct table_text)
	                            : NULL;
}

bool
table_to_number(const struct table_rows *rows, struct table_text text, double *value)
{
	return table_field_number(text, &rows->chunk.file->layout.notation, value);
}

struct table_text
table_plain_text(const struct table_rows *rows, size_t column, struct table_text text,
                 char room[TABLE_NUMBER_MAX])
{
	const struct table_file *file = rows->chunk.file;

	return table_numbers(rows, column) != NULL ||
	                       file->layout.columns[file->places[column]].numeric
	               ? table_field_plain(text, &file->layout.notation, room)
	               : text;
}

uint64_t
table_row_id(const struct table_rows *rows, size_t row)
{
	if (rows->origins.size > 0)
		return BUFFER_ITEMS(&rows->origins, struct table_origin)[row].id;
	return rows->chunk.id + BUFFER_ITEMS(&rows->starts, uint32_t)[row];
}

const char *
table_rows_path(const struct table_rows *rows)
{
	return rows->chunk.file->path;
}

int
table_add_location(const struct table_rows *rows, size_t row, struct error *err)
{
	if (rows->origins.size == 0)
		return table_chunk_add_location(&rows->chunk,
		                                BUFFER_ITEMS(&rows->starts, uint32_t)[row], err);
	const struct table_origin *origin = &BUFFER_ITEMS(&rows->origins, struct table_origin)[row];
	return table_file_add_location(origin->file, origin->lines, err);
}
