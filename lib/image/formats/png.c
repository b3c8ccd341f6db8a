/*
 * Grey images in PNG.  The values are the stored samples,
 * which libpng's simple interface would rescale and correct for gamma.
 */
#include <png.h>
#include <stdio.h>

#include "image/formats/image.h"

enum { AT_WIDTH = 16, AT_HEIGHT = 20, HEAD_BYTES = 24 };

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
take_samples(const struct image_file *file, uint16_t *samples, png_structp png, png_infop info,
             struct error *err)
{
	const size_t channels = png_get_channels(png, info);
	const int depth = png_get_bit_depth(png, info);
	png_bytepp rows = png_get_rows(png, info);

	for (size_t p = 0; p < (size_t)file->rows * file->cols; p++) {
		const png_byte *row = rows[p / file->cols];
		const size_t first = p % file->cols * channels;
		const unsigned grey = sample_at(row, first, depth);

		samples[p] = 0;
		if (channels % 2 == 0 && sample_at(row, first + channels - 1, depth) == 0)
			continue;
		if (channels >= 3 && (sample_at(row, first + 1, depth) != grey ||
		                      sample_at(row, first + 2, depth) != grey))
			return error_set(err,
			                 "row %zu, column %zu: a colour has no one value; use only "
			                 "black, white and grey",
			                 p / file->cols, p % file->cols);
		samples[p] = (uint16_t)grey;
	}
	return 0;
}

static int
decode(const struct image_file *file, uint16_t *samples, png_structp png, png_infop info,
       struct error *err)
{
	if (setjmp(png_jmpbuf(png)))
		return -1;
	png_set_user_limits(png, file->cols, file->rows);
	png_read_png(png, info, PNG_TRANSFORM_EXPAND, NULL);
	if (png_get_image_height(png, info) != file->rows ||
	    png_get_image_width(png, info) != file->cols)
		return error_set(err, "changed while it was read");
	return take_samples(file, samples, png, info, err);
}

static int
read_png(const struct image_file *file, uint64_t place, void *samples, struct error *err)
{
	FILE *stream = fopen(file->path, "rb");

	(void)place;
	if (stream == NULL)
		return error_system(err, "%s", file->path);
	png_structp png =
		png_create_read_struct(PNG_LIBPNG_VER_STRING, err, keep_error, drop_warning);
	png_infop info = png_create_info_struct(png);

	png_init_io(png, stream);
	const int status = info == NULL ? error_memory(err) : decode(file, samples, png, info, err);
	png_destroy_read_struct(&png, &info, NULL);
	fclose(stream);
	return status < 0 ? error_at(err, "%s", file->path) : 0;
}

static int
open_png(struct image_file *file, struct input *in, struct error *err)
{
	const ssize_t seen = input_want(in, HEAD_BYTES, err);
	const png_byte *head = (const png_byte *)input_bytes(in);

	if (seen < HEAD_BYTES)
		return seen < 0 ? -1 : error_set(err, "%s: cannot be read as PNG", file->path);
	file->type = (struct image_type){IMAGE_UNSIGNED, sizeof(uint16_t)};
	if (image_set_shape(file, png_get_uint_32(head + AT_HEIGHT),
	                    png_get_uint_32(head + AT_WIDTH), err) < 0)
		return -1;
	image_add_page(file, 0);
	return 0;
}

const struct image_format image_png_format = {open_png, read_png};
