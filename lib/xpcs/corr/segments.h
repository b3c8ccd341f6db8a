/* A group's intensity and g2 in each time segment, as if that were a run of its own. */
#ifndef SLUICE_XPCS_CORR_SEGMENTS_H
#define SLUICE_XPCS_CORR_SEGMENTS_H

#include "kv/batch.h"
#include "xpcs/corr/plan.h"

/*
 * Add rows to the batches of the tables `segments` and `segment_lags`.  `series`
 * has the group's total in each frame, and is used up; `good` is scratch space
 * of the same length; `products` is as
 * tau_sums.segment_g2, over the group.
 */
void xpcs_segments_tabulate(const struct tau_plan *plan, double *series, float *good,
                            const double *products, struct kv_batch *sums, struct kv_batch *lags);

#endif
