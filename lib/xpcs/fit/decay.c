#include "xpcs/fit/decay.h"

#include <gsl/gsl_cdf.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "xpcs/fit/solve.h"

const char *const xpcs_fit_status_names[] = {"ok", "poor", "unresolved", "noise", "empty"};

/* An error up to this is no estimate: the bin had no pair of photons, or one pair of frames. */
static const double ERROR_FLOOR = 1e-6;
/* A fit is poor if true errors would give its chi-square less often than this. */
static const double POOR_CHANCE = 1e-3;
/* A decay must improve on a constant so much that noise would do it less often than this. */
static const double NOISE_CHANCE = 1e-4;
/* The contrast must be this many errors above 0, and each other parameter this many. */
static const double CONTRAST_SIGMAS = 3, PARAMETER_SIGMAS = 2;
/* The errors of a poor fit are themselves estimates, so its decay time needs a wider margin. */
static const double POOR_TAU_SIGMAS = 3;
/* Speckle has a contrast of at most 1; the rest allows for error and for a flickering beam. */
static const double CONTRAST_MAX = 2;
/* An unresolved curve is noise if its points lie this far from the fit, as a root mean square. */
static const double SCATTER_MAX = 0.25;

/* A spread of q that is less than this share of its mean moves a decay time by under 0.03%. */
static const double WIDTH_MIN = 0.01;

/* With a greater relative error of the decay time, chi-square is far from a parabola. */
static const double LINEAR_ERROR_MAX = 0.25;

enum { SPARE_POINTS_MIN = 2 };

static bool
is_in_range(const struct g2_point *point, const struct fit_settings *settings)
{
	const double slack = 1 + 1e-6; /* periods are often stored in single precision */

	return !(point->lag < settings->min_lag || point->lag > settings->max_lag ||
	         point->tau * slack < settings->min_tau || point->tau > settings->max_tau * slack);
}

/* The frames that multi-tau has averaged for a point, as its neighbours show; else 1. */
static double
frames_averaged(struct g2_curve curve, const struct g2_point *point)
{
	const double before = point > curve.points ? point->lag - point[-1].lag : NAN,
		     after = point + 1 < curve.points + curve.count ? point[1].lag - point->lag
	                                                            : NAN;
	const double step = fmin(before, after);

	return step > 1 && step == exp2(round(log2(step))) && fmod(point->lag, step) == 0 &&
	                       point->lag > step
	               ? step
	               : 1;
}

/* `blur` has the part that all points share; if that includes phi, each also gets its delays. */
static struct g2_blur
blur_at(struct g2_curve curve, const struct g2_point *point, struct g2_blur blur)
{
	const double frames = frames_averaged(curve, point);

	if (blur.phi_sd > 0 && frames > 1)
		blur.delay_sd = sqrt((frames * frames - 1) / 6) * g2_delay(point) / point->lag;
	return blur;
}

/* Points that lack an error get the mean of the others'.  Returns whether any had one. */
static bool
gather_samples(struct g2_curve curve, const struct fit_settings *settings, struct g2_blur blur,
               struct g2_sample *samples, size_t *count)
{
	double sum = 0, known = 0;

	*count = 0;
	for (const struct g2_point *point = curve.points; point < curve.points + curve.count;
	     point++) {
		if (!is_in_range(point, settings) || !isfinite(point->g2))
			continue;

		const bool usable = point->error > ERROR_FLOOR && isfinite(point->error);
		struct g2_sample *sample = &samples[(*count)++];
		*sample =
			(struct g2_sample){g2_delay(point), point->g2, usable ? point->error : NAN,
		                           blur_at(curve, point, blur)};
		for (size_t mode = 0; usable && mode < XPCS_MODES; mode++)
			sample->modes.values[mode] =
				isnan(point->modes.values[mode]) ? 0 : point->modes.values[mode];
		sum += usable ? point->error : 0;
		known += usable;
	}
	for (size_t i = 0; i < *count; i++)
		if (isnan(samples[i].sigma))
			samples[i].sigma = known > 0 ? sum / known : 1;
	return known > 0;
}

