/* correlative: the covariance of two columns, Pearson's r, and both regressions. */
#include "stat/engines/covariance/covariance.h"
#include "stat/math/tails.h"

static struct bivariate
pair_of(const struct stat_state *state)
{
	return stat_bivariate_of(((const struct covariance *)state->own)->triangle);
}

static int
load_row(struct stat_state *state, const struct stat_prior *row, struct error *err)
{
	return stat_comoments_load_row(((struct covariance *)state->own)->triangle, row, err);
}

static int
derive(struct stat_state *state, struct error *err)
{
	const struct covariance *own = state->own;

	if (stat_covariance_derive(state, err) < 0)
		return -1;
	if (!own->regular && own->n > 2) {
		stat_covariance_explain(state, err);
		stat_warn(state, "%.*s", (int)(strrchr(err->text, ';') - err->text), err->text);
	}
	return 0;
}

/* Standard errors, and the t test that r and the slope share. */
struct errors {
	double r, slope, intercept;
	double t, freedom, p;
};

static struct errors
errors_of(const struct bivariate *pair)
{
	const double freedom = pair->n > 2 ? pair->n - 2 : NAN;
	const double r = sqrt((1 - pair->r) * (1 + pair->r) / freedom), t = pair->r / r;
	const double slope = r * sqrt(pair->variance_y) / sqrt(pair->variance_x);
	const double rms_x =
		hypot(pair->mean_x.high, sqrt(pair->variance_x * (pair->n - 1) / pair->n));

	return (struct errors){r, slope, slope * rms_x, t, freedom, stat_tail_of_t(t, freedom)};
}

static int
write_test(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct bivariate pair = pair_of(state);
	const struct errors errors = errors_of(&pair);

	stat_start_row(state, table);
	stat_put_text(table, "correlation");
	stat_put_count(table, pair.n);
	STAT_PUT(table, pair.r, pair.slope, errors.slope, errors.t);
	stat_put_count(table, errors.freedom);
	STAT_PUT(table, errors.p);
	return stat_end_test(table, "no-correlation", err);
}

static int
write_summary(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct bivariate pair = pair_of(state);
	const struct errors errors = errors_of(&pair);

	stat_start_row(state, table);
	stat_put_count(table, pair.n);
	STAT_PUT(table, pair.r, pair.slope, pair.intercept, pair.slope_x, pair.intercept_x,
	         pair.mean_x.high, pair.mean_y.high, pair.variance_x, pair.variance_y,
	         pair.covariance, pair.determinant);
	stat_put_int(table, state->missing);
	STAT_PUT(table, errors.r, errors.p, errors.slope, errors.t, errors.p, errors.intercept);
	return stat_end_row(table, err);
}

static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	(void)state;
	return stat_names_parse(names, "d2,residual_y,residual_x", err);
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	const struct bivariate pair = pair_of(state);

	(void)err;
	for (size_t i = 0; i < rows->count; i++) {
		const double x = rows->numbers[0][i], y = rows->numbers[1][i];
		const double dx = wide_deviation(x, pair.mean_x),
			     dy = wide_deviation(y, pair.mean_y);

		scores[0][i] = stat_bivariate_distance(&pair, x, y);
		scores[1][i] = dy - pair.slope * dx;
		scores[2][i] = dx - pair.slope_x * dy;
	}
	return 0;
}

static const struct stat_product products[] = {
	{"summary",
         "n r slope intercept slope_x intercept_x mean_x mean_y variance_x variance_y covariance "
         "determinant missing r_std_error r_p slope_std_error slope_t slope_p intercept_std_error",
         write_summary},
	{0}};

static const struct stat_product tests[] = {
	COVARIANCE_TEST,
	{"correlation", "test n r slope slope_std_error " STAT_TEST_COLUMNS, write_test},
	{0}};

const struct stat_engine stat_correlative = {
	.name = "correlative",
	.options = "",
	.width = 2,
	COVARIANCE_STEPS,
	.load_row = load_row,
	.derive = derive,
	.products = products,
	.pictures = {{"r", "summary"}},
	.name_scores = name_scores,
	.assess = assess,
	.tests = tests,
};
