/* FITS images for kv-plot: one in shades, or three bands as red, green and blue. */
#ifndef SLUICE_SKY_PLOT_PLOT_H
#define SLUICE_SKY_PLOT_PLOT_H

#include "image/chart/plot.h"

plot_function sky_plot;

#endif