static double
chi2_of_constant(const struct g2_problem *problem)
{
	double weights = 0, mean = 0, chi2 = 0;

	for (size_t i = 0; i < problem->count; i++) {
		const struct g2_sample sample = problem->samples[i];
		const double weight = 1 / (sample.sigma * sample.sigma), step = sample.g2 - mean;

		weights += weight;
		mean += step * weight / weights;
		chi2 += weight * step * (sample.g2 - mean);
	}
	return chi2;
}

/* How the points stray from the fit, in units of their errors. */
struct misfit {
	double chi2, spare; /* and the points beyond those that the parameters use up */
	double variance;    /* the factor that would make the errors' squares true */
	bool improbable;
};

/*
 * With few photons the errors are far too small at short delays, where a decay is read,
 * and the long delays can hide that.  So the first half of the points is also judged alone.
 */
static struct misfit
measure_misfit(const struct g2_problem *problem, const struct g2_solution *solution)
{
	const double spare = (double)(problem->count - xpcs_g2_free_parameters(problem));
	const size_t half = problem->count / 2;
	double early = 0;

	for (size_t i = 0; i < half; i++) {
		const struct g2_sample sample = problem->samples[i];

		early += pow((sample.g2 - xpcs_g2_model_value(solution->values, sample.delay,
		                                              sample.blur, NULL)) /
		                     sample.sigma,
		             2);
	}
	return (struct misfit){solution->chi2, spare,
	                       fmax(solution->chi2 / spare, early / (double)half),
	                       !(gsl_cdf_chisq_Q(solution->chi2, spare) >= POOR_CHANCE &&
	                         gsl_cdf_chisq_Q(early, (double)half) >= POOR_CHANCE)};
}

/* An F test against a constant, in which errors may prove too small but never too large. */
static bool
beats_constant(const struct g2_problem *problem, struct misfit misfit, bool weighted)
{
	const double gain = chi2_of_constant(problem) - misfit.chi2;
	double extra = -1;

	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		extra += xpcs_g2_model_has(problem->model, i);
	if (!(gain > 0) || (weighted && gsl_cdf_chisq_Q(gain, extra) >= NOISE_CHANCE))
		return false;
	if (misfit.variance <= (weighted ? 1 : 0))
		return true;
	return gsl_cdf_fdist_Q(gain / extra / misfit.variance, extra, misfit.spare) < NOISE_CHANCE;
}

/* Whether the data hold a decay time: they must see g2 before, and after, most of its fall. */
static bool
spans(const struct g2_problem *problem, size_t time, const double *values)
{
	return g2_is_held(&problem->limits, time) ||
	       (values[time] >= problem->samples[0].delay &&
	        values[time] <= 2 * problem->samples[problem->count - 1].delay);
}

static bool
is_resolved(const struct g2_problem *problem, const struct g2_limits *held,
            const struct g2_fit *fit)
{
	const double *values = fit->values, *errors = fit->errors;
	const double tau_sigmas = fit->status == FIT_POOR ? POOR_TAU_SIGMAS : PARAMETER_SIGMAS;

	for (size_t i = 0; i < FIT_PARAMETERS; i++) {
		if (!xpcs_g2_model_has(problem->model, i) || i == FIT_BASELINE)
			continue;
		if (!g2_is_held(held, i) && !(values[i] > PARAMETER_SIGMAS * errors[i]))
			return false;
		if (g2_is_time(i) && !spans(problem, i, values))
			return false;
	}
	if (1 - values[FIT_FRACTION] < PARAMETER_SIGMAS * errors[FIT_FRACTION])
		return false;
	return values[FIT_TAU] > tau_sigmas * errors[FIT_TAU] &&
	       values[FIT_CONTRAST] > CONTRAST_SIGMAS * errors[FIT_CONTRAST];
}

/* Errors that are too small at short delays let a few stray points pass for a decay. */
static bool
rests_on_few(const struct g2_solution *solution)
{
	return !(solution->values[FIT_CONTRAST] >
	         CONTRAST_SIGMAS * solution->scatter_errors[FIT_CONTRAST]);
}

