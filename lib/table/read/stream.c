#include "table/read/stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/report.h"
#include "base/threads.h"
#include "kv/tally.h"
#include "table/read/filter.h"

enum { CHUNK_ROWS = 1 << 14, NAMES_SHOWN = 40 };

static int
choose_table(struct stream_table *stream, struct error *err)
{
	const struct kv_header *header = kv_header_of(stream->reader);
	const char *wanted = stream->options->stream_table;
	struct buffer names = {0};

	stream->table = wanted != NULL                ? kv_find_table(header, wanted)
	                : kv_table_count(header) == 1 ? kv_table_at(header, 0)
	                                              : NULL;
	if (stream->table != NULL)
		return 0;
	for (size_t i = 0; i < kv_table_count(header); i++)
		buffer_printf(&names, "%s%s", i > 0 ? ", " : "", kv_table_at(header, i)->name);
	error_fill(err, ERROR_DATA, "%s: the stream has the tables %s; name one with --from",
	           stream->name, buffer_string(&names));
	buffer_free(&names);
	return -1;
}

static int
list_columns(struct stream_table *stream, struct error *err)
{
	const struct kv_table *table = stream->table;

	stream->columns = memory_zeros(table->column_count + 1, sizeof *stream->columns, err);
	if (stream->columns == NULL)
		return -1;
	stream->width = table->column_count + 1;
	stream->columns[0] = (struct stream_column){"key", KV_INT, 0};
	for (size_t i = 0; i < table->column_count; i++) {
		stream->columns[i + 1] =
			(struct stream_column){table->columns[i].name, table->columns[i].type, 0};
		if (strcmp(table->columns[i].name, "key") == 0)
			stream->columns[0].name = "kv_key";
	}
	return 0;
}

static double
number_or_nan(struct table_text text)
{
	double value;

	return number_parse_double(text.bytes, text.size, &value) ? value : NAN;
}

static ssize_t
find_column(const void *stream, const char *name, struct error *err)
{
	return stream_table_find(stream, name, err);
}

/* Whole numbers too long for a double are compared by their digits. */
static bool
compares_texts(const struct stream_table *stream, const struct table_filter *filter)
{
	const enum kv_type type = stream->columns[filter->column].type;

	return type == KV_TEXT || (type == KV_INT && fabs(filter->number) >= 0x1p53);
}

static int
add_filter(struct stream_table *stream, const char *text, struct error *err)
{
	struct table_filter filter;

	if (table_filter_parse(&filter, text, find_column, stream, err) < 0)
		return -1;
	filter.by_value = stream->columns[filter.column].type != KV_TEXT;
	if (filter.by_value && filter.value.size > 0 && isnan(filter.number))
		return error_misuse(err, "--where '%s': that column holds numbers", text);
	stream->columns[filter.column].uses |=
		compares_texts(stream, &filter) ? TABLE_TEXTS : TABLE_NUMBERS;
	stream->options_hash = hash_text(stream->options_hash, text);
	buffer_append(&stream->filters, &filter, sizeof filter);
	return buffer_check(&stream->filters, err);
}

static int
apply_options(struct stream_table *stream, struct error *err)
{
	const struct table_options *options = &stream->options->table;

	stream->options_hash = hash_text(hash_text(0, stream->table->name), stream->table->layout);
	for (size_t i = 0; i < options->where.count; i++)
		if (add_filter(stream, options->where.items[i], err) < 0)
			return -1;
	for (size_t i = 0; i < options->missing.count; i++) {
		const double value = number_or_nan(table_text_of(options->missing.items[i]));

		buffer_append(&stream->missing, &value, sizeof value);
		stream->options_hash = hash_text(stream->options_hash, options->missing.items[i]);
	}
	return buffer_check(&stream->missing, err);
}

