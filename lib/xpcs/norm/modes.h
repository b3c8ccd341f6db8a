/*
 * The errors of one curve's lags move together.  A few modes say how: the correlation of the
 * errors at two different lags is the sum over the modes of the products of their values there.
 */
#ifndef SLUICE_XPCS_NORM_MODES_H
#define SLUICE_XPCS_NORM_MODES_H

#include <stdbool.h>
#include <stddef.h>

#include "xpcs/qmap/spread.h"

enum { XPCS_MODES = 4, XPCS_MODE_SOURCES_MAX = 32 };

/* What a table of g2 ends with, for xpcs-fit. */
#define XPCS_COLUMNS_FOR_FIT "err_mode1 err_mode2 err_mode3 err_mode4 " XPCS_SPREAD_COLUMNS

/* The values of the modes at one lag; NaN if they are unknown. */
struct xpcs_modes {
	double values[XPCS_MODES];
};

/*
 * Set modes[lag * stride] to the principal components of `deviations`, [lag][source], which are
 * used up.  They are what independent sources of noise add to each lag, in units of its error;
 * those that are not finite count as 0.  If the lags are `evenly_spaced`, each octave of them gets
 * the same weight, so that the few lags of a decay are not lost among the many after it.
 */
void xpcs_find_modes(double *deviations, size_t lags, size_t sources, bool evenly_spaced,
                     struct xpcs_modes *modes, size_t stride);

#endif
