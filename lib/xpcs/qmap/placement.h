/*
 * A flat detector in any position.  The sample is at the origin and z runs along the beam.
 * To one who looks along the beam, x runs to the right and y upwards.
 */
#ifndef SLUICE_XPCS_QMAP_PLACEMENT_H
#define SLUICE_XPCS_QMAP_PLACEMENT_H

#include <stdbool.h>

#include "xpcs/qmap/geometry.h"

struct xpcs_vector {
	double x, y, z;
};

/* In metres.  All zeros mean that struct xpcs_geometry describes the detector. */
struct xpcs_placement {
	struct xpcs_vector first; /* the centre of the pixel in row 0 and column 0 */
	struct xpcs_vector col_step, row_step;
};

/* a + times * b */
static inline struct xpcs_vector
xpcs_vector_add(struct xpcs_vector a, double times, struct xpcs_vector b)
{
	return (struct xpcs_vector){a.x + times * b.x, a.y + times * b.y, a.z + times * b.z};
}

static inline double
xpcs_vector_length(struct xpcs_vector v)
{
	return sqrt(v.x * v.x + v.y * v.y + v.z * v.z);
}

static inline struct xpcs_vector
xpcs_pixel_position(const struct xpcs_placement *placement, double col, double row)
{
	return xpcs_vector_add(xpcs_vector_add(placement->first, col, placement->col_step), row,
	                       placement->row_step);
}

static inline bool
xpcs_is_placed(const struct xpcs_placement *placement)
{
	return xpcs_vector_length(placement->col_step) > 0;
}

/* Turn `v` by the right-hand rule about an axis of length 1. */
struct xpcs_vector xpcs_vector_rotate(struct xpcs_vector v, struct xpcs_vector axis,
                                      double radians);

/* Whether its numbers are finite, and its pixels lie in a plane that misses the sample. */
bool xpcs_placement_is_valid(const struct xpcs_placement *placement);

/*
 * Set all of *geometry but the energy.  If that describes the detector fully, *placement is
 * zeroed.  Otherwise the distance is NaN, so that nobody works out a q from *geometry alone.
 */
void xpcs_placement_simplify(struct xpcs_placement *placement, struct xpcs_geometry *geometry);

#endif
