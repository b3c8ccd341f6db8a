/* For kv-plot: a density as a map, from a raster, a table or a stream. */
#ifndef SLUICE_KDE_OUTPUT_PLOT_H
#define SLUICE_KDE_OUTPUT_PLOT_H

#include "image/chart/plot.h"

plot_function kde_plot;

#endif
