/* Finished rasters in files, whose formats go by their endings. */
#ifndef SLUICE_KDE_OUTPUT_FILES_H
#define SLUICE_KDE_OUTPUT_FILES_H

#include "base/buffer.h"
#include "kde/spec.h"

enum kde_format { KDE_TABLE, KDE_ESRI, KDE_GEOTIFF, KDE_PNG };

/* NULL, "-" and a name with no ending are tables.  -1 for an ending that means none of these. */
MUST_CHECK int kde_format_of(const char *path, struct error *err);

/* Refuse a result that the format or the disk cannot hold, as far as the spec is settled. */
MUST_CHECK int kde_check_output(const char *path, const struct kde_spec *spec, struct error *err);

/* `places` are those of a spec that is `listed`. */
MUST_CHECK int kde_write_raster(const char *path, const struct kde_spec *spec,
                                const struct buffer *places, const struct raster_source *source,
                                struct error *err);

/* A GeoTIFF or an Esri raster, and its system if it has one.  Always free the view. */
MUST_CHECK int kde_read_raster(const char *path, struct raster_view *view, struct kde_crs *crs,
                               struct error *err);

#endif
