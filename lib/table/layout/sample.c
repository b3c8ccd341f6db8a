#include "table/layout/sample.h"

#include <ctype.h>
#include <math.h>

enum { SAMPLE_ROWS = 2000 };

static bool
is_stamp(struct table_text text)
{
	if (!isdigit((unsigned char)text.bytes[0]) ||
	    (memchr(text.bytes, ' ', text.size) && !memchr(text.bytes, ':', text.size)))
		return false;
	for (size_t i = 0; i < text.size; i++)
		if (strchr("0123456789-+:/.TZtz ", text.bytes[i]) == NULL)
			return false;
	return true;
}

static enum table_kind
kind_of(struct table_text text, const struct table_options *options)
{
	const struct table_notation point = {.decimal = '.'}, comma = {.decimal = ','};
	double value;

	if (table_field_is_missing(text, options->missing))
		return TABLE_ABSENT;
	if (table_field_number(text, &point, &value) ||
	    (text.bytes[text.size - 1] != ',' && table_field_number(text, &comma, &value)))
		return isnan(value) ? TABLE_ABSENT : TABLE_NUMBER;
	return is_stamp(text) ? TABLE_STAMP : TABLE_WORD;
}

static void
add_row(struct table_sample *sample, struct sample_row row, const struct buffer *texts,
        const struct table_options *options)
{
	row.first = BUFFER_COUNT(&sample->fields, struct sample_field);
	row.count = BUFFER_COUNT(texts, struct table_text);
	for (size_t i = 0; i < row.count; i++) {
		const struct table_text text =
			table_trim(BUFFER_ITEMS(texts, struct table_text)[i]);
		const struct sample_field field = {text, kind_of(text, options)};

		row.filled = text.size > 0 ? i + 1 : row.filled;
		row.words += field.kind == TABLE_WORD;
		row.numbers += field.kind == TABLE_NUMBER;
		row.values += field.kind >= TABLE_STAMP;
		buffer_append(&sample->fields, &field, sizeof field);
	}
	buffer_append(&sample->list, &row, sizeof row);
	sample->row_count++;
}

/* Of equally common widths the later one wins, since titles come first. */
static void
find_width(struct table_sample *sample)
{
	for (size_t i = sample->row_count; i-- > 0;) {
		size_t agreeing = 0;

		if (sample->rows[i].count == sample->width)
			continue;
		for (size_t j = 0; j <= i; j++)
			agreeing += sample->rows[j].count == sample->rows[i].count;
		if (agreeing > sample->agreeing) {
			sample->agreeing = agreeing;
			sample->width = sample->rows[i].count;
		}
	}
}

int
table_sample_split(struct table_sample *sample, struct table_text text, struct table_syntax syntax,
                   const struct table_options *options, struct error *err)
{
	struct buffer texts = {0};
	bool after_blank = false;

	sample->syntax = syntax;
	buffer_append(&sample->text, text.bytes, text.size);
	if (buffer_check(&sample->text, err) < 0)
		return -1;
	char *const base = sample->text.data, *const end = base + text.size;
	for (char *at = base; at < end && sample->row_count < SAMPLE_ROWS;) {
		struct sample_row row = {.start = (size_t)(at - base), .after_blank = after_blank};
		const bool comment =
			table_starts_comment((struct table_text){at, (size_t)(end - at)});

		if (table_split_row(syntax, &at, end, &texts, err) < 0)
			break;
		at += at < end && at[-1] == '\r' && *at == '\n';
		row.end = (size_t)(at - base);
		after_blank = texts.size == 0;
		if (texts.size > 0 && (!comment || sample->row_count == 0))
			add_row(sample, row, &texts, options);
	}
	const bool failed = texts.failed || sample->list.failed || sample->fields.failed;
	buffer_free(&texts);
	if (failed)
		return error_memory(err);
	sample->rows = BUFFER_ITEMS(&sample->list, struct sample_row);
	find_width(sample);
	return 0;
}

void
table_sample_free(struct table_sample *sample)
{
	buffer_free(&sample->text);
	buffer_free(&sample->fields);
	buffer_free(&sample->list);
	*sample = (struct table_sample){0};
}

/* How well a separator suits the rows. */
struct merit {
	bool possible;
	bool headed;        /* names stand above values */
	bool one_name;      /* a single word stands right above rows that have no header */
	bool whole_numbers; /* every field is digits alone, but for a sign in the first */
	size_t numbers;
	double value_share;
	size_t agreeing;
};

