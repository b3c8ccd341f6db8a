/* From sums to the values of a finished raster. */
#ifndef SLUICE_KDE_OUTPUT_FINISH_H
#define SLUICE_KDE_OUTPUT_FINISH_H

#include "kde/density.h"

/* Write the raster, and warn of what makes it doubtful. */
MUST_CHECK int kde_density_to_raster(struct kde_density *density, const char *path, int threads,
                                     struct error *err);

/* Fill a view whose `side_max` is set. */
MUST_CHECK int kde_density_to_view(struct kde_density *density, struct raster_view *view,
                                   struct error *err);

#endif
