#include "table/reader.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/report.h"
#include "base/threads.h"
#include "table/read/totals.h"

enum { CHUNK_BYTES = 512 << 10, NAMES_SHOWN = 40 };

struct table {
	struct table_feed feed;
	struct table_request request;
	struct table_totals totals;
	struct table_rows loaded;
	struct buffer stores; /* of struct buffer: the text that `loaded` points into */
	atomic_bool has_rows;
};

struct scanner {
	struct table *table;
	const struct table_scan *scan;
	struct table_rows *rows; /* one for each worker */
};

static ssize_t
find_column(const void *table, const char *name, struct error *err)
{
	return table_find(table, name, err);
}

static int
add_filter(struct table *table, const char *text, struct error *err)
{
	struct table_filter filter;

	if (table_filter_parse(&filter, text, find_column, table, err) < 0)
		return -1;
	const struct table_heading *heading = &table->request.model->columns[filter.column];
	filter.by_value = heading->numeric && !heading->zeros_matter;
	table_want(table, filter.column, TABLE_TEXTS);
	buffer_append(&table->request.filters, &filter, sizeof filter);
	return buffer_check(&table->request.filters, err);
}

static int
start_request(struct table *table, const struct table_options *options, struct error *err)
{
	table->request.options = options;
	table->request.model = &table->feed.files->layout;
	table->request.uses = memory_zeros(table_column_count(table), 1, err);
	if (table->request.uses == NULL)
		return -1;
	for (size_t i = 0; i < options->where.count; i++)
		if (add_filter(table, options->where.items[i], err) < 0)
			return -1;
	return 0;
}

struct table *
table_open_with(struct input *first, struct paths paths, const struct table_options *options,
                const struct table_readers *readers, struct error *err)
{
	static const struct table_options detect_all = {.quotes = true, .keep_total = true};
	struct table *table = memory_zeros(1, sizeof *table, err);

	if (table == NULL) {
		input_close(first);
		return NULL;
	}
	options = options != NULL ? options : &detect_all;
	if (table_feed_open(&table->feed, first, paths, options, readers, err) < 0 ||
	    start_request(table, options, err) < 0) {
		table_close(table);
		return NULL;
	}
	return table;
}

void
table_close(struct table *table)
{
	if (table == NULL)
		return;
	for (size_t i = 0; i < BUFFER_COUNT(&table->stores, struct buffer); i++)
		buffer_free(&BUFFER_ITEMS(&table->stores, struct buffer)[i]);
	buffer_free(&table->stores);
	buffer_free(&table->totals.sums);
	table_rows_free(&table->loaded);
	table_feed_close(&table->feed);
	buffer_free(&table->request.filters);
	free(table->request.uses);
	free(table);
}

const char *
table_name(const struct table *table)
{
	return io_name(table->feed.files->path);
}

bool
table_has_header(const struct table *table)
{
	return table->request.model->has_header;
}

bool
table_is_binary(const struct table *table)
{
	return table->request.model->cells != NULL;
}

size_t
table_column_count(const struct table *table)
{
	return table->request.model->width;
}

const char *
table_column_name(const struct table *table, size_t column)
{
	return table->request.model->columns[column].name;
}

bool
table_looks_numeric(const struct table *table, size_t column)
{
	return table->request.model->columns[column].numeric;
}

bool
table_holds_identifiers(const struct table *table, size_t column)
{
	return table->request.model->columns[column].identifiers;
}

static int
refuse_name(const struct table *table, const char *name, struct error *err)
{
	const size_t count = table_column_count(table);
	struct buffer names = {0};

	if (!table_has_header(table))
		return error_set(err,
		                 "%s: has no column '%s', and no header was found; give a number "
		                 "from 1 to %zu, or --header",
		                 table_name(table), name, count);
	for (size_t j = 0; j < count && j < NAMES_SHOWN; j++)
		buffer_printf(&names, "%s'%s'", j > 0 ? ", " : "", table_column_name(table, j));
	error_fill(err, ERROR_DATA, "%s: has no column '%s'; it has %s%s", table_name(table), name,
	           buffer_string(&names), count > NAMES_SHOWN ? " and more" : "");
	buffer_free(&names);
	return -1;
}

ssize_t
table_find(const struct table *table, const char *name, struct error *err)
{
	const struct table_text wanted = table_trim(table_text_of(name));
	size_t column = 0, count = table_layout_find(table->request.model, wanted, false, &column);
	int64_t number;

	if (count == 0 && number_parse_int(wanted.bytes, wanted.size, &number) && number >= 1 &&
	    (uint64_t)number <= table_column_count(table))
		return (ssize_t)number - 1;
	if (count == 0)
		count = table_layout_find(table->request.model, wanted, true, &column);
	if (count > 1)
		return error_set(err, "%s: %zu columns are named '%s'; give a number, such as %zu",
		                 table_name(table), count, name, column + 1);
	return count == 1 ? (ssize_t)column : refuse_name(table, name, err);
}

