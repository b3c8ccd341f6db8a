/* descriptive: the moments of a column, deviations from its mean, and Jarque-Bera. */
#include "stat/engines/descriptive/descriptive.h"

#include "stat/math/tails.h"

static int
learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	struct description *own = state->own;

	(void)err;
	stat_moments_add(&own->moments, rows->numbers[0], rows->weights, rows->count);
	return 0;
}

static int
merge(struct stat_state *state, const struct stat_state *later, struct error *err)
{
	struct description *own = state->own;
	const struct description *other = later->own;

	(void)err;
	stat_moments_merge(&own->moments, &other->moments);
	return 0;
}

static int
save(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	const struct moments *m = &((const struct description *)state->own)->moments;
	const double values[] = {m->min, m->max, m->sum.high, m->sum.low, m->m2, m->m3, m->m4};
	struct kv_batch *row = stat_sink_row(sink, 0);

	(void)err;
	stat_save_count(row, m->n);
	for (size_t i = 0; i < COUNT_OF(values); i++)
		kv_add_real(row, values[i]);
	return 0;
}

static int
take_in(struct description *own, const struct moments *part, struct error *err)
{
	if (stat_check_count(own->moments.n, part->n, err) < 0)
		return -1;
	if (part->m2 < 0 || part->m4 < 0 || part->min > part->max)
		return error_set(err,
		                 "no data have a negative even moment, or a min above the max");
	stat_moments_merge(&own->moments, part);
	return 0;
}

static int
load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	for (size_t row = 0; row < saved->count; row++) {
		double v[7];

		for (size_t i = 0; i < COUNT_OF(v); i++)
			v[i] = stat_saved_doubles(saved, i + 1)[row];
		const struct moments part = {stat_saved_count(saved, 0, row),
		                             v[0],
		                             v[1],
		                             {v[2], v[3]},
		                             v[4],
		                             v[5],
		                             v[6]};
		if (take_in(state->own, &part, err) < 0)
			return -1;
	}
	return 0;
}

static int
load_row(struct stat_state *state, const struct stat_prior *row, struct error *err)
{
	struct moments part = {.min = NAN, .max = NAN};
	int64_t count;
	double mean, sd, g1 = NAN, g2 = NAN;
	const struct {
		const char *name;
		double *value;
	} optional[] = {
		{"min", &part.min}, {"max", &part.max}, {"skewness_g1", &g1}, {"kurtosis_g2", &g2}};

	if (stat_prior_count(row, "n", &count, err) < 0 ||
	    stat_prior_number(row, "", "mean", &mean, err) < 0 ||
	    stat_prior_number(row, "", "sd", &sd, err) < 0)
		return -1;
	if (sd < 0)
		return error_set(err, "sd is below 0");
	for (size_t i = 0; i < COUNT_OF(optional); i++)
		if (stat_prior_has(row, "", optional[i].name) &&
		    stat_prior_number(row, "", optional[i].name, optional[i].value, err) < 0)
			return -1;
	const double n = part.n = (double)count;
	part.sum = wide_of_product(n, mean);
	part.m2 = sd * sd * (n - 1);
	part.m3 = part.m2 == 0 ? 0 : g1 * part.m2 * sqrt(part.m2 / n);
	part.m4 = part.m2 == 0 ? 0 : (g2 + 3) * part.m2 * (part.m2 / n);
	return take_in(state->own, &part, err);
}

static int
derive(struct stat_state *state, struct error *err)
{
	struct description *own = state->own;
	const struct moments *m = &own->moments;
	const bool constant = m->min == m->max;
	const double n = m->n, spread = constant ? 0 : m->m2 / n;
	/* Powers of tiny or huge deviations leave the range of a double. */
	const bool has_variance = constant || isnormal(spread) || (spread == 0 && isnan(m->min));
	const bool has_shape = isnormal(spread * spread) && !isinf(m->m4);

	(void)err;
	if (!has_variance || (spread != 0 && !has_shape))
		stat_warn(state, "some moments are beyond the range of a double; change the unit");
	own->mean = wide_mean(m->sum, m->n);
	own->variance = has_variance ? (constant ? 0 : m->m2) / stat_freedom(n) : NAN;
	own->sd = sqrt(own->variance);
	own->g1 = has_shape ? m->m3 / n / (spread * sqrt(spread)) : NAN;
	own->g2 = has_shape ? m->m4 / n / (spread * spread) - 3 : NAN;
	return 0;
}

