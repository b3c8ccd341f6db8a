/*
 * Vector layers.  GDAL's programs turn each into a table in $TMPDIR, whose first column is the
 * geometry: one point, line or polygon a row.
 */
#ifndef SLUICE_KDE_INPUT_LAYER_H
#define SLUICE_KDE_INPUT_LAYER_H

#include "base/input.h"
#include "base/scratch.h"
#include "kde/request.h"

bool kde_has_layer_ending(const char *path);

/* Whether an open file is a layer, by its ending or its first bytes: 1, 0 or -1. */
MUST_CHECK int kde_is_layer(struct input *in, const char *path, struct error *err);

/* The names that a column of geometry usually has, with commas between. */
#define KDE_GEOMETRY_NAMES "wkt,geometry,geom,the_geom,wkt_geom,shape"

struct kde_conversion {
	const char *path;
	const char *layer;        /* NULL if the file has only one */
	const char *layer_option; /* that gives it, for messages */
	const char *geometry;     /* if the file is CSV, the names that its geometry may have */
	const char *crs;          /* overrides that of the file; may be NULL */
	bool own_crs_first;       /* `crs` serves only if the file has none */
	bool whole;               /* a feature of several parts stays one row */
	bool dissolve;            /* join all polygons, and drop the attributes */
};

/* If *crs is known, the table is in that system; else *crs becomes the layer's. */
MUST_CHECK int kde_layer_convert(const struct kde_conversion *job, struct kde_crs *crs,
                                 struct scratch *table, struct error *err);

enum kde_shape { KDE_NO_SHAPE, KDE_SHAPE_POINTS, KDE_SHAPE_LINES, KDE_SHAPE_POLYGONS };

/*
 * Append the vertices of a geometry, as GDAL wrote it, to a buffer of struct kde_xy, with a NaN
 * after each line or ring.  Rings run anticlockwise, and holes clockwise.  Returns the shape, or
 * -1.
 */
MUST_CHECK int kde_layer_vertices(struct table_text text, struct buffer *vertices,
                                  struct error *err);

/* The outline of a file's polygons in a given system, as kde_area_create() takes it. */
MUST_CHECK int kde_layer_outline(const char *path, const char *layer, const struct kde_crs *crs,
                                 struct buffer *outline, struct error *err);

#endif
