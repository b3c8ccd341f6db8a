/* Images that do not belong with the rest, and would make an automatic grid huge. */
#ifndef SLUICE_SKY_PLAN_STRAYS_H
#define SLUICE_SKY_PLAN_STRAYS_H

#include "sky/plan/plan.h"

/* Refuse the first by name; or, if the job skips bad images, drop them all. */
MUST_CHECK int sky_refuse_strays(struct sky_plan *plan, struct error *err);

#endif
