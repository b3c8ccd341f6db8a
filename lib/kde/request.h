/* What the user asks for, which may leave the radius and the grid to the data. */
#ifndef SLUICE_KDE_REQUEST_H
#define SLUICE_KDE_REQUEST_H

#include "base/quantity.h"
#include "kde/spec.h"
#include "table/options.h"

/* A radius or a cell may be a length, an angle on the sphere, or in the unit of the grid. */
enum { KDE_LENGTH_KINDS = QUANTITY_BARE | QUANTITY_LENGTH | QUANTITY_ANGLE };

struct kde_extent {
	double west, south, east, north;
};

/* Whatever is 0 or NULL was not given. */
struct kde_request {
	struct table_options table;
	const char *latitude, *longitude, *x, *y, *weight; /* columns */
	struct quantity radius, cell;
	struct kde_extent extent;
	bool has_extent;
	const char *grid; /* a raster whose grid is to be copied */
	int epsg;
	const struct kde_kernel *kernel;
	enum kde_per per;
	bool has_per;
	double tolerance;
};

#define KDE_REQUEST_DEFAULT ((struct kde_request){.kernel = kde_kernels})

/*
 * Fill in all that the request settles; the radius, the cell and the number of columns may
 * stay 0.  `degrees` says that the columns are latitude and longitude.
 */
MUST_CHECK int kde_request_resolve(const struct kde_request *request, bool degrees,
                                   struct kde_spec *spec, struct error *err);

/* Lay cells of the spec's size over the extent, from its south-west corner. */
MUST_CHECK int kde_spec_cover(struct kde_spec *spec, struct kde_extent extent, struct error *err);

#endif
