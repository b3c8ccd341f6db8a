/* The options that kde and kde-map share. */
#ifndef SLUICE_CLI_KDE_OPTIONS_H
#define SLUICE_CLI_KDE_OPTIONS_H

#include <math.h>
#include <strings.h>

#include "base/list.h"
#include "base/number.h"
#include "common/table_options.h"
#include "kde/request.h"
#include "table/read/field.h"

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
parse_crs(const char *text, void *target, struct error *err)
{
	int64_t code;

	text += strncasecmp(text, "EPSG:", 5) == 0 ? 5 : 0;
	if (!number_parse_int(text, strlen(text), &code) || code < 1 || code > KDE_EPSG_MAX)
		return error_set(err, "expected a code such as EPSG:32618");
	*(int *)target = (int)code;
	return 0;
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
	CLI_CUSTOM(0, "radius", "LENGTH", parse_length, &(request)->radius, \
	           "how far a point reaches, such as 500m, 2km or 1mi"), \
	CLI_CUSTOM(0, "cell", "LENGTH", parse_length, &(request)->cell, \
	           "the side of a cell; a bare number is in the grid's unit"), \
	CLI_CUSTOM(0, "extent", "W,S,E,N", parse_extent, request, "the edges of the grid"), \
	CLI_INPUT(0, "grid", &(request)->grid, "copy the grid of this .tif, .flt or .asc"), \
	CLI_CUSTOM(0, "crs", "EPSG:N", parse_crs, &(request)->epsg, \
	           "a projected grid: project to it, or take x and y as in it"), \
	CLI_TEXT(0, "lat", "COLUMN", &(request)->latitude, "latitude, in degrees"), \
	CLI_TEXT(0, "lon", "COLUMN", &(request)->longitude, "longitude, in degrees"), \
	CLI_TEXT(0, "x", "COLUMN", &(request)->x, "x, on a plane"), \
	CLI_TEXT(0, "y", "COLUMN", &(request)->y, "y, on a plane"), \
	CLI_TEXT(0, "weight", "COLUMN", &(request)->weight, "the weight of each point, or none"), \
	CLI_CUSTOM(0, "kernel", "NAME", parse_kernel, &(request)->kernel, \
	           "quartic (default), epanechnikov, triweight, uniform, triangular, gaussian"), \
	CLI_CUSTOM(0, "per", "AREA", parse_per, request, "km2 (default), m2, ha, mi2, acre, ft2 or unit"), \
	CLI_CUSTOM(0, "counts", NULL, parse_per, request, "the expected weight in each cell"), \
	CLI_DOUBLE(0, "tolerance", "SHARE", &(request)->tolerance, \
	           "allow errors up to this share of the peak, for speed"), \
	CLI_TABLE_OPTIONS(&(request)->table)
/* clang-format on */

#endif
