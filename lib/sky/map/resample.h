/* From an exposure to blocks of the grid, on the scale of the result. */
#ifndef SLUICE_SKY_MAP_RESAMPLE_H
#define SLUICE_SKY_MAP_RESAMPLE_H

#include "sky/map/exposure.h"
#include "sky/map/kernel.h"
#include "sky/map/layer.h"

/* For one thread.  Allocate it aligned and zeroed. */
struct sky_resampler {
	struct sky_exposure exposure;
	struct sky_warp warp;
	struct sky_entry entry; /* with no box; its file is borrowed from the plan */

	const struct sky_job *job;
	enum sky_kernel kernel;
	int samples;                     /* along each axis of a grid pixel */
	bool is_stretched;               /* the shape of the grid's pixels has forced SKY_AREA */
	const struct sky_raster *source; /* what is being resampled: pixels or factors */
	struct sky_taps taps;
	struct sky_block_map maps[4];
	struct sky_stencil stencil;
	struct sky_layer sample;
	bool has_traced, is_traced[SKY_BLOCK_PIXELS]; /* with SKY_AREA: pixels that are bent */
	float traced_areas[SKY_BLOCK_PIXELS];
	_Alignas(32) float areas[SKY_BLOCK_PIXELS];
};

/* Read the image.  After a failure, the entry is that of a skipped image. */
MUST_CHECK int sky_resampler_load(struct sky_resampler *resampler, const struct sky_job *job,
                                  const struct sky_image *image, struct error *err);
void sky_resampler_free(struct sky_resampler *resampler);

/* The block whose first pixel is (x, y), in the patch that the warp has entered. */
void sky_resample(struct sky_resampler *resampler, int64_t x, int64_t y, struct sky_layer *layer);

#endif
