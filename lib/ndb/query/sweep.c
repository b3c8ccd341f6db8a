#include "ndb/query/sweep.h"

static int
emit(const struct ndb_sweep *sweep, struct ndb_swept *channel, struct ndb_piece piece,
     struct error *err)
{
	const int64_t end = ndb_run_index(&piece.run, sweep->range.end);

	piece.first = int_max(piece.first, ndb_run_index(&piece.run, sweep->range.start));
	if (end < piece.end) {
		piece.end = end;
		piece.until = ndb_run_time(&piece.run, end);
	}
	return piece.first < piece.end ? sweep->take(sweep->context, channel, &piece, err) : 0;
}

/* Stamps jitter, so a step is rounded to whole periods. */
static int
emit_gap(const struct ndb_sweep *sweep, struct ndb_swept *channel, int64_t until, struct error *err)
{
	struct ndb_run due = ndb_run_frame(&channel->latest, 1);

	due.count = INT64_MAX;
	due.count = ndb_run_index(&due, until - ndb_half_period(&due) + 1);
	if (sweep->max_gap > 0 && ndb_run_time(&due, due.count) - due.start > sweep->max_gap)
		return 0;
	return emit(sweep, channel, (struct ndb_piece){NDB_LOST, due, 0, due.count, until}, err);
}

static int
take_run(const struct ndb_sweep *sweep, struct ndb_swept *channel, const struct ndb_run *run,
         struct error *err)
{
	int64_t repeats = 0;

	if (channel->latest.count > 0) {
		repeats = ndb_run_index(run, channel->latest.start + ndb_half_period(run));
		if (emit_gap(sweep, channel, run->start, err) < 0)
			return -1;
	}
	const struct ndb_piece old = {NDB_REPEATED, *run, 0, repeats, ndb_run_time(run, repeats)};
	const struct ndb_piece fresh = {NDB_PRESENT, *run, repeats, run->count,
	                                ndb_run_time(run, run->count)};

	if (repeats < run->count)
		channel->latest = ndb_run_frame(run, run->count - 1);
	return emit(sweep, channel, old, err) < 0 ? -1 : emit(sweep, channel, fresh, err);
}

int
ndb_sweep(const struct ndb_catalog *catalog, const struct ndb_sweep *sweep, struct buffer *channels,
          struct error *err)
{
	struct ndb_filter filter = NDB_ANY_FRAME;
	struct ndb_cursor cursor = {0};
	struct ndb_slice slice;
	int status;

	filter.thread = sweep->thread;
	ndb_cursor_start(&cursor, catalog, &filter, NULL);
	while ((status = ndb_cursor_next_run(&cursor, &slice, err)) > 0) {
		struct ndb_swept *channel =
			ndb_channel_of(channels, &slice.frame, sweep->channel_size, err);

		status = channel != NULL ? take_run(sweep, channel, &slice.run, err) : -1;
		if (status < 0)
			break;
	}
	ndb_cursor_free(&cursor);
	return status;
}
