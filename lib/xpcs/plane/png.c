/*
 * Planes in PNG, with the top row first.  The values are the stored samples,
 * which libpng's simple interface would rescale and correct for gamma.
 */
#include <png.h>
#include <stdio.h>

#include "xpcs/plane/formats.h"

/* A square of this side is within XPCS_PIXELS_MAX. */
enum { PNG_SIDE_MAX = 11000 };

static void
keep_error(png_structp png, png_const_charp text)
{
	error_fill(png_get_error_ptr(png), ERROR_DATA, "cannot be read as PNG (%s)", text);
	png_longjmp(png, 1);
}

static void
drop_warning(png_structp png, png_const_charp text)
{
	(void)png;
	(void)text;
}

static unsigned
sample_at(const png_byte *row, size_t index, int depth)
{
	return depth == 16 ? (unsigned)png_get_uint_16(row + 2 * index) : row[index];
}

/* Transparent pixels are 0. */
static int
take_samples(struct xpcs_plane *plane, png_structp png, png_infop info, struct error *err)
{
	const size_t channels = png_get_channels(png, info);
	const int depth = png_get_bit_depth(png, info);
	png_bytepp rows = png_get_rows(png, info);

	for (size_t p = 0; p < (size_t)plane->rows * plane->cols; p++) {
		const png_byte *row = rows[p / plane->cols];
		const size_t first = p % plane->cols * channels;
		const unsigned grey = sample_at(row, first, depth);

		if (channels % 2 == 0 && sample_at(row, first + channels - 1, depth) == 0)
			continue;
		if (channels >= 3 && (sample_at(row, first + 1, depth) != grey ||
		                      sample_at(row, first + 2, depth) != grey))
			return error_set(err,
			                 "row %zu, column %zu: a colour has no one value; use only "
			                 "black, white and grey",
			                 p / plane->cols, p % plane->cols);
		plane->values[p] = (float)grey;
	}
	return 0;
}

static int
decode(struct xpcs_plane *plane, png_structp png, png_infop info, struct error *err)
{
	if (setjmp(png_jmpbuf(png)))
		return -1;
	png_set_user_limits(png, PNG_SIDE_MAX, PNG_SIDE_MAX);
	png_read_png(png, info, PNG_TRANSFORM_EXPAND, NULL);
	if (xpcs_plane_allocate(plane, png_get_image_height(png, info),
	                        png_get_image_width(png, info), "PNG", err) < 0)
		return -1;
	return take_samples(plane, png, info, err);
}

int
xpcs_plane_read_png(struct xpcs_plane *plane, const char *path, struct error *err)
{
	FILE *file = fopen(path, "rb");

	if (file == NULL)
		return error_system(err, "%s", path);
	png_structp png =
		png_create_read_struct(PNG_LIBPNG_VER_STRING, err, keep_error, drop_warning);
	png_infop info = png_create_info_struct(png);

	png_init_io(png, file);
	const int status = info == NULL ? error_memory(err) : decode(plane, png, info, err);
	png_destroy_read_struct(&png, &info, NULL);
	fclose(file);
	return status < 0 ? error_at(err, "%s", path) : 0;
}
