/* Coordinate systems, through PROJ.  They are known by their EPSG codes. */
#ifndef SLUICE_KDE_CRS_H
#define SLUICE_KDE_CRS_H

#include "kde/spec.h"

/* The length of the system's unit.  It must be projected, or be KDE_WGS84. */
MUST_CHECK int kde_crs_unit(int epsg, double *metres, struct error *err);

/* The system as a .prj file gives it; the caller frees the text. */
MUST_CHECK char *kde_crs_text(int epsg, struct error *err);

/* The code of the system that such a text describes, or -1. */
MUST_CHECK int kde_crs_identify(const char *wkt, struct error *err);

/* From WGS 84 longitude and latitude to a projected system; for one thread at a time. */
struct kde_projection;

MUST_CHECK struct kde_projection *kde_projection_create(int epsg, struct error *err);
void kde_projection_free(struct kde_projection *projection);

/* In place.  A point that the projection has no place for gets an x that is not finite. */
void kde_project(struct kde_projection *projection, struct kde_point *points, size_t count);

/* An area on the map near this place, over the same on the ground; NaN if it cannot be told. */
double kde_crs_area_scale(int epsg, double x, double y);

#endif
