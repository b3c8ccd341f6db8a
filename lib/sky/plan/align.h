/* --align and --match-flux: bringing images to the place and the scale of the first, by their
 * stars. */
#ifndef SLUICE_SKY_PLAN_ALIGN_H
#define SLUICE_SKY_PLAN_ALIGN_H

#include "sky/plan/plan.h"

/* If the first image has no WCS, its first pixel is put at 180, 0 with a side of this. */
#define SKY_MADE_UP_ARCSECONDS 0.01

/* Give each image that has no WCS one to start from. */
MUST_CHECK int sky_lend_wcs(struct sky_plan *plan, struct error *err);

/*
 * Correct the images, given a buffer of struct sky_star for each.  One that cannot be matched is
 * refused, or dropped if the job skips bad images.
 */
MUST_CHECK int sky_align(struct sky_plan *plan, const struct buffer *stars, int threads,
                         struct error *err);

#endif
