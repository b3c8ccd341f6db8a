#include "sky/raster.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LINE_FLOATS = 16 };

int
sky_raster_shape(struct sky_raster *raster, int64_t width, int64_t height, struct error *err)
{
	const int64_t stride =
		((width + SKY_TAPS_MAX + LINE_FLOATS - 1) / LINE_FLOATS | 1) * LINE_FLOATS;
	const int64_t count = stride * (height + SKY_TAPS_MAX);

	if (count > INT32_MAX)
		return error_set(err, "the image is too large");
	if ((size_t)count * sizeof(float) > raster->capacity) {
		free(raster->pixels);
		*raster = (struct sky_raster){memory_aligned((size_t)count * sizeof(float), err), 0,
		                              0, 0, 0};
		if (raster->pixels == NULL)
			return -1;
		raster->capacity = (size_t)count * sizeof(float);
	}
	raster->width = (int32_t)width;
	raster->height = (int32_t)height;
	raster->stride = (int32_t)stride;
	for (int64_t y = 0; y < height + SKY_TAPS_MAX; y++)
		for (int64_t x = y < height ? width : 0; x < stride; x++)
			sky_row(raster, y)[x] = NAN;
	return 0;
}
