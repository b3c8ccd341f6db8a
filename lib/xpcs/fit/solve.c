#include "xpcs/fit/solve.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <math.h>
#include <string.h>

enum { ITERATIONS_MAX = 400, TIMES_TRIED = 48, PAIRED_TIMES_TRIED = 20 };

/* The solver's variables are the free parameters; times and exponents as their logarithms. */
struct variables {
	const struct g2_problem *problem;
	size_t count;
	enum g2_parameter parameters[FIT_PARAMETERS];
	double values[FIT_PARAMETERS]; /* of all parameters, held ones too */
};

static bool
is_logarithmic(enum g2_parameter parameter)
{
	return parameter != FIT_CONTRAST && parameter != FIT_BASELINE && parameter != FIT_FRACTION;
}

static bool
is_free(const struct g2_problem *problem, size_t parameter)
{
	return xpcs_g2_model_has(problem->model, parameter) &&
	       !g2_is_held(&problem->limits, parameter);
}

size_t
xpcs_g2_free_parameters(const struct g2_problem *problem)
{
	size_t count = 0;

	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		count += is_free(problem, i);
	return count;
}

static void
take_variables(struct variables *variables, const gsl_vector *x)
{
	for (size_t i = 0; i < variables->count; i++) {
		const enum g2_parameter parameter = variables->parameters[i];
		const double value = gsl_vector_get(x, i);

		/* The limits only keep a wild step finite. */
		variables->values[parameter] =
			is_logarithmic(parameter) ? exp(fmax(fmin(value, 200), -200)) : value;
	}
}

static int
residuals(const gsl_vector *x, void *context, gsl_vector *out)
{
	struct variables *variables = context;

	take_variables(variables, x);
	for (size_t i = 0; i < variables->problem->count; i++) {
		const struct g2_sample sample = variables->problem->samples[i];
		const double model =
			xpcs_g2_model_value(variables->values, sample.delay, sample.blur, NULL);

		gsl_vector_set(out, i, (model - sample.g2) / sample.sigma);
	}
	return GSL_SUCCESS;
}

static int
jacobian(const gsl_vector *x, void *context, gsl_matrix *out)
{
	struct variables *variables = context;
	double slopes[FIT_PARAMETERS];

	take_variables(variables, x);
	for (size_t i = 0; i < variables->problem->count; i++) {
		const struct g2_sample sample = variables->problem->samples[i];

		xpcs_g2_model_value(variables->values, sample.delay, sample.blur, slopes);
		for (size_t j = 0; j < variables->count; j++) {
			const enum g2_parameter parameter = variables->parameters[j];
			const double chain =
				is_logarithmic(parameter) ? variables->values[parameter] : 1;

			gsl_matrix_set(out, i, j, slopes[parameter] * chain / sample.sigma);
		}
	}
	return GSL_SUCCESS;
}

/* Given the shape of the decay, solve for contrast and baseline, which enter linearly.  Returns
 * chi2. */
static double
fit_levels(const struct g2_problem *problem, double values[FIT_PARAMETERS])
{
	const struct g2_limits *limits = &problem->limits;
	const bool floats = !g2_is_held(limits, FIT_BASELINE);
	const double origin = floats ? 1 : limits->of[FIT_BASELINE].low;
	double w = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;

	values[FIT_CONTRAST] = 1;
	values[FIT_BASELINE] = 0;
	for (size_t i = 0; i < problem->count; i++) {
		const struct g2_sample sample = problem->samples[i];
		const double weight = 1 / (sample.sigma * sample.sigma),
			     excess = sample.g2 - origin;
		const double shape = xpcs_g2_model_value(values, sample.delay, sample.blur, NULL);

		w += weight;
		x += weight * shape;
		y += weight * excess;
		xx += weight * shape * shape;
		xy += weight * shape * excess;
		yy += weight * excess * excess;
	}
	const double mean_x = floats ? x / w : 0;
	const double mean_y = floats ? y / w : 0;
	const double covariance = xy - mean_x * y, variance = xx - mean_x * x;
	const double contrast = g2_is_held(limits, FIT_CONTRAST) ? limits->of[FIT_CONTRAST].low
	                                                         : fmax(covariance / variance, 0);

	values[FIT_CONTRAST] = contrast;
	values[FIT_BASELINE] = origin + mean_y - contrast * mean_x;
	return yy - mean_y * y - contrast * (2 * covariance - contrast * variance);
}

/* The `index`-th of `count` times that are spread evenly over the logarithm of the delays. */
static double
trial_time(const struct g2_problem *problem, int index, int count)
{
	const double first = problem->samples[0].delay;
	const double last = problem->samples[problem->count - 1].delay;

	return first * pow(2 * last / first, (double)index / (count - 1));
}

static void
take_held(const struct g2_problem *problem, double values[FIT_PARAMETERS])
{
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (g2_is_held(&problem->limits, i))
			values[i] = problem->limits.of[i].low;
}

