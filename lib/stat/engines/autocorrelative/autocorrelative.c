/*
 * autocorrelative: a column against itself, some rows or time slabs later; the spectrum
 * and the integral time scale that follow; and the Ljung-Box test.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "stat/engines/autocorrelative/series.h"
#include "stat/engines/covariance/covariance.h"
#include "stat/math/fourier.h"
#include "stat/math/tails.h"

struct correlogram {
	struct series series;

	/* The lags that have pairs, in the order given, and their autocorrelations. */
	double *lags, *r;
	size_t count;

	struct series_window assessed;
};

enum { DEFAULT_MAX_LAG = 40 };

static const struct kv_field facts[] = {
	KV_FIELD_INT(struct stat_spec, "stat.slab", slab, 0, STAT_SLAB_MAX), KV_FIELD_END};

static int
configure(struct stat_context *context, const struct stat_settings *settings,
          const struct stat_spec *start, struct error *err)
{
	struct stat_list *lags = &context->spec.lags;
	const int64_t max_lag = settings->max_lag < 0 ? DEFAULT_MAX_LAG : settings->max_lag;

	(void)start;
	if (settings->slab > STAT_SLAB_MAX || max_lag > STAT_LAG_MAX)
		return error_misuse(err, "--slab is at most 2^40, and --max-lag at most %d",
		                    STAT_LAG_MAX);
	context->spec.slab = settings->slab;
	if (settings->prior)
		return 0;
	if (settings->sampled)
		return error_misuse(err, "autocorrelative needs every row, and takes no --sample");
	if (settings->slab > 0 && settings->lags == NULL && settings->max_lag < 0)
		return error_misuse(err, "--slab needs --lags or --max-lag");
	if (settings->lags != NULL && stat_lags_parse(lags, settings->lags, err) < 0) {
		err->kind = ERROR_MISUSE;
		return error_at(err, "--lags '%s'", settings->lags);
	}
	for (int64_t lag = 0; settings->lags == NULL && lag <= max_lag; lag++)
		if (stat_list_add(lags, lag, err) < 0)
			return -1;
	return 0;
}

static int
check_part(const struct stat_context *context, struct part part, struct error *err)
{
	const bool learnt_as_needed =
		part.index == context->part.index && (part.count == 1 || context->part.count > 1);

	if (context->spec.slab > 0 && !learnt_as_needed)
		return error_set(err,
		                 "slabs need a whole stream in its order, or a part of an array");
	return 0;
}

static const struct stat_spec *
spec_of(const struct stat_state *state)
{
	return &state->context->spec;
}

static size_t
allocated(const struct stat_spec *spec, size_t width)
{
	(void)width;
	return spec->lags.count * (3 * sizeof(struct comoment) + 2 * sizeof(double)) + 512;
}

static void
clear(struct stat_state *state)
{
	struct correlogram *own = state->own;

	stat_series_clear(state);
	free(own->lags);
	free(own->r);
	buffer_free(&own->assessed.values);
}

static struct bivariate
pair_at(const struct stat_state *state, size_t lag)
{
	return stat_bivariate_of(((const struct series *)state->own)->pairs + 3 * lag);
}

/* Of slabs, Pearson's r.  Of a series, the products about the one mean, over the one variance. */
static double
autocorrelation(const struct stat_state *state, size_t lag)
{
	const struct series *series = state->own;
	const struct comoment *whole = &series->whole, *products = &series->pairs[3 * lag + 1];
	const struct bivariate pair = pair_at(state, lag);
	const struct wide mean = wide_mean(whole->sum_x, whole->n);

	if (spec_of(state)->slab > 0)
		return pair.r;
	if (!isnormal(whole->m))
		return NAN;
	if (spec_of(state)->lags.items[lag] == 0)
		return 1;
	return (products->m +
	        pair.n * wide_difference(pair.mean_x, mean) * wide_difference(pair.mean_y, mean)) /
	       whole->m;
}

static int
survey_row(struct stat_spec *spec, const struct stat_prior *row, struct stat_survey *survey,
           struct error *err)
{
	int64_t lag;

	(void)survey;
	if (stat_prior_count(row, "lag", &lag, err) < 0)
		return -1;
	if (lag > STAT_LAG_MAX)
		return error_set(err, "a lag is at most %d", STAT_LAG_MAX);
	for (size_t i = 0; i < spec->lags.count; i++)
		if (spec->lags.items[i] == lag)
			return 0;
	return stat_list_add(&spec->lags, lag, err);
}