struct stream_table *
stream_table_open(struct input *first, struct paths paths, const struct source_options *options,
                  struct error *err)
{
	struct kv_reader *reader = kv_open_peeked(first, paths, err);
	struct stream_table *stream = reader == NULL ? NULL : memory_zeros(1, sizeof *stream, err);

	if (stream == NULL) {
		kv_close(reader);
		return NULL;
	}
	*stream = (struct stream_table){.name = io_name(paths.names[0]),
	                                .paths = paths,
	                                .options = options,
	                                .reader = reader};
	if (choose_table(stream, err) == 0 && list_columns(stream, err) == 0 &&
	    apply_options(stream, err) == 0)
		return stream;
	stream_table_close(stream);
	return NULL;
}

void
stream_table_close(struct stream_table *stream)
{
	if (stream == NULL)
		return;
	kv_close(stream->reader);
	free(stream->columns);
	buffer_free(&stream->filters);
	buffer_free(&stream->missing);
	free(stream);
}

ssize_t
stream_table_find(const struct stream_table *stream, const char *name, struct error *err)
{
	struct buffer names = {0};
	int64_t number;

	for (size_t i = 0; i < stream->width; i++)
		if (strcmp(stream->columns[i].name, name) == 0)
			return (ssize_t)i;
	/* Numbers count the table's own columns, so an imported table keeps those that it had. */
	if (number_parse_int(name, strlen(name), &number) && number >= 1 &&
	    (uint64_t)number < stream->width)
		return number;
	for (size_t i = 0; i < stream->width && i < NAMES_SHOWN; i++)
		buffer_printf(&names, "%s'%s'", i > 0 ? ", " : "", stream->columns[i].name);
	error_fill(err, ERROR_DATA, "%s: has no column '%s'; it has %s%s", stream->name, name,
	           buffer_string(&names), stream->width > NAMES_SHOWN ? " and more" : "");
	buffer_free(&names);
	return -1;
}

const struct kv_cell *
stream_only_cell(const struct stream_table *stream)
{
	const struct buffer *cells = &kv_header_of(stream->reader)->cells;
	const struct kv_cell *cell = BUFFER_ITEMS(cells, struct kv_cell);

	if (BUFFER_COUNT(cells, struct kv_cell) != 1)
		return NULL;
	return cell->parts > 1 && cell->first == cell->last && cell->shard.count == 1 ? cell : NULL;
}

uint64_t
stream_row_number(const struct stream_rows *rows, size_t row)
{
	return rows->before + 1 +
	       (rows->kept.size > 0 ? BUFFER_ITEMS(&rows->kept, size_t)[row] : row);
}

int
stream_add_location(const struct stream_rows *rows, size_t row, struct error *err)
{
	return error_at(err, "%s: row %" PRIu64, rows->name, stream_row_number(rows, row));
}

/* Add the batch's values of a column that is not of text; column 0 is the key. */
static void
take_numbers(const struct kv_batch *batch, uint64_t key, size_t column, struct buffer *numbers)
{
	const enum kv_type type = column == 0 ? KV_INT : batch->table->columns[column - 1].type;
	double *values = buffer_extend(numbers, batch->rows * sizeof *values);

	if (values == NULL)
		return;
	if (type == KV_F64) {
		memcpy(values, kv_doubles(batch, column - 1), batch->rows * sizeof *values);
	} else if (type == KV_F32) {
		const float *floats = kv_floats(batch, column - 1);

		for (size_t row = 0; row < batch->rows; row++)
			values[row] = floats[row];
	} else {
		const int64_t *ints = column == 0 ? NULL : kv_ints(batch, column - 1);

		for (size_t row = 0; row < batch->rows; row++)
			values[row] = ints == NULL ? (double)key : (double)ints[row];
	}
}

