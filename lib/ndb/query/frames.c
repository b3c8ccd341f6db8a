/* Listing, counting and extracting frames. */
#include <inttypes.h>

#include "base/report.h"
#include "base/watch.h"
#include "ndb/query/cycles.h"
#include "ndb/query/extract.h"
#include "ndb/query/query.h"
#include "ndb/query/ranges.h"
#include "ndb/query/rows.h"

enum { EMPTY_RANGES_EXAMINED = 100, PLACES = 2048, MINUTE_BITS = 36 };

struct answering {
	struct ndb_store *store;
	const struct ndb_query *query;
	int64_t number; /* of the range being answered in a batch, from 1; otherwise 0 */
	bool found;     /* that range has a frame */
	int64_t empty_ranges;

	struct buffer wanted; /* the ranges, as they are asked of the store */
	struct ndb_catalog catalog;
	struct ndb_cursor cursor;
	struct ndb_cycles cycles;
	struct ndb_verifier verifier;

	struct ndb_rows rows;
	const struct ndb_file *named; /* the file whose name `rows` holds */
	struct ndb_extract extract;
};

static struct ndb_filter
filter_for(const struct answering *job, struct ndb_range range)
{
	struct ndb_filter filter = job->query->filter;

	filter.range.start = int_max(filter.range.start, range.start);
	filter.range.end = int_min(filter.range.end, range.end);
	return filter;
}

static void
start_cursor(struct answering *job, struct ndb_range range)
{
	struct ndb_filter filter = filter_for(job, range);

	if (job->query->cycles) {
		filter.labels = (struct ndb_labels){0};
		ndb_cycles_free(&job->cycles);
	}
	ndb_cursor_start(&job->cursor, &job->catalog, &filter,
	                 job->query->exact ? &job->verifier : NULL);
}

static int
next_frame(struct answering *job, struct ndb_frame *frame, struct error *err)
{
	const struct ndb_filter *filter = &job->query->filter;
	int status;

	if (!job->query->cycles)
		return ndb_cursor_next(&job->cursor, frame, err);
	do
		status = ndb_cycles_next(&job->cycles, &job->cursor, frame, err);
	while (status > 0 && ndb_run_tally(&frame->alone, 0, 1, &filter->labels) == 0);
	return status;
}

static int
list_frames(struct answering *job, struct error *err)
{
	struct ndb_slice stretch = {.end = 1};
	struct ndb_frame *frame = &stretch.frame;
	int status;

	while ((status = job->query->cycles
	                         ? next_frame(job, frame, err)
	                         : ndb_cursor_next_stretch(&job->cursor, &stretch, err)) > 0) {
		const struct ndb_entry *entry = &frame->file->record.entry;

		if (frame->file != job->named)
			ndb_rows_name(&job->rows, entry->source, entry->path);
		job->named = frame->file;
		job->found = true;
		for (int64_t index = stretch.index;;
		     ndb_run_step(&stretch.run, index++, &frame->alone)) {
			if (ndb_rows_add(&job->rows, &frame->alone, job->number, err) < 0)
				return -1;
			if (index + 1 == stretch.end)
				break;
		}
	}
	return status;
}

static int
count_frames(struct answering *job, struct error *err)
{
	const struct ndb_query *query = job->query;
	struct ndb_slice slice;
	int64_t count = 0;
	int status;

	if (query->exact || query->cycles)
		while ((status = next_frame(job, &slice.frame, err)) > 0)
			count++;
	else
		while ((status = ndb_cursor_next_run(&job->cursor, &slice, err)) > 0)
			count += ndb_run_tally(&slice.run, slice.index, slice.end,
			                       &query->filter.labels);
	if (status < 0)
		return -1;
	job->found = count > 0;
	result_int(job->rows.table, count);
	if (job->number > 0)
		result_int(job->rows.table, job->number);
	return result_end_row(job->rows.table, err);
}

static int
extract_frames(struct answering *job, struct error *err)
{
	struct ndb_frame frame;
	int status;

	if (job->extract.samples.size > 0) {
		job->found = true;
		if (job->query->batch.count > 0 || job->query->cycles)
			return error_misuse(err, "a PSRDADA or SIGPROC file holds one range, so "
			                         "--extract does not go with --batch or --cycles");
		return ndb_extract_samples(&job->extract, err);
	}
	while ((status = next_frame(job, &frame, err)) > 0) {
		job->found = true;
		if (ndb_extract_frame(&job->extract, &frame, err) < 0)
			return -1;
	}
	ndb_extract_end_range(&job->extract);
	return status;
}

/* A range in which no frame starts may lie inside one. */
static int
explain_no_frames(struct answering *job, struct ndb_range range, struct error *err)
{
	struct ndb_filter filter = filter_for(job, range);
	struct ndb_slice slice;

	if (filter.overlap || job->query->cycles || job->empty_ranges++ >= EMPTY_RANGES_EXAMINED)
		return 0;
	filter.overlap = true;
	ndb_cursor_start(&job->cursor, &job->catalog, &filter, NULL);
	const int status = ndb_cursor_next_run(&job->cursor, &slice, err);
	if (status > 0) {
		report_note("no frame starts in the range from %s, but the frame of %s reaches "
		            "into it; --overlap includes such frames",
		            ndb_time_format(filter.range.start).text,
		            ndb_time_format(slice.frame.alone.start).text);
		job->empty_ranges = EMPTY_RANGES_EXAMINED;
	}
	return status;
}