/* The moments of one lag, as the columns of the correlogram give them. */
static int
load_row(struct stat_state *state, const struct stat_prior *row, struct error *err)
{
	struct series *own = state->own;
	int64_t lag;
	size_t index;

	if (stat_prior_count(row, "lag", &lag, err) < 0 ||
	    stat_series_find_lag(spec_of(state), lag, &index, err) < 0 ||
	    stat_comoments_load_row(own->pairs + 3 * index, row, err) < 0)
		return -1;
	if (lag == 0)
		own->whole = own->pairs[3 * index];
	return 0;
}

static int
derive(struct stat_state *state, struct error *err)
{
	const struct stat_list lags = spec_of(state)->lags;
	struct correlogram *own = state->own;

	if (stat_series_stitch(state, err) < 0 ||
	    (own->lags = memory_zeros(lags.count, sizeof *own->lags, err)) == NULL ||
	    (own->r = memory_zeros(lags.count, sizeof *own->r, err)) == NULL)
		return -1;
	for (size_t i = 0; i < lags.count; i++) {
		if (stat_comoments_check(own->series.pairs + 3 * i, 2, err) < 0)
			return -1;
		if (own->series.pairs[3 * i].n > 0) {
			own->lags[own->count] = (double)lags.items[i];
			own->r[own->count++] = autocorrelation(state, i);
		}
	}
	return 0;
}

