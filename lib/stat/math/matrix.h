/* Small symmetric matrices, stored whole and row by row. */
#ifndef SLUICE_STAT_MATRIX_H
#define SLUICE_STAT_MATRIX_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { MATRIX_SIZE_MAX = 1024 };

/* A column depends on others if they leave no more than this share of its variance unexplained. */
#define MATRIX_SINGULAR 1e-12

/*
 * The lower Cholesky factor.  A column that is constant, or depends on earlier ones, gets
 * zeros; it and those that it depends on are set in `at_fault`.  True if there is none.
 */
bool stat_matrix_cholesky(const double *matrix, size_t size, double *factor, bool *at_fault);

/* Replace the vector by z, where factor z = vector.  Returns |z|^2. */
double stat_matrix_solve_lower(const double *factor, size_t size, double *vector);

/*
 * Eigenvalues, the largest first, and unit eigenvectors as rows, each with its largest
 * component positive.  The matrix is destroyed.
 */
MUST_CHECK int stat_matrix_eigen(double *matrix, size_t size, double *values, double *vectors,
                                 struct error *err);

#endif
