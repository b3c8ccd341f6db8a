/* The stars of an image, found by SEP: all that is needed to align it and to match its flux. */
#ifndef SLUICE_SKY_MAP_STARS_H
#define SLUICE_SKY_MAP_STARS_H

#include "sky/map/exposure.h"

/* The key is the image's number. */
#define SKY_STARS_KIND "coadd.stars"
#define SKY_STARS_TABLE "stars"
#define SKY_STARS_LAYOUT "x:f64,y:f64,position_error:f64,flux:f64,flux_error:f64"

enum { SKY_STARS_MAX = 1000 };

/* In the image's own pixels, counted from 0, and units. */
struct sky_star {
	double x, y, position_error;
	double flux, flux_error; /* the error is NaN if the star is saturated or not all there */
	double peak;             /* not kept in streams */
};

/* Add a row for each of the brightest stars.  The sky must be subtracted; the pixels are spoilt. */
MUST_CHECK int sky_find_stars(struct sky_exposure *exposure, const struct sky_image *image,
                              struct kv_batch *batch, struct error *err);

/* Append the rows of a record to a buffer of struct sky_star, and keep that brightest first. */
MUST_CHECK int sky_stars_add(struct buffer *stars, const struct kv_header *header,
                             const struct kv_record *record, struct error *err);

#endif
