#include "table/read/rows.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/report.h"

enum { SHOWN_MAX = 60, FOOTER_ROWS = 5 };

/* A wanted column: its place in the file, and where its fields go. */
struct pick {
	size_t place;
	struct table_text *texts;
};

struct parser {
	struct table_rows *rows;
	const struct table_request *request;
	const struct table_layout *layout;
	struct pick *picks;
	size_t pick_count;
	uint32_t *starts;
	const uint32_t *mark, *marks_end;
	uint32_t at; /* the next row */
};

static int
add_place(const struct table_chunk *chunk, size_t place, struct error *err)
{
	const uint64_t above = table_count_bytes(chunk->text, place, chunk->file->layout.newline);

	return table_file_add_location(chunk->file, chunk->lines + above, err);
}

static int
make_columns(struct table_rows *rows, size_t width, struct error *err)
{
	if (rows->columns == NULL)
		rows->columns = memory_zeros(width, sizeof *rows->columns, err);
	rows->width = rows->columns != NULL ? width : 0;
	return rows->columns != NULL ? 0 : -1;
}

/* Make room for as many rows as the marks allow. */
static int
prepare(struct parser *parser, struct error *err)
{
	struct table_rows *rows = parser->rows;
	const struct table_chunk *chunk = &rows->chunk;
	const struct table_layout *model = parser->request->model;

	if (make_columns(rows, model->width, err) < 0 ||
	    table_find_marks(parser->layout->syntax, chunk->text, chunk->size, &rows->marks, err) <
	            0)
		return -1;
	const size_t marks = BUFFER_COUNT(&rows->marks, uint32_t);
	const bool unmarked =
		parser->request->options->pad || table_is_aligned(parser->layout->syntax);
	const size_t most = unmarked ? table_count_bytes(chunk->text, chunk->size, '\n') +
	                                       table_count_bytes(chunk->text, chunk->size, '\r')
	                             : marks / parser->layout->width;

	parser->mark = BUFFER_ITEMS(&rows->marks, uint32_t);
	parser->marks_end = parser->mark + marks;
	parser->starts = buffer_array(&rows->starts, most, sizeof *parser->starts);
	parser->picks = buffer_array(&rows->picks, model->width, sizeof *parser->picks);
	if (parser->starts == NULL || parser->picks == NULL)
		return error_memory(err);
	for (size_t j = 0; j < model->width; j++) {
		if (parser->request->uses[j] == 0)
			continue;
		const struct pick pick = {
			chunk->file->places[j],
			buffer_array(&rows->columns[j].texts, most, sizeof(struct table_text))};
		if (pick.place == SIZE_MAX)
			return error_set(err, "%s: has no column '%s', which the first file has",
			                 io_name(chunk->file->path), model->columns[j].name);
		if (pick.texts == NULL)
			return error_memory(err);
		parser->picks[parser->pick_count++] = pick;
	}
	return 0;
}

/* Whether the row's marks are just the separators between `width` fields, and a line end. */
static inline bool
is_regular(const char *text, const uint32_t *mark, size_t width, char separator)
{
	for (size_t j = 0; j + 1 < width; j++)
		if (text[mark[j]] != separator || (separator == ' ' && mark[j + 1] == mark[j] + 1))
			return false;
	return table_is_line_end(text[mark[width - 1]]);
}

/* The fast path: take rows straight from the marks, until one needs a closer look. */
static void
take_regular_rows(struct parser *parser)
{
	const char *const text = parser->rows->chunk.text;
	const struct table_layout *layout = parser->layout;
	const char separator = layout->syntax.separator;
	const struct table_text name =
		table_text_of(layout->has_header ? layout->columns->name : "#");
	const size_t width = layout->width, pick_count = parser->pick_count;
	const struct pick *const picks = parser->picks;
	const uint32_t *mark = parser->mark, *const marks_end = parser->marks_end;
	size_t count = parser->rows->count;
	uint32_t at = parser->at;

	while (separator != TABLE_GAPS && (size_t)(marks_end - mark) >= width) {
		if (text[at] == '\n') {
			at = *mark++ + 1;
			continue;
		}
		/* Blank rows, comments and repeated headers show in the first field. */
		if (*mark == at || (signed char)text[at] <= '#' ||
		    (text[at] == name.bytes[0] && *mark - at == name.size) ||
		    !is_regular(text, mark, width, separator))
			break;
		for (size_t i = 0; i < pick_count; i++) {
			const size_t place = picks[i].place;
			const uint32_t start = place == 0 ? at : mark[place - 1] + 1;

			picks[i].texts[count] =
				(struct table_text){text + start, mark[place] - start};
		}
		parser->starts[count++] = at;
		mark += width;
		at = mark[-1] + 1;
	}
	parser->rows->count = count;
	parser->mark = mark;
	parser->at = at;
}

