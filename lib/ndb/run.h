/*
 * A run: frames of one thread in one file that follow a pattern, from which each
 * one's time, place, band and polarisation are derived.  See ndb(5).
 */
#ifndef SLUICE_NDB_RUN_H
#define SLUICE_NDB_RUN_H

#include "ndb/choice.h"
#include "ndb/clock.h"

#define NDB_OFFSET_MAX (INT64_C(1) << 56)

enum {
	NDB_NONE = -1, /* a band or polarisation that frames lack */
	NDB_THREADS = 1 << 16,
	NDB_CYCLE_MAX = 1 << 16,
	NDB_FRAME_MAX = INT32_MAX
};

/* A single frame is a run of one.  All members are int64_t, which the stored forms rely on. */
struct ndb_run {
	int64_t start; /* frame i is at start + floor((phase + i * num) / den) */
	int64_t count;
	int64_t offset;    /* frame i is at offset + i / burst * stride + i % burst * bytes */
	int64_t band, pol; /* of the first frame */
	int64_t thread;
	int64_t phase;
	int64_t stride, burst;
	struct ndb_ratio period;
	int64_t bytes;
	int64_t bands, pols; /* of the cycle, in which pol turns faster; 0 when there is none */
};

enum { NDB_RUN_NUMBERS = sizeof(struct ndb_run) / sizeof(int64_t) };

/* A span of time that includes its start and not its end. */
struct ndb_range {
	int64_t start, end;
};

/* The bands and polarisations that are wanted.  A zeroed struct wants all. */
struct ndb_labels {
	struct ndb_choice bands, pols;
};

static inline bool
ndb_labels_are_open(const struct ndb_labels *labels)
{
	return ndb_choice_is_open(&labels->bands) && ndb_choice_is_open(&labels->pols);
}

#define NDB_ALL_TIME ((struct ndb_range){0, NDB_TIME_END})

/* Set start and phase from a time in units of 1 / period.den ns; false if it is out of range. */
bool ndb_run_set_start(struct ndb_run *run, ndb_wide ticks);

/* Whether deriving frames from a run that came from outside is safe. */
bool ndb_run_is_valid(const struct ndb_run *run);

/* These take any index from 0, also past the end, as if the run went on. */
int64_t ndb_run_time(const struct ndb_run *run, int64_t index);
int64_t ndb_run_offset(const struct ndb_run *run, int64_t index);
struct ndb_run ndb_run_frame(const struct ndb_run *run, int64_t index);

/* The frame that was due `count` periods before the run, which must not be before 1970. */
struct ndb_run ndb_run_rewind(const struct ndb_run *run, int64_t count);

/* How many frames were due from `time`, which is not negative, up to the run's start. */
int64_t ndb_run_due_since(const struct ndb_run *run, int64_t time);

/* The first index whose time is not before `time`, up to the run's count. */
int64_t ndb_run_index(const struct ndb_run *run, int64_t time);

/* How many frames from `first` up to `end` are wanted. */
int64_t ndb_run_tally(const struct ndb_run *run, int64_t first, int64_t end,
                      const struct ndb_labels *wanted);

/* The first index from `index` on whose frame is wanted, up to the run's count. */
int64_t ndb_run_seek(const struct ndb_run *run, int64_t index, const struct ndb_labels *wanted);

/* Whether two single frames are alike but for their place, and for `tolerance` ns in time. */
bool ndb_frames_agree(const struct ndb_run *a, const struct ndb_run *b, int64_t tolerance);

/* Make a single frame the next of its run, which has it at `index`: ndb_run_frame(), but faster. */
static inline void
ndb_run_step(const struct ndb_run *run, int64_t index, struct ndb_run *frame)
{
	if (run->period.den == 1) {
		frame->start += run->period.num;
	} else {
		frame->start += (frame->phase + run->period.num) / run->period.den;
		frame->phase = (frame->phase + run->period.num) % run->period.den;
	}
	frame->offset =
		run->burst == 1 ? frame->offset + run->stride : ndb_run_offset(run, index + 1);
	if (run->bands > 0 && ++frame->pol == run->pols) {
		frame->pol = 0;
		frame->band = frame->band + 1 < run->bands ? frame->band + 1 : 0;
	}
}

static inline int64_t
ndb_run_last(const struct ndb_run *run)
{
	return ndb_run_time(run, run->count - 1);
}

/* The time at which its last frame is over. */
static inline int64_t
ndb_run_end(const struct ndb_run *run)
{
	return ndb_run_time(run, run->count);
}

/* Stamps closer than this are of the same frame. */
static inline int64_t
ndb_half_period(const struct ndb_run *run)
{
	return (run->period.num / run->period.den + 1) / 2;
}

#endif
