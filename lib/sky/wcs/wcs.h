/*
 * Between pixels and the sky, through wcslib.  Pixel (0, 0) is the centre of the first pixel.
 * A struct sky_wcs serves one thread at a time.  What has no counterpart maps to NaN.
 */
#ifndef SLUICE_SKY_WCS_WCS_H
#define SLUICE_SKY_WCS_WCS_H

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "sky/wcs/frame.h"

struct sky_wcs;
struct wcsprm;

struct sky_point {
	double x, y;
};

/* `text` comes from sky_header_wcs().  The size of the image is 0 if it is not yet known. */
MUST_CHECK struct sky_wcs *sky_wcs_open(const char *text, int64_t width, int64_t height,
                                        struct error *err);
void sky_wcs_close(struct sky_wcs *wcs);

/* Every description that wcslib finds in the cards, as it stands there; free with wcsvfree(). */
MUST_CHECK int sky_wcs_parse(struct buffer *cards, struct wcsprm **all, int *count,
                             struct error *err);

const struct sky_frame *sky_wcs_frame(const struct sky_wcs *wcs);

/* Whether look-up tables of distortion apply. */
bool sky_wcs_has_tables(const struct sky_wcs *wcs);

void sky_wcs_to_sky(struct sky_wcs *wcs, const struct sky_point *pixels, size_t count,
                    struct sky_direction *directions);
void sky_wcs_to_pixels(struct sky_wcs *wcs, const struct sky_direction *directions, size_t count,
                       struct sky_point *pixels);

/* Whether the upper pole of the projection's own sphere is its middle. */
bool sky_wcs_is_zenithal(const struct sky_wcs *wcs);

/* The direction at this longitude and latitude of the projection's own sphere, in degrees. */
struct sky_direction sky_wcs_native(const struct sky_wcs *wcs, double phi, double theta);

/* Replace pixels of one image by those of another that see the same sky. */
void sky_wcs_transfer(struct sky_wcs *from, struct sky_wcs *to, struct sky_point *pixels,
                      size_t count);

/* The square root of a pixel's solid angle, in radians. */
double sky_wcs_scale(struct sky_wcs *wcs, struct sky_point pixel);

#endif