static void
start_row(const struct stat_state *state, struct stat_output *table)
{
	const struct description *own = state->own;
	const struct moments *m = &own->moments;

	stat_start_row(state, table);
	stat_put_count(table, m->n);
	STAT_PUT(table, m->n > 0 ? m->min : NAN, m->n > 0 ? m->max : NAN, own->mean.high);
}

static int
write_summary(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct description *own = state->own;
	const double n = own->moments.n;

	start_row(state, table);
	STAT_PUT(table, own->sd, own->variance, own->g1, own->g2,
	         n > 2 ? own->g1 * sqrt(n * (n - 1)) / (n - 2) : NAN,
	         n > 3 ? ((n + 1) * own->g2 + 6) * (n - 1) / ((n - 2) * (n - 3)) : NAN,
	         own->moments.sum.high);
	stat_put_int(table, state->missing);
	return stat_end_row(table, err);
}

static int
write_moments(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct description *own = state->own;
	const double shrink = 1 - 1 / own->moments.n;

	start_row(state, table);
	STAT_PUT(table, own->moments.m2, own->moments.m3, own->moments.m4,
	         own->g1 * shrink * sqrt(shrink), (own->g2 + 3) * shrink * shrink - 3);
	return stat_end_row(table, err);
}

static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	(void)state;
	return stat_names_add(names, "deviation", err);
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	const struct description *own = state->own;

	(void)err;
	for (size_t i = 0; i < rows->count; i++) {
		const double step = wide_deviation(rows->numbers[0][i], own->mean);
		const double deviation = own->sd == 0 && step == 0 ? 0 : step / own->sd;

		scores[0][i] = state->context->choices->with_sign ? deviation : fabs(deviation);
	}
	return 0;
}

static int
write_test(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct description *own = state->own;
	const double statistic = own->moments.n * (own->g1 * own->g1 + own->g2 * own->g2 / 4) / 6;

	stat_start_row(state, table);
	stat_put_text(table, "jarque-bera");
	stat_put_count(table, own->moments.n);
	STAT_PUT(table, own->g1, own->g2, statistic, 2, stat_tail_of_chi_square(statistic, 2));
	return stat_end_test(table, "normality", err);
}

static const struct stat_product products[] = {
	{"summary",
         "n min max mean sd variance skewness_g1 kurtosis_g2 skewness_adjusted kurtosis_adjusted "
         "sum missing",
         write_summary},
	{"moments", "n min max mean m2 m3 m4 skewness_b1 kurtosis_b2", write_moments},
	{0}};

static const struct stat_product tests[] = {
	{"jarque-bera", "test n skewness_g1 kurtosis_g2 " STAT_TEST_COLUMNS, write_test},
	{"welch",
         "test n groups group_a group_b difference std_error df_between " STAT_TEST_COLUMNS,
         stat_comparison_write_welch, .gather = stat_comparison_gather,
         .totals_size = sizeof(struct comparison)},
	{"anova", "test n groups ss_between ss_within r_squared df_between " STAT_TEST_COLUMNS,
         stat_comparison_write_anova, .gather = stat_comparison_gather,
         .totals_size = sizeof(struct comparison)},
	{0}};

const struct stat_engine stat_descriptive = {
	.name = "descriptive",
	.options = "signed",
	.width = 1,
	.weights = STAT_ANY_WEIGHTS,
	.size = sizeof(struct description),
	.learn = learn,
	.merge = merge,
	.layouts = {{"moments",
                     "n:count,min:f64,max:f64,sum:f64,sum_low:f64,m2:f64,m3:f64,m4:f64"}},
	.save = save,
	.load = load,
	.load_row = load_row,
	.derive = derive,
	.products = products,
	.pictures = {{"means", "summary"}},
	.name_scores = name_scores,
	.assess = assess,
	.tests = tests,
};
