/* How the division by a static bin's own mean intensity shortens the decay of its g2. */
#ifndef SLUICE_XPCS_NORM_BIAS_H
#define SLUICE_XPCS_NORM_BIAS_H

#include "xpcs/norm/bins.h"
#include "xpcs/norm/tables.h"

/* Warn if that matters for the table: the multi-tau g2 of the whole run, or of its segments. */
void xpcs_warn_of_bias(const struct bin_sums *sums, const struct xpcs_products *products,
                       enum xpcs_table table);

#endif
