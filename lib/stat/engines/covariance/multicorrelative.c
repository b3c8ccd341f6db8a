/* multicorrelative: a covariance matrix, its Cholesky factor, and Mahalanobis distances. */
#include "stat/engines/covariance/covariance.h"
#include "stat/math/matrix.h"

/* For what needs the factor. */
static int
demand_regular(const struct stat_state *state, struct error *err)
{
	if (((const struct covariance *)state->own)->regular)
		return 0;
	stat_covariance_explain(state, err);
	return stat_covariance_warn_or_fail(state, err) < 0 ? stat_add_location(state, err) : 0;
}

static void
start_row(const struct stat_state *state, struct stat_output *table, size_t column)
{
	const struct covariance *own = state->own;

	stat_start_row(state, table);
	stat_put_text(table, state->request->columns.items[column]);
	stat_put_count(table, own->n);
	STAT_PUT(table, own->means[column].high, sqrt(own->matrix[column * (state->width + 1)]));
}

static int
write_matrices(const struct stat_state *state, struct stat_output *table, bool with_factor,
               struct error *err)
{
	const struct covariance *own = state->own;
	const size_t width = state->width;
	double factor[STAT_WIDTH_MAX];

	for (size_t i = 0; i < width; i++) {
		for (size_t j = 0; j < width; j++)
			factor[j] = own->regular ? own->factor[i * width + j] : NAN;
		start_row(state, table, i);
		stat_put_by_column(state, table, own->matrix + i * width);
		if (with_factor)
			stat_put_by_column(state, table, factor);
		stat_put_int(table, state->missing);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_summary(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	return demand_regular(state, err) < 0 ? -1 : write_matrices(state, table, true, err);
}

static int
write_covariance(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	return write_matrices(state, table, false, err);
}

static int
write_correlation(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct comoment *triangle = ((const struct covariance *)state->own)->triangle;
	double r[STAT_WIDTH_MAX];

	for (size_t i = 0; i < state->width; i++) {
		for (size_t j = 0; j < state->width; j++) {
			const size_t x = i < j ? i : j, y = i < j ? j : i;
			const struct comoment pair[] = {triangle[triangle_size(x) + x],
			                                triangle[triangle_size(y) + x],
			                                triangle[triangle_size(y) + y]};

			r[j] = stat_bivariate_of(pair).r;
		}
		start_row(state, table, i);
		stat_put_by_column(state, table, r);
		stat_put_int(table, state->missing);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	return demand_regular(state, err) < 0 ? -1 : stat_names_add(names, "d2", err);
}

static double
distance_of(const struct stat_state *state, const struct stat_rows *rows, size_t row)
{
	const struct covariance *own = state->own;
	double deviations[STAT_WIDTH_MAX];

	for (size_t i = 0; i < state->width; i++)
		deviations[i] = wide_deviation(rows->numbers[i][row], own->means[i]);
	return stat_matrix_solve_lower(own->factor, state->width, deviations);
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	const struct covariance *own = state->own;

	(void)err;
	for (size_t row = 0; own->regular && row < rows->count; row++)
		scores[0][row] = distance_of(state, rows, row);
	return 0;
}

static const struct stat_product products[] = {
	{"summary", "column n mean sd cov_* cholesky_* missing", write_summary},
	{"covariance", "column n mean sd cov_* missing", write_covariance},
	{"correlation", "column n mean sd r_* missing", write_correlation},
	{"regression", "term estimate std_error t p response n df r_squared residual_sd missing",
         stat_covariance_write_regression},
	{0}};

static const struct stat_product tests[] = {COVARIANCE_TEST, {0}};

const struct stat_engine stat_multicorrelative = {
	.name = "multicorrelative",
	.options = "",
	COVARIANCE_STEPS,
	.load_row = stat_covariance_load_row,
	.prior_prefix = "cov_",
	.derive = stat_covariance_derive,
	.products = products,
	.pictures = {{"correlations", "correlation"}},
	.name_scores = name_scores,
	.assess = assess,
	.tests = tests,
};
