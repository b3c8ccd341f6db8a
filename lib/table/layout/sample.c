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
kind_of(struct table_text text, const struct table_options *options, double *value)
{
	const struct table_notation point = {.decimal = '.'}, comma = {.decimal = ','};

	if (table_field_is_missing(text, options->missing))
		return TABLE_ABSENT;
	if (table_field_number(text, &point, value) ||
	    (text.bytes[text.size - 1] != ',' && table_field_number(text, &comma, value)))
		return isnan(*value) ? TABLE_ABSENT : TABLE_NUMBER;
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
		struct sample_field field = {text};

		field.kind = kind_of(text, options, &field.value);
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

		if (table_split_row(syntax, &at, end, &texts, err) < 0) {
			sample->too_wide =
				BUFFER_COUNT(&texts, struct table_text) == TABLE_COLUMNS_MAX;
			break;
		}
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

struct sample_column
table_sample_column(const struct table_sample *sample, const struct sample_row *first,
                    size_t column)
{
	struct sample_column found = {.least = INFINITY, .most = -INFINITY};
	size_t width = 0;

	for (const struct sample_row *row = first; row < sample->rows + sample->row_count; row++) {
		if (column >= row->count)
			continue;
		const struct sample_field *field = &table_sample_fields(sample, row)[column];

		found.words += field->kind == TABLE_WORD;
		found.stamps += field->kind == TABLE_STAMP;
		if (field->kind != TABLE_NUMBER)
			continue;
		found.uneven |= found.numbers++ > 0 && field->text.size != width;
		width = field->text.size;
		found.whole += table_is_whole(field->text);
		found.padded += table_is_padded(field->text);
		found.identifiers += table_is_identifier(field->text, field->value);
		found.least = fmin(found.least, field->value);
		found.most = fmax(found.most, field->value);
	}
	return found;
}
