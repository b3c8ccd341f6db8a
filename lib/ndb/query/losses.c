/* The table of gaps, and the summary of coverage and loss. */
#include <math.h>
#include <stdlib.h>

#include "ndb/query/query.h"
#include "ndb/query/sweep.h"
#include "table/result.h"

#define GAP_COLUMNS "start end source thread lost"
#define SUMMARY_COLUMNS "start end source thread frames duplicates lost gaps loss coverage"

enum { STEPS_MAX = 1 << 22 };

struct gap {
	struct ndb_range range;
	const struct ndb_channel *channel;
	int64_t lost;
};

/* A row of the summary. */
struct step {
	struct ndb_range range;
	int64_t counts[NDB_LOST + 1]; /* by kind of piece */
	int64_t gaps;
	int64_t covered; /* ns */
};

struct channel {
	struct ndb_swept swept;
	int64_t first_step; /* counted from 1970 */
	struct buffer steps;
};

struct survey {
	const struct ndb_query *query;
	struct buffer gaps;
	int64_t steps_made;
};

static int64_t
tally(const struct survey *survey, const struct ndb_run *run, int64_t first, int64_t end)
{
	return ndb_run_tally(run, first, end, &survey->query->filter.labels);
}

static int
take_gap(void *context, void *channel, const struct ndb_piece *piece, struct error *err)
{
	struct survey *survey = context;
	const struct gap gap = {{ndb_run_time(&piece->run, piece->first), piece->until},
	                        channel,
	                        tally(survey, &piece->run, piece->first, piece->end)};

	if (piece->kind == NDB_LOST && gap.lost > 0)
		buffer_append(&survey->gaps, &gap, sizeof gap);
	return buffer_check(&survey->gaps, err);
}

/* Steps are laid out on the calendar, so a leap second lengthens the one that it ends. */
static int64_t
step_number(int64_t time, int64_t every)
{
	const int64_t second = time / NDB_SECOND, posix = ndb_posix_seconds(second);
	const bool leaping = ndb_elapsed_seconds(posix) != second;

	if (every == 0) /* one step for all time */
		return 0;
	return (posix * NDB_SECOND + (leaping ? NDB_SECOND - 1 : time % NDB_SECOND)) / every;
}

static int64_t
step_start(int64_t number, int64_t every)
{
	return ndb_elapsed_seconds(number * every / NDB_SECOND) * NDB_SECOND +
	       number * every % NDB_SECOND;
}

/* Divide the channel's window into steps, unless that has been done. */
static int
make_steps(struct survey *survey, struct channel *channel, struct error *err)
{
	const int64_t every = survey->query->every;
	const struct ndb_range window = channel->swept.window, asked = survey->query->filter.range;

	if (channel->steps.size > 0 || window.start >= window.end)
		return 0;
	const int64_t last = step_number(window.end - 1, every);

	channel->first_step = step_number(window.start, every);
	if (last - channel->first_step >= STEPS_MAX - survey->steps_made)
		return error_misuse(err,
		                    "the summary would pass %d rows; give a longer --every, or "
		                    "--start and --end",
		                    STEPS_MAX);
	for (int64_t number = channel->first_step; number <= last; number++, survey->steps_made++) {
		struct step step = {.range = window};

		if (every > 0)
			step.range = (struct ndb_range){
				int_max(step_start(number, every), asked.start),
				int_min(step_start(number + 1, every), asked.end)};
		buffer_append(&channel->steps, &step, sizeof step);
	}
	return buffer_check(&channel->steps, err);
}