static bool
is_digits(struct table_text text, bool signed_too)
{
	for (size_t i = signed_too && text.size > 0 && text.bytes[0] == '-'; i < text.size; i++)
		if (!isdigit((unsigned char)text.bytes[i]))
			return false;
	return true;
}

static struct merit
judge(const struct table_sample *sample)
{
	struct merit merit = {.whole_numbers = true, .agreeing = sample->agreeing};
	size_t first = 0, split = 0, values = 0, words = 0;

	if (sample->width < 2)
		return merit;
	while (sample->rows[first].count != sample->width)
		first++;
	for (size_t i = first; i < sample->row_count; i++) {
		const struct sample_row *row = &sample->rows[i];

		split += table_is_aligned(sample->syntax) ? row->count == sample->width
		                                          : row->count > 1;
		values += row->values;
		words += row->words;
		merit.numbers += row->numbers;
		for (size_t j = 0; j < row->count; j++)
			merit.whole_numbers &=
				is_digits(table_sample_fields(sample, row)[j].text, j == 0);
	}
	merit.possible = 2 * split > sample->row_count - first;
	merit.headed = sample->rows[first].values == 0 && values > 0;
	words -= merit.headed ? sample->rows[first].words : 0;
	merit.value_share = values > 0 ? (double)values / (double)(values + words) : 0;
	merit.one_name = !merit.headed && first > 0 && !sample->rows[first].after_blank &&
	                 sample->rows[first - 1].count == 1;
	return merit;
}

static bool
is_better(const struct table_sample *sample, struct merit merit, const struct table_sample *best,
          struct merit best_merit)
{
	if (!merit.possible || !best_merit.possible)
		return merit.possible;
	if (table_is_aligned(best->syntax))
		return merit.agreeing > best_merit.agreeing;
	/* Blanks also occur inside text, so they must explain everything to win. */
	if (table_is_aligned(sample->syntax))
		return merit.value_share == 1 && best_merit.value_share < 1 && !best_merit.headed;
	if (merit.headed != best_merit.headed)
		return merit.headed;
	if (merit.value_share != best_merit.value_share)
		return merit.value_share > best_merit.value_share;
	return merit.agreeing > best_merit.agreeing;
}

/* Whether the rows are better read as one column: 1, 0, or -1 if nobody can tell. */
static int
is_one_column(const struct table_sample *best, struct merit merit,
              const struct table_options *options, struct error *err)
{
	const bool halves =
		best->syntax.separator == ',' && best->width == 2 && merit.whole_numbers;

	if (!merit.possible || (halves && options->decimal == ','))
		return 1;
	if (halves && merit.one_name && options->decimal == 0)
		return error_set(err, "this is either one column with decimal commas, or a title "
		                      "and two columns; give --decimal comma or --separator comma");
	return merit.one_name && merit.numbers == 0 && best->syntax.separator != '\t';
}

int
table_sample_choose(struct table_sample *sample, struct table_text text,
                    const struct table_options *options, struct error *err)
{
	static const char separators[] = {'\t', ';', ',', '|', TABLE_BLANKS, TABLE_GAPS};
	struct table_syntax syntax = {options->separator, !options->no_quotes};
	struct merit best_merit = {0};

	if (options->separator != 0)
		return table_sample_split(sample, text, syntax, options, err);
	for (size_t i = 0; i < sizeof separators; i++) {
		struct table_sample trial = {0};

		syntax.separator = separators[i];
		if (memchr(text.bytes, table_is_aligned(syntax) ? ' ' : separators[i], text.size) ==
		    NULL)
			continue;
		if (table_sample_split(&trial, text, syntax, options, err) < 0) {
			table_sample_free(&trial);
			return -1;
		}
		const struct merit merit = judge(&trial);
		if (is_better(&trial, merit, sample, best_merit)) {
			const struct table_sample beaten = *sample;

			*sample = trial;
			trial = beaten;
			best_merit = merit;
		}
		table_sample_free(&trial);
	}
	const int one_column = is_one_column(sample, best_merit, options, err);
	if (one_column <= 0)
		return one_column;
	table_sample_free(sample);
	syntax.separator = TABLE_WHOLE;
	return table_sample_split(sample, text, syntax, options, err);
}
