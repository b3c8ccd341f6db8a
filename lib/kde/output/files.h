/* Finished rasters in files, whose formats go by their endings. */
#ifndef SLUICE_KDE_OUTPUT_FILES_H
#define SLUICE_KDE_OUTPUT_FILES_H

#include "kde/spec.h"

enum kde_format { KDE_TABLE, KDE_ESRI, KDE_GEOTIFF, KDE_PNG };

/* NULL, "-" and a name with no ending are tables.  -1 for an ending that means none of these. */
MUST_CHECK int kde_format_of(const char *path, struct error *err);

/* Refuse a grid that is too large for the format, or for the disk.  Any fits a table. */
MUST_CHECK int kde_check_room(const char *path, const struct raster_grid *grid, struct error *err);

MUST_CHECK int kde_write_raster(const char *path, const struct raster_source *source,
                                struct error *err);

/* A GeoTIFF or an Esri raster, with its EPSG code if it has a system.  Always free the view. */
MUST_CHECK int kde_read_raster(const char *path, struct raster_view *view, struct error *err);

#endif
