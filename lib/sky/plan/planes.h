/* One least-squares problem for the planes of all images, from the differences of pairs. */
#ifndef SLUICE_SKY_PLAN_PLANES_H
#define SLUICE_SKY_PLAN_PLANES_H

#include "sky/plan/plan.h"

/* The weighted normal equations of image `a` less image `b`, in grid pixels from `center`. */
struct sky_overlap {
	size_t a, b;
	double center[2];
	struct sky_plane_fit fit;
};

/*
 * Set the plane of each image, about its origin.  `stiffness` weighs each image's slopes
 * against 0, which settles those that the overlaps leave open.  Within each group of images that
 * overlaps connect, levels and slopes average 0.  `groups` names one image of each image's group.
 */
MUST_CHECK int sky_solve_planes(struct sky_plan *plan, const struct sky_overlap *overlaps,
                                size_t count, const double *stiffness, const size_t *groups,
                                struct error *err);

#endif
