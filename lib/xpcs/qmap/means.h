/* A bin's coordinates as the means over the pixels that it keeps. */
#ifndef SLUICE_XPCS_QMAP_MEANS_H
#define SLUICE_XPCS_QMAP_MEANS_H

#include "xpcs/qmap/coordinates.h"

/*
 * Give the bins of a map whose geometry is known their means.  Phi repeats `symmetry`
 * times round the beam.
 */
MUST_CHECK int xpcs_qmap_take_means(struct xpcs_qmap *qmap, int64_t symmetry, struct error *err);

/*
 * How far, as a share, the q of a ring lies at worst from the mean over its pixels; a quick
 * estimate.  NaN if the map has no rings, or its geometry is not the one that they were cut by.
 */
double xpcs_qmap_worst_q(const struct xpcs_qmap *qmap);

/* The q that diffusion is measured along: qr if that is one of the axes, and otherwise q. */
static inline double
xpcs_diffusion_q(const struct xpcs_bin *bin, const enum xpcs_coordinate axes[2])
{
	return axes[0] == XPCS_QR ? bin->along[0] : axes[1] == XPCS_QR ? bin->along[1] : bin->q;
}

/* Give each dynamic bin the spread of its static bins. */
MUST_CHECK int xpcs_qmap_find_spreads(struct xpcs_qmap *qmap, struct error *err);

#endif
