/* Separable interpolation kernels.  A sample is NaN if any tap is bad or off the image. */
#ifndef SLUICE_SKY_MAP_KERNEL_H
#define SLUICE_SKY_MAP_KERNEL_H

#include "sky/raster.h"
#include "sky/wcs/warp.h"

enum { SKY_PHASE_BITS = 10, SKY_PHASES = 1 << SKY_PHASE_BITS };

struct sky_taps {
	int count; /* along each axis */
	/* For each fraction of a pixel: `count` weights that sum to 1, then zeros. */
	_Alignas(32) float weights[SKY_PHASES][SKY_TAPS_MAX];
};

/* Any kernel but SKY_AREA. */
void sky_taps_make(struct sky_taps *taps, enum sky_kernel kernel);

/* For each pixel of a block: its first tap in the raster, and its rows of weights. */
struct sky_stencil {
	_Alignas(32) int32_t first[SKY_BLOCK_PIXELS];
	_Alignas(32) uint16_t phase_x[SKY_BLOCK_PIXELS], phase_y[SKY_BLOCK_PIXELS];
	int64_t ahead; /* from a tap to its like in the next block */
};

void sky_stencil_place(struct sky_stencil *stencil, const struct sky_block_map *map,
                       const struct sky_raster *raster, int taps);

void sky_interpolate(const struct sky_raster *raster, const struct sky_stencil *stencil,
                     const struct sky_taps *taps, float *values);

/* The same in plain C, whatever the processor. */
void sky_interpolate_plain(const struct sky_raster *raster, const struct sky_stencil *stencil,
                           const struct sky_taps *taps, float *values);

/* Replace each pixel by the largest under a kernel whose first tap it is. */
void sky_take_largest(struct sky_raster *raster, int taps);

#endif
