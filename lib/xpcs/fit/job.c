#include "xpcs/fit/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/fit/tables.h"
#include "xpcs/run.h"

const char *const xpcs_fit_table_names[] = {"fits", "diffusion", "flow", "g2", "runs", NULL};

static int
need_bin(const struct g2_run *run, int64_t qbin, struct error *err)
{
	for (struct g2_curve curve = {0}; xpcs_g2_run_next(run, &curve);)
		if (curve.points[0].qbin == qbin)
			return 0;
	return error_misuse(err, "%s: has no bin %" PRId64, run->name, qbin);
}

static int
choose_bins(struct g2_run *run, const struct fit_job *job, struct error *err)
{
	const struct xpcs_span *spans = BUFFER_ITEMS(&job->bins, struct xpcs_span);
	struct g2_point *points = BUFFER_ITEMS(&run->points, struct g2_point);
	size_t kept = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&job->bins, struct xpcs_span); i++)
		if (need_bin(run, spans[i].first, err) < 0 ||
		    need_bin(run, spans[i].end - 1, err) < 0)
			return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&run->points, struct g2_point); i++)
		if (job->bins.size == 0 || xpcs_spans_touch(&job->bins, (uint64_t)points[i].qbin,
		                                            (uint64_t)points[i].qbin + 1))
			points[kept++] = points[i];
	run->points.size = kept * sizeof *points;
	return 0;
}

/* Apply --period, and see that the run has the delays that the options speak of. */
static int
set_delays(struct g2_run *run, const struct fit_job *job, struct error *err)
{
	const struct fit_settings *settings = &job->settings;
	const bool needs_lag =
		job->period_s > 0 || settings->min_lag > 0 || isfinite(settings->max_lag);
	const bool needs_tau = job->table == TABLE_DIFFUSION || job->table == TABLE_FLOW ||
	                       settings->min_tau > 0 || settings->limits.of[FIT_TAU].given ||
	                       settings->limits.of[FIT_TAU2].given ||
	                       settings->limits.of[FIT_TAU_FLOW].given ||
	                       isfinite(settings->max_tau);
	struct g2_point *points = BUFFER_ITEMS(&run->points, struct g2_point);

	for (size_t i = 0; i < BUFFER_COUNT(&run->points, struct g2_point); i++) {
		if (needs_lag && !(points[i].lag > 0))
			return error_misuse(
				err,
				"%s: has no lags, which --period, --min-lag and --max-lag need",
				run->name);
		if (job->period_s > 0)
			points[i].tau = points[i].lag * job->period_s;
		if (needs_tau && isnan(points[i].tau))
			return error_set(
				err, "%s: tau is unknown; give the time of one lag with --period",
				run->name);
	}
	return 0;
}

static void
remark_on_fits(const struct g2_fit *fits, size_t count)
{
	size_t tally[FIT_EMPTY + 1] = {0}, unweighted = 0, bounded = 0;

	for (size_t i = 0; i < count; i++) {
		tally[fits[i].status]++;
		bounded += fit_has_parameters(&fits[i]) && fits[i].bounded;
		unweighted += fit_has_parameters(&fits[i]) && isnan(fits[i].chi2_reduced);
	}
	if (unweighted > 0)
		report_warning(
			"%zu of %zu bins have no g2_err, so their points were weighted alike",
			unweighted, count);
	if (tally[FIT_OK] + tally[FIT_POOR] < count)
		report_warning("%zu of %zu bins have no fit: %zu noise, %zu unresolved, %zu empty",
		               count - tally[FIT_OK] - tally[FIT_POOR], count, tally[FIT_NOISE],
		               tally[FIT_UNRESOLVED], tally[FIT_EMPTY]);
	if (tally[FIT_POOR] > 0)
		report_note("%zu of %zu bins stray from the model by more than their errors allow, "
		            "so the "
		            "errors of their fits were widened",
		            tally[FIT_POOR], count);
	if (bounded > 0)
		report_warning("%zu of %zu bins have a parameter on its bound; its error is nan",
		               bounded, count);
	if (isnan(fits[0].seconds))
		report_note("tau_c is nan because tau is unknown; see lag_c, or give --period");
}

