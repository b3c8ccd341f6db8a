/* Listing, counting and extracting frames. */
#include <inttypes.h>

#include "base/report.h"
#include "base/watch.h"
#include "ndb/query/cycles.h"
#include "ndb/query/query.h"
#include "ndb/query/ranges.h"
#include "ndb/query/rows.h"

struct session {
	struct ndb_store *store;
	const struct ndb_query *query;
	int64_t number; /* of the range being answered in a batch, from 1; otherwise 0 */

	struct buffer wanted; /* the ranges, as they are asked of the store */
	struct ndb_catalog catalog;
	struct ndb_cursor cursor;
	struct ndb_cycles cycles;
	struct ndb_verifier verifier;

	struct ndb_rows rows;
	const struct ndb_file *named; /* the file whose name `rows` holds */
	struct output *bytes;
};

static struct ndb_filter
filter_for(const struct session *session, struct ndb_range range)
{
	struct ndb_filter filter = session->query->filter;

	filter.range.start = int_max(filter.range.start, range.start);
	filter.range.end = int_min(filter.range.end, range.end);
	return filter;
}

static void
start_cursor(struct session *session, struct ndb_range range)
{
	struct ndb_filter filter = filter_for(session, range);

	if (session->query->cycles) {
		filter.band = filter.pol = NDB_NONE;
		ndb_cycles_free(&session->cycles);
	}
	ndb_cursor_start(&session->cursor, &session->catalog, &filter,
	                 session->query->exact ? &session->verifier : NULL);
}

static int
next_frame(struct session *session, struct ndb_frame *frame, struct error *err)
{
	const struct ndb_filter *filter = &session->query->filter;
	int status;

	if (!session->query->cycles)
		return ndb_cursor_next(&session->cursor, frame, err);
	do
		status = ndb_cycles_next(&session->cycles, &session->cursor, frame, err);
	while (status > 0 && ndb_run_tally(&frame->alone, 0, 1, filter->band, filter->pol) == 0);
	return status;
}

static int
list_frames(struct session *session, struct error *err)
{
	struct ndb_strand stretch = {.end = 1};
	struct ndb_frame *frame = &stretch.frame;
	int status;

	while ((status = session->query->cycles
	                         ? next_frame(session, frame, err)
	                         : ndb_cursor_next_stretch(&session->cursor, &stretch, err)) > 0) {
		const struct ndb_entry *entry = &frame->file->record.entry;

		if (frame->file != session->named)
			ndb_rows_name(&session->rows, entry->source, entry->path);
		session->named = frame->file;
		for (int64_t index = stretch.index;;
		     ndb_run_step(&stretch.run, index++, &frame->alone)) {
			if (ndb_rows_add(&session->rows, &frame->alone, session->number, err) < 0)
				return -1;
			if (index + 1 == stretch.end)
				break;
		}
	}
	return status;
}

static int
count_frames(struct session *session, struct error *err)
{
	const struct ndb_query *query = session->query;
	struct ndb_strand strand;
	int64_t count = 0;
	int status;

	if (query->exact || query->cycles)
		while ((status = next_frame(session, &strand.frame, err)) > 0)
			count++;
	else
		while ((status = ndb_cursor_next_run(&session->cursor, &strand, err)) > 0)
			count += ndb_run_tally(&strand.run, strand.index, strand.end,
			                       query->filter.band, query->filter.pol);
	if (status < 0)
		return -1;
	result_int(session->rows.table, count);
	if (session->number > 0)
		result_int(session->rows.table, session->number);
	return result_end_row(session->rows.table, err);
}

static int
extract_frames(struct session *session, struct error *err)
{
	struct ndb_frame frame;
	int status;

	while ((status = next_frame(session, &frame, err)) > 0)
		if (ndb_verify_copy(&session->verifier, frame.file, &frame.alone, session->bytes,
		                    err) < 0)
			return -1;
	return status;
}

static int
check_files(struct session *session, struct ndb_range range, struct error *err)
{
	struct ndb_strand strand;
	int status;

	start_cursor(session, range);
	while ((status = ndb_cursor_next_run(&session->cursor, &strand, err)) > 0)
		if (ndb_verify_frame(&session->verifier, strand.frame.file, err) < 0)
			return -1;
	return status;
}

