#include "ndb/query/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

struct source {
	struct ndb_channel name;
	struct ndb_range span; /* of its selected files; the end is 0 if there are none */
	int64_t other_until;   /* the end of the latest run of another target or project */
};

struct sweeping {
	const struct ndb_sweep *sweep;
	struct ndb_range *spans; /* of the files, by number */
	struct buffer sources;
	bool warned_of_bands;
};

static struct source *
source_of(struct sweeping *state, const char *name, struct error *err)
{
	return ndb_channel_of(&state->sources, (struct ndb_channel){name, 0}, sizeof(struct source),
	                      err);
}

/* How many of the file's invalid frames have no place in the gaps of the threads that it has. */
static int64_t
count_unplaced(const struct ndb_entry *entry, const struct buffer *runs, struct ndb_range span)
{
	uint8_t seen[NDB_THREADS / 8] = {0};
	double rest = (double)entry->facts.invalid;

	for (size_t i = 0; i < BUFFER_COUNT(runs, struct ndb_run); i++) {
		const struct ndb_run *run = BUFFER_ITEMS(runs, struct ndb_run) + i;

		if (!(seen[run->thread / 8] >> run->thread % 8 & 1))
			rest -= 1 + (double)(span.end - span.start) * (double)run->period.den /
			                    (double)run->period.num;
		seen[run->thread / 8] |= (uint8_t)(1 << run->thread % 8);
		rest += (double)run->count;
	}
	return (int64_t)fmin(fmax(rest, 0), (double)entry->facts.invalid);
}

/* Find the spans, and say what losses the index cannot show. */
static int
measure_files(struct sweeping *state, const struct ndb_catalog *catalog, struct error *err)
{
	const struct ndb_range asked = state->sweep->filter->range;
	struct buffer runs = {0};
	int64_t bisected = 0, partial = 0, unplaced = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&catalog->files, struct ndb_file *); i++) {
		const struct ndb_file *file = BUFFER_ITEMS(&catalog->files, struct ndb_file *)[i];
		const struct ndb_entry *entry = &file->record.entry;

		if (!file->selected || file->copy_of != NULL)
			continue;
		struct source *source = source_of(state, entry->source, err);
		if (source == NULL || ndb_record_runs(&file->record, &runs, err) < 0) {
			buffer_free(&runs);
			return -1;
		}
		const struct ndb_range span = state->spans[file->number] =
			ndb_entry_span(entry, &runs);

		if (source->span.end == 0 || span.start < source->span.start)
			source->span.start = span.start;
		source->span.end = int_max(source->span.end, span.end);
		if (span.start < asked.end && span.end > asked.start) {
			bisected += !(entry->facts.flags & NDB_SCANNED);
			partial += entry->facts.partial;
			unplaced +=
				entry->facts.invalid > 0 ? count_unplaced(entry, &runs, span) : 0;
		}
	}
	buffer_free(&runs);
	if (bisected > 0)
		report_note("%" PRId64
		            " files were bisected, which can miss a lost frame if a repeat or "
		            "damage takes its place; ndb-index --scan reads every header",
		            bisected);
	if (partial > 0)
		report_warning("%" PRId64 " frames of these files lack some of their packets, but "
		               "count as present; see the column partial of --files",
		               partial);
	if (unplaced > 0)
		report_warning("about %" PRId64
		               " invalid frames fit in no gap of their file's threads; "
		               "a thread that never has a valid frame is missing from this report",
		               unplaced);
	return 0;
}

/* Hand over frames `first` up to `end` of the run, which fill the time `during`. */
static int
emit(const struct ndb_sweep *sweep, struct ndb_swept *channel, enum ndb_piece_kind kind,
     const struct ndb_run *run, int64_t first, int64_t end, struct ndb_range during,
     struct error *err)
{
	const struct ndb_range asked = sweep->filter->range, window = channel->window;
	struct ndb_piece piece = {
		kind,
		*run,
		int_max(first, ndb_run_index(run, asked.start)),
		int_min(end, ndb_run_index(run, asked.end)),
		during.end,
		{int_max(during.start, window.start), int_min(during.end, window.end)}};

