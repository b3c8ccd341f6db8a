/* Finding the beam in a mean image whose pattern is round. */
#ifndef SLUICE_XPCS_QMAP_CENTER_H
#define SLUICE_XPCS_QMAP_CENTER_H

#include "xpcs/qmap/qmap.h"

/*
 * Set the map's beam from its sound pixels, and *error to the standard error in pixels.
 * Fails if the image does not fix the beam to half a pixel.
 */
MUST_CHECK int xpcs_find_center(struct xpcs_qmap *qmap, const float *mean, double *error,
                                struct error *err);

#endif
