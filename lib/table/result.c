#include "table/result.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/report.h"
#include "base/watch.h"
#include "table/read/field.h"

struct result {
	struct output *out;
	char separator;
	bool row_started;
	uint64_t writes;
	struct buffer row;
};

void
result_warn_of_ending(const char *path)
{
	static const char *const plain[] = {".tsv", ".csv", ".txt", ".tab", ".dat", ".out", ".tmp"};
	const char *dot = path != NULL ? strrchr(path, '.') : NULL;

	if (dot == NULL || strchr(dot, '/') != NULL || !isalpha((unsigned char)dot[1]))
		return;
	for (size_t i = 0; i < COUNT_OF(plain); i++)
		if (io_has_ending(path, plain[i]))
			return;
	report_warning(
		"%s: is written as plain tab-separated text, not as %s; name it .tsv or .csv", path,
		dot);
}

struct result *
result_open(const char *path, const char *columns, struct error *err)
{
	struct result *table = memory_zeros(1, sizeof *table, err);

	if (table == NULL)
		return NULL;
	table->separator = io_has_ending(path, ".csv") ? ',' : '\t';
	table->out = output_open(path, err);
	if (table->out != NULL)
		result_warn_of_ending(path);
	for (const char *name = columns; name != NULL && *name != '\0'; name += strspn(name, " ")) {
		result_bytes(table, name, strcspn(name, " "));
		name += strcspn(name, " ");
	}
	if (table->out == NULL || (columns != NULL && result_end_row(table, err) < 0)) {
		IGNORE_FAILURE(result_close(table, -1, err));
		return NULL;
	}
	return table;
}

static struct buffer *
next_field(struct result *table)
{
	if (table->row_started)
		buffer_char(&table->row, table->separator);
	table->row_started = true;
	return &table->row;
}

void
result_int(struct result *table, int64_t value)
{
	buffer_int(next_field(table), value);
}

void
result_double(struct result *table, double value)
{
	buffer_double(next_field(table), value);
}

void
result_float(struct result *table, float value)
{
	buffer_float(next_field(table), value);
}

void
result_text(struct result *table, const char *text)
{
	result_bytes(table, text, strlen(text));
}

/* Whether a spreadsheet would compute this text. */
static bool
is_formula(struct table_text text)
{
	text = table_trim(text);
	while (text.size > 0 && (text.bytes[0] == '\r' || text.bytes[0] == '\n'))
		text = table_trim((struct table_text){text.bytes + 1, text.size - 1});
	return text.size > 1 && text.bytes[0] != '\0' && strchr("=+-@", text.bytes[0]) != NULL &&
	       !table_may_be_number(text) && !table_text_is(text, "-nan");
}

void
result_bytes(struct result *table, const char *bytes, size_t size)
{
	result_quote(table, next_field(table), bytes, size);
}

char
result_separator(const struct result *table)
{
	return table->separator;
}

int
result_rows(struct result *table, const char *rows, size_t size, struct error *err)
{
	/* A pipe cannot take rows back, so the inputs are checked before the header and the first.
	 */
	if (table->writes++ < 2 && watch_check(err) < 0)
		return -1;
	return output_write(table->out, rows, size, err);
}

void
result_quote(const struct result *table, struct buffer *row, const char *bytes, size_t size)
{
	const struct table_text text = {bytes, size};
	const bool starts_row = row->size == 0 || row->data[row->size - 1] == '\n';
	bool quoted = starts_row && size > 0 && bytes[0] == '#';

	for (size_t i = 0; i < size; i++)
		quoted |= bytes[i] == table->separator || bytes[i] == '"' || bytes[i] == '\n' ||
		          bytes[i] == '\r';
	if (quoted)
		buffer_char(row, '"');
	if (table->separator == ',' && is_formula(text))
		buffer_char(row, '\'');
	if (!quoted) {
		buffer_append(row, bytes, size);
		return;
	}
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '"')
			buffer_char(row, '"');
		buffer_char(row, bytes[i]);
	}
	buffer_char(row, '"');
}

int
result_end_row(struct result *table, struct error *err)
{
	buffer_char(&table->row, '\n');
	const size_t size = table->row.size;
	table->row.size = 0;
	table->row_started = false;
	return table->row.failed ? error_memory(err)
	                         : result_rows(table, table->row.data, size, err);
}

int
result_flush(struct result *table, struct error *err)
{
	return output_flush(table->out, err);
}

int
result_close(struct result *table, int status, struct error *err)
{
	if (table == NULL)
		return -1;
	status = output_close(table->out, status, err);
	buffer_free(&table->row);
	free(table);
	return status;
}
