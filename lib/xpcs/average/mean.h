/* The mean of an array over independent runs, taken one run at a time. */
#ifndef SLUICE_XPCS_AVERAGE_MEAN_H
#define SLUICE_XPCS_AVERAGE_MEAN_H

#include "xpcs/result/read.h"

/* A zeroed struct is ready.  The arrays are [row][column], and a column is a curve. */
struct xpcs_mean {
	size_t rows, cols;
	double *values; /* NaN where no run has one */
	double *weights;
	double *errors;           /* NULL if the first run had none; NaN if a later one had none */
	struct xpcs_modes *modes; /* NULL unless all runs had them */
};

/* One run's part.  All but the values may be NULL. */
struct xpcs_term {
	struct xpcs_array array;
	const double *errors;
	const struct xpcs_modes *modes;
	const double *row_weights; /* else 1 */
	bool evenly_spaced;        /* the rows are the lags of two-time, not of multi-tau */
};

/* Values that are not finite are passed over.  Fails if the shape is not that of the first. */
MUST_CHECK int xpcs_mean_add(struct xpcs_mean *mean, struct xpcs_term term, struct error *err);

/* The same from data sets of a result.  The last two may be NULL, or absent. */
MUST_CHECK int xpcs_mean_add_stored(struct xpcs_mean *mean, const struct xpcs_result *result,
                                    const char *values, const char *errors, const char *modes,
                                    struct error *err);
void xpcs_mean_free(struct xpcs_mean *mean);

#endif
