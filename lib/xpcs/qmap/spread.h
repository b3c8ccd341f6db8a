/* A dynamic bin's g2 is a mean over its pixels, each of which decays at its own q and phi. */
#ifndef SLUICE_XPCS_QMAP_SPREAD_H
#define SLUICE_XPCS_QMAP_SPREAD_H

#include <math.h>

#define XPCS_SPREAD_COLUMNS "q_rel_mean q_rel_sd q_skew phi_sd"

enum { XPCS_SPREAD_VALUES = 4 };

struct xpcs_spread {
	/*
	 * Of q, weighted as g2 weights it; unknown unless the mean is above 0.  They are multiples
	 * of the dynamic bin's q, so that they stay true if a user corrects the q of a table.
	 */
	double mean, deviation;
	double skew;   /* the third moment about the mean, over the cube of the deviation */
	double phi_sd; /* in degrees; above 0 only for a sector */
};

_Static_assert(sizeof(struct xpcs_spread) == sizeof(double[XPCS_SPREAD_VALUES]), "a row of values");

/* Add the q of a part to a spread that has the weight *total.  Both start at 0. */
static inline void
xpcs_spread_add(struct xpcs_spread *spread, double *total, struct xpcs_spread part, double weight)
{
	const double share = weight / (*total += weight), step = part.mean - spread->mean;
	const double old = pow(spread->deviation, 2), new = pow(part.deviation, 2),
		     mix = share *(1 - share);
	const double variance = (1 - share) * old + share * new + mix *step *step;
	const double third = (1 - share) * spread->skew * pow(old, 1.5) +
	                     share * part.skew * pow(new, 1.5) +
	                     mix * step * ((1 - 2 * share) * step * step + 3 * (new - old));

	spread->mean += share * step;
	spread->deviation = sqrt(variance);
	spread->skew = variance > 0 ? third / pow(variance, 1.5) : 0;
}

/* As tables give it: NaN if unknown, and rounded far below its effect on a fit. */
static inline struct xpcs_spread
xpcs_spread_rounded(struct xpcs_spread spread)
{
	const double parts = spread.mean > 0 ? 1e5 : NAN;

	return (struct xpcs_spread){round(spread.mean * parts) / parts,
	                            round(spread.deviation * parts) / parts,
	                            round(spread.skew * (parts / 1000)) / (parts / 1000) + 0.0,
	                            spread.phi_sd > 0 ? round(spread.phi_sd * 100) / 100 : NAN};
}

#endif
