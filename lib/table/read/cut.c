/* Finding the rows in a chunk of text, and the wanted fields in them. */
#include "base/bounds.h"
#include "base/cpu.h"
#include "base/report.h"
#include "table/read/rows.h"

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

/* Make room for as many rows as the marks allow. */
static int
prepare(struct parser *parser, struct error *err)
{
	struct table_rows *rows = parser->rows;
	const struct table_chunk *chunk = &rows->chunk;
	const struct table_layout *model = parser->request->model;

	if (table_find_marks(parser->layout->syntax, chunk->text, chunk->size, &rows->marks, err) <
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
ALWAYS_INLINE void
take_rows_of(struct parser *parser, size_t width, const struct pick *picks, size_t pick_count)
{
	const char *const text = parser->rows->chunk.text;
	const struct table_layout *layout = parser->layout;
	const char separator = layout->syntax.separator;
	const struct table_text name =
		table_text_of(layout->has_header ? layout->columns->name : "#");
	uint32_t *const starts = parser->starts;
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
		starts[count++] = at;
		mark += width;
		at = mark[-1] + 1;
	}
	parser->rows->count = count;
	parser->mark = mark;
	parser->at = at;
}

/* In a narrow table that is wanted whole, loops over the fields would cost more than their work. */
static void
take_regular_rows(struct parser *parser)
{
	const size_t width = parser->layout->width;
	const struct pick *const picks = parser->picks;

	if (width == 2 && parser->pick_count == 2)
		take_rows_of(parser, 2, (struct pick[]){picks[0], picks[1]}, 2);
	else if (width == 3 && parser->pick_count == 3)
		take_rows_of(parser, 3, (struct pick[]){picks[0], picks[1], picks[2]}, 3);
	else
		take_rows_of(parser, width, parser->picks, parser->pick_count);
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

/* Whether these are the table's number of fields, with numbers where numbers belong. */
static bool
look_like_a_row(const struct table_layout *layout, const struct buffer *list)
{
	const struct table_text *fields = BUFFER_ITEMS(list, struct table_text);
	size_t count = BUFFER_COUNT(list, struct table_text);
	double value;

	while (count > layout->width && fields[count - 1].size == 0)
		count--;
	for (size_t j = 0; count == layout->width && j < count; j++)
		if (layout->columns[j].numeric &&
		    !table_field_number(fields[j], &layout->notation, &value))
			return false;
	return count == layout->width;
}

/* In a first column of text, "#12" is data.  So is "# of birds", if the rest of a row follows. */
static bool
is_comment(const struct parser *parser, uint32_t start)
{
	const struct table_layout *layout = parser->layout;
	const struct buffer *list = &parser->rows->fields;
	const struct table_text first = *BUFFER_ITEMS(list, struct table_text);
	struct error warning;

	if (!table_starts_comment(first) || table_field_is_missing(first, layout->notation.missing))
		return false;
	if (BUFFER_COUNT(list, struct table_text) != layout->width || layout->columns->numeric)
		return true;
	if (first.size > 1 && first.bytes[1] != ' ')
		return false;
	if (layout->syntax.separator == TABLE_BLANKS || !look_like_a_row(layout, list))
		return true;
	const bool is_row = layout->width > 1;
	error_fill(
		&warning, ERROR_DATA,
		"this line may be a comment or a row, and is %s; remove a comment, and quote the "
		"first field of a row",
		is_row ? "counted" : "left out");
	table_chunk_add_location(&parser->rows->chunk, start, &warning);
	report_warning("%s", warning.text);
	return !is_row;
}

/* Stray quotation marks in a file that quotes nothing would turn the rows between into one field.
 */
static int
check_quoted_lines(const struct parser *parser, uint32_t start, struct error *err)
{
	const struct table_layout *layout = parser->layout;
	const struct table_syntax unquoted = {layout->syntax.separator, false};
	struct buffer *fields = &parser->rows->line_fields;
	char *at = parser->rows->chunk.text + start, *const end = at + (parser->at - start);
	size_t lines = 0, rows = 0;
	bool ends_in_row = false;

	if (memchr(at, layout->newline, (size_t)(end - at) - 1) == NULL || layout->width == 1 ||
	    parser->request->options->quotes ||
	    (unquoted.separator != '\t' && !table_layout_has_numbers(layout)))
		return 0;
	while (at < end && table_split_row(unquoted, &at, end, fields, err) == 0) {
		if (fields->size == 0)
			continue;
		ends_in_row = look_like_a_row(layout, fields);
		rows += ends_in_row;
		lines++;
	}
	if (!ends_in_row || 2 * rows <= lines)
		return 0;
	return error_set(err,
	                 "a quotation mark opens a field of %zu lines that look like rows; give "
	                 "--no-quotes if they are rows, or --quotes if they are one field",
	                 lines);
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
		return table_chunk_add_location(chunk, start, err);
	parser->at = (uint32_t)(next - chunk->text);
	while (parser->mark < parser->marks_end && *parser->mark < parser->at)
		parser->mark++;
	if (check_quoted_lines(parser, start, err) < 0)
		return table_chunk_add_location(chunk, start, err);

	const struct table_text *fields = BUFFER_ITEMS(&rows->fields, struct table_text);
	const size_t count = BUFFER_COUNT(&rows->fields, struct table_text);
	if (count == 0 ? !holds_a_place(parser, start) : hashed && is_comment(parser, start))
		return 0;
	if (repeats_header(parser->layout, fields, count)) {
		if (!parser->layout->header_assumed)
			return 0;
		error_fill(err, ERROR_DATA,
		           "this repeats the first row, so both may be headers or data; give "
		           "--header or --no-header");
		return table_chunk_add_location(chunk, start, err);
	}
	if (count > 0 && check_width(parser, fields, count, err) < 0)
		return table_chunk_add_location(chunk, start, err);
	for (size_t i = 0; i < parser->pick_count; i++) {
		const struct pick pick = parser->picks[i];

		pick.texts[rows->count] =
			pick.place < count ? fields[pick.place] : (struct table_text){next, 0};
	}
	parser->starts[rows->count++] = start;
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
	table_chunk_add_location(&rows->chunk, (size_t)(found + 1 - rows->chunk.text), &warning);
	report_warning("%s", warning.text);
}

int
table_rows_cut(struct table_rows *rows, const struct table_request *request, struct error *err)
{
	struct parser parser = {
		.rows = rows, .request = request, .layout = &rows->chunk.file->layout};

	if (prepare(&parser, err) < 0)
		return -1;
	while (parser.at < rows->chunk.size) {
		take_regular_rows(&parser);
		if (parser.at < rows->chunk.size && take_any_row(&parser, err) < 0)
			return -1;
	}
	if (request->options->series && rows->width == 1 && rows->count > 0)
		warn_of_empty_line(rows);
	return 0;
}

void
table_rows_split_again(const struct table_rows *rows, size_t row, struct table_row *whole)
{
	const struct table_layout *layout = &rows->chunk.file->layout;
	const uint32_t *starts = BUFFER_ITEMS(&rows->starts, uint32_t);
	const size_t size =
		(row + 1 < rows->count ? starts[row + 1] : rows->chunk.size) - starts[row];
	struct error ignored;

	whole->count = whole->text.size = 0;
	buffer_append(&whole->text, rows->chunk.text + starts[row], size);
	char *at = whole->text.data;
	if (whole->text.failed ||
	    table_split_row(layout->syntax, &at, at + size, &whole->list, &ignored) < 0)
		return;
	struct table_text *fields = BUFFER_ITEMS(&whole->list, struct table_text);
	whole->fields = fields;
	whole->count = size_min(BUFFER_COUNT(&whole->list, struct table_text), layout->width);
	for (size_t j = 0; j < whole->count; j++)
		fields[j] = table_trim(fields[j]);
}

void
table_row_free(struct table_row *whole)
{
	buffer_free(&whole->text);
	buffer_free(&whole->list);
}
