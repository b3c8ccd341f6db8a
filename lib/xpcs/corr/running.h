/*
 * The multi-tau sums of a run that is still going on, brought up to date one window of frames at
 * a time.  A pixel carries only its last few points on each level; the sums are those of strips.
 */
#ifndef SLUICE_XPCS_CORR_RUNNING_H
#define SLUICE_XPCS_CORR_RUNNING_H

#include "xpcs/corr/strips.h"

/* A zeroed struct is ready, once `tail` is started and placed. */
struct running_block {
	struct block tail; /* the masks, and the events that the pair kernel will need again */
	/* Of its group, or NULL.  All leave the cache between windows, so each fetches the next. */
	const struct running_block *next;
	uint32_t split;
	size_t events;
	struct tau_carry carry;
	double totals[XPCS_BLOCK];
};

/* Sums of points, not yet divided.  A zeroed struct is ready. */
struct running_group {
	struct strip_sums strips;
	double squares;
	struct buffer marks;    /* of double: [level][point % (2 dpl + 1)][strip], all before it */
	struct buffer segments; /* of double */
	struct buffer segment_lags; /* of struct tau_moments: [segment][segment lag] */
};

/* One thread's window on one group.  A zeroed struct is ready. */
struct running_window {
	const struct tau_plan *plan;
	struct running_group *group;
	size_t pixels;      /* that are not masked */
	size_t masked_late; /* masked in this window, with earlier counts in the sums */
	struct block block;
	struct tau_sums sums;
	double *intensity;
	struct buffer before; /* of double: [cut][strip], the total of all earlier frames */
	struct buffer products,
		segment_products; /* of double: [lag][strip], [segment][segment lag] */
};

/*
 * To add frames plan->since to plan->frames - 1 to a group: start, add each of its blocks with the
 * `records` (of struct kv_record) of those frames, in order, and end.  The plan is a window's.
 * The group's total in each of the frames is added to `intensity`.
 */
MUST_CHECK int xpcs_running_start(struct running_window *window, const struct tau_plan *plan,
                                  struct running_group *group, double *intensity,
                                  struct error *err);
MUST_CHECK int xpcs_running_add(struct running_window *window, struct running_block *block,
                                const struct buffer *records,
                                const struct xpcs_event_tables *tables, struct error *err);
void xpcs_running_end(struct running_window *window);

/* The sum of all the group's values. */
double xpcs_running_total(const struct running_group *group, const struct tau_plan *plan);

/* Fill lags[lag], and if the plan has segments, segment_lags[segment][segment lag]. */
void xpcs_running_means(const struct running_group *group, const struct tau_plan *plan,
                        struct tau_moments *lags, struct tau_moments *segment_lags);

void xpcs_running_block_free(struct running_block *block);
void xpcs_running_group_free(struct running_group *group);
void xpcs_running_window_free(struct running_window *window);

#endif