static int
write_correlogram(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct stat_list lags = spec_of(state)->lags;

	for (size_t i = 0; i < lags.count; i++) {
		const struct bivariate pair = pair_at(state, i);

		stat_start_row(state, table);
		stat_put_int(table, lags.items[i]);
		STAT_PUT(table, (double)lags.items[i] * state->context->choices->period);
		stat_put_count(table, pair.n);
		STAT_PUT(table, autocorrelation(state, i), pair.r, pair.slope, pair.intercept,
		         pair.slope_x, pair.intercept_x, pair.mean_x.high, pair.mean_y.high,
		         pair.variance_x, pair.variance_y, pair.covariance, pair.determinant);
		stat_put_int(table, state->missing);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

/* The time from each lag to the next, if they rise evenly from 0; else NaN. */
static double
even_step(const struct stat_state *state)
{
	const struct correlogram *own = state->own;

	for (size_t j = 0; j < own->count; j++)
		if (own->count < 2 || own->lags[j] != (double)j * own->lags[1])
			return NAN;
	return own->count < 2 ? NAN : own->lags[1] * state->context->choices->period;
}

static int
write_spectrum(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct correlogram *own = state->own;
	const size_t count = own->count;
	const double n = (double)count, step = even_step(state);
	double complex *plain = memory_zeros(2 * count, sizeof *plain, err);
	double *tapered = plain == NULL ? NULL : memory_zeros(count, sizeof *tapered, err);
	int status = tapered == NULL ? -1 : stat_fourier(own->r, count, plain, err);

	for (size_t j = 0; status == 0 && j < count; j++)
		tapered[j] = (j == 0 ? 1 : 2 * (1 - (double)j / n)) * own->r[j];
	if (status == 0)
		status = stat_fourier(tapered, count, plain + count, err);
	for (size_t k = 0; status == 0 && k < count; k++) {
		stat_start_row(state, table);
		stat_put_int(table, (int64_t)k);
		STAT_PUT(table, ((double)k - (2 * k > count ? n : 0)) / (n * step), creal(plain[k]),
		         cimag(plain[k]), cabs(plain[k]), creal(plain[count + k]) * step);
		status = stat_end_row(table, err);
	}
	free(plain);
	free(tapered);
	return status;
}

/* Integrate r by trapezoids, from r(0) = 1 to where it first reaches 0. */
static int
write_timescale(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct correlogram *own = state->own;
	const double period = state->context->choices->period;
	double lag = 0, r = 1, area = 0, crossing = NAN;

	for (size_t j = 0; j < own->count && isnan(crossing); j++) {
		if (own->lags[j] < lag)
			return error_set(err, "the time scale needs lags that rise");
		if (own->r[j] <= 0) {
			crossing = lag + (own->lags[j] - lag) * r / (r - own->r[j]);
			area += r * (crossing - lag) / 2;
		} else {
			area += (r + own->r[j]) * (own->lags[j] - lag) / 2;
		}
		lag = own->lags[j];
		r = own->r[j];
	}
	if (lag == 0)
		area = NAN;
	if (isnan(crossing) && !isnan(area))
		stat_warn(state,
		          "r is still %.3g at lag %.0f, so the time scale is too short; "
		          "learn more lags",
		          r, lag);
	stat_start_row(state, table);
	stat_put_count(table, own->series.whole.n);
	STAT_PUT(table, area * period, crossing * period);
	return stat_end_row(table, err);
}

/* A row of slabs ends one pair at most; a row of a series, one for each lag but 0. */
static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	const struct stat_list lags = spec_of(state)->lags;

	if (spec_of(state)->slab > 0)
		return stat_names_add(names, "d2", err);
	for (size_t i = 0; i < lags.count; i++)
		if (lags.items[i] > 0 &&
		    stat_names_printf(names, err, "d2_lag%d", (int)lags.items[i]) < 0)
			return -1;
	return 0;
}

struct scoring {
	const struct stat_state *state;
	double *const *scores;
	size_t zero; /* the place of lag 0 in the list, or past its end */
};

static void
score_pairs(void *context, size_t lag, const double *earlier, const double *later, size_t place,
            size_t count)
{
	const struct scoring *scoring = context;
	const struct bivariate pair = pair_at(scoring->state, lag);
	const size_t column = spec_of(scoring->state)->slab > 0 ? 0 : lag - (lag > scoring->zero);

	for (size_t i = 0; lag != scoring->zero && i < count; i++)
		scoring->scores[column][place + i] =
			stat_bivariate_distance(&pair, earlier[i], later[i]);
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	const struct stat_list lags = spec_of(state)->lags;
	struct correlogram *own = state->own;
	struct scoring scoring = {state, scores, 0};

	while (scoring.zero < lags.count && lags.items[scoring.zero] != 0)
		scoring.zero++;
	return stat_series_advance(&own->assessed, spec_of(state), rows->numbers[0], rows->count,
	                           score_pairs, &scoring, err);
}

static int
write_test(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct stat_list lags = spec_of(state)->lags;
	const struct series *own = state->own;
	const double n = own->whole.n;
	double statistic = 0, freedom = 0;

	if (spec_of(state)->slab > 0)
		return error_set(err, "the Ljung-Box test is for a series, not for slabs");
	for (size_t i = 0; i < lags.count; i++)
		if (lags.items[i] > 0 && own->pairs[3 * i].n > 0) {
			statistic += n * (n + 2) * pow(autocorrelation(state, i), 2) /
			             own->pairs[3 * i].n;
			freedom++;
		}
	stat_start_row(state, table);
	stat_put_text(table, "ljung-box");
	stat_put_count(table, own->whole.n);
	STAT_PUT(table, freedom > 0 ? statistic : NAN, freedom,
	         stat_tail_of_chi_square(statistic, freedom));
	return stat_end_test(table, "no-autocorrelation", err);
}

static const struct stat_product products[] = {
	{"correlogram",
         "lag tau n r pearson slope intercept slope_x intercept_x mean_x mean_y variance_x "
         "variance_y covariance determinant missing",
         write_correlogram},
	{"spectrum", "index frequency real imaginary amplitude density", write_spectrum},
	{"timescale", "n integral_time first_zero", write_timescale},
	{0}};

static const struct stat_product tests[] = {{"ljung-box", "test n " STAT_TEST_COLUMNS, write_test},
                                            {0}};

const struct stat_engine stat_autocorrelative = {
	.name = "autocorrelative",
	.options = "lags max-lag slab period",
	.width = 1,
	.in_order = true,
	.size = sizeof(struct correlogram),
	.allocated = allocated,
	.facts = facts,
	.list_fact = {"stat.lags", offsetof(struct stat_spec, lags), 0, STAT_LAG_MAX,
                      STAT_LAG_MAX + 1},
	.configure = configure,
	.check_part = check_part,
	.start = stat_series_start,
	.clear = clear,
	.learn = stat_series_learn,
	.conclude = stat_series_conclude,
	.layouts = SERIES_LAYOUTS,
	.save = stat_series_save,
	.load = stat_series_load,
	.load_row = load_row,
	.survey_row = survey_row,
	.derive = derive,
	.products = products,
	.pictures = {{"correlogram", "correlogram"}, {"spectrum", "spectrum"}},
	.name_scores = name_scores,
	.assess = assess,
	.tests = tests,
};
