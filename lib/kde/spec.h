/* What is to be computed: a grid, a kernel and its radius.  See sluice-kde(7). */
#ifndef SLUICE_KDE_SPEC_H
#define SLUICE_KDE_SPEC_H

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "image/raster.h"
#include "kde/geo/crs.h"
#include "kde/kernel.h"

enum { KDE_RADIUS_CELLS_MAX = 1 << 20 };

/* A radius of fewer cells gains or loses weight, by where the point lies in its cell. */
enum { KDE_RADIUS_CELLS_LEAST = 2 };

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

/* How the weight that kernels lose over the edge of a study area is made up for. */
enum kde_edge { KDE_EDGE_NONE, KDE_EDGE_UNIFORM, KDE_EDGE_DIGGLE };

/* In the order of the enums, ending with NULL. */
extern const char *const kde_per_names[];
extern const char *const kde_edge_names[];

struct kde_spec {
	struct raster_grid grid;
	struct kde_crs crs;
	const struct kde_kernel *kernel;
	double radius; /* in the grid's unit, which on the sphere is a degree of arc */
	enum kde_per per;
	double tolerance; /* as a share of the peak; 0 for exact */
	enum kde_edge edge;
	bool varied;  /* each point has its own radius; `radius` is 0 if they come from a column */
	bool grouped; /* there is a band for each group */
	bool ratio;   /* values are divided by a second density */
	bool listed;  /* values are wanted at listed places, which fill a grid with cells of 1 */
};

/* In the grid's unit; on the sphere x is longitude and y latitude. */
struct kde_xy {
	double x, y;
};

struct kde_extent {
	double west, south, east, north;
};

/* A point of the input, or a short piece of a line. */
struct kde_site {
	double x, y, weight;
	double radius; /* if the spec is `varied` */
	uint32_t band;
};

static inline bool
kde_on_sphere(const struct kde_spec *spec)
{
	return spec->crs.sphere;
}

/* The centre of a cell, or the listed place that it stands for; NaN past the last of these. */
static inline struct kde_xy
kde_cell_place(const struct kde_spec *spec, const struct buffer *places, size_t column, size_t row)
{
	const size_t index = row * RASTER_TILE + column;

	if (!spec->listed)
		return (struct kde_xy){raster_x(&spec->grid, column), raster_y(&spec->grid, row)};
	return index < BUFFER_COUNT(places, struct kde_xy)
	               ? BUFFER_ITEMS(places, struct kde_xy)[index]
	               : (struct kde_xy){NAN, NAN};
}

/* Refuse what cannot be computed, such as a grid past a pole or a radius past the antipode. */
MUST_CHECK int kde_spec_check(const struct kde_spec *spec, struct error *err);

/* Refuse a radius so far below the cell that nearly all points would miss every centre. */
MUST_CHECK int kde_spec_check_radius(const struct kde_spec *spec, struct error *err);

/* What turns a weight per square cell into the value of a cell in this row, from the north. */
double kde_row_scale(const struct kde_spec *spec, size_t row);

/* What turns a length in the grid's unit into the unit in which lines are counted. */
double kde_line_scale(const struct kde_spec *spec);

/* Such as "density per km2", or for lines "km per km2". */
const char *kde_value_label(const struct kde_spec *spec, bool lines);

#endif
