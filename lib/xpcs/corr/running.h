/*
 * The multi-tau sums of a run that is still going on.  A block keeps the
 * products so far, and of its past events only what later lags can still tell
 * apart: a few points per level at each end of the run.
 */
#ifndef SLUICE_XPCS_CORR_RUNNING_H
#define SLUICE_XPCS_CORR_RUNNING_H

#include "xpcs/corr/kernel.h"

/* The rows of the lags that one update brought in: [block][lag][slot]. */
struct running_chunk {
	size_t first_lag, end_lag;
	float *rows;
};

/* Set `block_count`; the rest starts zeroed. */
struct running_sums {
	size_t block_count;
	struct buffer g2;           /* of struct running_chunk */
	struct buffer past, future; /* likewise; only with gaps */
};

/* Make room for a plan's lags, before the blocks are updated in any number of threads. */
MUST_CHECK int xpcs_running_prepare(struct running_sums *running, size_t lag_count, bool gaps,
                                    struct error *err);

/*
 * Bring a block, whose events were added in order of frame, from plan->since frames
 * up to plan->frames, and fill moments[strip of the block][lag] for the whole run.
 */
MUST_CHECK int xpcs_running_update(const struct running_sums *running, size_t index,
                                   struct block *block, const struct tau_plan *plan,
                                   struct tau_sums *scratch, struct tau_moments *moments,
                                   struct error *err);

/* Call when a first gap appears, before any later events are added, with the last update's plan. */
void xpcs_running_expect_gaps(const struct running_sums *running, size_t index,
                              const struct block *block, const struct tau_plan *plan);
void xpcs_running_free(struct running_sums *running);

#endif
