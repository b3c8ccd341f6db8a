/* For clipping: the sky that is left in a block, and how steep the image is at each pixel. */
#ifndef SLUICE_SKY_REDUCE_SURROUNDINGS_H
#define SLUICE_SKY_REDUCE_SURROUNDINGS_H

#include "sky/map/layer.h"

/* The sky that is left in each layer: a level for the whole block. */
void sky_find_levels(const struct sky_stack *stack, enum sky_method method, float *levels);

/*
 * For each pixel of a block whose sky is 0, the largest difference from one within two pixels
 * along each axis.  Beyond the block, a source that stands out from `noise` goes on rising.
 */
void sky_find_steps(const float *values, float noise, float *steps);

#endif
