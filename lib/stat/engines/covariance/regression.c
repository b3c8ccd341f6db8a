/* Least squares from comoments: the first column on the others, with an intercept. */
#include <stdlib.h>

#include "base/memory.h"
#include "stat/engines/covariance/covariance.h"
#include "stat/math/matrix.h"
#include "stat/math/tails.h"

/* Shares of a variance below this are known to fewer than 6 digits. */
static const double IMPRECISE = 1e-10;

/* Terms count from the intercept, so that term j belongs to column j. */
struct fit {
	double estimates[STAT_WIDTH_MAX];
	double variances[STAT_WIDTH_MAX]; /* for a residual variance of 1 */
	double residual;                  /* sum of squares */
};

static double
comoment_at(const struct covariance *own, size_t x, size_t y)
{
	return own->triangle[x < y ? triangle_size(y) + x : triangle_size(x) + y].m;
}

/* `factor` is the Cholesky factor of the comoments of the `size` predictors. */
static void
solve(const struct covariance *own, const double *factor, size_t size, struct fit *fit)
{
	double *slopes = fit->estimates + 1, vector[STAT_WIDTH_MAX];
	long double intercept = (long double)own->means[0].high + own->means[0].low;

	for (size_t i = 0; i < size; i++) {
		slopes[i] = comoment_at(own, 0, i + 1);
		vector[i] = own->means[i + 1].high;
	}
	fit->residual =
		fmax(0, comoment_at(own, 0, 0) - stat_matrix_solve_lower(factor, size, slopes));
	fit->variances[0] = 1 / own->n + stat_matrix_solve_lower(factor, size, vector);
	for (size_t i = size; i-- > 0;) {
		for (size_t j = i + 1; j < size; j++)
			slopes[i] -= factor[j * size + i] * slopes[j];
		slopes[i] /= factor[i * size + i];
		intercept -=
			slopes[i] * ((long double)own->means[i + 1].high + own->means[i + 1].low);
		for (size_t j = 0; j < size; j++)
			vector[j] = i == j;
		fit->variances[i + 1] = stat_matrix_solve_lower(factor, size, vector);
	}
	fit->estimates[0] = (double)intercept;
}

static void
check_precision(const struct stat_state *state, const struct fit *fit)
{
	const struct covariance *own = state->own;
	double independent = 1; /* the least share of a predictor's variance that others leave */

	for (size_t j = 1; j < state->width; j++)
		independent = fmin(independent, 1 / (fit->variances[j] * comoment_at(own, j, j)));
	if (independent < IMPRECISE)
		stat_warn(state,
		          "the predictors are nearly dependent, so the estimates have only about "
		          "%.0f correct digits",
		          fmax(0, 15 + log10(independent)));
	if (own->n > (double)state->width &&
	    fit->residual < MATRIX_SINGULAR * comoment_at(own, 0, 0))
		stat_warn(state, "the fit is exact to rounding, so its standard errors, t and p "
		                 "have few correct digits");
}

/* With --by, a group whose predictors are dependent gets a warning and NaN. */
static int
find_fit(const struct stat_state *state, struct fit *fit, struct error *err)
{
	struct covariance *own = state->own;
	const size_t size = state->width - 1;
	double *matrix = memory_zeros(2 * size * size, sizeof *matrix, err);

	if (matrix == NULL)
		return -1;
	double *factor = matrix + size * size;
	for (size_t i = 0; i < size * size; i++)
		matrix[i] = comoment_at(own, 1 + i / size, 1 + i % size);
	own->at_fault[0] = false;
	const bool regular = stat_matrix_cholesky(matrix, size, factor, own->at_fault + 1);
	fit->residual = NAN;
	for (size_t j = 0; j < state->width; j++)
		fit->estimates[j] = fit->variances[j] = NAN;
	if (regular) {
		solve(own, factor, size, fit);
		check_precision(state, fit);
	}
	free(matrix);
	if (regular)
		return 0;
	stat_covariance_explain(state, err);
	return stat_covariance_warn_or_fail(state, err) < 0 ? stat_add_location(state, err) : 0;
}

int
stat_covariance_write_regression(const struct stat_state *state, struct stat_output *table,
                                 struct error *err)
{
	const struct covariance *own = state->own;
	char *const *names = state->request->columns.items;
	const double freedom = own->n > (double)state->width ? own->n - (double)state->width : NAN;
	struct fit fit;

	if (find_fit(state, &fit, err) < 0)
		return -1;
	for (size_t j = 0; j < state->width; j++) {
		const double error = sqrt(fit.variances[j] * fit.residual / freedom),
			     t = fit.estimates[j] / error;

		stat_start_row(state, table);
		stat_put_text(table, j == 0 ? "intercept" : names[j]);
		STAT_PUT(table, fit.estimates[j], error, t, stat_tail_of_t(t, freedom));
		stat_put_text(table, names[0]);
		stat_put_count(table, own->n);
		stat_put_count(table, freedom);
		STAT_PUT(table, 1 - fit.residual / comoment_at(own, 0, 0),
		         sqrt(fit.residual / freedom));
		stat_put_int(table, state->missing);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}
