/*
 * The multi-tau sums of a block while its run is still going on.  It keeps the
 * products so far, and of its past events only what later lags can still tell
 * apart: a few points per level at each end of the run.
 */
#ifndef SLUICE_XPCS_CORR_RUNNING_H
#define SLUICE_XPCS_CORR_RUNNING_H

#include "xpcs/corr/kernel.h"

/* Start `block` and add events to it, in order of frame.  The rest starts zeroed. */
struct running_block {
	struct block block;
	struct buffer g2, past,
		future; /* of float, [lag][XPCS_BLOCK]; the last two only with gaps */
};

/* Bring the sums from plan->since frames up to plan->frames, and leave them whole in `sums`. */
int running_update(struct running_block *running, const struct tau_plan *plan,
                   struct tau_sums *sums, struct error *err);

/* Call when a first gap appears, before any later events are added, with the last update's plan. */
int running_expect_gaps(struct running_block *running, const struct tau_plan *plan,
                        struct tau_sums *sums, struct error *err);
void running_free(struct running_block *running);

#endif