static double
scatter(const struct g2_problem *problem, const double values[FIT_PARAMETERS])
{
	double sum = 0;

	for (size_t i = 0; i < problem->count; i++) {
		const struct g2_sample sample = problem->samples[i];

		sum += pow(sample.g2 - xpcs_g2_model_value(values, sample.delay, sample.blur, NULL),
		           2);
	}
	return sqrt(sum / (double)problem->count);
}

/* Fill in the parameters, their errors and the status. */
static void
judge(const struct g2_problem *problem, const struct g2_solution *solution, bool weighted,
      struct g2_fit *fit)
{
	const struct misfit misfit = measure_misfit(problem, solution);
	const bool poor = weighted && misfit.improbable;

	fit->chi2_reduced = weighted ? misfit.chi2 / misfit.spare : NAN;
	for (size_t i = 0; i < FIT_PARAMETERS; i++) {
		fit->values[i] = solution->values[i];
		fit->errors[i] = solution->errors[i];
		if (poor || !weighted)
			fit->errors[i] = fmax(solution->errors[i] * sqrt(misfit.variance),
			                      solution->scatter_errors[i]);
	}
	fit->status = poor ? FIT_POOR : FIT_OK;
	if (!solution->converged || !is_resolved(problem, &solution->held, fit) ||
	    rests_on_few(solution) || fit->values[FIT_CONTRAST] > CONTRAST_MAX)
		fit->status =
			scatter(problem, fit->values) > SCATTER_MAX ? FIT_NOISE : FIT_UNRESOLVED;
	if (!(fit->values[FIT_CONTRAST] > 0) || !beats_constant(problem, misfit, weighted))
		fit->status = FIT_NOISE;
	for (size_t i = 0; i < FIT_PARAMETERS; i++) {
		if (g2_is_held(&solution->held, i) && !g2_is_held(&problem->limits, i)) {
			fit->errors[i] = NAN;
			fit->bounded = true;
		}
	}
}

/* Of a bin's q alone; zeros if that makes no difference. */
static struct g2_blur
blur_of_q(struct xpcs_spread spread)
{
	const double share = spread.deviation / spread.mean;

	return spread.mean > 0 && share > WIDTH_MIN
	               ? (struct g2_blur){share, isnan(spread.skew) ? 0 : spread.skew}
	               : (struct g2_blur){0};
}

static void
keep_at_q(const struct g2_fit *fit, struct g2_at_q *at)
{
	for (size_t i = 0; i < FIT_PARAMETERS; i++) {
		at->values[i] = fit->status <= FIT_UNRESOLVED ? fit->values[i] : NAN;
		at->errors[i] = fit_has_parameters(fit) ? fit->errors[i] : NAN;
	}
}

/* For a curve that has enough points.  `start` is as in struct g2_problem. */
static int
fit_blurred(struct g2_curve curve, const struct fit_settings *settings, struct g2_blur blur,
            const double *start, struct g2_at_q *at, struct error *err)
{
	struct g2_sample *samples = memory_zeros(curve.count, sizeof *samples, err);
	struct g2_problem problem = {samples,          0,     settings->model,
	                             settings->limits, start, settings->one_step};
	struct g2_solution solution;
	struct g2_fit fit;

	if (samples == NULL)
		return -1;
	const bool weighted = gather_samples(curve, settings, blur, samples, &problem.count);
	const int status = xpcs_g2_solve(&problem, &solution, err);
	if (status == 0 && problem.one_step) {
		memcpy(at->values, solution.values, sizeof at->values);
		memcpy(at->errors, weighted ? solution.errors : solution.scatter_errors,
		       sizeof at->errors);
	} else if (status == 0) {
		judge(&problem, &solution, weighted, &fit);
		keep_at_q(&fit, at);
	}
	free(samples);
	return status;
}

int
xpcs_g2_fit_in_flow(struct g2_curve curve, const struct fit_settings *settings, double across,
                    struct g2_at_q *at, struct error *err)
{
	struct g2_blur blur = blur_of_q(curve.points->spread);

	blur.phi_sd = curve.points->spread.phi_sd * (M_PI / 180);
	blur.across = across;
	return fit_blurred(curve, settings, blur, at->values, at, err);
}

