/*
 * From pixels of the grid to pixels of one image.  wcslib is slow, so it is called only at the
 * nodes of bicubic cells, which are split until they are right to SKY_WARP_TOLERANCE.  Cells
 * start as patches, fixed squares of the grid, so a pixel does not depend on tiles or threads.
 */
#ifndef SLUICE_SKY_WCS_WARP_H
#define SLUICE_SKY_WCS_WARP_H

#include "sky/plan/plan.h"
#include "sky/wcs/wcs.h"

enum { SKY_PATCH = 4 * SKY_BLOCK };
#define SKY_WARP_TOLERANCE 2e-4  /* pixels of the image or of the grid, whichever are smaller */
#define SKY_TABLE_TOLERANCE 5e-3 /* the same with look-up tables, which have kinks */

/* For one thread.  A zeroed struct is ready for sky_warp_start(). */
struct sky_warp {
	const struct sky_grid *grid;
	const struct sky_image *image;
	struct sky_wcs *grid_wcs, *image_wcs;
	double area;     /* of a grid pixel, in image pixels, at the middle of the image */
	bool is_aligned; /* pixel centres fall on pixel centres */
	struct buffer cells;
};

/* Where the pixels of a block fall, as offsets from an image pixel; NaN for nowhere. */
struct sky_block_map {
	_Alignas(32) float x[SKY_BLOCK_PIXELS], y[SKY_BLOCK_PIXELS];
	int32_t origin_x, origin_y;
	int32_t ahead_x, ahead_y; /* a guess at how far off the next block lies, for prefetching */
};

/* The grid must be the same in every call. */
MUST_CHECK int sky_warp_start(struct sky_warp *warp, const struct sky_grid *grid,
                              const struct sky_image *image, struct error *err);
void sky_warp_free(struct sky_warp *warp);

/* Fill a buffer of struct sky_box with the patches that the image may touch, cut to the grid. */
MUST_CHECK int sky_warp_patches(struct sky_warp *warp, struct buffer *patches, struct error *err);

/* Prepare a patch for the functions below. */
MUST_CHECK int sky_warp_enter(struct sky_warp *warp, struct sky_box patch, struct error *err);

/* False only if no pixel of this part of the patch sees the image. */
bool sky_warp_touches(const struct sky_warp *warp, struct sky_box box);

/* Map the block whose first pixel is (x, y), with each pixel moved by `shift`. */
void sky_warp_block(struct sky_warp *warp, int64_t x, int64_t y, struct sky_point shift,
                    struct sky_block_map *map);

/*
 * Mark the pixels of the block where no polynomial fits, as round a pole, a seam or the rim of
 * the sky.  False, with the marks unset, if there are none.
 */
bool sky_warp_mark_bent(const struct sky_warp *warp, int64_t x, int64_t y, bool *marks);

/* The area of each pixel of the block, in image pixels. */
void sky_warp_areas(struct sky_warp *warp, int64_t x, int64_t y, float *areas);

#endif
