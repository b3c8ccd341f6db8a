#include "ndb/run.h"

#include <stdlib.h>

bool
ndb_run_set_start(struct ndb_run *run, ndb_wide ticks)
{
	const int64_t den = run->period.den;

	ticks += den / 2; /* so that rounding down gives the nearest nanosecond */
	if (ticks < 0 || ticks >= (ndb_wide)NDB_TIME_END * den)
		return false;
	run->start = (int64_t)(ticks / den);
	run->phase = (int64_t)(ticks - (ndb_wide)run->start * den);
	return true;
}

static bool
within(int64_t value, int64_t least, int64_t most)
{
	return value >= least && value <= most;
}

static bool
has_valid_times(const struct ndb_run *run)
{
	const int64_t num = run->period.num, den = run->period.den;

	return within(den, 1, NDB_DEN_MAX) && within(num, den, INT64_MAX / 2) &&
	       num <= (ndb_wide)NDB_PERIOD_MAX * den && within(run->phase, 0, den - 1) &&
	       within(run->start, 0, NDB_TIME_END - 1) &&
	       run->phase + (ndb_wide)(run->count - 1) * num <
	               (ndb_wide)(NDB_TIME_END - run->start) * den;
}

static bool
has_valid_places(const struct ndb_run *run)
{
	return within(run->offset, 0, NDB_OFFSET_MAX) && within(run->bytes, 1, NDB_FRAME_MAX) &&
	       within(run->burst, 1, run->count) && run->stride <= NDB_OFFSET_MAX &&
	       run->stride >= (ndb_wide)run->burst * run->bytes &&
	       (ndb_wide)(run->count - 1) * run->stride <= (ndb_wide)NDB_OFFSET_MAX * run->burst;
}

static bool
has_valid_cycle(const struct ndb_run *run)
{
	if (run->bands == 0)
		return run->pols == 0 && within(run->band, NDB_NONE, INT32_MAX) &&
		       within(run->pol, NDB_NONE, INT32_MAX);
	return within(run->bands, 1, NDB_CYCLE_MAX) && within(run->pols, 1, NDB_CYCLE_MAX) &&
	       within(run->band, 0, run->bands - 1) && within(run->pol, 0, run->pols - 1);
}

bool
ndb_run_is_valid(const struct ndb_run *run)
{
	return run->count >= 1 && within(run->thread, 0, NDB_THREADS - 1) && has_valid_times(run) &&
	       has_valid_places(run) && has_valid_cycle(run);
}

/* Long division is slow, and most periods are whole nanoseconds. */
static ndb_wide
divide(ndb_wide top, int64_t bottom)
{
	if (bottom == 1)
		return top;
	return top == (int64_t)top ? (int64_t)top / bottom : top / bottom;
}

int64_t
ndb_run_time(const struct ndb_run *run, int64_t index)
{
	const ndb_wide time = run->start + divide(run->phase + (ndb_wide)index * run->period.num,
	                                          run->period.den);

	return time < INT64_MAX ? (int64_t)time : INT64_MAX;
}

int64_t
ndb_run_offset(const struct ndb_run *run, int64_t index)
{
	if (run->burst == 1)
		return run->offset + index * run->stride;
	return run->offset + index / run->burst * run->stride + index % run->burst * run->bytes;
}

struct ndb_run
ndb_run_frame(const struct ndb_run *run, int64_t index)
{
	struct ndb_run frame = *run;

	frame.start = ndb_run_time(run, index);
	frame.phase = (int64_t)(run->phase + (ndb_wide)index * run->period.num -
	                        (ndb_wide)(frame.start - run->start) * run->period.den);
	frame.offset = ndb_run_offset(run, index);
	frame.count = frame.burst = 1;
	frame.stride = run->bytes;
	if (run->bands > 0) {
		const int64_t code = run->band * run->pols + run->pol + index;

		frame.band = code / run->pols % run->bands;
		frame.pol = code % run->pols;
	}
	return frame;
}