	if (piece.end < end)
		piece.until = ndb_run_time(run, piece.end);
	if (first >= end || window.start >= window.end ||
	    (piece.first >= piece.end && piece.covers.start >= piece.covers.end))
		return 0;
	return sweep->take(sweep->context, channel, &piece, err);
}

/* How many frames of the run start before `time`.  Stamps jitter, so this rounds. */
static int64_t
frames_before(const struct ndb_run *run, int64_t time)
{
	return ndb_run_index(run, time - ndb_half_period(run) + 1);
}

/*
 * Hand over the frames that were `due`, between those of two files, either of which may be NULL.
 * In a pause, only those are lost that were due while one of the two files was being recorded.
 */
static int
emit_gap(const struct sweeping *state, const struct source *source, struct ndb_swept *channel,
         const struct ndb_run *due, const struct ndb_file *before, const struct ndb_file *after,
         int64_t until, struct error *err)
{
	const struct ndb_sweep *sweep = state->sweep;
	const bool pause =
		(sweep->max_gap > 0 && ndb_run_end(due) - due->start > sweep->max_gap) ||
		(before != after && source->other_until > due->start + ndb_half_period(due));
	int64_t pause_first = 0, pause_end = pause ? due->count : 0;

	if (pause && before != after && before != NULL)
		pause_first = frames_before(due, state->spans[before->number].end);
	if (pause && before != after && after != NULL)
		pause_end = frames_before(due, state->spans[after->number].start);
	if (pause_end <= pause_first)
		pause_first = pause_end = 0;
	if (emit(sweep, channel, NDB_LOST, due, 0, pause_first,
	         (struct ndb_range){due->start, ndb_run_time(due, pause_first)}, err) < 0)
		return -1;
	return emit(sweep, channel, NDB_LOST, due, pause_end, due->count,
	            (struct ndb_range){ndb_run_time(due, pause_end), until}, err);
}

/* The frames that would follow the latest one, without end. */
static struct ndb_run
due_next(const struct ndb_swept *channel)
{
	struct ndb_run due = ndb_run_frame(&channel->latest.alone, 1);

	due.count = INT64_MAX;
	return due;
}

/* A limit that the user gave is exact; one that comes from another thread's stamps is rounded. */
static int
open_channel(const struct sweeping *state, const struct source *source, struct ndb_swept *channel,
             const struct ndb_slice *first, struct ndb_range *covers, struct error *err)
{
	const struct ndb_range asked = state->sweep->filter->range;
	const struct ndb_run *run = &first->run;

	channel->window =
		(struct ndb_range){asked.start > 0 ? asked.start : source->span.start,
	                           asked.end < NDB_TIME_END ? asked.end : source->span.end};
	const int64_t slack = asked.start > 0 ? 0 : ndb_half_period(run) - 1;
	const int64_t count = ndb_run_due_since(run, int_max(channel->window.start - slack, 0));
	struct ndb_run due = ndb_run_rewind(run, count);

	due.count = count;
	if (count == 0 && asked.start == 0)
		covers->start = channel->window.start;
	return emit_gap(state, source, channel, &due, NULL, first->frame.file, run->start, err);
}

static int
close_channel(struct sweeping *state, struct ndb_swept *channel, struct error *err)
{
	const struct source *source = source_of(state, channel->name.source, err);
	const bool asked = state->sweep->filter->range.end < NDB_TIME_END;
	struct ndb_run due = due_next(channel);

	if (source == NULL)
		return -1;
	due.count = asked ? ndb_run_index(&due, channel->window.end)
	                  : frames_before(&due, channel->window.end);
	const struct ndb_piece rest = {
		NDB_PRESENT, due,
		.covers = {int_max(due.start, channel->window.start), channel->window.end}};
	if (due.count == 0 && !asked && rest.covers.start < rest.covers.end)
		return state->sweep->take(state->sweep->context, channel, &rest, err);
	return emit_gap(state, source, channel, &due, channel->latest.file, NULL, ndb_run_end(&due),
	                err);
}

