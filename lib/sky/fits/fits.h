/* Reading FITS files, plain, tile-compressed or packed, through cfitsio.  HDUs count from 0. */
#ifndef SLUICE_SKY_FITS_FITS_H
#define SLUICE_SKY_FITS_FITS_H

#include "sky/fits/cards.h"

enum { SKY_IMAGE_SIDE_MAX = 1 << 18, SKY_IMAGE_PIXELS_MAX = 1 << 30, SKY_HDUS_MAX = 1 << 16 };

struct sky_fits;

struct sky_hdu {
	int64_t width, height; /* 0 for a table or an HDU without data */
	int64_t planes;        /* the product of all further axes */
	bool is_sky;           /* set by sky_contents_read() */
	struct buffer header;  /* of the image itself, if it is tile-compressed */
};

/* Whether a file's first bytes are those of FITS, or of a packed file. */
bool sky_fits_starts(const char *bytes, size_t size);

/* How many of these threads may read FITS files: 1, with a note, if cfitsio is not reentrant. */
int sky_fits_threads(int threads);

/* The name is taken literally, with none of cfitsio's syntax. */
MUST_CHECK struct sky_fits *sky_fits_open(const char *path, struct error *err);
void sky_fits_close(struct sky_fits *fits);
const char *sky_fits_path(const struct sky_fits *fits);

/* Of a packed file only the start is inflated.  `header` is left empty for any other file. */
MUST_CHECK int sky_fits_peek(const char *path, struct buffer *header, struct error *err);

/* Go to an HDU and describe it: 1, 0 if the file has fewer, or -1.  Free hdu->header. */
MUST_CHECK int sky_fits_select(struct sky_fits *fits, int64_t number, struct sky_hdu *hdu,
                               struct error *err);

/* Pixels of the selected image, scaled and linear, with NaN for blanks; infinities may remain. */
MUST_CHECK int sky_fits_read(struct sky_fits *fits, int64_t first, int64_t count, float *pixels,
                             struct error *err);

/* The same without loss, for the bits of a mask. */
MUST_CHECK int sky_fits_read_doubles(struct sky_fits *fits, int64_t first, int64_t count,
                                     double *pixels, struct error *err);

#endif
