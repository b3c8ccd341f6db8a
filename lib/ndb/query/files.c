/* Listing the files that hold the frames asked for. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "ndb/query/query.h"
#include "table/result.h"

#define COLUMNS                                                                                    \
	"file source start end frames runs scanned bound invalid leftover unreadable partial "     \
	"target project low_mhz high_mhz copy_of"

struct file_row {
	const struct ndb_file *file;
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
			rows[count].file = slice.frame.file;
			rows[count].range.start = slice.frame.alone.start;
			*place = ++count;
		}
		struct file_row *row = &rows[*place - 1];
		row->range.end = int_max(row->range.end, ndb_run_time(&slice.run, slice.end));
		row->frames += ndb_run_tally(&slice.run, slice.index, slice.end, &filter->labels);
		row->runs++;
	}
	return status;
}

static void
write_name(struct result *table, const char *name)
{
	result_text(table, name[0] != '\0' ? name : "nan");
}

static int
write_row(struct result *table, const struct file_row *row, const struct ndb_file *file,
          struct error *err)
{
	const struct ndb_entry *entry = &file->record.entry;
	const struct ndb_facts *facts = &entry->facts;

	result_text(table, entry->path);
	result_text(table, entry->source);
	result_text(table, ndb_time_format(row->range.start).text);
	result_text(table, ndb_time_format(row->range.end).text);
	result_int(table, row->frames);
	result_int(table, row->runs);
	result_int(table, facts->flags & NDB_SCANNED);
	result_double(table, (double)ndb_entry_bound(entry) / NDB_SECOND);
	result_int(table, facts->invalid);
	result_int(table, facts->leftover);
	result_int(table, facts->unreadable);
	result_int(table, facts->partial);
	write_name(table, entry->target);
	write_name(table, entry->project);
	result_double(table, facts->high_hz > 0 ? (double)facts->low_hz / 1e6 : NAN);
	result_double(table, facts->high_hz > 0 ? (double)facts->high_hz / 1e6 : NAN);
	write_name(table, file->copy_of != NULL ? file->copy_of->record.entry.path : "");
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
	for (size_t i = 0; status == 0 && i < count && rows[i].file != NULL; i++)
		for (const struct ndb_file *file = rows[i].file; status == 0 && file != NULL;
		     file = file->next_copy)
			status = write_row(table, &rows[i], file, err);
	ndb_cursor_free(&cursor);
	free(places);
	free(rows);
	return result_close(table, status, err);
}

int
ndb_query_files(struct ndb_store *store, const struct ndb_query *query, struct error *err)
{
	struct ndb_catalog catalog = {.selection = &query->selection};
	struct ndb_range range = ndb_filter_reach(&query->filter, 0);
	int status = ndb_catalog_load(&catalog, store, &range,
	                              query->filter.range.start < query->filter.range.end, err);

	if (status == 0)
		status = list_files(&catalog, query, err);
	ndb_catalog_free(&catalog);
	return status;
}
