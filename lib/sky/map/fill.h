/* Isolated bad pixels: those with good ones on both sides, along a row or a column. */
#ifndef SLUICE_SKY_MAP_FILL_H
#define SLUICE_SKY_MAP_FILL_H

#include "sky/map/exposure.h"

/* Their share of the pixels that would otherwise be good, from a sample of the rows. */
double sky_isolated_share(const struct sky_raster *pixels);

/* Interpolate over them.  Each gets the largest variance of its neighbours. */
MUST_CHECK int sky_fill_isolated(struct sky_exposure *exposure, struct error *err);

#endif
