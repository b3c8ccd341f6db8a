#include "kv/text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/number.h"
#include "kv/tally.h"

enum { CELL_NUMBER_MAX = 1 << 30 };

static const char escaped[] = {'\t', '\n', '\r', '\\', '\0'};
static const char escape_letters[] = {'t', 'n', 'r', '\\', '0'};
static const char *const merge_prefixes[] = {"", "sum.", "max."};

static void
escape(struct buffer *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const char *special = memchr(escaped, text[i], sizeof escaped);

		if (special != NULL)
			buffer_char(out, '\\');
		buffer_char(out, special != NULL ? escape_letters[special - escaped] : text[i]);
	}
}

static int
unescape(struct buffer *out, const char *text, size_t size, struct error *err)
{
	out->size = 0;
	for (size_t i = 0; i < size; i++) {
		if (text[i] != '\\') {
			buffer_char(out, text[i]);
			continue;
		}
		const char *letter =
			++i < size ? memchr(escape_letters, text[i], sizeof escape_letters) : NULL;
		if (letter == NULL)
			return error_set(err, "a backslash that starts none of \\t \\n \\r \\0; "
			                      "write it as \\\\");
		buffer_char(out, escaped[letter - escape_letters]);
	}
	buffer_string(out);
	return buffer_check(out, err);
}

static void
format_line(struct buffer *out, const char *prefix, const char *name, const char *value)
{
	buffer_printf(out, KV_LINE_PREFIX "%s%s=", prefix, name);
	escape(out, value, strlen(value));
	buffer_char(out, '\n');
}

void
kv_format_start(struct buffer *out, const struct kv_header *header)
{
	buffer_printf(out, KV_LINE_PREFIX "version=%d\n", KV_VERSION);
	for (size_t i = 0; i < kv_table_count(header); i++)
		format_line(out, "table.", kv_table_at(header, i)->name,
		            kv_table_at(header, i)->layout);
	kv_format_news(out, header, &(struct kv_header){0});
}

static void
format_cells(struct buffer *out, const struct buffer *all, size_t skipped_bytes)
{
	struct buffer cells = {0};

	if (all->size > skipped_bytes)
		buffer_append(&cells, all->data + skipped_bytes, all->size - skipped_bytes);
	kv_tally_compact(&cells);
	for (size_t i = 0; i < BUFFER_COUNT(&cells, struct kv_cell); i++) {
		const struct kv_cell *cell = BUFFER_ITEMS(&cells, struct kv_cell) + i;

		buffer_printf(out,
		              KV_LINE_PREFIX "cell=%016" PRIx64 ":%" PRIu32 "-%" PRIu32 "/%" PRIu32
		                             ":%" PRIu32 "/%" PRIu32 "\n",
		              cell->source, cell->first, cell->last, cell->parts, cell->shard.index,
		              cell->shard.count);
	}
	out->failed |= cells.failed;
	buffer_free(&cells);
}

void
kv_format_news(struct buffer *out, const struct kv_header *header, const struct kv_header *earlier)
{
	size_t count;
	const struct kv_fact *facts = kv_facts_under(header, "", &count);

	for (size_t i = 0; i < count; i++) {
		const struct kv_fact *old = kv_find_fact(earlier, facts[i].name);
		const char *value = facts[i].text;
		char gain[NUMBER_TEXT_MAX];

		if (old != NULL && strcmp(old->text, value) == 0)
			continue;
		if (old != NULL && old->merge == KV_SUM) {
			number_format_int(
				gain, (int64_t)((uint64_t)facts[i].number - (uint64_t)old->number));
			value = gain;
		}
		format_line(out, merge_prefixes[facts[i].merge], facts[i].name, value);
	}
	format_cells(out, &header->cells, earlier->cells.size);
}

void
kv_format_end(struct buffer *out, uint64_t rows)
{
	buffer_printf(out, KV_LINE_PREFIX "end=%" PRIu64 "\n", rows);
}

