/* One image of the detector's shape: a mask, a flat field or a mean. */
#ifndef SLUICE_XPCS_PLANE_PLANE_H
#define SLUICE_XPCS_PLANE_PLANE_H

#include <stdint.h>

#include "base/error.h"
#include "xpcs/qmap/geometry.h"

/* The bits of a pixel_mask from this one up only describe a pixel, and do not reject it. */
enum { XPCS_MASK_TAGS = 1 << 16 };

struct xpcs_plane {
	uint32_t rows, cols;
	float *values; /* row by row; the owner frees it */
	struct xpcs_geometry geometry;
};

/* Whether the path can only mean a plane: one image that is not HDF5, or FILE:/data/set. */
bool xpcs_is_plane(const char *path);

/* Read any format of image/formats/image.h. */
MUST_CHECK int xpcs_plane_read(struct xpcs_plane *plane, const char *path, struct error *err);

/*
 * The same for a mask, whose values become 1 to use a pixel and 0 to leave it
 * out.  In the file, 0 and NaN leave it out; but in a data set named pixel_mask,
 * as detectors write it, any of the low 16 bits does.
 */
MUST_CHECK int xpcs_mask_read(struct xpcs_plane *mask, const char *path, struct error *err);

/* Write FITS or HDF5, by the ending; else, or if `path` is NULL, the table "row col mean". */
MUST_CHECK int xpcs_plane_write(const struct xpcs_plane *plane, const char *path,
                                struct error *err);

#endif
