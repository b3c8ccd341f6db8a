/* For kv-plot: a density as a map, from a raster, a table or a stream. */
#ifndef SLUICE_KDE_PLOT_H
#define SLUICE_KDE_PLOT_H

#include "image/plot.h"

plot_function kde_plot;

#endif
