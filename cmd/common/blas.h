/*
 * OpenBLAS starts a spinning thread for each processor as it is loaded, although we
 * call it only from our own threads.  So every tool is loaded on one processor.
 */
#ifndef SLUICE_BLAS_H
#define SLUICE_BLAS_H

/* Give the process all its processors back. */
void blas_loaded(void);

#endif