/* The texts get their sizes here, and their addresses once the bytes have stopped moving. */
static void
take_texts(const struct kv_batch *batch, uint64_t key, size_t column, struct stream_values *values)
{
	const enum kv_type type = column == 0 ? KV_INT : batch->table->columns[column - 1].type;

	for (size_t row = 0; row < batch->rows; row++) {
		char digits[NUMBER_TEXT_MAX];
		struct table_text text = {digits, 0};

		if (type == KV_TEXT)
			text.bytes = kv_text(batch, column - 1, row, &text.size);
		else if (type == KV_F64)
			text.size =
				number_format_double(digits, kv_doubles(batch, column - 1)[row]);
		else if (type == KV_F32)
			text.size = number_format_float(digits, kv_floats(batch, column - 1)[row]);
		else
			text.size = number_format_int(
				digits,
				column == 0 ? (int64_t)key : kv_ints(batch, column - 1)[row]);
		buffer_append(&values->bytes, text.bytes, text.size);
		buffer_append(&values->texts, &(struct table_text){NULL, text.size}, sizeof text);
	}
}

static int
decode_records(const struct stream_table *stream, const struct kv_header *header,
               struct stream_rows *rows, struct error *err)
{
	struct kv_record record;

	for (size_t j = 0; j < stream->width; j++)
		rows->columns[j].numbers.size = rows->columns[j].texts.size =
			rows->columns[j].bytes.size = 0;
	for (size_t at = 0; kv_records_next(&rows->records, &at, &record);) {
		if (kv_decode(&rows->batch, header, &record, err) < 0)
			return error_at(err, "%s", rows->name);
		for (size_t j = 0; j < stream->width; j++) {
			const struct stream_column *column = &stream->columns[j];

			if ((column->uses & TABLE_NUMBERS) && column->type != KV_TEXT)
				take_numbers(&rows->batch, record.key, j,
				             &rows->columns[j].numbers);
			if ((column->uses & TABLE_TEXTS) ||
			    (column->uses && column->type == KV_TEXT))
				take_texts(&rows->batch, record.key, j, &rows->columns[j]);
		}
	}
	return 0;
}

/* The value as a column of this type would hold it. */
static double
as_stored(double value, enum kv_type type)
{
	return type == KV_F32 ? (float)value : value;
}

static int
finish_column(const struct stream_table *stream, size_t column, struct stream_values *values,
              struct error *err)
{
	struct table_text *texts = BUFFER_ITEMS(&values->texts, struct table_text);
	double *numbers = BUFFER_ITEMS(&values->numbers, double);

	if (values->numbers.failed || values->texts.failed || values->bytes.failed)
		return error_memory(err);
	for (size_t row = 0, at = 0; row < BUFFER_COUNT(&values->texts, struct table_text); row++) {
		texts[row].bytes = values->bytes.data + at;
		at += texts[row].size;
	}
	for (size_t i = 0; i < BUFFER_COUNT(&stream->missing, double); i++) {
		const double missing = as_stored(BUFFER_ITEMS(&stream->missing, double)[i],
		                                 stream->columns[column].type);

		for (size_t row = 0; row < BUFFER_COUNT(&values->numbers, double); row++)
			numbers[row] = numbers[row] == missing ? NAN : numbers[row];
	}
	return 0;
}

struct filtering {
	const struct stream_table *stream;
	const struct stream_rows *rows;
};

static struct table_text
text_at(const struct stream_rows *rows, size_t column, size_t row)
{
	return BUFFER_ITEMS(&rows->columns[column].texts, struct table_text)[row];
}

static enum table_order
compare_field(const void *context, size_t row, const struct table_filter *filter)
{
	const struct filtering *job = context;
	const struct table_notation notation = {.decimal = '.',
	                                        .missing = job->stream->options->table.missing};

	if (compares_texts(job->stream, filter))
		return table_filter_compare(filter, text_at(job->rows, filter->column, row),
		                            &notation);
	const double value = BUFFER_ITEMS(&job->rows->columns[filter->column].numbers, double)[row];
	if (filter->value.size == 0)
		return isnan(value) ? TABLE_EQUAL : TABLE_OTHER;
	return table_order_of(value,
	                      as_stored(filter->number, job->stream->columns[filter->column].type));
}

