/* A study area: which places lie in it, and how much of a kernel does. */
#ifndef SLUICE_KDE_GEO_AREA_H
#define SLUICE_KDE_GEO_AREA_H

#include "base/buffer.h"
#include "kde/spec.h"

struct kde_area;

/*
 * `outline` holds struct kde_xy: closed rings, each followed by a NaN.  They must not overlap,
 * and holes must run the other way round than the rest.  Edges are straight in x and y.
 */
MUST_CHECK struct kde_area *kde_area_create(const struct buffer *outline, bool sphere,
                                            struct error *err);
void kde_area_free(struct kde_area *area);

struct kde_extent kde_area_box(const struct kde_area *area);

/* Whether each of `count` places, at most RASTER_TILE, from `first` eastwards is inside. */
void kde_area_mask(const struct kde_area *area, struct kde_xy first, double step, size_t count,
                   bool *inside);

/* Whether a point is inside, or on the outline. */
bool kde_area_holds(const struct kde_area *area, struct kde_xy place);

/* The share, above 0, of a kernel's volume that is inside.  The area must hold its centre. */
double kde_area_share(const struct kde_area *area, const struct kde_kernel *kernel,
                      struct kde_xy centre, double radius);

#endif
