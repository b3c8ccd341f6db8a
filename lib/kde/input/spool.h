/* Points kept for further passes: in memory while they are few, else in $TMPDIR. */
#ifndef SLUICE_KDE_INPUT_SPOOL_H
#define SLUICE_KDE_INPUT_SPOOL_H

#include "kde/input/points.h"

struct kde_spool;

MUST_CHECK struct kde_spool *kde_spool_create(int threads, struct error *err);
void kde_spool_free(struct kde_spool *spool);

/* What fills it. */
struct kde_sink kde_spool_sink(struct kde_spool *spool);
uint64_t kde_spool_count(const struct kde_spool *spool);

/* Hand a share of the points to a sink, in their order.  One with no `accept` gets them in one
 * thread. */
MUST_CHECK int kde_spool_replay(struct kde_spool *spool, struct part part, struct kde_sink sink,
                                struct error *err);

#endif
