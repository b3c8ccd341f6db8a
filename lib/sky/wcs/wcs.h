/*
 * Between pixels and the sky, through wcslib.  Pixel (0, 0) is the centre of the first pixel.
 * A struct sky_wcs serves one thread at a time.  What has no counterpart maps to NaN.
 */
#ifndef SLUICE_SKY_WCS_WCS_H
#define SLUICE_SKY_WCS_WCS_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "sky/wcs/frame.h"

struct sky_wcs;

struct sky_point {
	double x, y;
};

/* `text` comes from sky_header_wcs(). */
MUST_CHECK struct sky_wcs *sky_wcs_open(const char *text, struct error *err);
void sky_wcs_close(struct sky_wcs *wcs);

/*
 * wcslib takes a pixel of a cylindrical map to be off the sky if it is over 180 degrees from the
 * reference point.  If an image has such pixels, move that point to its middle.
 */
MUST_CHECK int sky_wcs_unwrap(char **text, int64_t width, int64_t height, struct error *err);

const struct sky_frame *sky_wcs_frame(const struct sky_wcs *wcs);

/* Whether look-up tables of distortion apply. */
bool sky_wcs_has_tables(const struct sky_wcs *wcs);

void sky_wcs_to_sky(struct sky_wcs *wcs, const struct sky_point *pixels, size_t count,
                    struct sky_direction *directions);
void sky_wcs_to_pixels(struct sky_wcs *wcs, const struct sky_direction *directions, size_t count,
                       struct sky_point *pixels);

/* Replace pixels of one image by those of another that see the same sky. */
void sky_wcs_transfer(struct sky_wcs *from, struct sky_wcs *to, struct sky_point *pixels,
                      size_t count);

/* The square root of a pixel's solid angle, in radians. */
double sky_wcs_scale(struct sky_wcs *wcs, struct sky_point pixel);

#endif
