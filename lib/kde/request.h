/* What the user asks for, which may leave the radius and the grid to the data. */
#ifndef SLUICE_KDE_REQUEST_H
#define SLUICE_KDE_REQUEST_H

#include "base/quantity.h"
#include "kde/spec.h"
#include "table/group.h"

/* A radius or a cell may be a length, an angle on the sphere, or in the unit of the grid. */
enum { KDE_LENGTH_KINDS = QUANTITY_BARE | QUANTITY_LENGTH | QUANTITY_ANGLE };

/* What to read from the files.  Here and below, whatever is 0 or NULL was not given. */
struct kde_selection {
	struct table_options table;
	const char *latitude, *longitude, *x, *y, *geometry, *weight, *radius, *by; /* columns */
	struct table_every every;
	bool keep_missing; /* a missing label is a group like any other */
	const char *layer;
	const char *crs;    /* of the coordinates, whatever the files say */
	bool own_crs_first; /* `crs` serves only where the file does not give a system */
	bool whole;         /* a feature of several parts stays one row */
};

struct kde_request {
	struct kde_selection input;
	struct quantity radius, cell;
	bool cross_validate, adaptive;
	struct kde_extent extent;
	bool has_extent;
	const char *grid; /* a raster whose grid is to be copied */
	const char *crs;
	const struct kde_kernel *kernel;
	enum kde_per per;
	bool has_per;
	double tolerance;
	const char *within, *within_layer; /* the study area */
	enum kde_edge edge;
	bool has_edge;
	const char *over, *over_weight; /* the points of a ratio's denominator, and their column */
	const char *at;                 /* a table of places, to be used in place of a grid */
};

#define KDE_REQUEST_DEFAULT ((struct kde_request){.kernel = kde_kernels})

/* Refuse options that contradict each other. */
MUST_CHECK int kde_request_check(const struct kde_request *request, struct error *err);

/*
 * Fill in all that the request settles; the radius, the cell and the number of columns may
 * stay 0.  `input` is the system of the points.
 */
MUST_CHECK int kde_request_resolve(const struct kde_request *request, const struct kde_crs *input,
                                   struct kde_spec *spec, struct error *err);

/* Lay cells of the spec's size over the extent, from its south-west corner. */
MUST_CHECK int kde_spec_cover(struct kde_spec *spec, struct kde_extent extent, struct error *err);

#endif
