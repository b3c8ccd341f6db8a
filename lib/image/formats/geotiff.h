/* GeoTIFF files of floats, through libtiff and libgeotiff. */
#ifndef SLUICE_IMAGE_FORMATS_GEOTIFF_H
#define SLUICE_IMAGE_FORMATS_GEOTIFF_H

#include "image/raster.h"

/* Tiled and compressed; BigTIFF if the file could pass 4 GB. */
MUST_CHECK int geotiff_write(const char *path, const struct raster_source *source,
                             struct error *err);

/* Whether a file that starts with these bytes is a TIFF. */
bool geotiff_is_tiff(const char *head, size_t size);

/* The grid of any north-up GeoTIFF, and its cells if they are floats.  Always free the view. */
MUST_CHECK int geotiff_read(const char *path, struct raster_view *view, struct error *err);

#endif