static void
remark_on_diffusion(const char *name, const struct g2_fit *fits, size_t count)
{
	for (const struct g2_fit *fit = fits, *end; fit < fits + count; fit = end) {
		end = xpcs_g2_segment_end(fit, fits + count);
		const struct diffusion diffusion =
			xpcs_diffusion_from_fits(fit, (size_t)(end - fit));
		char segment[48] = "";

		if (fit->segment > 0)
			snprintf(segment, sizeof segment, ": segment %" PRId64, fit->segment);
		if (diffusion.bins == 0)
			report_warning("%s%s: no bin has both a q and a decay time", name, segment);
		if (!xpcs_diffusion_is_plausible(&diffusion))
			report_warning("%s%s: tau_c goes as q^%.2f +- %.2f, not as q^-2: this is "
			               "not free diffusion, and D does not describe it",
			               name, segment, diffusion.power.value, diffusion.power.error);
	}
}

static int
fit_and_write(const struct g2_run *run, const struct fit_job *job, struct error *err)
{
	const size_t count = xpcs_g2_run_bin_count(run);
	struct g2_fit *fits = xpcs_g2_fit_run(run, &job->settings, err);
	int status;

	if (fits == NULL)
		return -1;
	remark_on_fits(fits, count);
	const struct g2_point *first = BUFFER_ITEMS(&run->points, struct g2_point);
	if (!isnan(first->error) && isnan(first->modes.values[0]))
		report_note("%s: does not say how the errors of its lags are correlated, so the "
		            "errors of the fits may be too small",
		            run->name);
	if (job->table == TABLE_DIFFUSION)
		remark_on_diffusion(run->name, fits, count);
	if (job->table == TABLE_DIFFUSION)
		status = xpcs_fit_write_diffusion(job->output, fits, count, job->temperature_k,
		                                  job->viscosity_pa_s, err);
	else if (job->table == TABLE_FLOW)
		status = xpcs_fit_write_flow(job->output, fits, count, err);
	else if (job->table == TABLE_G2)
		status = xpcs_fit_write_curves(job->output, run, err);
	else
		status = xpcs_fit_write_fits(job->output, job->settings.model, fits, count, err);
	free(fits);
	return status;
}

static int
work(struct paths paths, const struct fit_job *job, struct g2_run *runs,
     struct repeat_verdict *verdicts, struct error *err)
{
	struct g2_run mean;

	for (size_t i = 0; i < paths.count; i++) {
		if (xpcs_g2_run_read(&runs[i], paths.names[i], &job->input, err) < 0 ||
		    choose_bins(&runs[i], job, err) < 0 || set_delays(&runs[i], job, err) < 0)
			return -1;
		report_progress("runs", i + 1, paths.count);
	}
	if (xpcs_repeats_judge(runs, paths.count, &job->rules, verdicts, err) < 0)
		return -1;
	if (job->table == TABLE_RUNS)
		return xpcs_fit_write_runs(job->output, runs, verdicts, paths.count, err);

	int status = xpcs_repeats_average(runs, paths.count, verdicts, &mean, err);
	if (status >= 0)
		status = fit_and_write(&mean, job, err);
	xpcs_g2_run_free(&mean);
	return status;
}

int
xpcs_fit(struct paths paths, const struct fit_job *job, struct error *err)
{
	struct g2_run *runs = memory_zeros(paths.count, sizeof *runs, err);
	struct repeat_verdict *verdicts = memory_zeros(paths.count, sizeof *verdicts, err);
	const int status =
		runs == NULL || verdicts == NULL ? -1 : work(paths, job, runs, verdicts, err);

	for (size_t i = 0; runs != NULL && i < paths.count; i++)
		xpcs_g2_run_free(&runs[i]);
	free(runs);
	free(verdicts);
	return status;
}
