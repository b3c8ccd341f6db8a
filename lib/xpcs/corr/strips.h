/*
 * The error of g2, by a linearised jackknife over strips of pixels.  A strip's deviation is the
 * amount by which its pixels move the g2 of their group.  Strips of one number lie side by side
 * in neighbouring groups, so their deviations are added before they are squared: speckles that
 * cover several pixels, or several groups, then count once.
 */
#ifndef SLUICE_XPCS_CORR_STRIPS_H
#define SLUICE_XPCS_CORR_STRIPS_H

#include "xpcs/corr/kernel.h"

/* One lag's sums of G2, IP and IF. */
struct strip_moments {
	double g2[XPCS_STRIPS], past[XPCS_STRIPS], future[XPCS_STRIPS];
};

/* The sums of one group.  A zeroed struct has no lags. */
struct strip_sums {
	uint32_t masked[XPCS_STRIPS];
	struct buffer lags; /* of struct strip_moments */
};

/* Add lags whose sums are 0, until there are `lag_count`. */
MUST_CHECK int xpcs_strips_lengthen(struct strip_sums *sums, size_t lag_count, struct error *err);

static inline double
strips_total(const double values[XPCS_STRIPS])
{
	double totals[4] = {0};

	for (size_t strip = 0; strip < XPCS_STRIPS; strip += 4)
		for (size_t lane = 0; lane < 4; lane++)
			totals[lane] += values[strip + lane];
	return (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

/* Add to one strip's sums at a lag, and to the group's `total`. */
static inline void
strips_add_moments(struct strip_sums *sums, size_t lag, size_t strip,
                   const struct tau_moments *more, struct tau_moments *total)
{
	struct strip_moments *own = BUFFER_ITEMS(&sums->lags, struct strip_moments) + lag;

	own->g2[strip] += more->g2;
	own->past[strip] += more->past;
	own->future[strip] += more->future;
	tau_add_moments(total, more);
}

/* Add a placed block, with what xpcs_tau_take_moments() made of it, also to totals[lag]. */
void xpcs_strips_add(struct strip_sums *sums, const struct block *block,
                     const struct tau_moments *moments, struct tau_moments *totals);

/* Add to deviations[lag][strip].  The sums may have any unit: `totals` has the group's means. */
void xpcs_strips_deviate(const struct strip_sums *sums, const struct xpcs_group *group,
                         const struct tau_moments *totals, double *deviations);

#endif