/* Fit again, with the spread of q in the model.  The plain fit has decided whether g2 decays. */
static int
fit_at_mean(struct g2_curve curve, const struct fit_settings *settings, struct g2_fit *fit,
            struct error *err)
{
	const struct g2_point *bin = curve.points;
	const struct g2_blur blur = blur_of_q(bin->spread);
	struct g2_at_q *at = &fit->at_mean;

	at->q = (bin->qr > 0 ? bin->qr : bin->q) * (bin->spread.mean > 0 ? bin->spread.mean : 1);
	keep_at_q(fit, at);
	if (blur.q_sd > 0 && fit_blurred(curve, settings, blur, NULL, at, err) < 0)
		return -1;
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (!fit_has_parameters(fit) || isnan(fit->errors[i]))
			at->errors[i] = NAN;
	return 0;
}

/*
 * Raise the error of a weakly fixed decay time to a quarter of the range in which chi-square rises
 * by 4.  Each end is found from one fit at two errors' distance in the logarithm of the time.
 */
static int
widen_weak_time(struct g2_problem problem, const struct g2_solution *best, struct g2_fit *fit,
                struct error *err)
{
	const double tau = fit->values[FIT_TAU], step = 2 * fit->errors[FIT_TAU] / tau;
	double range = 0;

	if (fit->status != FIT_OK || !(step > 2 * LINEAR_ERROR_MAX))
		return 0;
	for (int side = -1; side <= 1; side += 2) {
		struct g2_solution held;

		g2_hold(&problem.limits, FIT_TAU, tau * exp(side * step));
		if (xpcs_g2_solve(&problem, &held, err) < 0)
			return -1;
		range += side * tau * exp(side * step * 2 / sqrt(fmax(held.chi2 - best->chi2, 1)));
	}
	fit->errors[FIT_TAU] = fmax(fit->errors[FIT_TAU], range / 4);
	return 0;
}

static int
fit_samples(struct g2_curve curve, const struct fit_settings *settings, struct g2_sample *samples,
            struct g2_fit *fit, struct error *err)
{
	const bool weighted =
		gather_samples(curve, settings, (struct g2_blur){0}, samples, &fit->points);
	const struct g2_problem problem = {samples, fit->points, settings->model, settings->limits};
	struct g2_solution solution;

	if (problem.count < xpcs_g2_free_parameters(&problem) + SPARE_POINTS_MIN)
		return 0;
	if (xpcs_g2_solve(&problem, &solution, err) < 0)
		return -1;
	judge(&problem, &solution, weighted, fit);
	if (fit->status <= FIT_UNRESOLVED && fit_at_mean(curve, settings, fit, err) < 0)
		return -1;
	return weighted ? widen_weak_time(problem, &solution, fit, err) : 0;
}

int
xpcs_g2_fit_curve(struct g2_curve curve, const struct fit_settings *settings, struct g2_fit *fit,
                  struct error *err)
{
	const struct g2_point *first = &curve.points[0];
	struct g2_sample *samples = memory_zeros(curve.count, sizeof *samples, err);

	if (samples == NULL)
		return -1;
	*fit = (struct g2_fit){first->qbin,
	                       first->q,
	                       first->phi,
	                       FIT_EMPTY,
	                       .chi2_reduced = NAN,
	                       .seconds = first->tau / g2_delay(first),
	                       .frames = first->lag / g2_delay(first),
	                       .segment = first->segment,
	                       .frame = first->frame};
	const int status = fit_samples(curve, settings, samples, fit, err);
	free(samples);

	const bool shown =
		fit_has_parameters(fit) || (settings->estimates && fit->status == FIT_UNRESOLVED);
	for (size_t i = 0; !shown && i < FIT_PARAMETERS; i++)
		fit->values[i] = fit->errors[i] = NAN;
	for (struct g2_point *point = curve.points; point < curve.points + curve.count; point++)
		point->fit = is_in_range(point, settings)
		                     ? xpcs_g2_model_value(fit->values, g2_delay(point),
		                                           (struct g2_blur){0}, NULL)
		                     : NAN;
	return status;
}

