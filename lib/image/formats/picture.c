#include "image/formats/picture.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/output.h"

enum { PAINT_LEVELS = 256 };

static png_uint_32
libpng_format(enum picture_format format)
{
	if (format == PICTURE_GREY)
		return PNG_FORMAT_GRAY;
	return format == PICTURE_RGB ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
}

static int
check_size(const char *name, size_t width, size_t height, struct error *err)
{
	if (width > 0 && height > 0 && width <= PICTURE_PIXELS_MAX / height)
		return 0;
	return error_set(err, "%s: a picture of %zu x %zu pixels; the limit is %d in all", name,
	                 width, height, PICTURE_PIXELS_MAX);
}

static int
write_png(struct output *out, const struct picture *picture, struct error *err)
{
	png_image image = {.version = PNG_IMAGE_VERSION,
	                   .width = (png_uint_32)picture->width,
	                   .height = (png_uint_32)picture->height,
	                   .format = libpng_format(picture->format)};

	if (check_size(output_name(out), picture->width, picture->height, err) < 0)
		return -1;
	if (output_is_terminal(out))
		return error_misuse(err, "will not write a picture to a terminal; use -o FILE.png");

	png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
	void *bytes = memory_zeros(size, 1, err);
	if (bytes == NULL)
		return -1;
	const int status =
		png_image_write_to_memory(&image, bytes, &size, 0, picture->pixels, 0, NULL)
			? output_write(out, bytes, size, err)
			: error_set(err, "%s: %s", output_name(out), image.message);
	free(bytes);
	return status;
}

int
picture_write_png(const char *path, const struct picture *picture, struct error *err)
{
	struct output *out = output_open(path, err);

	return out == NULL ? -1 : output_close(out, write_png(out, picture, err), err);
}

void
picture_paint(uint8_t *rgba, const float *values, size_t count, const struct colour_scale *scale)
{
	struct colour colours[PAINT_LEVELS];

	palette_fill(scale->palette, colours, PAINT_LEVELS);
	for (size_t i = 0; i < count; i++, rgba += 4) {
		const double place = palette_scale_place(scale, values[i]);
		const bool shown = !isnan(place);
		const struct colour colour =
			colours[shown ? lround(place * (PAINT_LEVELS - 1)) : 0];

		rgba[0] = colour.red;
		rgba[1] = colour.green;
		rgba[2] = colour.blue;
		rgba[3] = shown ? UINT8_MAX : 0;
	}
}
