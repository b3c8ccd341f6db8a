/* The options that kde and kde-map share. */
#ifndef SLUICE_CLI_KDE_OPTIONS_H
#define SLUICE_CLI_KDE_OPTIONS_H

#include <math.h>

#include "base/list.h"

#include "common/table_options.h"
#include "kde/request.h"

static inline int
parse_length(const char *text, void *target, struct error *err)
{
	return quantity_parse_positive(text, KDE_LENGTH_KINDS, target, err);
}

static inline int
parse_extent(const char *text, void *target, struct error *err)
{
	struct kde_request *request = target;
	double edges[4];

	if (list_numbers(text, edges, 4) != 4 ||
	    !isfinite(edges[0] + edges[1] + edges[2] + edges[3]))
		return error_set(err, "expected four numbers: west,south,east,north");
	request->extent = (struct kde_extent){edges[0], edges[1], edges[2], edges[3]};
	request->has_extent = true;
	return 0;
}

static inline int
parse_radius(const char *text, void *target, struct error *err)
{
	struct kde_request *request = target;

	request->radius = (struct quantity){0};
	request->cross_validate = strcmp(text, "cv") == 0;
	return request->cross_validate ? 0 : parse_length(text, &request->radius, err);
}

static inline int
parse_edge(const char *text, void *target, struct error *err)
{
	struct kde_request *request = target;

	(void)err;
	request->edge = (enum kde_edge)cli_choose("--edge", text, kde_edge_names);
	request->has_edge = true;
	return 0;
}

static inline int
parse_every(const char *text, void *target, struct error *err)
{
	return table_every_parse(text, target, err);
}

static inline int
parse_kernel(const char *text, void *target, struct error *err)
{
	const struct kde_kernel **kernel = target;

	return (*kernel = kde_kernel_find(text, err)) != NULL ? 0 : -1;
}

/* With no text, this is --counts. */
static inline int
parse_per(const char *text, void *target, struct error *err)
{
	struct kde_request *request = target;

	(void)err;
	request->per = text ? (enum kde_per)cli_choose("--per", text, kde_per_names) : KDE_PER_CELL;
	request->has_per = true;
	return 0;
}

/* clang-format off */
#define CLI_KDE_OPTIONS(request) \
	CLI_CUSTOM(0, "radius", "LENGTH", parse_radius, request, \
	           "how far a point reaches, such as 500m or 1mi; or cv, to cross-validate"), \
	CLI_TEXT(0, "radius-column", "COLUMN", &(request)->input.radius, \
	         "each point's radius, in units of --radius"), \
	CLI_FLAG(0, "adaptive", &(request)->adaptive, "narrow the radius where points are dense"), \
	CLI_CUSTOM(0, "cell", "LENGTH", parse_length, &(request)->cell, \
	           "the side of a cell; a bare number is in the grid's unit"), \
	CLI_CUSTOM(0, "extent", "W,S,E,N", parse_extent, request, "the edges of the grid"), \
	CLI_INPUT(0, "grid", &(request)->grid, "copy the grid of this .tif, .flt or .asc"), \
	CLI_INPUT(0, "at", &(request)->at, "give the values at these points, in place of a grid"), \
	CLI_TEXT(0, "crs", "CRS", &(request)->crs, "the grid's coordinate system, such as EPSG:32618"), \
	CLI_TEXT(0, "input-crs", "CRS", &(request)->input.crs, "the coordinate system of the points"), \
	CLI_TEXT(0, "lat", "COLUMN", &(request)->input.latitude, "latitude, in degrees"), \
	CLI_TEXT(0, "lon", "COLUMN", &(request)->input.longitude, "longitude, in degrees"), \
	CLI_TEXT(0, "x", "COLUMN", &(request)->input.x, "x, on a plane"), \
	CLI_TEXT(0, "y", "COLUMN", &(request)->input.y, "y, on a plane"), \
	CLI_TEXT(0, "geometry", "COLUMN", &(request)->input.geometry, "points or lines, as WKT"), \
	CLI_TEXT(0, "layer", "NAME", &(request)->input.layer, "the layer, in a file that has several"), \
	CLI_TEXT(0, "weight", "COLUMN", &(request)->input.weight, "the weight of each point, or none"), \
	CLI_INPUT(0, "within", &(request)->within, "the study area: a layer of polygons"), \
	CLI_TEXT(0, "within-layer", "NAME", &(request)->within_layer, "its layer, in a file that has several"), \
	CLI_CUSTOM(0, "edge", "NAME", parse_edge, request, \
	           "the correction at its edge: uniform (default), diggle or none"), \
	CLI_TEXT(0, "by", "COLUMN", &(request)->input.by, "one band for each value of this column"), \
	CLI_FLAG(0, "keep-missing", &(request)->input.keep_missing, "NA and the like are groups too"), \
	CLI_CUSTOM(0, "every", "PERIOD", parse_every, &(request)->input.every, \
	           "group its dates by day, month, year or a span, or its numbers by a width"), \
	CLI_INPUT(0, "over", &(request)->over, "divide by the density of these points"), \
	CLI_TEXT(0, "over-weight", "COLUMN", &(request)->over_weight, \
	         "their weight; without --over, a second weight of the input"), \
	CLI_CUSTOM(0, "kernel", "NAME", parse_kernel, &(request)->kernel, \
	           "quartic (default), epanechnikov, triweight, uniform, triangular, gaussian"), \
	CLI_CUSTOM(0, "per", "AREA", parse_per, request, "km2 (default), m2, ha, mi2, acre, ft2 or unit"), \
	CLI_CUSTOM(0, "counts", NULL, parse_per, request, "the expected weight in each cell"), \
	CLI_DOUBLE(0, "tolerance", "SHARE", &(request)->tolerance, \
	           "allow errors up to this share of the peak, for speed"), \
	CLI_TABLE_OPTIONS(&(request)->input.table), \
	CLI_TABLE_FROM(&(request)->input.table)
/* clang-format on */

#endif
