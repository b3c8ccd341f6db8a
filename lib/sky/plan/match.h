/* Matching skies: a plane for each image, such that all agree where they overlap. */
#ifndef SLUICE_SKY_PLAN_MATCH_H
#define SLUICE_SKY_PLAN_MATCH_H

#include "sky/plan/plan.h"

/* Solve an unsolved plan by reading its images here. */
MUST_CHECK int sky_match_images(struct sky_plan *plan, int threads, size_t memory,
                                struct error *err);

/* Solve it from the bins that mappers have made of them, in any order. */
MUST_CHECK int sky_match_stream(struct sky_plan *plan, struct kv_reader *reader, int threads,
                                struct error *err);

#endif