/* The best of a grid of decay times, for this fraction and with both exponents 1. */
static void
search_start(const struct g2_problem *problem, double fraction, double best[FIT_PARAMETERS])
{
	const bool flows = problem->model == MODEL_FLOW, paired = flows || fraction != 1;
	const int count = paired ? PAIRED_TIMES_TRIED : TIMES_TRIED;
	double least = NAN;

	for (int fast = 0; fast < count; fast++)
		for (int other = flows ? 0 : fast + 1; other <= (paired ? count : fast + 1);
		     other++) {
			double values[FIT_PARAMETERS] = {
				[FIT_TAU] = trial_time(problem, fast, count),
				[FIT_EXPONENT] = 1,
				[FIT_FRACTION] = fraction,
				[FIT_TAU2] = trial_time(problem, other, count),
				[FIT_EXPONENT2] = 1,
				[FIT_TAU_FLOW] = flows ? trial_time(problem, other, count) : 0};
			take_held(problem, values);
			const double chi2 = fit_levels(problem, values);

			if (chi2 < least || isnan(least)) {
				least = chi2;
				memcpy(best, values, sizeof values);
			}
		}
}

/* What the samples' noise does to one variable. */
struct influence {
	double own;               /* the variance from the noise that each sample has alone */
	double modes[XPCS_MODES]; /* the shift that each mode gives */
	double scatter;           /* the variance by the sandwich estimate */
	double step;              /* to the minimum, if the model were linear */
};

static void
add_influence(const gsl_matrix *covariance, const double *slopes, double residual,
              const struct xpcs_modes *modes, struct influence *influences)
{
	const size_t count = covariance->size1;
	double pull[FIT_PARAMETERS] = {0}, leverage = 0, alone = 1;

	for (size_t j = 0; j < count; j++) {
		for (size_t k = 0; k < count; k++)
			pull[j] += gsl_matrix_get(covariance, j, k) * slopes[k];
		leverage += pull[j] * slopes[j];
	}
	for (size_t mode = 0; mode < XPCS_MODES; mode++) {
		alone -= modes->values[mode] * modes->values[mode];
		for (size_t j = 0; j < count; j++)
			influences[j].modes[mode] += pull[j] * modes->values[mode];
	}
	for (size_t j = 0; j < count; j++) {
		influences[j].own += pull[j] * pull[j] * fmax(alone, 0);
		influences[j].step -= pull[j] * residual;
		influences[j].scatter += pow(pull[j] * residual / fmax(1 - leverage, 1e-3), 2);
	}
}

static void
estimate_errors(const struct variables *variables, gsl_multifit_nlinear_workspace *solver,
                struct g2_solution *solution)
{
	double storage[FIT_PARAMETERS * FIT_PARAMETERS] = {0};
	struct influence influences[FIT_PARAMETERS] = {0};
	gsl_matrix_view covariance =
		gsl_matrix_view_array(storage, variables->count, variables->count);
	const gsl_matrix *slopes = gsl_multifit_nlinear_jac(solver);

	gsl_multifit_nlinear_covar(slopes, 1e-12, &covariance.matrix);
	for (size_t i = 0; i < variables->problem->count; i++) {
		const double residual = gsl_vector_get(gsl_multifit_nlinear_residual(solver), i);

		solution->chi2 += residual * residual;
		add_influence(&covariance.matrix, gsl_matrix_const_ptr(slopes, i, 0), residual,
		              &variables->problem->samples[i].modes, influences);
	}
	for (size_t j = 0; j < variables->count; j++) {
		const enum g2_parameter parameter = variables->parameters[j];
		double *value = &solution->values[parameter];

		if (variables->problem->one_step)
			*value = is_logarithmic(parameter) ? *value * exp(influences[j].step)
			                                   : *value + influences[j].step;
		const double chain = is_logarithmic(parameter) ? *value : 1;
		/* GSL gives 0 for a variable that depends on the others. */
		const bool fixed = gsl_matrix_get(&covariance.matrix, j, j) > 0;
		double variance = influences[j].own;

		for (size_t mode = 0; mode < XPCS_MODES; mode++)
			variance += influences[j].modes[mode] * influences[j].modes[mode];
		solution->errors[parameter] = fixed ? chain * sqrt(variance) : INFINITY;
		solution->scatter_errors[parameter] =
			fixed ? chain * sqrt(influences[j].scatter) : INFINITY;
	}
}

