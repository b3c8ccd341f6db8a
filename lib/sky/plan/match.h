/* Matching skies: a plane for each image, such that all agree where they overlap. */
#ifndef SLUICE_SKY_PLAN_MATCH_H
#define SLUICE_SKY_PLAN_MATCH_H

#include "sky/map/bins.h"

/* Solve the planes from the bins of each image, and the input statistics in `header`. */
MUST_CHECK int sky_match_skies(struct sky_plan *plan, struct sky_binned *images,
                               const struct kv_header *header, int threads, struct error *err);

#endif
