#include "table/source.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "kv/reader.h"
#include "table/read/stream.h"

struct source {
	struct table *table; /* one of these two */
	struct stream_table *stream;
	struct paths paths;
	struct table_options options;
};

struct source *
source_open(struct paths paths, const struct source_options *options, struct error *err)
{
	struct source *source = memory_zeros(1, sizeof *source, err);
	struct input first;

	if (source != NULL && input_open(&first, paths.names[0], err) == 0) {
		const int is_stream = kv_is_stream(&first, err);

		source->paths = paths;
		source->options = options->table;
		source->options.from = options->stream_table;
		if (is_stream < 0)
			input_close(&first);
		else if (is_stream)
			source->stream = stream_table_open(&first, paths, options, err);
		else
			source->table = table_open_peeked(&first, paths, &source->options, err);
	}
	if (source != NULL && (source->table != NULL || source->stream != NULL))
		return source;
	free(source);
	return NULL;
}

void
source_close(struct source *source)
{
	if (source == NULL)
		return;
	table_close(source->table);
	stream_table_close(source->stream);
	free(source);
}

const char *
source_name(const struct source *source)
{
	return source->table != NULL ? table_name(source->table) : source->stream->name;
}

size_t
source_column_count(const struct source *source)
{
	return source->table != NULL ? table_column_count(source->table) : source->stream->width;
}

const char *
source_column_name(const struct source *source, size_t column)
{
	return source->table != NULL ? table_column_name(source->table, column)
	                             : source->stream->columns[column].name;
}

enum source_kind
source_column_kind(const struct source *source, size_t column)
{
	if (source->table != NULL)
		return table_looks_numeric(source->table, column) ? SOURCE_NUMBERS : SOURCE_WORDS;
	if (column == 0)
		return SOURCE_KEY;
	return source->stream->columns[column].type == KV_TEXT ? SOURCE_WORDS : SOURCE_NUMBERS;
}

ssize_t
source_find(const struct source *source, const char *name, struct error *err)
{
	return source->table != NULL ? table_find(source->table, name, err)
	                             : stream_table_find(source->stream, name, err);
}

void
source_want(struct source *source, size_t column, enum table_use use)
{
	if (source->table != NULL)
		table_want(source->table, column, use);
	else
		source->stream->columns[column].uses |= use;
}

const double *
source_numbers(const struct source_rows *rows, size_t column)
{
	return rows->table != NULL ? table_numbers(rows->table, column)
	                           : BUFFER_ITEMS(&rows->stream->columns[column].numbers, double);
}

const struct table_text *
source_texts(const struct source_rows *rows, size_t column)
{
	return rows->table != NULL
	               ? table_texts(rows->table, column)
	               : BUFFER_ITEMS(&rows->stream->columns[column].texts, struct table_text);
}

struct table_text
source_plain_text(const struct source_rows *rows, size_t column, struct table_text text,
                  char room[TABLE_NUMBER_MAX])
{
	return rows->table != NULL ? table_plain_text(rows->table, column, text, room) : text;
}

uint64_t
source_row_id(const struct source_rows *rows, size_t row)
{
	return rows->table != NULL ? table_row_id(rows->table, row)
	                           : stream_row_number(rows->stream, row);
}

int
source_add_location(const struct source_rows *rows, size_t row, struct error *err)
{
	return rows->table != NULL ? table_add_location(rows->table, row, err)
	                           : stream_add_location(rows->stream, row, err);
}

static int
work_on_table(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct source_scan *scan = context;

	return scan->work(scan->context, &(struct source_rows){table_row_count(rows), rows, NULL},
	                  worker, err);
}

static int
give_table(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct source_scan *scan = context;

	return scan->give(scan->context, &(struct source_rows){table_row_count(rows), rows, NULL},
	                  worker, err);
}

int
source_scan(struct source *source, const struct source_scan *scan, struct error *err)
{
	struct source_scan own = *scan;
	const struct table_scan steps = {.threads = scan->threads,
	                                 .part = scan->part,
	                                 .work = scan->work != NULL ? work_on_table : NULL,
	                                 .give = give_table,
	                                 .context = &own};

	return source->table != NULL ? table_scan(source->table, &steps, err)
	                             : stream_table_scan(source->stream, scan, err);
}

struct part
source_own_part(const struct source *source)
{
	const struct kv_cell *cell =
		source->stream != NULL ? stream_only_cell(source->stream) : NULL;

	return cell != NULL ? (struct part){cell->first, cell->parts} : PART_WHOLE;
}

struct kv_input
source_input(const struct source *source)
{
	if (source->table != NULL)
		return table_input(source->table);
	const struct kv_cell *cell = stream_only_cell(source->stream);
	const uint64_t content = cell != NULL ? cell->source : source->stream->content_hash;
	return (struct kv_input){hash_int(source->stream->options_hash, (int64_t)content), 0,
	                         source->paths, !source->stream->has_rows};
}
