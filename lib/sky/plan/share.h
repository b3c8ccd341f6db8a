/* Which images of a plan a mapper has been given. */
#ifndef SLUICE_SKY_PLAN_SHARE_H
#define SLUICE_SKY_PLAN_SHARE_H

#include "sky/plan/plan.h"

/*
 * Fill a buffer of size_t with the part's share of the images that the operands name, or with no
 * operands of all.  A file may have moved since it was planned: it is then known by its base
 * name, and the plan is changed to read it, and its maps, where they now lie.
 */
MUST_CHECK int sky_plan_share(struct sky_plan *plan, struct paths operands, struct part part,
                              struct buffer *images, struct error *err);

#endif
