/*
 * The error that a tolerance allows, and the proof that it is kept.
 *
 * A block's points share the disc of its middle.  Their quartic polynomials are kept, so
 * a cell is wrong only by points on the other side of its own circle than their block's
 * middle, where the polynomial is nearly 0.  Summing the worst such value over all blocks
 * gives a row's risk: the most error per unit of weight in the heaviest block.
 *
 * Errors are kept below the tolerance times the exact value of one high cell.  With no
 * negative weights, that is at most the final peak.
 */
#ifndef SLUICE_KDE_BUDGET_H
#define SLUICE_KDE_BUDGET_H

#include "kde/spread/job.h"
#include "kde/spread/pool.h"

/* Amounts are weights per square cell. */
struct kde_budget {
	double tolerance; /* 0 if everything is to be exact */
	int side;         /* of the smallest block */
	double spent;     /* the bound on the error of earlier batches */
	double share;     /* what this batch may add for each size of block */
	double used[KDE_LEVELS];
	size_t best_column, best_row;
	struct buffer risks; /* of double[KDE_LEVELS], for each row; 0 until needed */
};

/* `tolerance` is this process's own share. */
void kde_budget_start(struct kde_budget *budget, const struct kde_spec *spec,
                      const struct kde_pool *pool, double tolerance);
void kde_budget_free(struct kde_budget *budget);

/* Before a batch is spread, and after. */
MUST_CHECK int kde_budget_open(struct kde_budget *budget, const struct kde_pool *pool,
                               const struct kde_sums *sums, int threads, struct error *err);
void kde_budget_close(struct kde_budget *budget);

/* In any thread: what one of a square's `slices` jobs may do, if neither polar nor a copy. */
struct kde_blocks kde_budget_allow(const struct kde_budget *budget, const struct kde_patch *patch,
                                   uint32_t slices);

/* One thread at a time: enter what it did. */
void kde_budget_charge(struct kde_budget *budget, const struct kde_blocks *blocks);

#endif
