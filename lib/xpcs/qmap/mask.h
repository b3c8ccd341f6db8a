/*
 * Taking pixels out of a map before it is cut.  X is the column and Y the row, and
 * a pixel is in a shape if its centre is, or is on the edge.  Each function returns
 * how many sound pixels it took out, or -1.
 */
#ifndef SLUICE_XPCS_QMAP_MASK_H
#define SLUICE_XPCS_QMAP_MASK_H

#include "xpcs/plane/plane.h"
#include "xpcs/qmap/qmap.h"

struct xpcs_point {
	double x, y;
};

/* The corners are opposite ones. */
int64_t xpcs_mask_rectangle(struct xpcs_qmap *qmap, struct xpcs_point a, struct xpcs_point b);
int64_t xpcs_mask_circle(struct xpcs_qmap *qmap, struct xpcs_point center, double radius);

/* A polygon that crosses itself is filled by the even-odd rule. */
int64_t xpcs_mask_polygon(struct xpcs_qmap *qmap, const struct xpcs_point *corners, size_t count);

/* What xpcs_mask_read() leaves out; or if `marks_bad`, the pixels that are not 0 in the file. */
MUST_CHECK int64_t xpcs_mask_file(struct xpcs_qmap *qmap, const char *path, bool marks_bad,
                                  struct error *err);

/* The pixels of an image, of the map's shape, that lie outside `least` to `most`. */
int64_t xpcs_mask_threshold(struct xpcs_qmap *qmap, const float *mean, double least, double most);

struct xpcs_outliers {
	int64_t hot, dead;
};

/*
 * Take out the pixels of a mean image that lie more than `limit` robust standard
 * deviations from the others at their distance from the beam, and those that are
 * too dark for speckle.  The image has the map's shape, and is finite where the map is sound.
 * Returns 0 or -1.
 */
MUST_CHECK int xpcs_mask_outliers(struct xpcs_qmap *qmap, const float *mean, double limit,
                                  struct xpcs_outliers *found, struct error *err);

#endif