static int
load_catalog(struct session *session, const struct ndb_range *ranges, size_t count,
             struct error *err)
{
	/* No file's bound is known yet, so allow for the greatest. */
	const int64_t margin = session->query->exact ? 2 * NDB_SECOND : 0;

	session->wanted.size = 0;
	for (size_t i = 0; i < count; i++) {
		const struct ndb_range range = filter_for(session, ranges[i]).range;
		const struct ndb_range wide = {int_max(range.start - margin, 0),
		                               range.end + margin};

		if (range.start < range.end)
			buffer_append(&session->wanted, &wide, sizeof wide);
	}
	ndb_verifier_free(&session->verifier);
	session->named = NULL;
	if (buffer_check(&session->wanted, err) < 0)
		return -1;
	return ndb_catalog_load(
		&session->catalog, session->store, BUFFER_ITEMS(&session->wanted, struct ndb_range),
		BUFFER_COUNT(&session->wanted, struct ndb_range), session->query->source, err);
}

/* Recordings that may be read are inputs, which the output must not replace. */
static int
protect_files(const struct ndb_catalog *catalog, struct error *err)
{
	struct ndb_file *const *files = BUFFER_ITEMS(&catalog->files, struct ndb_file *);

	for (size_t i = 0; i < BUFFER_COUNT(&catalog->files, struct ndb_file *); i++)
		if (watch_allow(files[i]->record.entry.path, WATCH_ANY, err) < 0)
			return -1;
	return 0;
}

static int
answer(void *context, const struct ndb_range *ranges, size_t count, struct error *err)
{
	struct session *session = context;
	const struct ndb_query *query = session->query;
	int status = load_catalog(session, ranges, count, err);

	if (status >= 0 && query->output != NULL && (query->exact || query->answer == NDB_BYTES))
		status = protect_files(&session->catalog, err);
	for (size_t i = 0; status >= 0 && query->answer == NDB_BYTES && i < count; i++)
		status = check_files(session, ranges[i], err);
	for (size_t i = 0; status >= 0 && i < count; i++) {
		session->number += query->batch.count > 0;
		start_cursor(session, ranges[i]);
		status = query->answer == NDB_FRAMES  ? list_frames(session, err)
		         : query->answer == NDB_COUNT ? count_frames(session, err)
		                                      : extract_frames(session, err);
	}
	return status < 0 ? -1 : ndb_rows_flush(&session->rows, err);
}

static int
open_output(struct session *session, struct error *err)
{
	static const char *const columns[][2] = {
		[NDB_FRAMES] = {NDB_FRAME_COLUMNS, NDB_FRAME_COLUMNS " query"},
		[NDB_COUNT] = {"count", "count query"}};
	const struct ndb_query *query = session->query;

	if (query->answer != NDB_BYTES) {
		session->rows.table = result_open(
			query->output, columns[query->answer][query->batch.count > 0], err);
		return session->rows.table != NULL ? 0 : -1;
	}
	if ((session->bytes = output_open(query->output, err)) == NULL)
		return -1;
	if (output_is_terminal(session->bytes))
		return error_misuse(err, "frames are not for a terminal; use a pipe or -o");
	return 0;
}

int
ndb_query_frames(struct ndb_store *store, const struct ndb_query *query, struct error *err)
{
	struct session session = {.store = store, .query = query};
	int status = open_output(&session, err);

	if (status == 0 && query->batch.count > 0)
		status =
			ndb_ranges_read(query->batch, &query->batch_options, answer, &session, err);
	else if (status == 0)
		status = answer(&session, &query->filter.range, 1, err);
	if (status >= 0 && session.cycles.left_out > 0)
		report_warning("left out %" PRId64
		               " frames that are repeats or in no complete cycle",
		               session.cycles.left_out);
	ndb_rows_free(&session.rows);
	ndb_verifier_free(&session.verifier);
	ndb_cycles_free(&session.cycles);
	ndb_cursor_free(&session.cursor);
	ndb_catalog_free(&session.catalog);
	buffer_free(&session.wanted);
	return session.bytes != NULL ? output_close(session.bytes, status, err)
	                             : result_close(session.rows.table, status, err);
}
