/* What is to be computed: a grid, a kernel and its radius.  See sluice-kde(7). */
#ifndef SLUICE_KDE_SPEC_H
#define SLUICE_KDE_SPEC_H

#include <stddef.h>
#include <stdint.h>

#include "image/raster.h"
#include "kde/kernel.h"

#define KDE_EARTH_RADIUS 6371008.8 /* metres: the mean radius of WGS 84 */
#define KDE_RADIANS (M_PI / 180)
#define KDE_METRES_PER_DEGREE (KDE_EARTH_RADIUS * KDE_RADIANS)

enum { KDE_WGS84 = 4326, KDE_EPSG_MAX = 32766, KDE_RADIUS_CELLS_MAX = 1 << 20 };

/* What a value is the weight per.  KDE_PER_UNIT is the square of the grid's own unit. */
enum kde_per {
	KDE_PER_UNIT,
	KDE_PER_CELL,
	KDE_PER_M2,
	KDE_PER_HA,
	KDE_PER_KM2,
	KDE_PER_FT2,
	KDE_PER_ACRE,
	KDE_PER_MI2
};

/* In the order of the enum, ending with NULL. */
extern const char *const kde_per_names[];

struct kde_spec {
	struct raster_grid grid; /* on the sphere if its `epsg` is KDE_WGS84 */
	double unit_metres;      /* the length of the grid's unit; 0 if unknown */
	const struct kde_kernel *kernel;
	double radius; /* in the grid's unit, which on the sphere is a degree of arc */
	enum kde_per per;
	double tolerance; /* as a share of the peak; 0 for exact */
};

/* In the grid's unit; on the sphere x is longitude and y latitude. */
struct kde_point {
	double x, y, weight;
};

static inline bool
kde_on_sphere(const struct kde_spec *spec)
{
	return spec->grid.epsg == KDE_WGS84;
}

/* Refuse what cannot be computed, such as a grid past a pole or a radius past the antipode. */
MUST_CHECK int kde_spec_check(const struct kde_spec *spec, struct error *err);

/* Refuse a radius so far below the cell that nearly all points would miss every centre. */
MUST_CHECK int kde_spec_check_radius(const struct kde_spec *spec, struct error *err);

/* What turns a weight per square cell into the value of a cell in this row, from the north. */
double kde_row_scale(const struct kde_spec *spec, size_t row);

/* Such as "density per km2". */
const char *kde_value_label(const struct kde_spec *spec);

#endif
