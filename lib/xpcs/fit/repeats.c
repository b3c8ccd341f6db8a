#include "xpcs/fit/repeats.h"

#include <gsl/gsl_statistics_double.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

enum { TAIL_POINTS = 3, RUNS_FOR_MEDIAN = 3 };

/* The precision that files store numbers in, and that of a period from jittery time stamps. */
static const double STORED_SLACK = 1e-5, PERIOD_SLACK = 0.01;

/*
 * The mean deviation of a run with true errors from the median of a few.  With few bins the usual
 * run can lie much closer by chance, so one that is left out must also be far by this measure.
 */
static const double USUAL_SIGMAS = 1;

static const struct g2_point *
points_of(const struct g2_run *run)
{
	return BUFFER_ITEMS(&run->points, struct g2_point);
}

static size_t
point_count(const struct g2_run *run)
{
	return BUFFER_COUNT(&run->points, struct g2_point);
}

static bool
agree(double a, double b, double slack)
{
	return (isnan(a) && isnan(b)) || fabs(a - b) <= slack * fabs(a);
}

/* A table does not say which of the two axes its only such column is, so their order is ignored. */
static bool
lie_together(const struct g2_run *left, const struct g2_point *a, const struct g2_run *right,
             const struct g2_point *b)
{
	for (size_t i = 0; i < 2; i++)
		for (size_t j = 0; j < 2; j++)
			if (left->axes[i] > XPCS_PHI && left->axes[i] == right->axes[j] &&
			    (left->axes[i] < XPCS_COORDINATES || i == j) &&
			    !agree(a->along[i], b->along[j], STORED_SLACK))
				return false;
	return true;
}

static int
check_alike(const struct g2_run *first, const struct g2_run *run, struct error *err)
{
	if (point_count(run) != point_count(first))
		return error_set(err,
		                 "%s: has %zu points of g2, but %s has %zu; only repeats of one "
		                 "measurement can be averaged",
		                 run->name, point_count(run), first->name, point_count(first));
	for (size_t i = 0; i < point_count(first); i++) {
		const struct g2_point *a = &points_of(first)[i], *b = &points_of(run)[i];
		const char *what = a->segment != b->segment               ? "segment"
		                   : a->qbin != b->qbin                   ? "qbin"
		                   : !agree(a->q, b->q, STORED_SLACK)     ? "q"
		                   : !agree(a->phi, b->phi, STORED_SLACK) ? "phi"
		                   : !lie_together(first, a, run, b) ? "the place on the map's axes"
		                   : !agree(a->lag, b->lag, STORED_SLACK) ? "lag"
		                   : !agree(a->tau, b->tau, PERIOD_SLACK) ? "tau"
		                                                          : NULL;

		if (what != NULL)
			return error_set(err,
			                 "%s: bin %" PRId64
			                 ": %s differs from that in %s; only repeats "
			                 "of one measurement can be averaged",
			                 run->name, b->qbin, what, first->name);
	}
	return 0;
}

static int
measure_tail(const struct g2_run *run, int64_t qbin, double *tail, struct error *err)
{
	for (struct g2_curve curve = {0}; xpcs_g2_run_next(run, &curve);) {
		const size_t count = curve.count < TAIL_POINTS ? curve.count : TAIL_POINTS;

		if (qbin != 0 && curve.points[0].qbin != qbin)
			continue;
		*tail = 0;
		for (size_t i = curve.count - count; i < curve.count; i++)
			*tail += curve.points[i].g2 / (double)count;
		return 0;
	}
	return error_misuse(err, "%s: has no bin %" PRId64, run->name, qbin);
}

/* Of the finite values, which it moves about; NaN if there are none. */
static double
median(double *values, size_t count)
{
	size_t finite = 0;

	for (size_t i = 0; i < count; i++)
		if (isfinite(values[i]))
			values[finite++] = values[i];
	return finite == 0 ? NAN : gsl_stats_median(values, 1, finite);
}

/* Add one point's deviations to the distances, and count it in `counted`. */
static void
add_deviations(const struct g2_run *runs, size_t count, size_t point, double *scratch,
               double *counted, struct repeat_verdict *verdicts)
{
	for (size_t run = 0; run < count; run++)
		scratch[run] = points_of(&runs[run])[point].g2;
	const double centre = median(scratch, count);
	for (size_t run = 0; run < count; run++)
		scratch[run] = points_of(&runs[run])[point].error;
	const double error = median(scratch, count);

	for (size_t run = 0; run < count; run++) {
		const double deviation =
			fabs(points_of(&runs[run])[point].g2 - centre) / (isnan(error) ? 1 : error);

		if (isfinite(deviation)) {
			verdicts[run].distance += deviation;
			counted[run]++;
		}
	}
}

static int
measure_distances(const struct g2_run *runs, size_t count, struct repeat_verdict *verdicts,
                  struct error *err)
{
	double *scratch = memory_zeros(2 * count, sizeof *scratch, err);

	if (scratch == NULL)
		return -1;
	double *counted = scratch + count;
	for (size_t run = 0; run < count; run++)
		verdicts[run].distance = 0;
	for (size_t point = 0; point < point_count(&runs[0]); point++)
		add_deviations(runs, count, point, scratch, counted, verdicts);
	for (size_t run = 0; run < count; run++)
		scratch[run] = verdicts[run].distance /= counted[run];
	for (size_t run = 0; !isnan(points_of(&runs[0])->error) && run < count; run++)
		verdicts[run].sigmas = verdicts[run].distance;

	const double usual = median(scratch, count);
	for (size_t run = 0; run < count; run++)
		verdicts[run].distance =
			verdicts[run].distance == usual ? 1 : verdicts[run].distance / usual;
	free(scratch);
	return 0;
}

