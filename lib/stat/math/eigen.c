/*
 * Eigenvectors of a covariance.  The usual methods err by a share of the largest eigenvalue, which
 * leaves nothing of the small ones when columns differ in their units.  Jacobi's method does not.
 */
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <pthread.h>

#include <string.h>

#include "base/openblas.h"
#include "stat/math/matrix.h"

enum { SWEEPS_MAX = 100, SMALL_SIZE = 64 };

/* The quick method is kept if all eigenvalues are above this share of the largest. */
static const double WELL_SCALED = 1e-4;

static void
rotate_rows(double *restrict p, double *restrict q, size_t size, double c, double s)
{
	for (size_t i = 0; i < size; i++) {
		const double a = p[i], b = q[i];

		p[i] = c * a - s * b;
		q[i] = s * a + c * b;
	}
}

/* Make element (p, q) zero, unless it is negligible beside its own two diagonal elements. */
static bool
rotate(double *matrix, double *vectors, size_t size, size_t p, size_t q)
{
	const double pp = matrix[p * size + p], qq = matrix[q * size + q];
	const double pq = matrix[p * size + q];

	if (!(fabs(pq) > DBL_EPSILON / 2 * sqrt(fabs(pp)) * sqrt(fabs(qq))))
		return false;
	const double theta = (qq - pp) / (2 * pq);
	const double t = copysign(1, theta) / (fabs(theta) + hypot(1, theta));
	const double c = 1 / hypot(1, t);

	rotate_rows(matrix + p * size, matrix + q * size, size, c, t * c);
	rotate_rows(vectors + p * size, vectors + q * size, size, c, t * c);
	matrix[p * size + p] = pp - t * pq;
	matrix[q * size + q] = qq + t * pq;
	matrix[p * size + q] = matrix[q * size + p] = 0;
	for (size_t i = 0; i < size; i++) {
		matrix[i * size + p] = matrix[p * size + i];
		matrix[i * size + q] = matrix[q * size + i];
	}
	return true;
}

/* Components that are equal but for rounding count as ties, which the first one wins. */
static void
orient(double *vector, size_t size)
{
	double largest = 0;

	for (size_t i = 0; i < size; i++)
		if (fabs(vector[i]) > fabs(largest) * (1 + 1e-9))
			largest = vector[i];
	for (size_t i = 0; largest < 0 && i < size; i++)
		vector[i] = -vector[i];
}

static void
swap(double *a, double *b, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const double kept = a[i];

		a[i] = b[i];
		b[i] = kept;
	}
}

/* For small matrices, of which there may be one for each group, in any number of threads. */
static void
solve_small(double *matrix, size_t size, double *values, double *vectors)
{
	bool moved = true;

	for (size_t i = 0; i < size * size; i++)
		vectors[i] = i % (size + 1) == 0;
	for (int sweep = 0; moved && sweep < SWEEPS_MAX; sweep++) {
		moved = false;
		for (size_t p = 0; p < size; p++)
			for (size_t q = p + 1; q < size; q++)
				moved |= rotate(matrix, vectors, size, p, q);
	}
	for (size_t i = 0; i < size; i++)
		values[i] = matrix[i * size + i];
}

static int
check_lapack(lapack_int info, struct error *err)
{
	if (info == LAPACK_WORK_MEMORY_ERROR)
		return error_memory(err);
	return info == 0 ? 0 : error_set(err, "LAPACK found no eigenvectors (code %d)", (int)info);
}

/*
 * Replace the matrix by U, column by column, where U'U is the matrix.  The rank is judged with all
 * variances scaled to 1, so that a small unit is not taken for a dependent column.
 */
static int
take_root(double *matrix, size_t size, double *scratch, struct error *err)
{
	lapack_int pivots[MATRIX_SIZE_MAX], rank;
	double sd[MATRIX_SIZE_MAX];

	for (size_t i = 0; i < size; i++)
		sd[i] = matrix[i * size + i] > 0 ? sqrt(matrix[i * size + i]) : 1;
	for (size_t i = 0; i < size * size; i++)
		scratch[i] = matrix[i] / sd[i / size] / sd[i % size];
	const lapack_int info = LAPACKE_dpstrf(LAPACK_COL_MAJOR, 'U', (lapack_int)size, scratch,
	                                       (lapack_int)size, pivots, &rank, -1);
	if (info < 0)
		return check_lapack(info, err);
	for (size_t j = 0; j < size; j++) {
		const size_t column = (size_t)pivots[j] - 1;

		for (size_t i = 0; i < size; i++)
			matrix[column * size + i] =
				i <= j && i < (size_t)rank ? scratch[j * size + i] * sd[column] : 0;
	}
	return 0;
}

/* Divide and conquer; or, where that may have lost digits, a Jacobi SVD of the Cholesky factor. */
static int
solve_large(double *matrix, size_t size, double *values, double *vectors, struct error *err)
{
	const lapack_int n = (lapack_int)size;
	lapack_int counts[3];
	double scales[7];

	memcpy(vectors, matrix, size * size * sizeof *vectors);
	if (openblas_prepare(1, err) < 0 ||
	    check_lapack(LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', n, vectors, n, values), err) <
	            0)
		return -1;
	const double least = values[0], most = values[size - 1];
	/* A matrix with a negative eigenvalue has no Cholesky factor. */
	if (least >= WELL_SCALED * most || least < -MATRIX_SINGULAR * (double)size * most)
		return 0;
	if (take_root(matrix, size, vectors, err) < 0 ||
	    check_lapack(LAPACKE_dgejsv(LAPACK_COL_MAJOR, 'C', 'N', 'V', 'R', 'N', 'N', n, n,
	                                matrix, n, values, NULL, 1, vectors, n, scales, counts),
	                 err) < 0)
		return -1;
	for (size_t i = 0; i < size; i++)
		values[i] = pow(values[i] * (scales[0] / scales[1]), 2);
	return 0;
}

int
stat_matrix_eigen(double *matrix, size_t size, double *values, double *vectors, struct error *err)
{
	static pthread_mutex_t one_work_area = PTHREAD_MUTEX_INITIALIZER;
	int status = 0;

	if (size <= SMALL_SIZE) {
		solve_small(matrix, size, values, vectors);
	} else {
		pthread_mutex_lock(&one_work_area);
		status = solve_large(matrix, size, values, vectors, err);
		pthread_mutex_unlock(&one_work_area);
	}
	for (size_t i = 0; status == 0 && i < size; i++) {
		size_t largest = i;

		for (size_t j = i + 1; j < size; j++)
			largest = values[j] > values[largest] ? j : largest;
		swap(&values[i], &values[largest], 1);
		swap(vectors + i * size, vectors + largest * size, size);
		orient(vectors + i * size, size);
	}
	return status;
}
