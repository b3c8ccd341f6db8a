/* Multi-tau g2 from the sums of many runs, which are added before the division; see
 * xpcs-average(1). */
#ifndef SLUICE_XPCS_AVERAGE_POOL_H
#define SLUICE_XPCS_AVERAGE_POOL_H

#include "xpcs/average/mean.h"

/* A zeroed struct is ready. */
struct xpcs_pool {
	size_t runs, lag_count, group_count;
	struct xpcs_array groups, pairs; /* of the first run; see xpcs-results(5) */
	double *batches;                 /* [batch][lag]: a row of sums */
	struct xpcs_mean g2;             /* [lag][qbin] */
};

/*
 * Add a run, whose own curves are `g2`.  Returns 1, or -1, or 0 if the run has no sums that go with
 * the others, after which the pool is of no use.
 */
MUST_CHECK int xpcs_pool_add(struct xpcs_pool *pool, const struct xpcs_result *result,
                             struct xpcs_term g2, struct error *err);

/* Make pool->g2 that of all the runs. */
MUST_CHECK int xpcs_pool_finish(struct xpcs_pool *pool, struct error *err);
void xpcs_pool_free(struct xpcs_pool *pool);

#endif