static void
keep_items(struct buffer *items, size_t size, const struct stream_rows *rows)
{
	for (size_t row = 0; items->size > 0 && row < rows->count; row++)
		memmove(items->data + row * size,
		        items->data + BUFFER_ITEMS(&rows->kept, size_t)[row] * size, size);
}

static int
filter_rows(const struct stream_table *stream, struct stream_rows *rows, struct error *err)
{
	const struct filtering job = {stream, rows};
	const struct table_filter *unsure;

	rows->kept.size = 0;
	for (size_t row = 0; row < rows->count; row++) {
		if (table_filters_pass(&stream->filters, compare_field, &job, row, &unsure))
			buffer_append(&rows->kept, &row, sizeof row);
		if (unsure != NULL) {
			rows->kept.size = 0;
			table_filter_fail(unsure, stream->columns[unsure->column].name,
			                  text_at(rows, unsure->column, row), err);
			return stream_add_location(rows, row, err);
		}
	}
	rows->count = BUFFER_COUNT(&rows->kept, size_t);
	for (size_t j = 0; j < stream->width; j++) {
		keep_items(&rows->columns[j].numbers, sizeof(double), rows);
		keep_items(&rows->columns[j].texts, sizeof(struct table_text), rows);
	}
	return buffer_check(&rows->kept, err);
}

static int
parse_texts(const struct stream_table *stream, size_t column, const struct stream_rows *rows,
            struct error *err)
{
	const struct table_notation notation = {.decimal = '.',
	                                        .missing = stream->options->table.missing};
	struct stream_values *values = &rows->columns[column];
	const struct table_text *texts = BUFFER_ITEMS(&values->texts, struct table_text);
	double *numbers = buffer_array(&values->numbers, rows->count, sizeof *numbers);

	if (numbers == NULL)
		return error_memory(err);
	for (size_t row = 0; row < rows->count; row++)
		if (!table_field_number(texts[row], &notation, &numbers[row])) {
			error_fill(err, ERROR_DATA, "column '%s': '%.*s' is not a number",
			           stream->columns[column].name, table_shown(texts[row]),
			           texts[row].bytes);
			return stream_add_location(rows, row, err);
		}
	return 0;
}

struct scanner {
	struct stream_table *stream;
	const struct source_scan *scan;
	struct kv_header tables;  /* a copy, as the reader's header changes while threads decode */
	struct stream_rows *rows; /* one for each worker */
	uint64_t start, end;      /* the part: records that start within these bytes */
	uint64_t bytes, rows_seen;
};

static int
take_records(void *context, int worker, struct error *err)
{
	struct scanner *scanner = context;
	struct stream_table *stream = scanner->stream;
	struct stream_rows *rows = &scanner->rows[worker];
	struct kv_record record;
	int status = 0;

	rows->records.size = rows->count = 0;
	while (rows->count < CHUNK_ROWS && (status = kv_next(stream->reader, &record, err)) > 0) {
		const bool in_part =
			scanner->bytes >= scanner->start && scanner->bytes < scanner->end;

		scanner->bytes += record.size;
		if (record.table != stream->table->index)
			continue;
		stream->has_rows |= record.rows > 0;
		stream->content_hash =
			hash_bytes(stream->content_hash, record.bytes, sizeof(struct kv_block));
		if (in_part && rows->count == 0) {
			rows->name = kv_reader_name(stream->reader);
			rows->before = scanner->rows_seen;
		}
		if (in_part) {
			buffer_append(&rows->records, record.bytes, record.size);
			rows->count += record.rows;
		}
		scanner->rows_seen += record.rows;
	}
	report_progress("rows", scanner->rows_seen, 0);
	return status < 0 || buffer_check(&rows->records, err) < 0 ? -1 : rows->count > 0;
}