static void
format_value(struct buffer *out, const struct kv_batch *batch, size_t column, size_t row)
{
	size_t size;

	switch (batch->table->columns[column].type) {
	case KV_INT:
		buffer_int(out, kv_ints(batch, column)[row]);
		break;
	case KV_F64:
		buffer_double(out, kv_doubles(batch, column)[row]);
		break;
	case KV_F32:
		buffer_float(out, kv_floats(batch, column)[row]);
		break;
	case KV_TEXT: {
		const char *text = kv_text(batch, column, row, &size);

		escape(out, text, size);
		break;
	}
	}
}

void
kv_format_rows(struct buffer *out, uint64_t key, const struct kv_batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++) {
		buffer_int(out, (int64_t)key);
		buffer_char(out, '\t');
		buffer_text(out, batch->table->name);
		for (size_t column = 0; column < batch->table->column_count; column++) {
			buffer_char(out, '\t');
			format_value(out, batch, column, row);
		}
		buffer_char(out, '\n');
	}
}

/* Read a number of a cell and the `separator` that must follow it. */
static bool
take_cell_number(const char **text, char separator, uint32_t *number)
{
	const size_t digits = strspn(*text, "0123456789");
	int64_t value;

	if (!number_parse_int(*text, digits, &value) || value < 1 || value > CELL_NUMBER_MAX ||
	    (*text)[digits] != separator)
		return false;
	*number = (uint32_t)value;
	*text += digits + 1;
	return true;
}

static int
parse_cell(const char *text, struct kv_header *header, struct error *err)
{
	char *colon;
	struct kv_cell cell = {.source = strtoull(text, &colon, 16)};
	const char *at = colon + (*colon != '\0');

	if (colon != text + 16 || *colon != ':' || !take_cell_number(&at, '-', &cell.first) ||
	    !take_cell_number(&at, '/', &cell.last) || !take_cell_number(&at, ':', &cell.parts) ||
	    !take_cell_number(&at, '/', &cell.shard.index) ||
	    !take_cell_number(&at, '\0', &cell.shard.count) || cell.first > cell.last ||
	    cell.last > cell.parts || cell.shard.index > cell.shard.count)
		return error_set(err, "cell '%.80s' is not SOURCE:FIRST-LAST/PARTS:SHARD/SHARDS",
		                 text);
	buffer_append(&header->cells, &cell, sizeof cell);
	return buffer_check(&header->cells, err);
}

static const char *
after(const char *prefix, const char *text)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static int
apply_mark(const char *name, const char *value, struct kv_header *header, struct kv_marks *marks,
           struct error *err)
{
	const char *table = after("table.", name), *sum = after("sum.", name),
		   *max = after("max.", name);
	const bool version = strcmp(name, "version") == 0, end = strcmp(name, "end") == 0;
	int64_t number;

	if (table != NULL)
		return kv_declare(header, table, value, err) == NULL ? -1 : 0;
	if (strcmp(name, "cell") == 0)
		return parse_cell(value, header, err);
	if (sum == NULL && max == NULL && !version && !end)
		return kv_set(header, name, value, err);
	if (!number_parse_int(value, strlen(value), &number) || (end && number < 0))
		return error_set(err, "%.60s is '%.60s', not a count", name, value);
	if (sum != NULL)
		return kv_add(header, sum, number, err);
	if (max != NULL)
		return kv_raise(header, max, number, err);
	if (version && number != KV_VERSION)
		return error_set(
			err,
			"the stream has format version %s, but this Sluice reads %d; upgrade it",
			value, KV_VERSION);
	marks->starts += version;
	marks->ends += end;
	marks->rows += end ? (uint64_t)number : 0;
	return 0;
}

/* A segment that is cut just after a '#' turns the first line of the next into a comment. */
static int
check_comment(struct line line, struct error *err)
{
	static const char start[] = KV_LINE_PREFIX "version=";

	if (memmem(line.text, line.size, start, strlen(start)) != NULL)
		return error_set(err, "a segment starts within the line; the one before it is cut");
	return 0;
}

