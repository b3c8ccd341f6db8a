/* The rounds of mapping that come before the last: one for stars, then one for the skies. */
#ifndef SLUICE_SKY_PLAN_SOLVE_H
#define SLUICE_SKY_PLAN_SOLVE_H

#include "sky/plan/plan.h"

/* Do all that a draft still needs, by reading its images here. */
MUST_CHECK int sky_solve_images(struct sky_plan *plan, int threads, size_t memory,
                                struct error *err);

/* Do its next round from what mappers have made of them, in any order. */
MUST_CHECK int sky_solve_stream(struct sky_plan *plan, struct kv_reader *reader, int threads,
                                struct error *err);

#endif