struct g2_at_q
xpcs_g2_fit_at_q(const struct g2_fit *fit)
{
	struct g2_at_q own = {fit->q};

	memcpy(own.values, fit->values, sizeof own.values);
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		own.errors[i] = fit_has_parameters(fit) ? fit->errors[i] : NAN;
	return fit->at_mean.q > 0 ? fit->at_mean : own;
}

double
xpcs_g2_effective_q(const struct g2_fit *fit)
{
	const double q = fit->at_mean.q * sqrt(fit->at_mean.values[FIT_TAU] / fit->values[FIT_TAU]);

	return fit_has_parameters(fit) && q > 0 ? q : fit->q;
}

const struct g2_fit *
xpcs_g2_segment_end(const struct g2_fit *fits, const struct g2_fit *end)
{
	const struct g2_fit *fit = fits;

	while (fit < end && fit->segment == fits->segment)
		fit++;
	return fit;
}

/* Fit with the contrast held, and add what its error does to the other parameters. */
static int
fit_with_contrast(struct g2_curve curve, struct fit_settings settings, double contrast,
                  double error, struct g2_fit *fit, struct error *err)
{
	struct fit_settings shifted = settings;
	struct g2_fit other;

	shifted.estimates = true;
	g2_hold(&shifted.limits, FIT_CONTRAST, contrast + error);
	g2_hold(&settings.limits, FIT_CONTRAST, contrast);
	if (xpcs_g2_fit_curve(curve, &shifted, &other, err) < 0 ||
	    xpcs_g2_fit_curve(curve, &settings, fit, err) < 0)
		return -1;
	for (size_t i = 0; i < FIT_PARAMETERS; i++) {
		fit->errors[i] = hypot(fit->errors[i], other.values[i] - fit->values[i]);
		fit->at_mean.errors[i] = hypot(fit->at_mean.errors[i],
		                               other.at_mean.values[i] - fit->at_mean.values[i]);
	}
	return 0;
}

/* Fit one segment's curves, which follow `curve`, again with the weighted mean of their contrasts.
 */
static int
share_contrast(const struct g2_run *run, struct g2_curve *curve,
               const struct fit_settings *settings, struct g2_fit *fits, size_t count,
               struct error *err)
{
	double weights = 0, sum = 0, squares = 0, used = 0;

	for (const struct g2_fit *fit = fits; fit < fits + count; fit++) {
		const double contrast = fit->values[FIT_CONTRAST],
			     weight = pow(fit->errors[FIT_CONTRAST], -2);

		if (fit_has_parameters(fit) && isfinite(weight)) {
			weights += weight;
			sum += weight * contrast;
			squares += weight * contrast * contrast;
			used++;
		}
	}
	const double chi2_reduced = used > 1 ? (squares - sum * sum / weights) / (used - 1) : 1;
	for (size_t i = 0; i < count && xpcs_g2_run_next(run, curve); i++)
		if (used > 0 &&
		    fit_with_contrast(*curve, *settings, sum / weights,
		                      sqrt(fmax(chi2_reduced, 1) / weights), &fits[i], err) < 0)
			return -1;
	return 0;
}

struct g2_fit *
xpcs_g2_fit_run(const struct g2_run *run, const struct fit_settings *settings, struct error *err)
{
	const size_t count = xpcs_g2_run_bin_count(run);
	struct g2_fit *fits = memory_zeros(count, sizeof *fits, err);
	struct g2_curve curve = {0};
	int status = fits == NULL ? -1 : 0;

	for (size_t i = 0; status == 0 && xpcs_g2_run_next(run, &curve); i++)
		status = xpcs_g2_fit_curve(curve, settings, &fits[i], err);
	curve = (struct g2_curve){0};
	for (size_t first = 0, end; status == 0 && settings->shared_contrast && first < count;
	     first = end) {
		end = (size_t)(xpcs_g2_segment_end(fits + first, fits + count) - fits);
		status = share_contrast(run, &curve, settings, fits + first, end - first, err);
	}
	if (status == 0)
		return fits;
	free(fits);
	return NULL;
}
