/*
 * Points in, sums out.  Points gather in a batch of bounded size, which is then spread
 * square by square in threads.  The sums do not depend on the number of threads.
 */
#ifndef SLUICE_KDE_SPREAD_SPREADER_H
#define SLUICE_KDE_SPREAD_SPREADER_H

#include "kde/sums/sums.h"

struct kde_spreader;

struct kde_resources {
	int threads;
	size_t memory;
};

/* `parts` is the number of processes that share the tolerance.  `sums` must outlive it. */
MUST_CHECK struct kde_spreader *kde_spreader_create(const struct kde_spec *spec,
                                                    struct kde_sums *sums,
                                                    struct kde_resources resources, uint32_t parts,
                                                    struct error *err);
void kde_spreader_free(struct kde_spreader *spreader);

/* The two steps for each lot of points: the first in any worker, the second one at a time. */
MUST_CHECK int kde_spreader_prepare(struct kde_spreader *spreader, int worker,
                                    const struct kde_site *sites, size_t count, struct error *err);
MUST_CHECK int kde_spreader_accept(struct kde_spreader *spreader, int worker, struct error *err);

/* Spread what still waits. */
MUST_CHECK int kde_spreader_flush(struct kde_spreader *spreader, struct error *err);

/* The most by which a sum can differ from the exact one, rounding aside. */
double kde_spreader_error(const struct kde_spreader *spreader);

#endif
