/* Listing the files that hold the frames asked for. */
#include <stdlib.h>

#include "base/memory.h"
#include "ndb/query/query.h"
#include "table/result.h"

#define COLUMNS "file source start end frames runs scanned bound invalid leftover unreadable"

struct file_row {
	const struct ndb_entry *entry;
	struct ndb_range range;
	int64_t frames, runs;
};

/* `rows` are in order of their first frames, and `places` finds them by file, from 1. */
static int
add_up(struct ndb_cursor *cursor, struct file_row *rows, size_t *places, struct error *err)
{
	const struct ndb_filter *filter = &cursor->filter;
	struct ndb_slice slice;
	size_t count = 0;
	int status;

	while ((status = ndb_cursor_next_run(cursor, &slice, err)) > 0) {
		size_t *place = &places[slice.frame.file->number];

		if (*place == 0) {
			rows[count].entry = &slice.frame.file->record.entry;
			rows[count].range.start = slice.frame.alone.start;
			*place = ++count;
		}
		struct file_row *row = &rows[*place - 1];
		row->range.end = int_max(row->range.end, ndb_run_time(&slice.run, slice.end));
		row->frames += ndb_run_tally(&slice.run, slice.index, slice.end, filter->band,
		                             filter->pol);
		row->runs++;
	}
	return status;
}

static int
write_row(struct result *table, const struct file_row *row, struct error *err)
{
	const struct ndb_facts *facts = &row->entry->facts;

	result_text(table, row->entry->path);
	result_text(table, row->entry->source);
	result_text(table, ndb_time_format(row->range.start).text);
	result_text(table, ndb_time_format(row->range.end).text);
	result_int(table, row->frames);
	result_int(table, row->runs);
	result_int(table, facts->flags & NDB_SCANNED);
	result_double(table, (double)ndb_entry_bound(row->entry) / NDB_SECOND);
	result_int(table, facts->invalid);
	result_int(table, facts->leftover);
	result_int(table, facts->unreadable);
	return result_end_row(table, err);
}

static int
list_files(const struct ndb_catalog *catalog, const struct ndb_query *query, struct error *err)
{
	const size_t count = BUFFER_COUNT(&catalog->files, struct ndb_file *);
	struct file_row *rows = memory_zeros(count, sizeof *rows, err);
	size_t *places = memory_zeros(count, sizeof *places, err);
	struct result *table =
		rows != NULL && places != NULL ? result_open(query->output, COLUMNS, err) : NULL;
	struct ndb_cursor cursor = {0};

	ndb_cursor_start(&cursor, catalog, &query->filter, NULL);
	int status = table != NULL ? add_up(&cursor, rows, places, err) : -1;
	for (size_t i = 0; status == 0 && i < count && rows[i].entry != NULL; i++)
		status = write_row(table, &rows[i], err);
	ndb_cursor_free(&cursor);
	free(places);
	free(rows);
	return result_close(table, status, err);
}

int
ndb_query_files(struct ndb_store *store, const struct ndb_query *query, struct error *err)
{
	struct ndb_catalog catalog = {0};
	struct ndb_range range = query->filter.range;
	int status = ndb_catalog_load(&catalog, store, &range, range.start < range.end,
	                              query->source, err);

	if (status == 0)
		status = list_files(&catalog, query, err);
	ndb_catalog_free(&catalog);
	return status;
}
