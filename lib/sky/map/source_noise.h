/*
 * Maps of variance that hold the photon noise of the sources.  As weights they would favour the
 * faint pixels of a star, and lose flux, so the variance of the background is split off.
 */
#ifndef SLUICE_SKY_MAP_SOURCE_NOISE_H
#define SLUICE_SKY_MAP_SOURCE_NOISE_H

#include "sky/map/exposure.h"

/*
 * Both meshes must be measured, and the sky not yet subtracted.  If the variances rise with the
 * signal, leave the background's in their place, and set `factors` and `has_source_noise`.
 * What is `asked` overrides that test.  If they fall, set `favours_sources`.
 */
MUST_CHECK int sky_split_source_noise(struct sky_exposure *exposure, enum sky_source_noise asked,
                                      struct error *err);

#endif
