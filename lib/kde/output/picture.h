/* Densities in colour. */
#ifndef SLUICE_KDE_OUTPUT_PICTURE_H
#define SLUICE_KDE_OUTPUT_PICTURE_H

#include "image/palette.h"
#include "image/raster.h"

/* Colours that show both peaks and outskirts: from 0 up, or to both sides of 0. */
struct colour_scale kde_natural_scale(const struct raster_view *view);

/* Turn each 0 into NaN, which pictures leave transparent, so that a base map shows through. */
void kde_clear_zeros(struct raster_view *view);

/* One pixel a cell, with NAME.png.aux.xml beside it, from which a GIS takes its place. */
MUST_CHECK int kde_write_png(const char *path, const struct raster_source *source,
                             struct error *err);

#endif
