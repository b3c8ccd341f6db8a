/*
 * From a detector's frame counters and time stamps to each frame's place, and the period.
 * One wild value sets neither.
 */
#ifndef SLUICE_XPCS_FRAMES_CLOCK_H
#define SLUICE_XPCS_FRAMES_CLOCK_H

#include "base/buffer.h"

struct frame_mark {
	uint32_t counter; /* may wrap; writers that keep none repeat a value */
	double stamp_s;   /* NaN if there is none */
};

struct frame_stamp {
	int64_t frame;
	double stamp_s;
};

/* A zeroed struct is ready.  Free `stamps`. */
struct frame_clock {
	struct buffer stamps; /* of struct frame_stamp: one for each frame that was added */
	uint32_t first_counter, last_counter;
	bool counts; /* the counter has risen */
	bool is_quiet;
	bool has_restarted, has_warned;
};

/* Whether xpcs_clock_add() must see the next frame's mark to judge this one. */
bool xpcs_clock_needs_next(const struct frame_clock *clock, struct frame_mark mark);

/* Return the frame's place, from 0, or -1.  `next` is NULL for the last; `name` is the file's. */
MUST_CHECK int64_t xpcs_clock_add(struct frame_clock *clock, struct frame_mark mark,
                                  const struct frame_mark *next, const char *name,
                                  struct error *err);

/* The period that a buffer of stamps gives, or NaN.  Unless `name` is NULL, warn of a wild one. */
double xpcs_clock_period(const struct buffer *buffer, const char *name);

/* Sort at least one value, and return the middle one, or the lower of two. */
double xpcs_clock_median(double *values, size_t count);

/* Whether an event `gap` frames away from `events` others, which fill `span` frames, is wild. */
bool xpcs_clock_is_stray(int64_t gap, uint64_t events, int64_t span);

#endif
