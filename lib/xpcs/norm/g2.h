/* The g2 of a dynamic bin, in the whole run and in its segments, with errors; see qnorm(1). */
#ifndef SLUICE_XPCS_NORM_G2_H
#define SLUICE_XPCS_NORM_G2_H

#include "xpcs/norm/bins.h"

/* The groups of one dynamic bin. */
struct group_range {
	size_t first, end;
};

/* Fill in the bin's part of the products.  `scratch` has room for [lag][strip]. */
void xpcs_finish_g2(const struct bin_sums *sums, const struct xpcs_run *run, uint32_t qbin,
                    struct group_range groups, double *scratch, struct xpcs_products *products);

/* Three estimates of the variance of one value of g2. */
struct g2_variances {
	double measured; /* from the scatter of the data */
	double seen;     /* from Poisson's law for the coincidences of photons that were seen */
	double chance;   /* the same for those that a g2 of 1 would give */
};

/* The standard error from these.  `counts` says that the values are photon counts. */
double xpcs_g2_error(double g2, struct g2_variances variances, bool counts);

#endif