/*
 * Ranges that start in the same minute need the same files, so they are joined; to sort them
 * all would take a fifth of a batch's time.  `places` holds, from 1, where such a range may be.
 */
static void
want(struct buffer *wanted, size_t places[PLACES], struct ndb_range range)
{
	const int64_t minute = range.start >> MINUTE_BITS;
	size_t *place = &places[minute % PLACES];
	struct ndb_range *near = *place > 0 && !wanted->failed
	                                 ? BUFFER_ITEMS(wanted, struct ndb_range) + *place - 1
	                                 : NULL;

	if (near != NULL && near->start >> MINUTE_BITS == minute) {
		*near = (struct ndb_range){int_min(near->start, range.start),
		                           int_max(near->end, range.end)};
		return;
	}
	buffer_append(wanted, &range, sizeof range);
	*place = BUFFER_COUNT(wanted, struct ndb_range);
}

static int
load_catalog(struct answering *job, const struct ndb_range *ranges, size_t count, struct error *err)
{
	/* No file's bound is known yet, so allow for the greatest. */
	const int64_t margin = job->query->exact ? 2 * NDB_SECOND : 0;
	size_t places[PLACES] = {0};

	job->wanted.size = 0;
	for (size_t i = 0; i < count; i++) {
		const struct ndb_filter filter = filter_for(job, ranges[i]);

		if (filter.range.start < filter.range.end)
			want(&job->wanted, places, ndb_filter_reach(&filter, margin));
	}
	ndb_verifier_free(&job->verifier);
	job->named = NULL;
	if (buffer_check(&job->wanted, err) < 0)
		return -1;
	return ndb_catalog_load(&job->catalog, job->store,
	                        BUFFER_ITEMS(&job->wanted, struct ndb_range),
	                        BUFFER_COUNT(&job->wanted, struct ndb_range), err);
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
	struct answering *job = context;
	const struct ndb_query *query = job->query;
	int status = load_catalog(job, ranges, count, err);

	if (status >= 0 && query->output != NULL && (query->exact || query->answer == NDB_BYTES))
		status = protect_files(&job->catalog, err);
	for (size_t i = 0; status >= 0 && query->answer == NDB_BYTES && i < count; i++) {
		start_cursor(job, ranges[i]);
		status = ndb_extract_check(&job->extract, &job->cursor, err);
	}
	for (size_t i = 0; status >= 0 && i < count; i++) {
		job->number += query->batch.count > 0;
		job->found = false;
		start_cursor(job, ranges[i]);
		status = query->answer == NDB_FRAMES  ? list_frames(job, err)
		         : query->answer == NDB_COUNT ? count_frames(job, err)
		                                      : extract_frames(job, err);
		if (status >= 0 && !job->found)
			status = explain_no_frames(job, ranges[i], err);
	}
	return status < 0 ? -1 : ndb_rows_flush(&job->rows, err);
}

static int
open_output(struct answering *job, struct error *err)
{
	static const char *const columns[][2] = {
		[NDB_FRAMES] = {NDB_FRAME_COLUMNS, NDB_FRAME_COLUMNS " query"},
		[NDB_COUNT] = {"count", "count query"}};
	const struct ndb_query *query = job->query;

	if (query->answer != NDB_BYTES) {
		job->rows.table = result_open(query->output,
		                              columns[query->answer][query->batch.count > 0], err);
		return job->rows.table != NULL ? 0 : -1;
	}
	if ((job->extract.out = output_open(query->output, err)) == NULL)
		return -1;
	if (output_is_terminal(job->extract.out))
		return error_misuse(err, "frames are not for a terminal; use a pipe or -o");
	return 0;
}

int
ndb_query_frames(struct ndb_store *store, const struct ndb_query *query, struct error *err)
{
	struct answering job = {.store = store,
	                        .query = query,
	                        .catalog.selection = &query->selection,
	                        .extract.verifier = &job.verifier};
	int status = open_output(&job, err);

	if (status == 0 && query->batch.count > 0)
		status = ndb_ranges_read(query->batch, &query->batch_options, answer, &job, err);
	else if (status == 0)
		status = answer(&job, &query->filter.range, 1, err);
	if (status >= 0 && job.cycles.left_out > 0)
		report_warning("left out %" PRId64
		               " frames that are repeats or in no complete cycle",
		               job.cycles.left_out);
	if (status >= 0 && job.extract.repeats > 0)
		report_note("left out %" PRId64 " frames that repeat others", job.extract.repeats);
	ndb_extract_free(&job.extract);
	ndb_rows_free(&job.rows);
	ndb_verifier_free(&job.verifier);
	ndb_cycles_free(&job.cycles);
	ndb_cursor_free(&job.cursor);
	ndb_catalog_free(&job.catalog);
	buffer_free(&job.wanted);
	return job.extract.out != NULL ? output_close(job.extract.out, status, err)
	                               : result_close(job.rows.table, status, err);
}
