/* Making a q-map: cutting the detector along two coordinates, usually into rings and sectors. */
#ifndef SLUICE_XPCS_QMAP_CUT_H
#define SLUICE_XPCS_QMAP_CUT_H

#include "xpcs/qmap/coordinates.h"

enum { XPCS_RANGES_MAX = 64 };

/* How each range of an axis is divided.  Bins are closed below, and the last one above too. */
struct xpcs_division {
	int64_t bins;      /* dynamic */
	int64_t fine_bins; /* static: a multiple of `bins`, or 0 for the usual number */
};

/* A range of phi may pass 180 degrees, as 170 to 190 does. */
struct xpcs_ranges {
	size_t count; /* 0 for one range, from the least to the greatest value of a sound pixel */
	double ends[XPCS_RANGES_MAX][2];
};

struct xpcs_cut {
	struct xpcs_division q, phi; /* of the first and the second axis */
	enum xpcs_coordinate axes[2];
	int64_t symmetry; /* phi is taken modulo 360 degrees over this */
	bool logarithmic; /* the first axis has bins of equal ratio, not of equal width */
	struct xpcs_ranges ranges[XPCS_COORDINATES]; /* a pixel outside them gets no bin */
};

#define XPCS_CUT_USUAL ((struct xpcs_cut){{18}, {1}, {XPCS_Q, XPCS_PHI}, 1})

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

/* Make a map from an image of labels, each of which is a dynamic and a static bin.  Free it
 * likewise. */
MUST_CHECK int xpcs_qmap_read_labels(struct xpcs_qmap *qmap, const char *path, struct error *err);

/* Make room for the labels, and for a bin in each cell of a grid. */
MUST_CHECK int xpcs_partition_start(struct xpcs_partition *partition, size_t pixels,
                                    uint32_t q_count, uint32_t phi_count, struct error *err);

/* Label the sound pixels of a started map, whose geometry must be known.  No label is left empty.
 */
MUST_CHECK int xpcs_qmap_cut(struct xpcs_qmap *qmap, const struct xpcs_cut *cut, struct error *err);

#endif