/* Files joined by cat repeat their header.  One of numbers alone cannot be told from data. */
static bool
repeats_header(const struct table_layout *layout, const struct table_text *fields, size_t count)
{
	size_t matches = 0;
	bool over_numbers = false, words = false;

	for (size_t j = 0; layout->has_header && j < layout->width && j < count; j++) {
		const struct table_text field = table_trim(fields[j]);

		if (field.size > 0 && !table_text_is(field, layout->columns[j].name))
			return false;
		matches += field.size > 0;
		words |= strspn(layout->columns[j].name, "0123456789+-.,") < field.size;
		over_numbers |= field.size > 0 && layout->columns[j].numeric;
	}
	return (words && matches == layout->width) ||
	       (over_numbers && strspn(layout->columns[layout->width - 1].name, "0123456789") == 0);
}

/* Text such as "#1 North Street" in a row of the right width is no comment. */
static bool
is_comment(const struct table_layout *layout, const struct table_text *fields, size_t count)
{
	return table_starts_comment(fields[0]) &&
	       !table_field_is_missing(fields[0], layout->notation.missing) &&
	       (count != layout->width || layout->columns->numeric || fields[0].size == 1 ||
	        fields[0].bytes[1] == ' ');
}

static int
check_width(const struct parser *parser, const struct table_text *fields, size_t count,
            struct error *err)
{
	const size_t width = parser->layout->width;

	while (count > width && table_trim(fields[count - 1]).size == 0)
		count--;
	if (count > width)
		return error_set(err,
		                 "%zu fields in a table of %zu; quote text that holds the "
		                 "separator, or name another with --separator",
		                 count, width);
	if (count < width && !parser->request->options->pad)
		return error_set(err,
		                 "%zu field%s in a table of %zu; mend or remove the line, or give "
		                 "--pad if the last values are missing",
		                 count, count > 1 ? "s" : "", width);
	return 0;
}

/* Whether the empty row from `start` is a step of a series at which every value is missing. */
static bool
holds_a_place(const struct parser *parser, uint32_t start)
{
	const struct table_syntax syntax = parser->layout->syntax;

	return parser->request->options->series && parser->layout->width > 1 &&
	       !table_is_aligned(syntax) &&
	       table_count_bytes(parser->rows->chunk.text + start, parser->at - start,
	                         syntax.separator) == parser->layout->width - 1;
}

/* The general path, for one row. */
static int
take_any_row(struct parser *parser, struct error *err)
{
	struct table_rows *rows = parser->rows;
	const struct table_chunk *chunk = &rows->chunk;
	const uint32_t start = parser->at;
	char *next = chunk->text + start;

	/* Each of the files that cat joined may have had a byte-order mark. */
	if (chunk->size - start > 3 && memcmp(next, BYTE_ORDER_MARK, 3) == 0)
		next += 3;
	const bool hashed = *next == '#';
	if (table_split_row(parser->layout->syntax, &next, chunk->text + chunk->size, &rows->fields,
	                    err) < 0)
		return add_place(chunk, start, err);
	parser->at = (uint32_t)(next - chunk->text);
	while (parser->mark < parser->marks_end && *parser->mark < parser->at)
		parser->mark++;

	const struct table_text *fields = BUFFER_ITEMS(&rows->fields, struct table_text);
	const size_t count = BUFFER_COUNT(&rows->fields, struct table_text);
	if (count == 0 ? !holds_a_place(parser, start)
	               : hashed && is_comment(parser->layout, fields, count))
		return 0;
	if (repeats_header(parser->layout, fields, count)) {
		if (!parser->layout->header_assumed)
			return 0;
		error_fill(err, ERROR_DATA,
		           "this repeats the first row, so both may be headers or data; give "
		           "--header or --no-header");
		return add_place(chunk, start, err);
	}
	if (count > 0 && check_width(parser, fields, count, err) < 0)
		return add_place(chunk, start, err);
	for (size_t i = 0; i < parser->pick_count; i++) {
		const struct pick pick = parser->picks[i];

		pick.texts[rows->count] =
			pick.place < count ? fields[pick.place] : (struct table_text){next, 0};
	}
	parser->starts[rows->count++] = start;
	return 0;
}

