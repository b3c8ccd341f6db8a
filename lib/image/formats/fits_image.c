/* The first image of a FITS file, through cfitsio. */
#include <fitsio.h>
#include <math.h>
#include <stdlib.h>

#include "image/formats/image.h"

enum { AXES_MAX = 8, EXACT_DIGITS = -17 };

static int
fits_failure(int status, const char *name, const char *what, struct error *err)
{
	char text[FLEN_STATUS];

	fits_get_errstatus(status, text);
	fits_clear_errmsg();
	return error_set(err, "%s: %s (%s)", name, what, text);
}

static int
find_first_image(struct image_file *file, fitsfile *fits, struct error *err)
{
	LONGLONG sizes[AXES_MAX] = {0};
	int status = 0, type = IMAGE_HDU, axes = 0, bitpix, unit;
	char card[FLEN_CARD];

	while (type != IMAGE_HDU ||
	       (fits_get_img_paramll(fits, AXES_MAX, &bitpix, &axes, sizes, &status) == 0 &&
	        axes == 0))
		if (fits_movrel_hdu(fits, 1, &type, &status) != 0)
			break;
	if (status != 0)
		return fits_failure(status, file->path, "holds no image", err);
	while (axes > 2 && axes <= AXES_MAX && sizes[axes - 1] == 1)
		axes--;
	if (axes != 2)
		return error_set(err, "%s: the image has %d axes, not 2", file->path, axes);
	file->type = (struct image_type){IMAGE_FLOAT, sizeof(double)};
	if (image_set_shape(file, (uint64_t)sizes[1], (uint64_t)sizes[0], err) < 0)
		return -1;
	image_add_page(file, (uint64_t)fits_get_hdu_num(fits, &unit));
	for (int i = 1; fits_read_record(fits, i, card, &status) == 0; i++)
		buffer_printf(&file->header, "%s\n", card);
	fits_clear_errmsg();
	return 0;
}

static int
open_fits(struct image_file *file, struct input *in, struct error *err)
{
	fitsfile *fits;
	int status = 0;

	(void)in;
	if (fits_open_diskfile(&fits, file->path, READONLY, &status) != 0)
		return fits_failure(status, file->path, "cannot be read as FITS", err);
	const int result = find_first_image(file, fits, err);
	fits_close_file(fits, &status);
	return result;
}

static int
read_fits(const struct image_file *file, uint64_t place, void *samples, struct error *err)
{
	fitsfile *fits;
	int status = 0, any_blank;

	if (fits_open_diskfile(&fits, file->path, READONLY, &status) != 0)
		return fits_failure(status, file->path, "cannot be read as FITS", err);
	fits_movabs_hdu(fits, (int)place, NULL, &status);
	fits_read_img(fits, TDOUBLE, 1, (LONGLONG)file->rows * file->cols, &(double){NAN}, samples,
	              &any_blank, &status);
	fits_close_file(fits, &status);
	return status == 0
	               ? 0
	               : fits_failure(status, file->path, "the image is cut short or damaged", err);
}

const struct image_format image_fits_format = {open_fits, read_fits};

/* In memory, since cfitsio overlooks a write that fails as it closes a file. */
int
image_write_fits(struct output *out, const float *values, uint32_t rows, uint32_t cols,
                 const char *content, const struct image_keyword *keywords, size_t keyword_count,
                 struct error *err)
{
	long sizes[] = {cols, rows};
	fitsfile *fits;
	void *bytes = NULL;
	size_t room = 0;
	LONGLONG size = 0;
	int status = 0;

	if (fits_create_memfile(&fits, &bytes, &room, sizeof(float) * cols * rows, realloc,
	                        &status) != 0)
		return fits_failure(status, output_name(out), "cannot be created", err);
	fits_create_img(fits, FLOAT_IMG, 2, sizes, &status);
	fits_write_key_str(fits, "CONTENT", content, "not of the sky", &status);
	for (const struct image_keyword *key = keywords; key < keywords + keyword_count; key++)
		if (!isnan(key->value))
			fits_write_key_dbl(fits, key->name, key->value, EXACT_DIGITS, key->comment,
			                   &status);
	fits_write_img(fits, TFLOAT, 1, sizes[0] * sizes[1], (float *)values, &status);
	fits_get_hduaddrll(fits, NULL, NULL, &size, &status);
	fits_close_file(fits, &status);
	status = status == 0 ? output_write(out, bytes, (size_t)size, err)
	                     : fits_failure(status, output_name(out), "cannot be written", err);
	free(bytes);
	return status;
}
