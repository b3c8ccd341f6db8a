/* The means of the diagonals of a two-time matrix, and their errors; see qnorm(1). */
#ifndef SLUICE_XPCS_NORM_DIAGONALS_H
#define SLUICE_XPCS_NORM_DIAGONALS_H

#include "xpcs/norm/products.h"

/* Values of scratch space for each lag. */
enum { DIAGONALS_SCRATCH = XPCS_MODE_SOURCES_MAX + 7 };

struct finished_matrix {
	const struct xpcs_products *products;
	uint32_t qbin;
	const float *cells;
	bool one_divisor; /* all frames were divided by the same mean */
	double lift;      /* the baseline that the slope of I(q) gives */
	double *scratch;
};

/* Of the frames first to first + span - 1.  Lag 0 goes to index `first` of the arrays. */
void xpcs_measure_diagonals(const struct finished_matrix *matrix, size_t first, size_t span,
                            struct xpcs_diagonals result);

#endif