int
kv_parse_mark(struct line line, struct kv_header *header, struct kv_marks *marks, struct error *err)
{
	const size_t prefix = strlen(KV_LINE_PREFIX);
	struct buffer text = {0};

	if (line.size < prefix || memcmp(line.text, KV_LINE_PREFIX, prefix) != 0)
		return check_comment(line, err);
	int status = unescape(&text, line.text + prefix, line.size - prefix, err);
	if (status == 0) {
		char *equals = strchr(text.data, '=');

		if (equals != NULL)
			*equals = '\0';
		status = equals == NULL ? error_set(err, "a " KV_LINE_PREFIX " line without '='")
		                        : apply_mark(text.data, equals + 1, header, marks, err);
	}
	buffer_free(&text);
	return status;
}

/* Split off the next field.  Returns false when the last one has already been taken. */
static bool
take_field(struct line *rest, struct line *field)
{
	if (rest->text == NULL)
		return false;
	const char *tab = memchr(rest->text, '\t', rest->size);
	*field = (struct line){rest->text, tab != NULL ? (size_t)(tab - rest->text) : rest->size,
	                       true};
	rest->text = tab != NULL ? tab + 1 : NULL;
	rest->size -= field->size + (tab != NULL);
	return true;
}

static int
shown_size(struct line field)
{
	return field.size < 60 ? (int)field.size : 60;
}

int
kv_parse_key(struct line *line, const struct kv_header *header, uint64_t *key,
             const struct kv_table **table, struct error *err)
{
	struct line field = *line;
	int64_t number;

	take_field(line, &field);
	if (!number_parse_int(field.text, field.size, &number) || number < 1 ||
	    (uint64_t)number > KV_KEY_MAX)
		return error_set(err, "'%.*s' is not a key from 1 to 2^53 followed by a tab",
		                 shown_size(field), field.text);
	*key = (uint64_t)number;
	if (!take_field(line, &field))
		return error_set(err, "a row holds only its key");
	for (size_t i = 0; i < kv_table_count(header); i++) {
		*table = kv_table_at(header, i);
		if (strlen((*table)->name) == field.size &&
		    memcmp((*table)->name, field.text, field.size) == 0)
			return 0;
	}
	return error_set(err, "table '%.*s' is not declared; keep the # lines in front of the rows",
	                 shown_size(field), field.text);
}

static int
parse_value(struct line field, const struct kv_column *column, struct kv_batch *batch,
            struct buffer *scratch, struct error *err)
{
	int64_t whole;
	double real;
	float single;

	if (column->type == KV_INT && number_parse_int(field.text, field.size, &whole))
		kv_add_int(batch, whole);
	else if (column->type == KV_F64 && number_parse_double(field.text, field.size, &real))
		kv_add_real(batch, real);
	else if (column->type == KV_F32 && number_parse_float(field.text, field.size, &single))
		kv_add_real(batch, single);
	else if (column->type != KV_TEXT)
		return error_set(err, "%s is '%.*s', not a %snumber", column->name,
		                 shown_size(field), field.text,
		                 column->type == KV_INT ? "whole " : "");
	else if (unescape(scratch, field.text, field.size, err) < 0)
		return -1;
	else
		kv_add_text(batch, scratch->data, scratch->size);
	return 0;
}

int
kv_parse_values(struct line values, struct kv_batch *batch, struct buffer *scratch,
                struct error *err)
{
	const struct kv_table *table = batch->table;
	struct line field;
	size_t column = 0;

	for (; column < table->column_count && take_field(&values, &field); column++)
		if (parse_value(field, &table->columns[column], batch, scratch, err) < 0)
			return -1;
	if (column < table->column_count || values.text != NULL)
		return error_set(err, "a row of table %s has too %s fields for %.300s", table->name,
		                 values.text != NULL ? "many" : "few", table->layout);
	return 0;
}
