/* Two-time matrices: adding up the reducers' sums, and dividing, for one dynamic bin at a time. */
#ifndef SLUICE_XPCS_NORM_MATRICES_H
#define SLUICE_XPCS_NORM_MATRICES_H

#include "xpcs/corr/sums.h"
#include "xpcs/norm/bins.h"

/* `tables` are those of the stream's `header`.  What outgrows `memory` goes to disk. */
MUST_CHECK struct xpcs_matrices *xpcs_matrices_create(const struct kv_header *header,
                                                      const struct kv_table *const *tables,
                                                      enum two_time_norm norm, size_t memory,
                                                      struct error *err);
void xpcs_matrices_free(struct xpcs_matrices *matrices);

/* Keep a record of table c2 or c2_frames. */
MUST_CHECK int xpcs_matrices_add(struct xpcs_matrices *matrices, const struct kv_record *record,
                                 struct error *err);

/* After the last record, and before xpcs_next_two_time().  `run` must outlive the matrices. */
void xpcs_matrices_settle(struct xpcs_matrices *matrices, const struct xpcs_run *run);

#endif
