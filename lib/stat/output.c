#include "stat/output.h"

#include <math.h>

enum { FLUSH_BYTES = 1 << 16 };

void
stat_put_bytes(struct stat_output *table, const char *bytes, size_t size)
{
	result_quote(table->result, &table->rows, bytes, size);
	buffer_char(&table->rows, table->separator);
}

void
stat_put_text(struct stat_output *table, const char *text)
{
	stat_put_bytes(table, text, strlen(text));
}

void
stat_put_int(struct stat_output *table, int64_t value)
{
	buffer_int(&table->rows, value);
	buffer_char(&table->rows, table->separator);
}

void
stat_put(struct stat_output *table, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_double(&table->rows, values[i] + 0.0); /* never -0 */
		buffer_char(&table->rows, table->separator);
	}
}

void
stat_put_count(struct stat_output *table, double count)
{
	if (fabs(count) < 0x1p63 && count == (double)(int64_t)count)
		stat_put_int(table, (int64_t)count);
	else
		STAT_PUT(table, count);
}

int
stat_end_row(struct stat_output *table, struct error *err)
{
	if (table->rows.failed)
		return error_memory(err);
	table->rows.data[table->rows.size - 1] = '\n';
	return table->in_turn && table->rows.size >= FLUSH_BYTES ? stat_output_flush(table, err)
	                                                         : 0;
}

int
stat_output_flush(struct stat_output *table, struct error *err)
{
	const size_t size = table->rows.size;

	table->rows.size = 0;
	return size == 0 ? 0 : result_rows(table->result, table->rows.data, size, err);
}
