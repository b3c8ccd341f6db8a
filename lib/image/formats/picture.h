/* Writing pictures as PNG, through libpng. */
#ifndef SLUICE_IMAGE_FORMATS_PICTURE_H
#define SLUICE_IMAGE_FORMATS_PICTURE_H

#include "image/palette.h"

enum { PICTURE_PIXELS_MAX = 1 << 28 };

/* The value of each is its number of bytes a pixel. */
enum picture_format { PICTURE_GREY = 1, PICTURE_RGB = 3, PICTURE_RGBA = 4 };

/* Rows from the top down, with no gaps. */
struct picture {
	size_t width, height;
	enum picture_format format;
	uint8_t *pixels;
};

/* `path` is NULL for standard output. */
MUST_CHECK int picture_write_png(const char *path, const struct picture *picture,
                                 struct error *err);

/* Colour `count` values as RGBA, with NaN transparent. */
void picture_paint(uint8_t *rgba, const float *values, size_t count,
                   const struct colour_scale *scale);

#endif
