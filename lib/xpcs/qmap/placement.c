#include "xpcs/qmap/placement.h"

/* A tilt in radians, or a share of a pixel's side, that changes no q. */
static const double NEGLIGIBLE = 1e-9;

static double
dot(struct xpcs_vector a, struct xpcs_vector b)
{
	return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct xpcs_vector
cross(struct xpcs_vector a, struct xpcs_vector b)
{
	return (struct xpcs_vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z,
	                            a.x * b.y - a.y * b.x};
}

struct xpcs_vector
xpcs_vector_rotate(struct xpcs_vector v, struct xpcs_vector axis, double radians)
{
	const struct xpcs_vector side = cross(axis, v);

	return xpcs_vector_add(xpcs_vector_add(v, sin(radians), side), 1 - cos(radians),
	                       cross(axis, side));
}

bool
xpcs_placement_is_valid(const struct xpcs_placement *placement)
{
	return isnormal(dot(placement->first, cross(placement->col_step, placement->row_step)));
}

void
xpcs_placement_simplify(struct xpcs_placement *placement, struct xpcs_geometry *geometry)
{
	const struct xpcs_vector first = placement->first, col = placement->col_step,
				 row = placement->row_step;
	const double side = xpcs_vector_length(col), area = cross(col, row).z;
	const double x = cross(row, first).z / area, y = cross(first, col).z / area;
	const double distance = xpcs_pixel_position(placement, x, y).z;
	const bool meets_beam = distance > 0 && hypot(x, y) < XPCS_PIXELS_MAX;
	const double flaw =
		fabs(col.y) + fabs(col.z) + fabs(row.x) + fabs(row.z) + fabs(fabs(row.y) - side);
	const bool simple = meets_beam && flaw < NEGLIGIBLE * side;

	*geometry = (struct xpcs_geometry){meets_beam ? x : NAN, meets_beam ? y : NAN,
	                                   simple ? distance : NAN, side, geometry->energy_kev};
	if (simple)
		*placement = (struct xpcs_placement){0};
}
