/* Esri's plain rasters: floats in NAME.flt with NAME.hdr, or text in NAME.asc; and NAME.prj. */
#ifndef SLUICE_IMAGE_FORMATS_ESRI_H
#define SLUICE_IMAGE_FORMATS_ESRI_H

#include "image/raster.h"

/* `path` ends in .flt or .asc, in either case.  There must be one band. */
MUST_CHECK int esri_write(const char *path, const struct raster_source *source, struct error *err);

/* Whether a file that starts with this text is a .hdr or an .asc. */
bool esri_is_header(const char *head);

/* A path that ends in neither .flt nor .hdr is read as .asc.  Free the view even after a failure.
 */
MUST_CHECK int esri_read(const char *path, struct raster_view *view, struct error *err);

#endif
