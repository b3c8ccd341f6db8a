/* Where a pixel lies in reciprocal space.  xpcs-qmap(1) has the formulas. */
#ifndef SLUICE_XPCS_QMAP_COORDINATES_H
#define SLUICE_XPCS_QMAP_COORDINATES_H

#include "xpcs/qmap/qmap.h"

/* Phi is in degrees, and the others in 1/angstrom. */
enum xpcs_coordinate { XPCS_Q, XPCS_PHI, XPCS_QX, XPCS_QY, XPCS_QR, XPCS_QZ, XPCS_COORDINATES };

static inline bool
xpcs_needs_surface(enum xpcs_coordinate coordinate)
{
	return coordinate == XPCS_QR || coordinate == XPCS_QZ;
}

/* Their names, and then NULL. */
extern const char *const xpcs_coordinate_names[XPCS_COORDINATES + 1];

/* The coordinate that axis 0 or 1 of a map runs along, or XPCS_COORDINATES for any other. */
enum xpcs_coordinate xpcs_axis_coordinate(const struct xpcs_qmap *qmap, size_t axis);

/* The q, in 1/angstrom, at so many pixels from the beam. */
double xpcs_q_at(const struct xpcs_geometry *geometry, double radius);

/* Whether enough of the geometry is known for xpcs_locate(). */
bool xpcs_can_locate(const struct xpcs_qmap *qmap);

/* All the coordinates of a pixel's centre. */
void xpcs_locate(const struct xpcs_qmap *qmap, uint32_t pixel, double at[XPCS_COORDINATES]);

/* A pixel's distance from the beam, in pixels; on a tilted detector, a like measure of angle. */
double xpcs_radius_of(const struct xpcs_qmap *qmap, uint32_t pixel);

#endif