static int
take_piece(void *context, void *swept, const struct ndb_piece *piece, struct error *err)
{
	struct survey *survey = context;
	struct channel *channel = swept;
	const struct ndb_run *run = &piece->run;
	bool counted = false;

	if (make_steps(survey, channel, err) < 0)
		return -1;
	const int64_t last = (int64_t)BUFFER_COUNT(&channel->steps, struct step) - 1;
	const int64_t from = int_min(piece->covers.start, ndb_run_time(run, piece->first));
	int64_t at =
		int_clamp(step_number(from, survey->query->every) - channel->first_step, 0, last);

	for (int64_t first = piece->first, end; at <= last; at++, first = end) {
		struct step *step = BUFFER_ITEMS(&channel->steps, struct step) + at;

		end = at == last ? piece->end
		                 : int_min(int_max(ndb_run_index(run, step->range.end), first),
		                           piece->end);
		const int64_t count = tally(survey, run, first, end);

		step->counts[piece->kind] += count;
		step->gaps += piece->kind == NDB_LOST && count > 0 && !counted;
		counted |= count > 0;
		if (piece->kind == NDB_PRESENT)
			step->covered +=
				int_max(int_min(piece->covers.end, step->range.end) -
			                        int_max(piece->covers.start, step->range.start),
			                0);
		if (end == piece->end && step->range.end >= piece->covers.end)
			break;
	}
	return 0;
}

static void
begin_row(struct result *table, struct ndb_range range, const struct ndb_channel *channel)
{
	result_text(table, ndb_time_format(range.start).text);
	result_text(table, ndb_time_format(range.end).text);
	result_text(table, channel->source);
	result_int(table, channel->thread);
}

static int
compare_gaps(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	if (a->range.start != b->range.start)
		return a->range.start < b->range.start ? -1 : 1;
	return ndb_channel_compare(a->channel, b->channel);
}

static int
write_gaps(struct result *table, struct buffer *gaps, struct error *err)
{
	struct gap *gap = BUFFER_ITEMS(gaps, struct gap);
	const size_t count = BUFFER_COUNT(gaps, struct gap);
	int status = 0;

	if (count > 0)
		qsort(gap, count, sizeof *gap, compare_gaps);
	for (size_t i = 0; status == 0 && i < count; i++) {
		begin_row(table, gap[i].range, gap[i].channel);
		result_int(table, gap[i].lost);
		status = result_end_row(table, err);
	}
	return status;
}

static int
write_steps(struct result *table, const struct channel *channel, struct error *err)
{
	int status = 0;

	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&channel->steps, struct step); i++) {
		const struct step *step = BUFFER_ITEMS(&channel->steps, struct step) + i;
		const int64_t lost = step->counts[NDB_LOST], due = step->counts[NDB_PRESENT] + lost;

		begin_row(table, step->range, &channel->swept.name);
		result_int(table, step->counts[NDB_PRESENT]);
		result_int(table, step->counts[NDB_REPEATED]);
		result_int(table, lost);
		result_int(table, step->gaps);
		result_double(table, due > 0 ? (double)lost / (double)due : NAN);
		result_double(table, fmin((double)step->covered /
		                                  (double)(step->range.end - step->range.start),
		                          1));
		status = result_end_row(table, err);
	}
	return status;
}

int
ndb_query_losses(struct ndb_store *store, const struct ndb_query *query, struct error *err)
{
	const bool gaps = query->answer == NDB_GAPS;
	struct survey survey = {.query = query};
	const struct ndb_sweep sweep = {&query->filter, query->max_gap, sizeof(struct channel),
	                                gaps ? take_gap : take_piece, &survey};
	struct ndb_catalog catalog = {&query->selection, .keeps_other_targets = true};
	struct buffer channels = {0};
	bool ok = ndb_catalog_load(&catalog, store, &NDB_ALL_TIME, 1, err) == 0 &&
	          ndb_sweep(&catalog, &sweep, &channels, err) == 0;

	for (size_t i = 0; ok && !gaps && i < BUFFER_COUNT(&channels, struct channel *); i++)
		ok = make_steps(&survey, BUFFER_ITEMS(&channels, struct channel *)[i], err) == 0;
	struct result *table =
		ok ? result_open(query->output, gaps ? GAP_COLUMNS : SUMMARY_COLUMNS, err) : NULL;
	int status = table != NULL ? write_gaps(table, &survey.gaps, err) : -1;

	for (size_t i = 0; i < BUFFER_COUNT(&channels, struct channel *); i++) {
		struct channel *channel = BUFFER_ITEMS(&channels, struct channel *)[i];

		if (status == 0)
			status = write_steps(table, channel, err);
		buffer_free(&channel->steps);
	}
	buffer_free(&survey.gaps);
	ndb_channels_free(&channels);
	ndb_catalog_free(&catalog);
	return result_close(table, status, err);
}
