/* A dynamic bin's g2 is a mean over its static bins, each of which decays at its own q. */
#ifndef SLUICE_XPCS_QMAP_SPREAD_H
#define SLUICE_XPCS_QMAP_SPREAD_H

#include <math.h>

#define XPCS_SPREAD_COLUMNS "q_rel_mean q_rel_sd"

/*
 * Of those q, weighted as g2 weights them; unknown unless the mean is above 0.  They are multiples
 * of the dynamic bin's q, so that they stay true if a user corrects the q of a table.
 */
struct xpcs_spread {
	double mean, deviation;
};

/* Add a value to a spread that has the weight *total.  Both start at 0. */
static inline void
xpcs_spread_add(struct xpcs_spread *spread, double *total, double value, double weight)
{
	const double share = weight / (*total += weight), step = value - spread->mean;

	spread->mean += share * step;
	spread->deviation =
		sqrt((1 - share) * (spread->deviation * spread->deviation + share * step * step));
}

/* As tables give it: NaN if unknown, and rounded far below its effect on a fit. */
static inline struct xpcs_spread
xpcs_spread_rounded(struct xpcs_spread spread)
{
	const double parts = spread.mean > 0 ? 1e5 : NAN;

	return (struct xpcs_spread){round(spread.mean * parts) / parts,
	                            round(spread.deviation * parts) / parts};
}

#endif