static struct g2_solution
descend(struct variables *variables, gsl_multifit_nlinear_workspace *solver)
{
	gsl_multifit_nlinear_fdf function = {.f = residuals,
	                                     .df = jacobian,
	                                     .n = variables->problem->count,
	                                     .p = variables->count,
	                                     .params = variables};
	struct g2_solution solution = {0};
	double start[FIT_PARAMETERS];
	int reason = 0;

	for (size_t i = 0; i < variables->count; i++) {
		const double value = variables->values[variables->parameters[i]];

		start[i] = is_logarithmic(variables->parameters[i]) ? log(value) : value;
	}
	gsl_vector_view x = gsl_vector_view_array(start, variables->count);
	gsl_multifit_nlinear_init(&x.vector, &function, solver);
	const int status = variables->problem->one_step
	                           ? GSL_SUCCESS
	                           : gsl_multifit_nlinear_driver(ITERATIONS_MAX, 1e-10, 1e-10, 0,
	                                                         NULL, NULL, &reason, solver);

	/* No progress means that the start was already the minimum. */
	solution.converged = status == GSL_SUCCESS || reason == GSL_ENOPROG;
	take_variables(variables, gsl_multifit_nlinear_position(solver));
	memcpy(solution.values, variables->values, sizeof solution.values);
	estimate_errors(variables, solver, &solution);
	return solution;
}

static void
exchange_steps(double array[FIT_PARAMETERS])
{
	const double tau = array[FIT_TAU], exponent = array[FIT_EXPONENT];

	array[FIT_TAU] = array[FIT_TAU2];
	array[FIT_EXPONENT] = array[FIT_EXPONENT2];
	array[FIT_TAU2] = tau;
	array[FIT_EXPONENT2] = exponent;
}

/* Two steps have several minima, so they are sought from several fractions. */
static struct g2_solution
solve_two_steps(struct variables *variables, gsl_multifit_nlinear_workspace *solver)
{
	static const double fractions[] = {0.5, 0.2, 0.8};
	struct g2_solution best = {0};

	for (size_t i = 0; i < COUNT_OF(fractions); i++) {
		search_start(variables->problem, fractions[i], variables->values);
		const struct g2_solution found = descend(variables, solver);

		if (i == 0 || found.chi2 < best.chi2)
			best = found;
	}
	/* A held parameter must keep its name. */
	bool limited = false;
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		limited |= i != FIT_CONTRAST && i != FIT_BASELINE &&
		           g2_is_held(&variables->problem->limits, i);
	if (!limited && best.values[FIT_TAU] > best.values[FIT_TAU2]) {
		best.values[FIT_FRACTION] = 1 - best.values[FIT_FRACTION];
		exchange_steps(best.values);
		exchange_steps(best.errors);
		exchange_steps(best.scatter_errors);
	}
	return best;
}

/* Ignores the bounds. */
static int
solve_freely(const struct g2_problem *problem, struct g2_solution *solution, struct error *err)
{
	gsl_multifit_nlinear_parameters settings = gsl_multifit_nlinear_default_parameters();
	struct variables variables = {.problem = problem};

	for (enum g2_parameter i = 0; i < FIT_PARAMETERS; i++)
		if (is_free(problem, i))
			variables.parameters[variables.count++] = i;
	if (variables.count == 0) {
		*solution = (struct g2_solution){.converged = true};
		search_start(problem, 1, solution->values);
		solution->chi2 = fit_levels(problem, solution->values);
		return 0;
	}
	gsl_set_error_handler_off();
	gsl_multifit_nlinear_workspace *solver = gsl_multifit_nlinear_alloc(
		gsl_multifit_nlinear_trust, &settings, problem->count, variables.count);
	if (solver == NULL)
		return error_memory(err);
	if (problem->start != NULL) {
		memcpy(variables.values, problem->start, sizeof variables.values);
		take_held(problem, variables.values);
		fit_levels(problem, variables.values);
		*solution = descend(&variables, solver);
	} else if (problem->model == MODEL_TWO_STEP) {
		*solution = solve_two_steps(&variables, solver);
	} else {
		search_start(problem, 1, variables.values);
		*solution = descend(&variables, solver);
	}
	gsl_multifit_nlinear_free(solver);
	return 0;
}

/* Of the parameters that lie outside their bounds, hold the one whose bound costs the most. */
static int
hold_at_bound(struct g2_problem *problem, struct g2_solution *solution, struct error *err)
{
	const struct g2_problem before = *problem;
	const struct g2_solution unbounded = *solution;
	int found = 0;

	for (size_t i = 0; i < FIT_PARAMETERS; i++) {
		const struct g2_limit limit = before.limits.of[i];
		const double nearest = fmin(fmax(unbounded.values[i], limit.low), limit.high);
		struct g2_problem trial = before;
		struct g2_solution held;

		if (!limit.given || g2_is_held(&before.limits, i) || nearest == unbounded.values[i])
			continue;
		g2_hold(&trial.limits, i, nearest);
		if (solve_freely(&trial, &held, err) < 0)
			return -1;
		if (found == 0 || held.chi2 > solution->chi2) {
			*problem = trial;
			*solution = held;
		}
		found = 1;
	}
	return found;
}

int
xpcs_g2_solve(const struct g2_problem *problem, struct g2_solution *solution, struct error *err)
{
	struct g2_problem bounded = *problem;
	int status = solve_freely(problem, solution, err) < 0 ? -1 : 1;

	while (status > 0)
		status = hold_at_bound(&bounded, solution, err);
	solution->held = bounded.limits;
	return status;
}
