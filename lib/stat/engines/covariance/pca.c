/* pca: the principal components of a covariance matrix, and the scores of rows on them. */
#include "stat/engines/covariance/covariance.h"
#include "stat/math/matrix.h"

static int
check_scaling(const struct stat_state *state, struct error *err)
{
	const struct stat_choices *choices = state->context->choices;
	const struct covariance *own = state->own;
	const size_t given = BUFFER_COUNT(&choices->variances, double);
	const size_t needed = choices->scaling == STAT_BY_DIAGONAL   ? state->width
	                      : choices->scaling == STAT_BY_TRIANGLE ? triangle_size(state->width)
	                                                             : 0;

	if (given != needed)
		return error_misuse(err,
		                    "--variances has %zu numbers, but this --normalize takes %zu",
		                    given, needed);
	for (size_t i = 0; choices->scaling == STAT_BY_VARIANCE && i < state->width; i++)
		if (own->matrix[i * (state->width + 1)] == 0) {
			error_fill(
				err, ERROR_DATA,
				"%s is constant, and cannot be scaled to variance 1; leave it out",
				state->request->columns.items[i]);
			return stat_covariance_warn_or_fail(state, err);
		}
	return 0;
}

static double
total_variance(const struct stat_state *state)
{
	const struct covariance *own = state->own;
	double total = 0;

	for (size_t i = 0; i < state->width; i++)
		total += own->eigenvalues[i];
	return total;
}

/* An eigenvalue that is 0 may come out just below; one that is far below is not a variance. */
static int
check_eigenvalues(const struct stat_state *state, struct error *err)
{
	const struct covariance *own = state->own;

	for (size_t i = 0; i < state->width; i++) {
		if (own->eigenvalues[i] <
		    -MATRIX_SINGULAR * (double)state->width * own->eigenvalues[0])
			return error_set(err, "the matrix has a negative eigenvalue, which no "
			                      "covariance has; check the numbers that were given");
		if (own->eigenvalues[i] < 0)
			own->eigenvalues[i] = 0;
	}
	return 0;
}

static size_t
basis_size(const struct stat_state *state)
{
	const struct stat_choices *choices = state->context->choices;
	const struct covariance *own = state->own;
	const double total = total_variance(state);
	double sum = 0;

	for (size_t kept = 1; kept < state->width; kept++) {
		sum += own->eigenvalues[kept - 1];
		if ((int64_t)kept == choices->components ||
		    (choices->share > 0 && sum / total > choices->share))
			return kept;
	}
	return state->width;
}

static int
derive(struct stat_state *state, struct error *err)
{
	struct covariance *own = state->own;

	if (stat_covariance_derive(state, err) < 0 || check_scaling(state, err) < 0 ||
	    stat_covariance_decompose(state, err) < 0 || check_eigenvalues(state, err) < 0)
		return -1;
	own->kept = basis_size(state);
	if (!own->regular && own->kept == state->width && !isnan(own->eigenvalues[0])) {
		stat_covariance_explain(state, err);
		stat_warn(state, "%s", err->text);
	}
	return 0;
}

static int
write_components(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct covariance *own = state->own;
	const double total = total_variance(state);
	double sum = 0;

	for (size_t i = 0; i < own->kept; i++) {
		sum += own->eigenvalues[i];
		stat_start_row(state, table);
		stat_put_int(table, (int64_t)i + 1);
		stat_put_count(table, own->n);
		STAT_PUT(table, own->eigenvalues[i], own->eigenvalues[i] / total, sum / total);
		stat_put_by_column(state, table, own->eigenvectors + i * state->width);
		stat_put_int(table, state->missing);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_columns(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct covariance *own = state->own;

	for (size_t i = 0; i < state->width; i++) {
		stat_start_row(state, table);
		stat_put_text(table, state->request->columns.items[i]);
		stat_put_count(table, own->n);
		STAT_PUT(table, own->means[i].high, own->scales[i]);
		stat_put_by_column(state, table, own->matrix + i * state->width);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	for (size_t i = 0; i < ((const struct covariance *)state->own)->kept; i++)
		if (stat_names_printf(names, err, "pc%zu", i + 1) < 0)
			return -1;
	return 0;
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	(void)err;
	for (size_t i = 0; i < ((const struct covariance *)state->own)->kept; i++)
		stat_covariance_project(state, i, rows, 0, rows->count, scores[i]);
	return 0;
}

static const struct stat_product products[] = {
	{"components", "component n eigenvalue share cumulative loading_* missing",
         write_components},
	{"covariance", "column n mean scale cov_*", write_columns},
	{0}};

static const struct stat_product tests[] = {COVARIANCE_TEST, {0}};

const struct stat_engine stat_pca = {
	.name = "pca",
	.options = "normalize variances components share",
	COVARIANCE_STEPS,
	.load_row = stat_covariance_load_row,
	.prior_prefix = "cov_",
	.derive = derive,
	.products = products,
	.pictures = {{"scree", "components"}, {"cumulative", "components"}},
	.name_scores = name_scores,
	.assess = assess,
	.tests = tests,
};