void
table_want(struct table *table, size_t column, enum table_use use)
{
	table->request.uses[column] |= (unsigned char)use;
}

bool
table_is_missing(const struct table *table, struct table_text text)
{
	return table_field_is_missing(text, table->request.options->missing);
}

static int
take_chunk(void *context, int worker, struct error *err)
{
	const struct scanner *scanner = context;
	const size_t size = scanner->scan->chunk_bytes;
	struct table_feed *feed = &scanner->table->feed;

	report_progress("lines", feed->lines, 0);
	return table_feed_next(feed, size > 0 ? size : CHUNK_BYTES, &scanner->rows[worker].chunk,
	                       err);
}

static int
parse_chunk(void *context, int worker, struct error *err)
{
	const struct scanner *scanner = context;
	const struct table_scan *scan = scanner->scan;

	if (table_rows_parse(&scanner->rows[worker], &scanner->table->request, err) < 0)
		return -1;
	if (table_row_count(&scanner->rows[worker]) > 0)
		scanner->table->has_rows = true;
	return scan->work != NULL ? scan->work(scan->context, &scanner->rows[worker], worker, err)
	                          : 0;
}

static int
add_to_totals(struct table *table, const struct table_rows *rows, struct error *err)
{
	return table->request.options->keep_total ? 0 : table_totals_add(&table->totals, rows, err);
}

static int
give_chunk(void *context, int worker, struct error *err)
{
	const struct scanner *scanner = context;
	const struct table_scan *scan = scanner->scan;

	if (add_to_totals(scanner->table, &scanner->rows[worker], err) < 0)
		return -1;
	return scan->give != NULL ? scan->give(scan->context, &scanner->rows[worker], worker, err)
	                          : 0;
}

int
table_scan(struct table *table, const struct table_scan *scan, struct error *err)
{
	const struct conveyor steps = {take_chunk, parse_chunk, give_chunk};
	const int threads = scan->threads > 0 ? scan->threads : 1;
	struct scanner scanner = {table, scan, NULL};

	if (table_feed_start(&table->feed, scan->part, table->request.uses, err) < 0)
		return -1;
	scanner.rows = memory_zeros((size_t)threads, sizeof *scanner.rows, err);
	if (scanner.rows == NULL)
		return -1;
	const int status = threads_convey(threads, &steps, &scanner, err);
	for (int i = 0; i < threads; i++)
		table_rows_free(&scanner.rows[i]);
	free(scanner.rows);
	return status;
}

/* Add a chunk's rows to the loaded ones, and keep its text. */
static int
load_chunk(struct table *table, struct table_rows *rows, struct error *err)
{
	if (table_rows_parse(rows, &table->request, err) < 0 ||
	    add_to_totals(table, rows, err) < 0 || table_rows_append(&table->loaded, rows, err) < 0)
		return -1;
	const struct buffer kept[] = {rows->chunk.store, rows->written};
	buffer_append(&table->stores, kept, sizeof kept);
	if (table->stores.failed)
		return error_memory(err);
	rows->chunk.store = rows->written = (struct buffer){0};
	return 0;
}

const struct table_rows *
table_load(struct table *table, struct error *err)
{
	struct table_rows rows = {0};
	size_t total = 0;
	int status = table_feed_start(&table->feed, PART_WHOLE, table->request.uses, err);

	while (status == 0 &&
	       (status = table_feed_next(&table->feed, CHUNK_BYTES, &rows.chunk, err)) > 0) {
		total += rows.chunk.records > 0 ? rows.chunk.store.size : rows.chunk.size;
		status = total <= TABLE_LOAD_MAX
		                 ? load_chunk(table, &rows, err)
		                 : error_set(err, "%s: is larger than the %d MiB allowed for it",
		                             table_name(table), TABLE_LOAD_MAX >> 20);
	}
	table_rows_free(&rows);
	return status < 0 ? NULL : &table->loaded;
}

static uint64_t
hash_words(uint64_t hash, struct table_words words)
{
	for (size_t i = 0; i < words.count; i++)
		hash = hash_text(hash, words.items[i]);
	return hash_int(hash, (int64_t)words.count);
}

struct kv_input
table_input(const struct table *table)
{
	const struct table_options *options = table->request.options;
	const int64_t choices[] = {options->separator,
	                           options->decimal,
	                           options->header,
	                           options->no_header,
	                           options->no_quotes,
	                           options->pad,
	                           options->skip_given ? options->skip : -1};
	uint64_t hash = hash_bytes(table->feed.fingerprint, choices, sizeof choices);

	if (options->from != NULL)
		hash = hash_text(hash, options->from);
	return (struct kv_input){hash_words(hash_words(hash, options->missing), options->where),
	                         table->feed.content, table->feed.paths, !table->has_rows};
}
