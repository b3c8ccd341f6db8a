/* Coordinate systems, through PROJ. */
#ifndef SLUICE_KDE_GEO_CRS_H
#define SLUICE_KDE_GEO_CRS_H

#include <math.h>
#include <stddef.h>

#include "base/error.h"

#define KDE_EARTH_RADIUS 6371008.8 /* metres: the mean radius of WGS 84 */
#define KDE_RADIANS (M_PI / 180)
#define KDE_METRES_PER_DEGREE (KDE_EARTH_RADIUS * KDE_RADIANS)

enum { KDE_WGS84 = 4326, KDE_EPSG_MAX = 32766, KDE_CRS_TEXT_MAX = 8192 };

/* A zeroed struct is a plane of which nothing is known. */
struct kde_crs {
	char text[KDE_CRS_TEXT_MAX]; /* a code such as ESRI:102003 if it has one; else its
	                                definition */
	int epsg;                    /* 0 if it has no such code that a GeoTIFF can hold */
	bool sphere;                 /* x and y are longitude and latitude, in degrees */
	double metres;               /* in its unit; 0 if it cannot be that of a grid */
};

extern const struct kde_crs kde_wgs84;

static inline bool
kde_crs_known(const struct kde_crs *crs)
{
	return crs->text[0] != '\0';
}

/* A code, a PROJ string, WKT or an exact name.  A bare number is an EPSG code. */
MUST_CHECK int kde_crs_parse(const char *text, struct kde_crs *crs, struct error *err);

/* Its code, or a few words for a system that has none. */
const char *kde_crs_name(const struct kde_crs *crs);

/* The system as a .prj file gives it, with any shift of its datum; the caller frees the text. */
MUST_CHECK char *kde_crs_esri(const struct kde_crs *crs, struct error *err);

/* From one system to another; for one thread at a time. */
struct kde_projection;

/* Whether both are known, and differ. */
bool kde_crs_differ(const struct kde_crs *from, const struct kde_crs *to);

MUST_CHECK struct kde_projection *
kde_projection_create(const struct kde_crs *from, const struct kde_crs *to, struct error *err);
void kde_projection_free(struct kde_projection *projection);

/* In place, for items of `size` bytes that start with x and y.  Those that fail are not finite. */
void kde_project(struct kde_projection *projection, void *items, size_t count, size_t size);

/* An area on the map near this place, over the same on the ground; NaN if it cannot be told. */
double kde_crs_area_scale(const struct kde_crs *crs, double x, double y);

#endif
