/*
 * The dense kernel's arithmetic on small counts, which is exact: rows of XPCS_BLOCK bytes that lie
 * end to end and are aligned to 32 bytes.  `width` is a multiple of COUNTS_LANES.  A pixel's sums
 * fit 16 bits, since they are over at most COUNTS_ROWS rows of values below COUNTS_LIMIT.
 */
#ifndef SLUICE_XPCS_CORR_COUNTS_H
#define SLUICE_XPCS_CORR_COUNTS_H

#include "base/cpu.h"
#include "xpcs/corr/block.h"

enum { COUNTS_LANES = 32, COUNTS_STEPS = 4, COUNTS_ROWS = 64 };
enum { COUNTS_TILE = 16, COUNTS_WIDTH_MAX = COUNTS_ROWS / 2 * COUNTS_LANES };

struct count_kernels {
	/*
	 * For each of COUNTS_STEPS steps from `step` on, add each row times the one that many
	 * before it to a row of `sums`, and set totals[] to the same over all pixels.
	 */
	void (*products)(const uint8_t *rows, size_t count, size_t width, size_t step,
	                 uint16_t sums[COUNTS_STEPS][XPCS_BLOCK], double *totals);
	/* The same, but set only the totals, which are of the `pixels`. */
	void (*strip_products)(const uint8_t *rows, size_t count, struct xpcs_span pixels,
	                       size_t step, uint32_t totals[COUNTS_STEPS]);
	/* The sum over all pixels of each row times the one `step` before it. */
	uint32_t (*dot)(const uint8_t *rows, size_t count, size_t width, size_t step);
	/* Set `sums` to the sum of the rows, or of their squares. */
	void (*sums)(const uint8_t *rows, size_t count, size_t width, bool squared, uint16_t *sums);
	/* Add such sums of pixels to those of their strips. */
	void (*add_by_strip)(const uint16_t *sums, const struct block_strips *strips, double *to);
	/*
	 * Set products[row * products_stride + column] to the dot products of COUNTS_TILE rows of
	 * `down` with as many of `across`.  These rows have any `stride` that is a multiple of
	 * COUNTS_LANES, and a `width` of up to COUNTS_WIDTH_MAX.
	 */
	void (*cross)(const uint8_t *down, const uint8_t *across, size_t stride, size_t width,
	              float *products, size_t products_stride);
};

const struct count_kernels *xpcs_count_kernels(enum cpu_level level);

#endif
