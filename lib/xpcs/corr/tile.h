/*
 * Some points of one level, a row of pixels for each, behind a few earlier ones.  They are held as
 * counts in bytes for as long as these are small, and from then on as floats.
 */
#ifndef SLUICE_XPCS_CORR_TILE_H
#define SLUICE_XPCS_CORR_TILE_H

#include "xpcs/corr/counts.h"
#include "xpcs/corr/rows.h"

enum { TILE_POINTS = COUNTS_ROWS };

/* What the tiles of one block share. */
struct tile_frame {
	const struct block *block;
	const struct count_kernels *counts;
	const struct row_kernels *reals;
	size_t width;     /* the block's pixels, rounded up to whole vectors */
	uint32_t history; /* rows before a tile; zeros before the start of the run */
};

struct tile {
	const struct tile_frame *frame;
	uint32_t level;
	uint32_t first, count; /* points */
	bool real;
	uint8_t *counts; /* the first point's row, if not `real` */
	float *reals;
};

/* `room` has xpcs_tile_size() bytes, and is aligned to 64. */
size_t xpcs_tile_size(const struct tile_frame *frame);
struct tile xpcs_tile_make(const struct tile_frame *frame, uint32_t level, uint32_t first,
                           char *room);

/* Keep the last `rows` points in `kept`; and before a tile has points, put such ones before it. */
void xpcs_tile_keep(const struct tile *tile, uint32_t rows, struct tile_rows *kept);
void xpcs_tile_resume(struct tile *tile, const struct tile_rows *kept);

/* Set the points from the block's events. */
void xpcs_tile_fill(struct tile *tile, uint32_t count);

/* Append the sums of its pairs of points to the tile above. */
void xpcs_tile_join(const struct tile *tile, struct tile *above);

/* Empty a full tile, whose last points become the history. */
void xpcs_tile_advance(struct tile *tile);

/* A tile's products at up to ROWS_STEPS steps, on their way to the sums. */
struct tile_products {
	uint32_t step, steps;
	size_t lag; /* of the first step */
	struct tau_sums *sums;
	bool waiting; /* in `counted`; false at first */
	_Alignas(64) uint16_t counted[COUNTS_STEPS][XPCS_BLOCK];
};

/*
 * Take the products of the `later` points with those so many steps before, and set totals[step].
 * After the tile's last points, finish.
 */
void xpcs_tile_multiply(const struct tile *tile, struct xpcs_span later,
                        struct tile_products *products, double totals[ROWS_STEPS]);
void xpcs_tile_finish_products(const struct tile *tile, struct tile_products *products);

/* The total of such products at one step. */
double xpcs_tile_dot(const struct tile *tile, struct xpcs_span later, uint32_t step);

/* Add the points, each times its weight unless those are NULL, to a sum for each pixel. */
void xpcs_tile_add(const struct tile *tile, struct xpcs_span points, const float *weights,
                   double *sums);
void xpcs_tile_add_squares(const struct tile *tile, double *squares);

/* Add the points to a sum for each strip. */
void xpcs_tile_add_by_strip(const struct tile *tile, struct xpcs_span points, double *sums);

#endif
