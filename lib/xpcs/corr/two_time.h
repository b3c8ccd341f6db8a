/*
 * The numerators of the two-time correlation: for one dynamic bin at a time, the
 * sum over pixels of y(t1) y(t2), and of y(t).  Sums over other pixels add to them.
 */
#ifndef SLUICE_XPCS_CORR_TWO_TIME_H
#define SLUICE_XPCS_CORR_TWO_TIME_H

#include "xpcs/corr/block.h"
#include "xpcs/corr/sums.h"

enum two_time_method { TWO_TIME_BY_OCCUPANCY, TWO_TIME_PAIRS, TWO_TIME_BLAS };

struct two_time;

/* A matrix that does not fit in `memory` goes to disk, or is refused at once if that is too small.
 */
MUST_CHECK struct two_time *xpcs_two_time_create(const struct xpcs_run *run,
                                                 enum two_time_norm norm,
                                                 enum two_time_method method, size_t memory,
                                                 int threads, struct error *err);
void xpcs_two_time_free(struct two_time *sums);

/* Take over a settled block's events, leaving it the buffers of an earlier one. */
MUST_CHECK int xpcs_two_time_add_block(struct two_time *sums, struct block *block,
                                       struct error *err);

/* After a group's last block: `series` is its total in each frame, over `pixels` unmasked ones. */
MUST_CHECK int xpcs_two_time_end_group(struct two_time *sums, const double *series, size_t pixels,
                                       bool ends_bin, struct error *err);

/* At the end of a bin: the packed upper triangle, and the sum of y in each frame.  Clear both. */
double *xpcs_two_time_triangle(struct two_time *sums);
double *xpcs_two_time_frame_sums(struct two_time *sums);

#endif
