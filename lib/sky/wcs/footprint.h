/* The shapes that the pixels of the grid have on an image, where they are far from square. */
#ifndef SLUICE_SKY_WCS_FOOTPRINT_H
#define SLUICE_SKY_WCS_FOOTPRINT_H

#include "sky/wcs/warp.h"

enum { SKY_CORNERS_MAX = 256 };

/* In image pixels. */
struct sky_footprint {
	struct sky_point corners[SKY_CORNERS_MAX];
	int count;
	int jump; /* while it is traced: the corner before a seam that is yet to be recrossed, or -1
	           */
	double area;
};

/*
 * The most image pixels that lie between two rows or columns of the grid, at some probes.
 * Infinite if the image holds a pole or the rim of the grid's projection, where that tears the sky.
 */
double sky_widest_gap(struct sky_warp *warp);

/*
 * The part of a grid pixel that is on the sky; no corners if it holds the end of an image's seam.
 * Neighbours share their edges exactly, so that nothing is lost or counted twice.
 */
void sky_trace_pixel(struct sky_warp *warp, int64_t x, int64_t y, struct sky_footprint *footprint);

#endif