static int
work_on_records(void *context, int worker, struct error *err)
{
	const struct scanner *scanner = context;
	const struct stream_table *stream = scanner->stream;
	struct stream_rows *rows = &scanner->rows[worker];

	if (rows->columns == NULL &&
	    (rows->columns = memory_zeros(stream->width, sizeof *rows->columns, err)) == NULL)
		return -1;
	if (decode_records(stream, &scanner->tables, rows, err) < 0)
		return -1;
	for (size_t j = 0; j < stream->width; j++)
		if (finish_column(stream, j, &rows->columns[j], err) < 0)
			return -1;
	if (stream->filters.size > 0 && filter_rows(stream, rows, err) < 0)
		return -1;
	for (size_t j = 0; j < stream->width; j++)
		if (stream->columns[j].type == KV_TEXT &&
		    (stream->columns[j].uses & TABLE_NUMBERS) &&
		    parse_texts(stream, j, rows, err) < 0)
			return -1;
	if (scanner->scan->work == NULL)
		return 0;
	return scanner->scan->work(scanner->scan->context,
	                           &(struct source_rows){rows->count, NULL, rows}, worker, err);
}

static int
give_records(void *context, int worker, struct error *err)
{
	const struct scanner *scanner = context;
	const struct stream_rows *rows = &scanner->rows[worker];

	return scanner->scan->give(scanner->scan->context,
	                           &(struct source_rows){rows->count, NULL, rows}, worker, err);
}

static int
find_part(struct scanner *scanner, struct error *err)
{
	const struct paths paths = scanner->stream->paths;
	const struct part part = scanner->scan->part;
	uint64_t total = 0;

	for (size_t i = 0; part.count > 1 && i < paths.count; i++) {
		struct stat file;

		if (io_is_stdin(paths.names[i]) ? fstat(0, &file) : stat(paths.names[i], &file))
			return error_system(err, "%s", io_name(paths.names[i]));
		if (!S_ISREG(file.st_mode))
			return error_misuse(err, "%s: --part needs regular files, not a pipe",
			                    io_name(paths.names[i]));
		total += (uint64_t)file.st_size;
	}
	scanner->start = part.index > 1 ? io_part_start(part, total) : 0;
	scanner->end = part.index < part.count ? io_part_end(part, total) : UINT64_MAX;
	return 0;
}

static void
free_rows(struct stream_rows *rows, size_t width)
{
	for (size_t j = 0; rows->columns != NULL && j < width; j++) {
		buffer_free(&rows->columns[j].numbers);
		buffer_free(&rows->columns[j].texts);
		buffer_free(&rows->columns[j].bytes);
	}
	free(rows->columns);
	buffer_free(&rows->kept);
	buffer_free(&rows->records);
	kv_batch_free(&rows->batch);
}

int
stream_table_scan(struct stream_table *stream, const struct source_scan *scan, struct error *err)
{
	static const struct conveyor steps = {take_records, work_on_records, give_records};
	const struct kv_demand whole = {KV_EVERYTHING, .incomplete = stream->options->incomplete};
	struct kv_header *header = kv_header_of(stream->reader);
	struct scanner scanner = {.stream = stream, .scan = scan};

	scanner.rows = memory_zeros((size_t)scan->threads, sizeof *scanner.rows, err);
	if (scanner.rows == NULL)
		return -1;
	int status =
		find_part(&scanner, err) < 0 || kv_copy_tables(&scanner.tables, header, err) < 0
			? -1
			: threads_convey(scan->threads, &steps, &scanner, err);
	for (int i = 0; i < scan->threads; i++)
		free_rows(&scanner.rows[i], stream->width);
	free(scanner.rows);
	kv_header_free(&scanner.tables);
	const bool part_is_enough =
		scan->one_part_will_do && scan->part.count <= 1 && stream_only_cell(stream) != NULL;
	if (status == 0 && !part_is_enough && kv_tally_check(header, whole, err) < 0)
		return error_at(err, "%s", stream->name);
	return status;
}
