/* An image in memory, with NaN for bad pixels. */
#ifndef SLUICE_SKY_RASTER_H
#define SLUICE_SKY_RASTER_H

#include "base/error.h"
#include "sky/numbers.h"

enum { SKY_TAPS_MAX = 8 };

/*
 * Rows are padded to an odd number of cache lines, so that a column does not crowd into one set
 * of the cache.  SKY_TAPS_MAX rows of NaN follow the last, for kernels that miss the image.
 */
struct sky_raster {
	float *pixels;
	int32_t width, height, stride;
	size_t capacity; /* bytes */
};

/* Give a raster, which may be zeroed, a new shape and unset pixels.  Free raster->pixels. */
MUST_CHECK int sky_raster_shape(struct sky_raster *raster, int64_t width, int64_t height,
                                struct error *err);

static inline float *
sky_row(const struct sky_raster *raster, int64_t y)
{
	return raster->pixels + y * raster->stride;
}

/* A turned block crosses the rows in a way that no processor foresees.  Any index will do. */
static inline void
sky_prefetch(const float *pixels, int64_t index)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array */
	__builtin_prefetch((void *)((uintptr_t)pixels + (uintptr_t)index * sizeof *pixels), 0, 2);
}

#endif
