/* Resampling by exact overlap.  Areas are found in pixel coordinates, so no scale is too fine. */
#ifndef SLUICE_SKY_MAP_DRIZZLE_H
#define SLUICE_SKY_MAP_DRIZZLE_H

#include "sky/raster.h"
#include "sky/wcs/warp.h"

/* The area of a polygon that lies within the square of side `side` about `center`. */
double sky_overlap(const struct sky_point *corners, int count, struct sky_point center,
                   double side);

struct sky_drizzle {
	const struct sky_raster *pixels, *variances; /* the second may be NULL */
	double pixfrac;
	double area; /* of a typical grid pixel, in image pixels */
};

/* An overlap below this is taken for an error of rounding. */
static inline double
sky_drizzle_sliver(const struct sky_drizzle *drizzle)
{
	const double drop = drizzle->pixfrac * drizzle->pixfrac;

	return 1e-4 * (drizzle->area < drop ? drizzle->area : drop);
}

/*
 * Each image pixel shrinks to a drop of side `pixfrac`, and shares its weight among the grid
 * pixels under it.  `corners` maps their four corners, in order round them.  A value is a
 * weighted mean, or NaN, and its variance is the reciprocal of the weight.
 */
void sky_drizzle(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4],
                 float *values, float *variances);

/* The same for one grid pixel of any shape. */
void sky_drizzle_polygon(const struct sky_drizzle *drizzle, const struct sky_point *corners,
                         int count, float *value, float *variance);

/* And for the row that starts at pixel `first` of the block: pixel by pixel, in doubles. */
void sky_drizzle_row_plain(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4],
                           int first, float *values, float *variances);

#endif