struct ndb_run
ndb_run_rewind(const struct ndb_run *run, int64_t count)
{
	const int64_t den = run->period.den, cycle = int_max(run->bands * run->pols, 1);
	const ndb_wide ticks =
		(ndb_wide)run->start * den + run->phase - (ndb_wide)count * run->period.num;
	struct ndb_run frame = ndb_run_frame(run, (cycle - count % cycle) % cycle);

	frame.start = (int64_t)(ticks / den);
	frame.phase = (int64_t)(ticks % den);
	return frame;
}

int64_t
ndb_run_due_since(const struct ndb_run *run, int64_t time)
{
	const ndb_wide ticks = (ndb_wide)(run->start - time) * run->period.den + run->phase;

	return ticks > 0 ? (int64_t)(ticks / run->period.num) : 0;
}

int64_t
ndb_run_index(const struct ndb_run *run, int64_t time)
{
	if (time <= run->start)
		return 0;
	const ndb_wide ticks = (ndb_wide)(time - run->start) * run->period.den - run->phase;
	const ndb_wide index = divide(ticks + run->period.num - 1, run->period.num);

	return index < run->count ? (int64_t)index : run->count;
}

/* How many of the codes from 0 up to `end`, through as many cycles as that takes, are wanted. */
static int64_t
codes_below(const struct ndb_run *run, int64_t end, const struct ndb_labels *wanted)
{
	const int64_t cycle = run->bands * run->pols, band = end % cycle / run->pols;
	const int64_t whole_bands =
		end / cycle * ndb_choice_count_below(&wanted->bands, run->bands) +
		ndb_choice_count_below(&wanted->bands, band);

	return whole_bands * ndb_choice_count_below(&wanted->pols, run->pols) +
	       ndb_choice_has(&wanted->bands, band) *
	               ndb_choice_count_below(&wanted->pols, end % run->pols);
}

static bool
is_wanted(const struct ndb_run *frame, const struct ndb_labels *wanted)
{
	return ndb_choice_has(&wanted->bands, frame->band) &&
	       ndb_choice_has(&wanted->pols, frame->pol);
}

int64_t
ndb_run_tally(const struct ndb_run *run, int64_t first, int64_t end,
              const struct ndb_labels *wanted)
{
	const int64_t code = run->band * run->pols + run->pol;

	if (end <= first)
		return 0;
	if (run->bands == 0 || ndb_labels_are_open(wanted))
		return is_wanted(run, wanted) ? end - first : 0;
	return codes_below(run, code + end, wanted) - codes_below(run, code + first, wanted);
}

int64_t
ndb_run_seek(const struct ndb_run *run, int64_t index, const struct ndb_labels *wanted)
{
	if (run->bands == 0 || ndb_labels_are_open(wanted))
		return is_wanted(run, wanted) ? index : run->count;
	const int64_t first_band = ndb_choice_next(&wanted->bands, 0),
		      first_pol = ndb_choice_next(&wanted->pols, 0);
	const int64_t code = (run->band * run->pols + run->pol + index) % (run->bands * run->pols);
	int64_t band = code / run->pols, pol = ndb_choice_next(&wanted->pols, code % run->pols);

	if (first_band >= run->bands || first_pol >= run->pols)
		return run->count;
	if (pol >= run->pols || !ndb_choice_has(&wanted->bands, band)) {
		band = ndb_choice_next(&wanted->bands, band + 1);
		band = band < run->bands ? band : run->bands + first_band;
		pol = first_pol;
	}
	return int_min(index + band * run->pols + pol - code, run->count);
}

bool
ndb_frames_agree(const struct ndb_run *a, const struct ndb_run *b, int64_t tolerance)
{
	return llabs(a->start - b->start) <= tolerance && a->thread == b->thread &&
	       a->band == b->band && a->pol == b->pol && a->bytes == b->bytes &&
	       a->period.num == b->period.num && a->period.den == b->period.den &&
	       a->bands == b->bands && a->pols == b->pols;
}
