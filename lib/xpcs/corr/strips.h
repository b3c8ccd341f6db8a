/*
 * The error of g2, by a linearised jackknife over strips of pixels.  A strip's deviation is the
 * amount by which its pixels move the g2 of their group.  Strips of one number lie side by side
 * in neighbouring groups, so their deviations are added before they are squared: speckles that
 * cover several pixels, or several groups, then count once.
 */
#ifndef SLUICE_XPCS_CORR_STRIPS_H
#define SLUICE_XPCS_CORR_STRIPS_H

#include "xpcs/corr/kernel.h"

/* The sums of one group.  A zeroed struct is ready for xpcs_strips_start(). */
struct strip_sums {
	size_t lag_count;
	uint32_t masked[XPCS_STRIPS];
	struct buffer moments; /* of struct tau_moments: [strip][lag] */
};

/* Set all sums to 0. */
MUST_CHECK int xpcs_strips_start(struct strip_sums *sums, size_t lag_count, struct error *err);
void xpcs_strips_free(struct strip_sums *sums);

static inline struct tau_moments *
strip_moments(const struct strip_sums *sums, size_t strip)
{
	return BUFFER_ITEMS(&sums->moments, struct tau_moments) + strip * sums->lag_count;
}

/* Add a placed block, with what xpcs_tau_take_moments() made of it. */
void xpcs_strips_add(struct strip_sums *sums, const struct block *block,
                     const struct tau_moments *moments);

/* Set totals[lag] to the whole group's sums, and add to deviations[lag][strip]. */
void xpcs_strips_finish(const struct strip_sums *sums, const struct xpcs_group *group,
                        struct tau_moments *totals, double *deviations);

#endif
