/* The sky of a whole image, measured in square cells and joined by a bicubic spline. */
#ifndef SLUICE_SKY_MAP_MESH_H
#define SLUICE_SKY_MAP_MESH_H

#include "base/buffer.h"
#include "sky/raster.h"

/* A zeroed struct is ready for sky_mesh_measure(). */
struct sky_mesh {
	int64_t side, columns, rows;
	double *levels, *noises; /* of the cells, row by row, after the median filter */
	double *raw_levels;      /* before it; NaN for a bad cell */
	double level, noise;     /* their medians; NaN if the image has no good pixel */
	struct buffer cells, scratch, basis;
};

/* Cells have `side` pixels; the median filter has `filter` cells, an odd number. */
MUST_CHECK int sky_mesh_measure(struct sky_mesh *mesh, const struct sky_raster *raster,
                                int64_t side, int64_t filter, struct error *err);
void sky_mesh_free(struct sky_mesh *mesh);

MUST_CHECK int sky_mesh_subtract(struct sky_mesh *mesh, struct sky_raster *raster,
                                 struct error *err);

/* The filtered levels along a row of pixels, joined by straight lines, which never overshoot. */
void sky_mesh_row(const struct sky_mesh *mesh, int64_t y, int64_t width, float *levels);

/*
 * The height of the highest bump that stands out from the other cells, above the plane that
 * fits them; 0 if there is none.  Such a bump is more likely a galaxy than sky.
 */
double sky_mesh_bump(struct sky_mesh *mesh);

/* The median over cells of noise^2 / level of `variances`: what makes that map absolute. */
double sky_mesh_variance_scale(struct sky_mesh *mesh, const struct sky_mesh *variances);

#endif
