/* Pictures of ndb-query's tables: coverage and loss against time, or the gaps. */
#ifndef SLUICE_NDB_PLOT_H
#define SLUICE_NDB_PLOT_H

#include "image/chart/plot.h"

MUST_CHECK enum plot_answer ndb_plot(const struct plot_request *request, struct error *err);

#endif
