/* Where an image lies on the sky. */
#ifndef SLUICE_SKY_WCS_OUTLINE_H
#define SLUICE_SKY_WCS_OUTLINE_H

#include "sky/plan/plan.h"
#include "sky/raster.h"
#include "sky/wcs/wcs.h"

/* Set the image's cap and pixel scale from its WCS and size. */
MUST_CHECK int sky_image_locate(struct sky_image *image, struct error *err);

/* Fill a buffer of struct sky_direction with points that span the image, edges included. */
MUST_CHECK int sky_image_sample(const struct sky_image *image, struct buffer *directions,
                                struct error *err);

/* Whether pixels that the WCS puts off the sky vary, as a filling of blanks or zeros does not. */
bool sky_has_data_off_sky(struct sky_wcs *wcs, const struct sky_raster *pixels);

/* The normalized sum; any direction if that vanishes. */
struct sky_direction sky_mean_direction(const struct sky_direction *directions, size_t count);

#endif
