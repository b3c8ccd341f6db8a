/* Making a q-map: cutting the detector into rings of q and sectors of phi. */
#ifndef SLUICE_XPCS_QMAP_CUT_H
#define SLUICE_XPCS_QMAP_CUT_H

#include "xpcs/qmap/qmap.h"

/* How one axis is divided.  Bins are closed below, and the last one above too. */
struct xpcs_division {
	int64_t bins;      /* dynamic */
	int64_t fine_bins; /* static: a multiple of `bins`, or 0 for the usual number */
	double range[2];   /* NaN for the least and the greatest value of a sound pixel */
};

/* Usually there are ten static rings to a dynamic one, and one static sector to a dynamic one. */
struct xpcs_cut {
	struct xpcs_division q, phi; /* a range of phi may pass 180 degrees, as 170 to 190 does */
	bool logarithmic;            /* rings of equal ratio, not of equal width */
};

#define XPCS_CUT_USUAL ((struct xpcs_cut){{18, 0, {NAN, NAN}}, {1, 0, {NAN, NAN}}, false})

/* The q, in 1/angstrom, at so many pixels from the beam. */
double xpcs_q_at(const struct xpcs_geometry *geometry, double radius);

/* Start a map in which every pixel is sound and none has a bin. */
MUST_CHECK int xpcs_qmap_start(struct xpcs_qmap *qmap, uint32_t rows, uint32_t cols,
                               struct xpcs_geometry geometry, struct error *err);

/*
 * Start one with the shape, the geometry and the unusable pixels of a file of any
 * kind: frames, an image, a q-map or a result.  *image becomes the file's image,
 * to be freed, or NULL.  The caller frees the map, also after a failure.
 */
MUST_CHECK int xpcs_qmap_start_like(struct xpcs_qmap *qmap, const char *path, float **image,
                                    struct error *err);

/* Label the sound pixels of such a map, whose geometry must be known.  No label is left empty. */
MUST_CHECK int xpcs_qmap_cut(struct xpcs_qmap *qmap, const struct xpcs_cut *cut, struct error *err);

#endif
