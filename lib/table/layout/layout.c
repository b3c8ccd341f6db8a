#include "table/layout/layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "table/layout/sample.h"

enum { SAMPLE_BYTES = 64 << 10, SAMPLE_LINES = 20 };

/* What the sample holds in one column. */
struct census {
	size_t words, values;
};

struct survey {
	struct table_layout *layout;
	struct input *in;
	const struct table_options *options;
	struct buffer comment; /* the last # line above the table, which may be its header */
	struct table_sample sample;
	struct census *columns;          /* sample.width of them */
	const struct sample_row *header; /* NULL if there is none */
	size_t body;                     /* the first row of data */
};

static void
consume(struct survey *survey, size_t size)
{
	survey->layout->lines +=
		table_count_bytes(input_bytes(survey->in), size, survey->layout->newline);
	input_consume(survey->in, size);
}

static int
refuse_binary(struct table_text start, struct error *err)
{
	static const char *const known[][2] = {
		{"\xff\xfe", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
		{"\xfe\xff", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
		{"\x1f\x8b", "compressed; pipe it through zcat"},
		{"PK\3\4", "a workbook or a zip archive; save the sheet as CSV"}};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (start.size >= strlen(known[i][0]) &&
		    memcmp(start.bytes, known[i][0], strlen(known[i][0])) == 0)
			return error_set(err, "is %s", known[i][1]);
	if (memchr(start.bytes, '\0', start.size < 256 ? start.size : 256) != NULL)
		return error_set(err, "holds NUL bytes, so it is not a table of text");
	return 0;
}

/* Exactly the next `size` bytes, or the rest, however a pipe may deliver them. */
static int
peek(struct input *in, size_t size, struct table_text *text, struct error *err)
{
	const ssize_t seen = input_want(in, size, err);

	if (seen < 0)
		return -1;
	*text = (struct table_text){seen > 0 ? input_bytes(in) : "",
	                            (size_t)seen < size ? (size_t)seen : size};
	return 0;
}

/* The next line with its end; empty at the end of the file. */
static int
peek_line(struct input *in, struct table_text *line, struct error *err)
{
	for (size_t want = 256; want <= TABLE_ROW_MAX; want *= 2) {
		size_t size = 0;

		if (peek(in, want + 1, line, err) < 0)
			return -1;
		while (size < line->size && !table_is_line_end(line->bytes[size]))
			size++;
		if (size >= want)
			continue;
		size += size + 1 < line->size && memcmp(line->bytes + size, "\r\n", 2) == 0;
		line->size = size + (size < line->size);
		return 0;
	}
	return error_set(err, "a line of over %d MiB", TABLE_ROW_MAX >> 20);
}

/* Pass over the byte-order mark, the lines of --skip, and comments. */
static int
skip_preamble(struct survey *survey, struct error *err)
{
	const int64_t skip = survey->options->skip_given ? survey->options->skip : 0;
	struct table_text line;

	if (peek(survey->in, SAMPLE_BYTES, &line, err) < 0 || refuse_binary(line, err) < 0)
		return -1;
	const bool only_cr = memchr(line.bytes, '\n', line.size) == NULL &&
	                     memchr(line.bytes, '\r', line.size) != NULL;
	survey->layout->newline = only_cr ? '\r' : '\n';
	if (line.size >= 3 && memcmp(line.bytes, BYTE_ORDER_MARK, 3) == 0)
		consume(survey, 3);
	for (int64_t skipped = 0;; skipped++) {
		if (peek_line(survey->in, &line, err) < 0)
			return -1;
		if (line.size == 0)
			return buffer_check(&survey->comment, err);
		if (skipped >= skip && !table_is_line_end(line.bytes[0])) {
			if (!table_starts_comment(line))
				return buffer_check(&survey->comment, err);
			survey->comment.size = 0;
			buffer_append(&survey->comment, line.bytes + 1, line.size - 1);
		}
		consume(survey, line.size);
	}
}

static int
take_sample(struct survey *survey, struct error *err)
{
	struct table_text text;
	size_t want = SAMPLE_BYTES;

	for (;; want *= 2) {
		if (peek(survey->in, want, &text, err) < 0)
			return -1;
		if (text.size < want || want >= TABLE_ROW_MAX ||
		    table_count_bytes(text.bytes, text.size, survey->layout->newline) >=
		            SAMPLE_LINES)
			break;
	}
	if (text.size == want)
		text.size = table_whole_rows((struct table_syntax){0}, text.bytes, text.size);
	return table_sample_choose(&survey->sample, text, survey->options, err);
}

static bool
holds_values(const struct survey *survey, size_t column)
{
	return column < survey->sample.width && survey->columns[column].values > 0 &&
	       survey->columns[column].values >= survey->columns[column].words;
}

static int
count_kinds(struct survey *survey, struct error *err)
{
	const struct table_sample *sample = &survey->sample;

	survey->columns = memory_zeros(sample->width, sizeof *survey->columns, err);
	if (survey->columns == NULL)
		return -1;
	for (size_t i = 0; i < sample->row_count; i++) {
		const struct sample_field *fields = table_sample_fields(sample, &sample->rows[i]);

		for (size_t j = 0; sample->rows[i].count == sample->width && j < sample->width;
		     j++) {
			survey->columns[j].words += fields[j].kind == TABLE_WORD;
			survey->columns[j].values += fields[j].kind >= TABLE_STAMP;
		}
	}
	return 0;
}

/* What a row has in the columns that hold values. */
static struct census
census_of(const struct survey *survey, const struct sample_row *row)
{
	const struct sample_field *fields = table_sample_fields(&survey->sample, row);
	struct census census = {0};

	for (size_t j = 0; j < row->count; j++) {
		census.words += holds_values(survey, j) && fields[j].kind == TABLE_WORD;
		census.values += holds_values(survey, j) && fields[j].kind >= TABLE_STAMP;
	}
	return census;
}

/* One phrase on a line, perhaps padded with separators by a spreadsheet. */
static bool
is_lone(const struct survey *survey, const struct sample_row *row)
{
	return survey->sample.width > 1 && row->filled == 1 && (row->count == 1 || row->words == 1);
}

static bool
is_data(const struct survey *survey, const struct sample_row *row)
{
	const struct census census = census_of(survey, row);

	return census.words == 0 && census.values > 0 && !is_lone(survey, row);
}

static bool
fits(const struct survey *survey, const struct sample_row *row)
{
	return row->count >= survey->sample.width && row->filled <= survey->sample.width &&
	       !is_lone(survey, row);
}

/* Of the rows above `data`, the one of the table's width that has the most names. */
static const struct sample_row *
best_header(const struct survey *survey, size_t data)
{
	const struct sample_row *best = NULL;
	bool parted = false; /* a blank row lies between `best` and here */

	for (size_t i = 0; i < data; i++) {
		const struct sample_row *row = &survey->sample.rows[i];

		parted |= row->after_blank || survey->sample.width == 1;
		if (!fits(survey, row) || census_of(survey, row).words == 0)
			continue;
		if (best == NULL || row->words > best->words ||
		    (row->words == best->words && parted)) {
			best = row;
			parted = false;
		}
	}
	return best;
}

/* A header over rows that leave out their last fields, or over R's unnamed row names. */
static bool
is_uneven_header(const struct survey *survey, const struct sample_row *row)
{
	if (row->values > 0 || is_lone(survey, row) || row[1].after_blank ||
	    row->count == survey->sample.width)
		return false;
	if (table_is_aligned(survey->sample.syntax))
		return row->count + 1 == survey->sample.width &&
		       survey->sample.text.data[row->start] == '"';
	return row->count + 1 >= survey->sample.width;
}

static double
number_in(const struct sample_field *field)
{
	const struct table_notation point = {.decimal = '.'}, comma = {.decimal = ','};
	double value = NAN;

	if (field->kind == TABLE_NUMBER && !table_field_number(field->text, &point, &value))
		table_field_number(field->text, &comma, &value);
	return value;
}

/* The ways in which numbers name columns, as bits. */
enum { YEARS = 1, INDICES = 2, EVEN_STEPS = 4, LONG_RUN = 8 };

/* Which of them a row's numbers follow.  The least counts make chance unlikely. */
static int
label_patterns(const struct survey *survey, const struct sample_row *row)
{
	const struct sample_field *fields = table_sample_fields(&survey->sample, row);
	int patterns = (row->numbers >= 2 ? YEARS : 0) | (row->numbers >= 5 ? EVEN_STEPS : 0) |
	               (row->numbers >= (fields->text.size == 0 ? 2 : 3) ? INDICES : 0) |
	               (row->numbers >= 8 ? LONG_RUN : 0);
	double last = 0, first_step = 0;

	for (size_t j = 0, seen = 0; j < row->count; j++) {
		if (fields[j].kind != TABLE_NUMBER)
			continue;
		const double value = number_in(&fields[j]), step = seen > 0 ? value - last : 0;

		first_step = seen == 1 ? step : first_step;
		if (seen > 0 && !(step * first_step > 0))
			return 0;
		if (value != floor(value) || value < 1900 || value > 2100 || fabs(step) > 10)
			patterns &= ~YEARS;
		if (value != (double)seen)
			patterns &= ~INDICES;
		if (fabs(step - first_step) > 1e-6 * fabs(step))
			patterns &= ~EVEN_STEPS;
		last = value;
		seen++;
	}
	return patterns;
}

/* Years, wavelengths or pandas' 0,1,2 above rows that are nothing like them. */
static bool
may_be_labels(const struct survey *survey, size_t row)
{
	const struct sample_row *rows = survey->sample.rows;
	int patterns = row + 1 < survey->sample.row_count ? label_patterns(survey, &rows[row]) : 0;

	for (size_t i = row + 1; patterns != 0 && i < survey->sample.row_count && i < row + 4; i++)
		patterns &= ~label_patterns(survey, &rows[i]);
	return patterns != 0;
}

/* R's row names are texts, or rising row numbers. */
static bool
has_row_names(const struct survey *survey)
{
	const struct table_sample *sample = &survey->sample;
	double last = -1;

	for (size_t i = survey->body; i < sample->row_count; i++) {
		const double value = number_in(table_sample_fields(sample, &sample->rows[i]));

		if (!isnan(value) && sample->text.data[sample->rows[i].start] != '"' &&
		    (value != floor(value) || value <= last))
			return false;
		last = value;
	}
	return true;
}

static int
refuse_row(struct survey *survey, const struct sample_row *row, const char *why, struct error *err)
{
	consume(survey, row->start);
	return error_set(err, "line %" PRIu64 ": %s", survey->layout->lines + 1, why);
}

static int
find_header(struct survey *survey, struct error *err)
{
	const struct table_options *options = survey->options;
	const struct sample_row *rows = survey->sample.rows;
	const size_t count = survey->sample.row_count;
	size_t first = 0, data = 0;

	while (!options->skip_given && first + 1 < count && !fits(survey, &rows[first]) &&
	       !is_data(survey, &rows[first]))
		first++;
	while (data < count && !is_data(survey, &rows[data]))
		data++;
	survey->body = first;
	if (options->no_header)
		return 0;
	if (data < count)
		survey->header = best_header(survey, options->skip_given && data > 0 ? 1 : data);
	if (survey->header == NULL && data > 0 && data < count &&
	    is_uneven_header(survey, &rows[data - 1]))
		survey->header = &rows[data - 1];
	if (survey->header == NULL &&
	    (options->header || (data == count && rows[first].words > 0))) {
		survey->header = &rows[first];
		survey->layout->header_assumed = !options->header;
	}
	if (survey->header == NULL)
		return 0;
	survey->body = (size_t)(survey->header - rows) + 1;
	if (options->header || survey->header->count != survey->sample.width ||
	    census_of(survey, survey->header).values == 0)
		return 0;
	return refuse_row(survey, survey->header,
	                  "both words and numbers stand above numbers, so this may be a header or "
	                  "data; give --header or --no-header",
	                  err);
}

/* Name the columns from `row`, which may be NULL, and the rest by their numbers. */
static int
name_columns(struct survey *survey, const struct table_sample *sample, const struct sample_row *row,
             struct error *err)
{
	struct table_layout *layout = survey->layout;
	size_t width = row != NULL && row->filled > 0 ? row->filled : 1;

	/* Separators at the end of every line add no column. */
	for (size_t i = survey->body; i < survey->sample.row_count; i++) {
		const size_t filled = survey->sample.rows[i].filled;

		width = filled > width && filled <= survey->sample.width ? filled : width;
	}
	const size_t unnamed = row != NULL && row->count + 1 == width;
	if (unnamed && row == survey->header && !has_row_names(survey))
		return refuse_row(
			survey, row,
			"the header is one name short, and the first column does not hold "
			"row names; add the name, or give --no-header and column numbers",
			err);
	layout->columns = memory_zeros(width, sizeof *layout->columns, err);
	if (layout->columns == NULL)
		return -1;
	layout->width = width;
	layout->has_header = row != NULL;
	for (size_t j = 0; j < width; j++) {
		char number[NUMBER_TEXT_MAX];
		struct table_text name = {number, number_format_int(number, (int64_t)j + 1)};

		if (row != NULL && j >= unnamed && j - unnamed < row->count &&
		    table_sample_fields(sample, row)[j - unnamed].text.size > 0)
			name = table_sample_fields(sample, row)[j - unnamed].text;
		layout->columns[j].name = strndup(name.bytes, name.size);
		if (layout->columns[j].name == NULL)
			return error_memory(err);
	}
	return 0;
}

/* A comment such as "# x y z" right above the data is a header, as NumPy and gnuplot write it. */
static int
read_names(struct survey *survey, struct error *err)
{
	const struct table_text comment = {survey->comment.data, survey->comment.size};
	struct table_sample line = {0};

	if (survey->header != NULL || comment.size == 0 || survey->options->no_header)
		return name_columns(survey, &survey->sample, survey->header, err);
	int status =
		table_sample_split(&line, comment, survey->sample.syntax, survey->options, err);
	if (status == 0) {
		const bool names = line.width == survey->sample.width && line.row_count == 1 &&
		                   line.rows->values == 0;

		status = name_columns(survey, &line, names ? line.rows : NULL, err);
	}
	table_sample_free(&line);
	return status;
}

/* 1 for a number that can only have a decimal comma, -1 for a point, else 0. */
static int
decimal_vote(struct table_text text, char separator)
{
	const struct table_notation point = {.decimal = '.', .certain = separator != ';'};
	const struct table_notation comma = {.decimal = ','};
	double value;

	return (int)table_field_number(text, &comma, &value) -
	       (int)table_field_number(text, &point, &value);
}

static void
study_body(struct survey *survey)
{
	const struct table_sample *sample = &survey->sample;
	struct table_layout *layout = survey->layout;
	int64_t votes = 0;

	for (size_t j = 0; j < layout->width; j++) {
		size_t numbers = 0, others = 0;

		for (size_t i = survey->body; i < sample->row_count; i++) {
			if (j >= sample->rows[i].count)
				continue;
			const struct sample_field *field =
				&table_sample_fields(sample, &sample->rows[i])[j];
			numbers += field->kind == TABLE_NUMBER;
			others += field->kind == TABLE_WORD || field->kind == TABLE_STAMP;
			if (field->kind == TABLE_NUMBER)
				votes += decimal_vote(field->text, sample->syntax.separator);
		}
		layout->columns[j].numeric =
			numbers > others && (others <= 2 || others <= numbers / 10);
	}
	layout->notation =
		(struct table_notation){votes > 0 ? ',' : '.', false, survey->options->missing};
	if (survey->options->decimal != 0) {
		layout->notation.decimal = survey->options->decimal;
		layout->notation.certain = true;
	}
}

/*
 * Semicolons come from places that write 1.234 for 1234.  Find such a row, if no
 * point must be a decimal mark and a column also has numbers without one.
 */
static const struct sample_row *
doubtful_points(const struct survey *survey)
{
	const struct table_notation grouped = {.decimal = ',', .certain = true};
	const struct table_sample *sample = &survey->sample;
	const struct sample_row *found = NULL;

	if (sample->syntax.separator != ';' || survey->options->decimal != 0 ||
	    survey->layout->notation.decimal != '.')
		return NULL;
	for (size_t j = 0; j < survey->layout->width; j++) {
		const struct sample_row *pointed = NULL;
		bool bare = false;
		double value;

		for (size_t i = survey->body; i < sample->row_count; i++) {
			const struct sample_field *fields =
				table_sample_fields(sample, &sample->rows[i]);

			if (j >= sample->rows[i].count || fields[j].kind != TABLE_NUMBER)
				continue;
			if (!table_field_number(fields[j].text, &grouped, &value))
				return NULL;
			if (memchr(fields[j].text.bytes, '.', fields[j].text.size) == NULL)
				bare = true;
			else if (pointed == NULL)
				pointed = &sample->rows[i];
		}
		found = found == NULL && bare ? pointed : found;
	}
	return found;
}

/* With no row in the sample, the file is empty, or its first row cannot be split. */
static int
explain_no_rows(struct survey *survey, struct error *err)
{
	struct buffer *text = &survey->sample.text, fields = {0};
	int status = 0;

	for (char *at = text->data; status == 0 && at < text->data + text->size;)
		status = table_split_row(survey->sample.syntax, &at, text->data + text->size,
		                         &fields, err);
	buffer_free(&fields);
	if (status < 0)
		return -1;
	consume(survey, text->size);
	const ssize_t left = input_want(survey->in, 1, err);
	return left > 0 ? error_set(err, "the first %zu bytes hold no row", text->size) : (int)left;
}

static int
survey_file(struct survey *survey, struct error *err)
{
	const struct table_sample *sample = &survey->sample;

	if (skip_preamble(survey, err) < 0 || take_sample(survey, err) < 0)
		return -1;
	if (sample->row_count == 0)
		return explain_no_rows(survey, err);
	if (count_kinds(survey, err) < 0 || find_header(survey, err) < 0 ||
	    read_names(survey, err) < 0)
		return -1;
	if (!survey->layout->has_header && !survey->options->no_header &&
	    may_be_labels(survey, survey->body))
		return refuse_row(
			survey, &sample->rows[survey->body],
			"these numbers run in order, unlike those below, so they may be a "
			"header or data; give --header or --no-header",
			err);
	study_body(survey);
	const struct sample_row *doubtful = doubtful_points(survey);
	if (doubtful != NULL)
		return refuse_row(
			survey, doubtful,
			"a point may be the decimal mark or stand between thousands; give "
			"--decimal point or --decimal comma",
			err);
	survey->layout->syntax = sample->syntax;
	survey->layout->titles = survey->body - (survey->header != NULL);
	consume(survey, survey->body > 0 ? sample->rows[survey->body - 1].end : 0);
	return 0;
}

int
table_layout_read(struct table_layout *layout, struct input *in,
                  const struct table_options *options, struct error *err)
{
	struct survey survey = {.layout = layout, .in = in, .options = options};

	*layout = (struct table_layout){0};
	const int status = survey_file(&survey, err);
	buffer_free(&survey.comment);
	table_sample_free(&survey.sample);
	free(survey.columns);
	return status < 0 && err->kind != ERROR_SYSTEM ? error_at(err, "%s", in->name) : status;
}

void
table_layout_free(struct table_layout *layout)
{
	for (size_t j = 0; j < layout->width; j++)
		free(layout->columns[j].name);
	free(layout->columns);
	*layout = (struct table_layout){0};
}
