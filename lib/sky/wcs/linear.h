/* The linear part of a WCS: its reference point, and the matrix from pixels to degrees. */
#ifndef SLUICE_SKY_WCS_LINEAR_H
#define SLUICE_SKY_WCS_LINEAR_H

#include "sky/fits/cards.h"

struct wcsprm;

/*
 * Add to `wcs`, which has its projection and distortion already, what wcslib has read from
 * `header` into `prm`: in one form, and for two axes.  With no `name`, nothing is warned of.
 */
MUST_CHECK int sky_write_linear(struct buffer *wcs, const struct wcsprm *prm,
                                const struct buffer *header, const char *name, struct error *err);

#endif
