#include "xpcs/frames/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/report.h"

enum {
	JUMP_MAX = 1 << 20,
	UNTIMED_JUMP_MAX = 1000, /* believed at an end of a file that has no time stamps */
	SLOPES_MAX = 512,
	STRAY_GAP_LEAST = 64,
	STRAY_EVENTS_MISSED = 100
};

static int
compare_doubles(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double
xpcs_clock_median(double *values, size_t count)
{
	qsort(values, count, sizeof *values, compare_doubles);
	return values[(count - 1) / 2];
}

static double
slope(const struct frame_stamp *from, const struct frame_stamp *to)
{
	const double value = (to->stamp_s - from->stamp_s) / (double)(to->frame - from->frame);

	return isnan(value) ? HUGE_VAL : value;
}

static void
warn_of_stamp(const struct frame_stamp *stamps, size_t count, double period_s, const char *name)
{
	size_t worst = 1, uneven = 0;

	for (size_t i = 1; i < count; i++)
		uneven += fabs(slope(&stamps[i - 1], &stamps[i]) - period_s) > period_s / 2;
	for (size_t i = 2; i < count; i++)
		if (fabs(slope(&stamps[i - 1], &stamps[i]) - period_s) >
		    fabs(slope(&stamps[worst - 1], &stamps[worst]) - period_s))
			worst = i;
	const struct frame_stamp *odd = worst == 1 ? stamps : &stamps[worst];
	/* One wild stamp spoils two steps, or one at an end. */
	if (uneven > 2 || (uneven == 1 && worst > 1 && worst + 1 < count))
		report_warning("%s: its time stamps are uneven, most of all before frame %" PRId64
		               ", but all frames are taken to be %g s apart; if the run paused, "
		               "take each piece with --start and --end",
		               name, odd->frame, period_s);
	else
		report_warning("%s: the time stamp of frame %" PRId64
		               " is out of step; the others give a "
		               "period of %g s, which is used for all frames",
		               name, odd->frame, period_s);
}

/*
 * Stamps jitter, so the best period is their mean step.  It rests on the first and the last
 * alone, and gives way to the median of many shorter slopes if the two disagree.
 */
double
xpcs_clock_period(const struct buffer *buffer, const char *name)
{
	const struct frame_stamp *stamps = BUFFER_ITEMS(buffer, struct frame_stamp);
	const size_t count = BUFFER_COUNT(buffer, struct frame_stamp);
	double slopes[SLOPES_MAX];
	char digits[32];

	if (count < 2)
		return NAN;
	const size_t lag = size_max(count / 8, 1), used = size_min(count - lag, SLOPES_MAX);
	for (size_t i = 0; i < used; i++) {
		const struct frame_stamp *from = stamps + i * (count - lag) / used;

		slopes[i] = slope(from, from + lag);
	}
	const double typical = xpcs_clock_median(slopes, used);
	if (!(typical > 0 && isfinite(typical)))
		return NAN;
	for (size_t i = 0; i < used; i++)
		slopes[i] = fabs(slopes[i] - typical);
	const double span = (double)(stamps[count - 1].frame - stamps->frame);
	const double mean = slope(stamps, stamps + count - 1);
	const bool agree =
		mean > 0 && fabs(mean - typical) <=
				    fmax(3 * xpcs_clock_median(slopes, used), 0.5 * typical / span);

	if (!agree && name != NULL)
		warn_of_stamp(stamps, count, typical, name);
	/* Stamps give no more than seven digits. */
	snprintf(digits, sizeof digits, "%.6e", agree ? mean : typical);
	return strtod(digits, NULL);
}

static int64_t
step_between(uint32_t from, uint32_t to)
{
	return (int32_t)(to - from);
}

bool
xpcs_clock_needs_next(const struct frame_clock *clock, struct frame_mark mark)
{
	const int64_t step = step_between(clock->last_counter, mark.counter);

	return clock->stamps.size > 0 && step != 1 && (step != 0 || clock->counts);
}

/* Whether frames are too close in time for `step` to be true. */
static bool
is_too_soon(int64_t step, double elapsed_s, double period_s)
{
	return period_s > 0 && isfinite(period_s)
	               ? step > 2 && elapsed_s < (double)step * period_s / 2
	               : step > UNTIMED_JUMP_MAX;
}

/* The frame, this one or the first, whose counter is wild; or -1. */
static int64_t
find_wild(const struct frame_clock *clock, const struct frame_stamp *last, struct frame_mark mark,
          const struct frame_mark *next)
{
	const int64_t step = step_between(clock->last_counter, mark.counter);
	const double elapsed_s = mark.stamp_s - last->stamp_s;

	if (next == NULL)
		return is_too_soon(step, elapsed_s, xpcs_clock_period(&clock->stamps, NULL))
		               ? last->frame + 1
		               : -1;
	const int64_t across = step_between(clock->last_counter, next->counter);
	if (across == 2 || (across >= 0 && across < step))
		return last->frame + 1;
	if (last->frame == 0 && across == step + 1 &&
	    (step < 0 || is_too_soon(step, elapsed_s, next->stamp_s - mark.stamp_s)))
		return 0;
	return -1;
}

/* How far this frame lies after the last. */
static int64_t
advance(struct frame_clock *clock, const struct frame_stamp *last, struct frame_mark mark,
        const struct frame_mark *next, const char *name)
{
	const int64_t wild =
		xpcs_clock_needs_next(clock, mark) ? find_wild(clock, last, mark, next) : -1;

	if (wild >= 0 && !clock->has_warned && !clock->is_quiet)
		report_warning("%s: the counter of frame %" PRId64
		               " is out of step with the others, "
		               "and is ignored",
		               name, wild);
	clock->has_warned |= wild >= 0;
	if (wild == 0)
		clock->first_counter = clock->last_counter = mark.counter - 1;
	if (wild > 0)
		mark.counter =
			clock->last_counter +
			(clock->counts || (next != NULL && next->counter != clock->last_counter));
	const int64_t step = step_between(clock->last_counter, mark.counter);
	if (step < 0 && !clock->has_restarted && !clock->is_quiet)
		report_warning("%s: the frame counter starts again after frame %" PRId64
		               "; the frames are taken to follow at once",
		               name, last->frame);
	clock->has_restarted |= step < 0;
	clock->counts |= step > 0;
	clock->last_counter = mark.counter;
	return int_max(step, 1);
}

int64_t
xpcs_clock_add(struct frame_clock *clock, struct frame_mark mark, const struct frame_mark *next,
               const char *name, struct error *err)
{
	const size_t count = BUFFER_COUNT(&clock->stamps, struct frame_stamp);
	struct frame_stamp stamp = {0, mark.stamp_s};

	if (count == 0) {
		clock->first_counter = clock->last_counter = mark.counter;
	} else {
		const struct frame_stamp *last =
			BUFFER_ITEMS(&clock->stamps, struct frame_stamp) + count - 1;

		stamp.frame = last->frame + advance(clock, last, mark, next, name);
		if (stamp.frame - last->frame > JUMP_MAX)
			return error_set(
				err,
				"%s: the frame counter jumps by over a million after frame "
				"%" PRId64 "; the file is damaged",
				name, last->frame);
	}
	buffer_append(&clock->stamps, &stamp, sizeof stamp);
	return buffer_check(&clock->stamps, err) < 0 ? -1 : stamp.frame;
}

bool
xpcs_clock_is_stray(int64_t gap, uint64_t events, int64_t span)
{
	return gap >= STRAY_GAP_LEAST &&
	       (double)gap * (double)events > STRAY_EVENTS_MISSED * (double)span;
}
