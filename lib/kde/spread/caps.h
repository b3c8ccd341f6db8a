/*
 * The quartic on a plane, in AVX2.  A disc is cut into the square inside it and four caps.  Squares
 * cost nothing for their size, since all are alike; the caps above and below are swept by rows, and
 * those beside it by columns.  That makes 1.2 spans for each cell of the radius, in place of 2.
 */
#ifndef SLUICE_KDE_SPREAD_CAPS_H
#define SLUICE_KDE_SPREAD_CAPS_H

#include "kde/spread/job.h"

bool kde_caps_possible(const struct kde_job *job);

/* The job's points are `sorted` by cell, row by row; `starts` has each cell's first, and the end.
 */
MUST_CHECK int kde_caps_sweep(const struct kde_job *job, const struct kde_point *sorted,
                              const uint32_t *starts, struct kde_scratch *scratch,
                              struct error *err);

#endif
