/* The pictures of XPCS, as kv-plot(1) lists them. */
#ifndef SLUICE_XPCS_PLOT_PLOT_H
#define SLUICE_XPCS_PLOT_PLOT_H

#include "image/chart/plot.h"

MUST_CHECK enum plot_answer xpcs_plot(const struct plot_request *request, struct error *err);

#endif
