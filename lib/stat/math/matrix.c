#include "stat/math/matrix.h"

#include <math.h>
#include <string.h>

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

double
stat_matrix_solve_lower(const double *factor, size_t size, double *vector)
{
	double square = 0;

	for (size_t i = 0; i < size; i++) {
		for (size_t j = 0; j < i; j++)
			vector[i] -= factor[i * size + j] * vector[j];
		vector[i] /= factor[i * size + i];
		square += vector[i] * vector[i];
	}
	return square;
}
