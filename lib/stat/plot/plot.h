/* Pictures of models, and of the tables that stat-derive and stat-assess write. */
#ifndef SLUICE_STAT_PLOT_PLOT_H
#define SLUICE_STAT_PLOT_PLOT_H

#include "image/chart/plot.h"

MUST_CHECK enum plot_answer stat_plot(const struct plot_request *request, struct error *err);

#endif
