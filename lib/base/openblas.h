/* OpenBLAS, run single-threaded inside our own threads. */
#ifndef SLUICE_BASE_OPENBLAS_H
#define SLUICE_BASE_OPENBLAS_H

#include "base/error.h"

/*
 * Call before BLAS or LAPACK is used from `threads` threads at once, and while no other thread
 * allocates.  OpenBLAS maps a work area for each, and if that fails it retries for ever; this
 * maps them now.  Returns how many threads may call it, at least 1, or -1 for lack of memory.
 */
MUST_CHECK int openblas_prepare(int threads, struct error *err);

#endif
