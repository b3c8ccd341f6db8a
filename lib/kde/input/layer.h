/*
 * Vector layers.  GDAL's programs turn each into a table in $TMPDIR, whose first column is the
 * geometry: one point, line or polygon a row.
 */
#ifndef SLUICE_KDE_INPUT_LAYER_H
#define SLUICE_KDE_INPUT_LAYER_H

#include "base/input.h"
#include "base/scratch.h"
#include "kde/request.h"

/* Whether an open file is a layer, by its ending or its first bytes: 1, 0 or -1. */
MUST_CHECK int kde_is_layer(struct input *in, const char *path, struct error *err);

/* The same for a file that is not open; a pipe is left unread. */
MUST_CHECK int kde_path_is_layer(const char *path, struct error *err);

struct kde_conversion {
	const char *path;
	const char *layer;        /* NULL if the file has only one */
	const char *layer_option; /* that gives it, for messages */
	const char *crs;          /* overrides that of the file; may be NULL */
	bool own_crs_first;       /* `crs` serves only if the file has none */
	bool whole;               /* a feature of several parts stays one row */
	bool dissolve;            /* join all polygons, and drop the attributes */
	/* If the file is a table: its column of WKT, or NULL for the usual names; and its form. */
	const char *geometry;
	struct table_options table;
};

/* *crs becomes the layer's system, which is that of the table too. */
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

/*
 * Append to `out` the projection of a path that is straight between its vertices, with as many
 * more as keep it within 1e-5 of `scale`, in the unit of `to`.  Where the path jumps across the
 * map there is a NaN.  False if a part cannot be projected.
 */
bool kde_project_path(struct kde_projection *projection, const struct kde_crs *to, double scale,
                      const struct kde_xy *vertices, size_t count, struct buffer *out);

/* The outline of a file's polygons in a given system, as kde_area_create() takes it. */
MUST_CHECK int kde_layer_outline(const char *path, const char *layer, const struct kde_crs *crs,
                                 struct buffer *outline, struct error *err);

#endif
