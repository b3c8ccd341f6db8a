#include "ndb/query/ranges.h"

#include "base/report.h"
#include "table/reader.h"

enum { CHUNK_BYTES = 4 << 20 }; /* each chunk costs one visit to the store */
enum { DATE_LEAST = sizeof "57327" - 1, DATE_MOST = sizeof "2015-11-01" - 1, PEEK_BYTES = 32 };

struct reading {
	size_t columns[2]; /* of the start and the end */
	bool unnamed;      /* the table has a header, but not with those names */
	size_t rows;
	struct buffer ranges;
	ndb_range_taker *take;
	void *context;
};

static bool
begins_with_date(const char *text, size_t size)
{
	struct error ignored;
	int64_t time;

	for (; size > 0 && strchr(BYTE_ORDER_MARK "\" \t", *text) != NULL; size--)
		text++;
	for (size_t length = DATE_LEAST; length <= size_min(size, DATE_MOST); length++)
		if (ndb_time_parse(text, length, &time, &ignored) == 0)
			return true;
	return false;
}

static int
choose_columns(struct table *table, struct reading *reading, struct error *err)
{
	const ssize_t start = table_find(table, "start", err), end = table_find(table, "end", err);
	const bool named = start >= 0 && end >= 0;

	if (!named && table_column_count(table) != 2)
		return error_set(
			err,
			"%s: expected a start and an end on each line, or a header with the "
			"columns start and end, but found %zu columns; if they are split wrongly, "
			"give --separator",
			table_name(table), table_column_count(table));
	reading->unnamed = !named && table_has_header(table);
	const char *name = table_column_name(table, 0);
	if (reading->unnamed && begins_with_date(name, strlen(name)))
		return error_set(err,
		                 "%s: '%s' looks like a time, but was read as a column's name; "
		                 "give --no-header",
		                 table_name(table), name);
	reading->columns[0] = named ? (size_t)start : 0;
	reading->columns[1] = named ? (size_t)end : 1;
	table_want(table, reading->columns[0], TABLE_TEXTS);
	table_want(table, reading->columns[1], TABLE_TEXTS);
	return 0;
}

static int
parse_range(struct table_text start, struct table_text end, struct ndb_range *range,
            struct error *err)
{
	if (ndb_time_parse(start.bytes, start.size, &range->start, err) < 0 ||
	    ndb_time_parse(end.bytes, end.size, &range->end, err) < 0)
		return -1;
	return range->end < range->start ? error_set(err, "the end comes before the start") : 0;
}

static int
take_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	struct reading *reading = context;
	const struct table_text *starts = table_texts(rows, reading->columns[0]);
	const struct table_text *ends = table_texts(rows, reading->columns[1]);
	const size_t count = table_row_count(rows);
	struct ndb_range *ranges = buffer_array(&reading->ranges, count, sizeof *ranges);

	(void)worker;
	if (ranges == NULL)
		return error_memory(err);
	for (size_t i = 0; i < count; i++)
		if (parse_range(table_trim(starts[i]), table_trim(ends[i]), &ranges[i], err) < 0)
			return table_add_location(rows, i, err);
	reading->rows += count;
	return reading->take(reading->context, ranges, count, err);
}

/* A first line of mistyped times looks like a header, so it is not dropped in silence. */
static int
warn_of_header(const struct table *table, const struct reading *reading, struct error *err)
{
	const char *start = table_column_name(table, 0), *end = table_column_name(table, 1);
	struct ndb_range range;

	if (reading->rows == 0 &&
	    parse_range(table_text_of(start), table_text_of(end), &range, err) < 0)
		return error_at(err, "%s", table_name(table));
	report_warning("%s: took '%s' and '%s' for the names of the start and the end",
	               table_name(table), start, end);
	return 0;
}

int
ndb_ranges_read(struct paths paths, const struct table_options *options, ndb_range_taker *take,
                void *context, struct error *err)
{
	struct reading reading = {.take = take, .context = context};
	const struct table_scan scan = {
		.threads = 1, .chunk_bytes = CHUNK_BYTES, .give = take_rows, .context = &reading};
	struct input first;

	if (input_open(&first, paths.names[0], err) < 0)
		return -1;
	const ssize_t seen = input_want(&first, PEEK_BYTES, err);
	if (seen < 0 || (seen == 0 && paths.count == 1)) { /* an empty batch is no error */
		input_close(&first);
		return (int)seen;
	}
	/* A first range that was taken for a header or a title would shift every query's number. */
	struct table_options layout = *options;
	if (!layout.header && !layout.skip_given &&
	    begins_with_date(input_bytes(&first), (size_t)seen))
		layout.no_header = layout.skip_given = true;
	struct table *table = table_open_with(&first, paths, &layout, NULL, err);
	if (table == NULL)
		return -1;
	int status = choose_columns(table, &reading, err) < 0 ? -1 : table_scan(table, &scan, err);
	if (status >= 0 && reading.unnamed)
		status = warn_of_header(table, &reading, err);
	table_close(table);
	buffer_free(&reading.ranges);
	return status;
}
