/*
 * The dense kernel's arithmetic, on rows of TAU_ROW floats that lie end to end
 * and are aligned to 64 bytes.  `width` is a multiple of ROWS_LANES.  Sums over
 * the few rows of one call are kept in single precision, and all longer ones in double.
 */
#ifndef SLUICE_XPCS_CORR_ROWS_H
#define SLUICE_XPCS_CORR_ROWS_H

#include "xpcs/corr/kernel.h"

enum { ROWS_LANES = 32, ROWS_STEPS = 4 };

struct row_kernels {
	/*
	 * For each of `steps` (up to ROWS_STEPS) steps from `step` on, add each row times the one
	 * that many before it to a row of `g2`, and set totals[] to the same over all pixels.
	 * ROWS_STEPS - 1 more earlier rows must be readable.
	 */
	void (*products)(const float *rows, size_t count, size_t width, size_t step, size_t steps,
	                 double *g2, double *totals);
	/* The sum over all pixels of each row times the one `step` before it. */
	double (*dot)(const float *rows, size_t count, size_t width, size_t step);
	/* Add each row, times its weight, to `sums`. */
	void (*weigh)(const float *rows, const float *weights, size_t count, size_t width,
	              double *sums);
	/* Add the rows, or their squares, to `sums`. */
	void (*add)(const float *rows, size_t count, size_t width, bool squared, double *sums);
	/* Set each of `count` rows of `to` to the sum of two rows. */
	void (*join)(const float *rows, size_t count, size_t width, float *to);
};

const struct row_kernels *xpcs_rows_kernels(enum cpu_level level);

#endif
