#include "xpcs/qmap/coordinates.h"

static const double DEGREE = M_PI / 180;

const char *const xpcs_coordinate_names[] = {"q", "phi", "qx", "qy", "qr", "qz", NULL};

enum xpcs_coordinate
xpcs_axis_coordinate(const struct xpcs_qmap *qmap, size_t axis)
{
	enum xpcs_coordinate found = 0;

	if (qmap->axes[axis].name[0] == '\0')
		return axis == 0 ? XPCS_Q : XPCS_PHI;
	while (found < XPCS_COORDINATES &&
	       strcmp(qmap->axes[axis].name, xpcs_coordinate_names[found]) != 0)
		found++;
	return found;
}

static double
q_of_angle(const struct xpcs_geometry *geometry, double two_theta)
{
	return 4 * M_PI / (XPCS_KEV_ANGSTROM / geometry->energy_kev) * sin(two_theta / 2);
}

double
xpcs_q_at(const struct xpcs_geometry *geometry, double radius)
{
	return q_of_angle(geometry, atan(geometry->pixel_m * radius / geometry->distance_m));
}

bool
xpcs_can_locate(const struct xpcs_qmap *qmap)
{
	double at[XPCS_COORDINATES];

	xpcs_locate(qmap, 0, at);
	return isfinite(at[XPCS_Q]);
}

/* From the sample to a pixel: in metres if the detector is placed, and otherwise in pixels. */
static struct xpcs_vector
ray_to(const struct xpcs_qmap *qmap, uint32_t pixel)
{
	const struct xpcs_geometry *geometry = &qmap->geometry;
	const uint32_t row = pixel / qmap->cols, col = pixel % qmap->cols;

	if (xpcs_is_placed(&qmap->placement))
		return xpcs_pixel_position(&qmap->placement, col, row);
	return (struct xpcs_vector){col - geometry->center_x, -(row - geometry->center_y),
	                            geometry->distance_m / geometry->pixel_m};
}

double
xpcs_radius_of(const struct xpcs_qmap *qmap, uint32_t pixel)
{
	const struct xpcs_placement *placement = &qmap->placement;
	const struct xpcs_vector ray = ray_to(qmap, pixel);
	const double off_axis = sqrt(ray.x * ray.x + ray.y * ray.y);

	if (!xpcs_is_placed(placement))
		return off_axis;
	return atan2(off_axis, ray.z) * xpcs_vector_length(placement->first) /
	       xpcs_vector_length(placement->col_step);
}

/* Turn the scattering vector from the laboratory's axes to those of the sample's surface. */
static void
locate_on_surface(const struct xpcs_surface *surface, double k, double at[XPCS_COORDINATES])
{
	const double alpha = surface->incidence * DEGREE, normal = surface->normal_phi * DEGREE;
	const double up = at[XPCS_QX] * cos(normal) + at[XPCS_QY] * sin(normal);
	const double forward = -at[XPCS_Q] * at[XPCS_Q] / (2 * k);

	at[XPCS_QY] = at[XPCS_QX] * sin(normal) - at[XPCS_QY] * cos(normal);
	at[XPCS_QX] = up * sin(alpha) + forward * cos(alpha);
	at[XPCS_QZ] = up * cos(alpha) - forward * sin(alpha);
	at[XPCS_QR] = hypot(at[XPCS_QX], at[XPCS_QY]);
}

void
xpcs_locate(const struct xpcs_qmap *qmap, uint32_t pixel, double at[XPCS_COORDINATES])
{
	const struct xpcs_vector ray = ray_to(qmap, pixel);
	const double k = 2 * M_PI * qmap->geometry.energy_kev / XPCS_KEV_ANGSTROM;
	const double off_axis = hypot(ray.x, ray.y), scale = k / xpcs_vector_length(ray);

	at[XPCS_Q] = xpcs_is_placed(&qmap->placement)
	                     ? q_of_angle(&qmap->geometry, atan2(off_axis, ray.z))
	                     : xpcs_q_at(&qmap->geometry, off_axis);
	at[XPCS_PHI] = atan2(ray.y, ray.x) * (180 / M_PI);
	at[XPCS_QX] = scale * ray.x;
	at[XPCS_QY] = scale * ray.y;
	at[XPCS_QR] = at[XPCS_QZ] = NAN;
	if (qmap->surface.is_grazed)
		locate_on_surface(&qmap->surface, k, at);
}
