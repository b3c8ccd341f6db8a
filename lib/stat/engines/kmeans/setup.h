/* The runs of k-means, from the options or from a table of centers. */
#ifndef SLUICE_STAT_ENGINES_KMEANS_SETUP_H
#define SLUICE_STAT_ENGINES_KMEANS_SETUP_H

#include "stat/engine.h"

MUST_CHECK int stat_kmeans_configure(struct stat_context *context,
                                     const struct stat_settings *settings,
                                     const struct stat_spec *start, struct error *err);
MUST_CHECK int stat_kmeans_check_part(const struct stat_context *context, struct part part,
                                      struct error *err);
MUST_CHECK int stat_kmeans_survey_row(struct stat_spec *spec, const struct stat_prior *row,
                                      struct stat_survey *survey, struct error *err);

#endif
