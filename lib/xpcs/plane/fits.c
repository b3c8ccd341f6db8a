/* Planes in FITS.  Row 0 is the first in the file, as in astropy's arrays. */
#include <fitsio.h>
#include <stddef.h>
#include <stdlib.h>

#include "xpcs/plane/formats.h"

enum { AXES_MAX = 8, EXACT_DIGITS = -17 };

static const struct {
	const char *name, *comment;
	size_t offset;
} KEYWORDS[] = {
	{"BEAMCOL", "[pixel] column of the beam, from 0", offsetof(struct xpcs_geometry, center_x)},
	{"BEAMROW", "[pixel] row of the beam, from 0", offsetof(struct xpcs_geometry, center_y)},
	{"DETDISTM", "[m] from sample to detector", offsetof(struct xpcs_geometry, distance_m)},
	{"PIXSIZEM", "[m] side of a pixel", offsetof(struct xpcs_geometry, pixel_m)},
	{"BEAMKEV", "[keV] energy of the photons", offsetof(struct xpcs_geometry, energy_kev)},
};

static double *
field_of(struct xpcs_geometry *geometry, size_t keyword)
{
	return (double *)(void *)((char *)geometry + KEYWORDS[keyword].offset);
}

static int
fits_failure(int status, const char *name, const char *what, struct error *err)
{
	char text[FLEN_STATUS];

	fits_get_errstatus(status, text);
	fits_clear_errmsg();
	return error_set(err, "%s: %s (%s)", name, what, text);
}

static int
read_first_image(struct xpcs_plane *plane, fitsfile *file, const char *path, struct error *err)
{
	LONGLONG sizes[AXES_MAX] = {0};
	int status = 0, type = IMAGE_HDU, axes = 0, bitpix, any_blank;

	while (type != IMAGE_HDU ||
	       (fits_get_img_paramll(file, AXES_MAX, &bitpix, &axes, sizes, &status) == 0 &&
	        axes == 0))
		if (fits_movrel_hdu(file, 1, &type, &status) != 0)
			break;
	if (status != 0)
		return fits_failure(status, path, "holds no image", err);
	while (axes > 2 && axes <= AXES_MAX && sizes[axes - 1] == 1)
		axes--;
	if (axes != 2)
		return error_set(err, "%s: the image has %d axes, not 2", path, axes);
	if (xpcs_plane_allocate(plane, (uint64_t)sizes[1], (uint64_t)sizes[0], path, err) < 0)
		return -1;
	if (fits_read_img(file, TFLOAT, 1, sizes[0] * sizes[1], &(float){NAN}, plane->values,
	                  &any_blank, &status) != 0)
		return fits_failure(status, path, "the image is cut short or damaged", err);
	for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
		double value;

		if (fits_read_key_dbl(file, KEYWORDS[i].name, &value, NULL, &(int){0}) == 0)
			*field_of(&plane->geometry, i) = value;
	}
	return 0;
}

int
xpcs_plane_read_fits(struct xpcs_plane *plane, const char *path, struct error *err)
{
	fitsfile *file;
	int status = 0;

	if (fits_open_diskfile(&file, path, READONLY, &status) != 0)
		return fits_failure(status, path, "cannot be read as FITS", err);
	const int result = read_first_image(plane, file, path, err);
	fits_close_file(file, &status);
	return result;
}

/* In memory, since cfitsio overlooks a write that fails as it closes a file. */
int
xpcs_plane_write_fits(const struct xpcs_plane *plane, struct output *out, struct error *err)
{
	struct xpcs_geometry geometry = plane->geometry;
	long sizes[] = {plane->cols, plane->rows};
	fitsfile *file;
	void *bytes = NULL;
	size_t room = 0;
	LONGLONG size = 0;
	int status = 0;

	if (fits_create_memfile(&file, &bytes, &room, sizeof(float) * plane->cols * plane->rows,
	                        realloc, &status) != 0)
		return fits_failure(status, output_name(out), "cannot be created", err);
	fits_create_img(file, FLOAT_IMG, 2, sizes, &status);
	fits_write_key_str(file, "CONTENT", "XPCS detector image", "not of the sky", &status);
	for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
		if (!isnan(*field_of(&geometry, i)))
			fits_write_key_dbl(file, KEYWORDS[i].name, *field_of(&geometry, i),
			                   EXACT_DIGITS, KEYWORDS[i].comment, &status);
	fits_write_img(file, TFLOAT, 1, sizes[0] * sizes[1], plane->values, &status);
	fits_get_hduaddrll(file, NULL, NULL, &size, &status);
	fits_close_file(file, &status);
	status = status == 0 ? output_write(out, bytes, (size_t)size, err)
	                     : fits_failure(status, output_name(out), "cannot be written", err);
	free(bytes);
	return status;
}
