/* The sky level and the noise of a part of an image, with its sources clipped away. */
#ifndef SLUICE_SKY_MAP_LEVEL_H
#define SLUICE_SKY_MAP_LEVEL_H

#include "sky/raster.h"

struct sky_level {
	double level, noise; /* the noise is 0 where nearly all pixels are equal */
	int64_t count;       /* of pixels that are not NaN; if 0, the others are NaN */
};

/*
 * Clip at 3 sd about the median until the sd settles.  The level is the mode, taken as
 * 2.5 median - 1.5 mean, or in a crowded field the median.
 */
struct sky_level sky_clipped_level(const struct sky_raster *raster, struct sky_box box);

/* The plain mean and sd. */
struct sky_level sky_plain_level(const struct sky_raster *raster, struct sky_box box);

#endif
