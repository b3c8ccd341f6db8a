#include "stat/math/matrix.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { SWEEPS_MAX = 100 };

/* Regress a dependent column on the earlier ones, and mark those that take part. */
static void
mark_causes(const double *matrix, size_t size, const double *factor, size_t column, bool *at_fault)
{
	double weights[MATRIX_SIZE_MAX];

	at_fault[column] = true;
	for (size_t i = column; i-- > 0;) {
		double rest = factor[column * size + i];

		for (size_t j = i + 1; j < column; j++)
			rest -= factor[j * size + i] * weights[j];
		weights[i] = factor[i * size + i] > 0 ? rest / factor[i * size + i] : 0;
		at_fault[i] |= weights[i] * weights[i] * matrix[i * size + i] >
		               MATRIX_SINGULAR * matrix[column * size + column];
	}
}

bool
stat_matrix_cholesky(const double *matrix, size_t size, double *factor, bool *at_fault)
{
	bool regular = true;

	memset(factor, 0, size * size * sizeof *factor);
	memset(at_fault, 0, size * sizeof *at_fault);
	for (size_t i = 0; i < size; i++) {
		double *row = factor + i * size;

		for (size_t j = 0; j <= i; j++) {
			const double *above = factor + j * size;
			double rest = matrix[i * size + j];

			for (size_t k = 0; k < j; k++)
				rest -= row[k] * above[k];
			if (j < i)
				row[j] = above[j] > 0 ? rest / above[j] : 0;
			else if (rest > MATRIX_SINGULAR * matrix[i * size + i])
				row[i] = sqrt(rest);
		}
		if (row[i] == 0) {
			mark_causes(matrix, size, factor, i, at_fault);
			regular = false;
		}
	}
	return regular;
}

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

/*
 * Jacobi's method.  LAPACK's dsyev is faster, but errs by a share of the largest
 * eigenvalue, which leaves nothing of the small ones when columns differ in their units.
 */
void
stat_matrix_eigen(double *matrix, size_t size, double *values, double *vectors)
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
	for (size_t i = 0; i < size; i++) {
		size_t largest = i;

		for (size_t j = i + 1; j < size; j++)
			largest = values[j] > values[largest] ? j : largest;
		swap(&values[i], &values[largest], 1);
		swap(vectors + i * size, vectors + largest * size, size);
		orient(vectors + i * size, size);
	}
}