/* The same text, the same number in a column of numbers, or both missing. */
static bool
matches(const struct parser *parser, const struct table_filter *filter, struct table_text field)
{
	const struct table_notation *notation = &parser->layout->notation;
	double found, wanted;

	field = table_trim(field);
	if (field.size == filter->value.size &&
	    !memcmp(field.bytes, filter->value.bytes, field.size))
		return true;
	if (filter->value.size == 0)
		return table_field_is_missing(field, notation->missing);
	return parser->request->model->columns[filter->column].numeric &&
	       table_typed_number(filter->value, notation, &wanted) &&
	       table_field_number(field, notation, &found) && found == wanted;
}

/* Of several COLUMN=VALUE for one column any may hold; every other filter must. */
static bool
passes(const struct parser *parser, size_t row)
{
	const struct buffer *list = &parser->request->filters;
	const struct table_filter *filters = BUFFER_ITEMS(list, struct table_filter);
	const size_t count = BUFFER_COUNT(list, struct table_filter);

	for (size_t i = 0; i < count; i++) {
		const struct table_text field = table_texts(parser->rows, filters[i].column)[row];
		bool holds = matches(parser, &filters[i], field) != filters[i].negated;

		for (size_t j = 0; !holds && !filters[i].negated && j < count; j++)
			holds = j != i && filters[j].column == filters[i].column &&
			        !filters[j].negated && matches(parser, &filters[j], field);
		if (!holds)
			return false;
	}
	return true;
}

static void
filter_rows(struct parser *parser)
{
	size_t kept = 0;

	for (size_t row = 0; row < parser->rows->count; row++) {
		if (!passes(parser, row))
			continue;
		for (size_t i = 0; i < parser->pick_count; i++)
			parser->picks[i].texts[kept] = parser->picks[i].texts[row];
		parser->starts[kept++] = parser->starts[row];
	}
	parser->rows->count = kept;
}

static int
refuse_word(const struct parser *parser, size_t column, size_t row, struct error *err)
{
	const struct table_text word = table_trim(table_texts(parser->rows, column)[row]);
	const struct table_notation point = {'.', true, {0}}, comma = {',', true, {0}};
	double value;
	const bool by_point = table_field_number(word, &point, &value);
	const bool by_comma = table_field_number(word, &comma, &value);
	const char *advice =
		"is not a number; if it stands for a missing value, say so with --missing";

	if (by_point && by_comma)
		advice =
			"may have a decimal mark or a mark between thousands; give --decimal point "
			"or --decimal comma";
	else if (by_point || by_comma)
		advice = by_point ? "has a decimal point, where commas are expected; see --decimal"
		                  : "has a decimal comma, where points are expected; see --decimal";
	const char *name = parser->request->model->columns[column].name;
	const int shown = (int)size_min(word.size, SHOWN_MAX);

	if (!by_point && !by_comma && row == 0 &&
	    parser->rows->chunk.lines == parser->layout->lines)
		error_fill(err, ERROR_DATA,
		           "column '%s': '%.*s' is not a number; leave out a row of units with "
		           "--where '%s!=%.*s', or see --missing and --skip",
		           name, shown, word.bytes, name, shown, word.bytes);
	else
		error_fill(err, ERROR_DATA, "column '%s': '%.*s' %s", name, shown, word.bytes,
		           advice);
	return table_add_location(parser->rows, row, err);
}

/* Of several words, the one in the earliest row is reported. */
static int
read_numbers(const struct parser *parser, struct error *err)
{
	struct table_rows *rows = parser->rows;
	size_t good = rows->count, at_fault = 0;

	for (size_t j = 0; j < rows->width; j++) {
		if ((parser->request->uses[j] & TABLE_NUMBERS) == 0)
			continue;
		double *values = buffer_array(&rows->columns[j].numbers, good, sizeof *values);
		if (values == NULL)
			return error_memory(err);
		const size_t read = table_field_numbers(table_texts(rows, j), good,
		                                        &parser->layout->notation, values);
		at_fault = read < good ? j : at_fault;
		good = read;
	}
	return good < rows->count ? refuse_word(parser, at_fault, good, err) : 0;
}

/* The row's first filled field, if it is a word such as "Total:"; *place becomes its column. */
static struct table_text
total_label(const char *text, char separator, size_t *place)
{
	static const char *const labels[] = {"total", "totals", "sum", "subtotal", "grand total"};

	for (*place = 0; *text == '"' || *text == ' ' || *text == separator; text++)
		*place += *text == separator && separator != TABLE_BLANKS;
	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		size_t size = strlen(labels[i]), blanks = 0;

		if (strncasecmp(text, labels[i], size) != 0)
			continue;
		size += text[size] == ':';
		while (text[size + blanks] == ' ')
			blanks++;
		const char next = text[size + blanks];
		if (next == '"' || next == separator || next == '\t' ||
		    (separator == TABLE_BLANKS && blanks > 0) ||
		    (separator == TABLE_GAPS && blanks > 1))
			return (struct table_text){text, size};
	}
	return (struct table_text){text, 0};
}