static void
decide(const char *name, const struct repeat_rules *rules, struct repeat_verdict *verdict)
{
	const bool limited = isfinite(rules->tail_low) || isfinite(rules->tail_high);

	if (limited && !(verdict->tail >= rules->tail_low && verdict->tail <= rules->tail_high))
		report_warning("%s: left out: g2 ends at %.4g, outside %g to %g", name,
		               verdict->tail, rules->tail_low, rules->tail_high);
	else if (verdict->distance > rules->distance_max &&
	         !(verdict->sigmas < rules->distance_max * USUAL_SIGMAS))
		report_warning("%s: left out: %.1f times as far from the median as the usual run",
		               name, verdict->distance);
	else
		verdict->kept = true;
}

int
xpcs_repeats_judge(const struct g2_run *runs, size_t count, const struct repeat_rules *rules,
                   struct repeat_verdict *verdicts, struct error *err)
{
	for (size_t run = 0; run < count; run++) {
		verdicts[run] = (struct repeat_verdict){.distance = NAN, .sigmas = NAN};
		if (check_alike(&runs[0], &runs[run], err) < 0 ||
		    measure_tail(&runs[run], rules->tail_bin, &verdicts[run].tail, err) < 0)
			return -1;
	}
	if (count >= RUNS_FOR_MEDIAN && measure_distances(runs, count, verdicts, err) < 0)
		return -1;
	for (size_t run = 0; run < count; run++)
		decide(runs[run].name, rules, &verdicts[run]);
	return 0;
}

/* Not weighted: with few photons the errors rise with g2, and weights would pull it down. */
static struct g2_point
average_point(const struct g2_run *runs, size_t count, const struct repeat_verdict *verdicts,
              size_t index)
{
	struct g2_point mean = points_of(&runs[0])[index];
	double sum = 0, variance = 0, used = 0, later = 0, kept = 0;

	for (size_t run = 0; run < count; run++) {
		const struct g2_point *point = &points_of(&runs[run])[index];

		if (!verdicts[run].kept)
			continue;
		later += point->tau - mean.tau;
		kept++;
		if (isfinite(point->g2)) {
			sum += point->g2;
			variance += point->error * point->error;
			used++;
		}
	}
	mean.tau += later / kept;
	mean.g2 = sum / used;
	mean.error = sqrt(variance) / used;
	return mean;
}

/* What a run adds to the error of the mean at a point through one of its modes. */
static double
mode_share(const struct g2_point *point, size_t mode, double used, double mean_error)
{
	return isfinite(point->g2) ? point->modes.values[mode] * point->error / (used * mean_error)
	                           : 0;
}

/* The runs are independent, so each mode of each is a source of noise in the mean of a curve. */
static int
merge_modes(const struct g2_run *runs, size_t count, const struct repeat_verdict *verdicts,
            size_t first, struct g2_curve mean, struct error *err)
{
	enum { SOURCES = 2 * XPCS_MODES };
	double *sources = memory_zeros(mean.count * (SOURCES + 1), sizeof *sources, err);
	struct xpcs_modes *modes = memory_zeros(mean.count, sizeof *modes, err);
	const int status = sources == NULL || modes == NULL ? -1 : 0;
	double *used = status < 0 ? NULL : sources + mean.count * SOURCES;
	bool known = true;

	for (size_t run = 0; status == 0 && run < count; run++)
		for (size_t i = 0; verdicts[run].kept && i < mean.count; i++)
			used[i] += isfinite(points_of(&runs[run])[first + i].g2) ? 1 : 0;
	for (size_t run = 0; status == 0 && run < count; run++) {
		const struct g2_point *points = points_of(&runs[run]) + first;

		if (!verdicts[run].kept)
			continue;
		known &= !isnan(points->modes.values[0]);
		for (size_t i = 0; i < mean.count * XPCS_MODES; i++) {
			const size_t at = i / XPCS_MODES, mode = i % XPCS_MODES;

			sources[at * SOURCES + mode] = modes[at].values[mode];
			sources[at * SOURCES + XPCS_MODES + mode] =
				mode_share(&points[at], mode, used[at], mean.points[at].error);
		}
		xpcs_find_modes(sources, mean.count, SOURCES, false, modes, 1);
	}
	for (size_t i = 0; status == 0 && i < mean.count; i++)
		for (size_t mode = 0; mode < XPCS_MODES; mode++)
			mean.points[i].modes.values[mode] = known ? modes[i].values[mode] : NAN;
	free(sources);
	free(modes);
	return status;
}

int
xpcs_repeats_average(const struct g2_run *runs, size_t count, const struct repeat_verdict *verdicts,
                     struct g2_run *mean, struct error *err)
{
	size_t kept = 0;

	*mean = (struct g2_run){.name = count == 1 ? runs[0].name : "the mean of the runs",
	                        .axes = {runs[0].axes[0], runs[0].axes[1]}};
	for (size_t run = 0; run < count; run++)
		kept += verdicts[run].kept;
	if (kept == 0)
		return error_set(err, "every run was left out");
	for (size_t i = 0; i < point_count(&runs[0]); i++) {
		const struct g2_point point = average_point(runs, count, verdicts, i);

		buffer_append(&mean->points, &point, sizeof point);
	}
	if (buffer_check(&mean->points, err) < 0)
		return -1;
	if (count == 1)
		return 0;
	for (struct g2_curve curve = {0}; xpcs_g2_run_next(mean, &curve);)
		if (merge_modes(runs, count, verdicts, (size_t)(curve.points - points_of(mean)),
		                curve, err) < 0)
			return -1;
	report_note("averaged %zu of %zu runs", kept, count);
	return 0;
}