static void
warn_of_bands(struct sweeping *state, const struct ndb_entry *a, const struct ndb_entry *b)
{
	if (state->warned_of_bands || a->facts.high_hz == b->facts.high_hz ||
	    a->facts.high_hz == 0 || b->facts.high_hz == 0)
		return;
	report_warning("%s and %s record different frequencies at the same time, so they count as "
	               "duplicates and hide each other's losses; choose one with --frequency",
	               a->path, b->path);
	state->warned_of_bands = true;
}

static int
take_run(struct sweeping *state, const struct source *source, struct ndb_swept *channel,
         const struct ndb_slice *slice, struct error *err)
{
	const struct ndb_run *run = &slice->run;
	const struct ndb_file *file = slice->frame.file, *before = channel->latest.file;
	struct ndb_range fresh = {run->start, ndb_run_end(run)};
	int64_t repeats = 0;

	if (before == NULL && open_channel(state, source, channel, slice, &fresh, err) < 0)
		return -1;
	if (before != NULL) {
		struct ndb_run due = due_next(channel);

		repeats = ndb_run_index(run, channel->latest.alone.start + ndb_half_period(run));
		due.count = frames_before(&due, run->start);
		if (due.count == 0) /* jitter is no hole in the coverage */
			fresh.start = due.start;
		if (repeats > 0)
			warn_of_bands(state, &before->record.entry, &file->record.entry);
		if (emit_gap(state, source, channel, &due, before, file, run->start, err) < 0)
			return -1;
	}
	if (repeats < run->count)
		channel->latest = (struct ndb_frame){ndb_run_frame(run, run->count - 1), file};
	if (emit(state->sweep, channel, NDB_REPEATED, run, 0, repeats,
	         (struct ndb_range){run->start, ndb_run_time(run, repeats)}, err) < 0)
		return -1;
	return emit(state->sweep, channel, NDB_PRESENT, run, repeats, run->count, fresh, err);
}

static int
take_slice(struct sweeping *state, struct buffer *channels, const struct ndb_slice *slice,
           struct error *err)
{
	const struct ndb_channel name = ndb_channel_name(&slice->frame);
	struct source *source = source_of(state, name.source, err);

	if (source == NULL)
		return -1;
	if (!slice->frame.file->selected) {
		source->other_until = int_max(source->other_until, ndb_run_end(&slice->run));
		return 0;
	}
	struct ndb_swept *channel = ndb_channel_of(channels, name, state->sweep->channel_size, err);

	return channel != NULL ? take_run(state, source, channel, slice, err) : -1;
}

int
ndb_sweep(const struct ndb_catalog *catalog, const struct ndb_sweep *sweep, struct buffer *channels,
          struct error *err)
{
	const struct ndb_filter filter = {NDB_ALL_TIME, .threads = sweep->filter->threads};
	struct sweeping state = {sweep,
	                         memory_zeros(BUFFER_COUNT(&catalog->files, struct ndb_file *),
	                                      sizeof *state.spans, err)};
	struct ndb_cursor cursor = {0};
	struct ndb_slice slice;
	int status = state.spans != NULL ? measure_files(&state, catalog, err) : -1;

	ndb_cursor_start(&cursor, catalog, &filter, NULL);
	while (status == 0 && (status = ndb_cursor_next_run(&cursor, &slice, err)) > 0)
		status = take_slice(&state, channels, &slice, err);
	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(channels, struct ndb_swept *); i++)
		status = close_channel(&state, BUFFER_ITEMS(channels, struct ndb_swept *)[i], err);
	if (status == 0 && channels->size == 0 && state.sources.size > 0 &&
	    !ndb_choice_is_open(&filter.threads))
		report_warning("found no frames of such a thread, so its losses are unknown");
	ndb_cursor_free(&cursor);
	ndb_channels_free(&state.sources);
	free(state.spans);
	return status;
}