/* Whether --where asks for rows by their value at this place of the file. */
static bool
is_picked_by(const struct parser *parser, size_t place)
{
	const struct buffer *list = &parser->request->filters;
	const struct table_filter *filters = BUFFER_ITEMS(list, struct table_filter);

	for (size_t i = 0; i < BUFFER_COUNT(list, struct table_filter); i++)
		if (!filters[i].negated &&
		    parser->rows->chunk.file->places[filters[i].column] == place)
			return true;
	return false;
}

/* A spreadsheet may end in a row of sums, which would pass for data. */
static int
refuse_total(const struct parser *parser, struct error *err)
{
	const struct table_rows *rows = parser->rows;
	const struct table_layout *layout = parser->layout;
	bool numbers = false;

	for (size_t j = 0; j < layout->width; j++)
		numbers |= layout->columns[j].numeric;
	for (size_t row = rows->count > FOOTER_ROWS ? rows->count - FOOTER_ROWS : 0;
	     numbers && layout->width > 1 && row < rows->count; row++) {
		size_t place;
		const struct table_text label = total_label(rows->chunk.text + parser->starts[row],
		                                            layout->syntax.separator, &place);

		if (label.size == 0 || place >= layout->width || is_picked_by(parser, place))
			continue;
		error_fill(err, ERROR_DATA,
		           "this row may hold the sums of the others; give --where '%s!=%.*s' to "
		           "leave it out, or --keep-total if it is data",
		           layout->columns[place].name, (int)label.size, label.bytes);
		return table_add_location(rows, row, err);
	}
	return 0;
}

/* In a table of one column, an empty line may be layout or a missing value. */
static void
warn_of_empty_line(const struct table_rows *rows)
{
	const uint32_t *starts = BUFFER_ITEMS(&rows->starts, uint32_t);
	const char *first = rows->chunk.text + starts[0];
	const size_t size = starts[rows->count - 1] - starts[0];
	const char *found = memmem(first, size, "\n\n", 2);
	struct error warning;

	if (found == NULL && (found = memmem(first, size, "\n\r\n", 3)) == NULL)
		return;
	error_fill(&warning, ERROR_DATA,
	           "empty lines take no place in the series; if a value is missing, write NA");
	add_place(&rows->chunk, (size_t)(found + 1 - rows->chunk.text), &warning);
	report_warning("%s", warning.text);
}

int
table_rows_parse(struct table_rows *rows, const struct table_request *request, struct error *err)
{
	struct parser parser = {
		.rows = rows, .request = request, .layout = &rows->chunk.file->layout};

	rows->count = 0;
	if (prepare(&parser, err) < 0)
		return -1;
	while (parser.at < rows->chunk.size) {
		take_regular_rows(&parser);
		if (parser.at < rows->chunk.size && take_any_row(&parser, err) < 0)
			return -1;
	}
	if (request->filters.size > 0)
		filter_rows(&parser);
	if (rows->chunk.last && !request->options->keep_total && refuse_total(&parser, err) < 0)
		return -1;
	if (request->options->series && rows->width == 1 && rows->count > 0)
		warn_of_empty_line(rows);
	return read_numbers(&parser, err);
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

		if (from->texts.data != NULL)
			buffer_append(&to->texts, from->texts.data,
			              more->count * sizeof(struct table_text));
		if (from->numbers.data != NULL)
			buffer_append(&to->numbers, from->numbers.data,
			              more->count * sizeof(double));
		failed |= to->texts.failed || to->numbers.failed;
	}
	for (size_t i = 0, counted = 0; i < more->count; counted = starts[i++]) {
		origin.lines += table_count_bytes(chunk->text + counted, starts[i] - counted,
		                                  chunk->file->layout.newline);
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

int
table_add_location(const struct table_rows *rows, size_t row, struct error *err)
{
	if (rows->origins.size == 0)
		return add_place(&rows->chunk, BUFFER_ITEMS(&rows->starts, uint32_t)[row], err);
	const struct table_origin *origin = &BUFFER_ITEMS(&rows->origins, struct table_origin)[row];
	return table_file_add_location(origin->file, origin->lines, err);
}
