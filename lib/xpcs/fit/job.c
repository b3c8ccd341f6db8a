#include "xpcs/fit/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/fit/conditions.h"
#include "xpcs/fit/flow.h"
#include "xpcs/fit/tables.h"
#include "xpcs/result/read.h"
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

/* The next thing to try for fits that are unresolved. */
static const char *
advice(const struct fit_settings *settings)
{
	const struct g2_limits *limits = &settings->limits;

	if (!g2_is_held(limits, FIT_BASELINE))
		return "if g2 has no plateau at its end, give --baseline 1";
	if (settings->model == MODEL_TWO_STEP &&
	    !(g2_is_held(limits, FIT_EXPONENT) && g2_is_held(limits, FIT_EXPONENT2)))
		return "two steps may need --fix exponent=1 --fix exponent2=1";
	if (g2_is_held(limits, FIT_CONTRAST))
		return "a simpler --model may be resolved";
	return settings->shared_contrast
	               ? "if g2 has no plateau at its start, give --fix contrast=B of a static "
	                 "sample"
	               : "if g2 has no plateau at its start, give --shared-contrast, or --fix "
	                 "contrast=B of a static sample";
}

static void
remark_on_fits(const char *name, const struct fit_settings *settings, const struct g2_fit *fits,
               size_t count)
{
	size_t tally[FIT_EMPTY + 1] = {0}, unweighted = 0, bounded = 0;

	for (size_t i = 0; i < count; i++) {
		tally[fits[i].status]++;
		bounded += fit_has_parameters(&fits[i]) && fits[i].bounded;
		unweighted += fit_has_parameters(&fits[i]) && isnan(fits[i].chi2_reduced);
	}
	if (unweighted > 0)
		report_warning(
			"%s: %zu of %zu bins have no g2_err, so their points were weighted alike",
			name, unweighted, count);
	if (tally[FIT_OK] + tally[FIT_POOR] < count)
		report_warning(
			"%s: %zu of %zu bins have no fit: %zu noise, %zu unresolved, %zu empty",
			name, count - tally[FIT_OK] - tally[FIT_POOR], count, tally[FIT_NOISE],
			tally[FIT_UNRESOLVED], tally[FIT_EMPTY]);
	if (settings->shared_contrast && tally[FIT_OK] + tally[FIT_POOR] == 0)
		report_warning("%s: no bin has a fit of its own, so there is no contrast to share",
		               name);
	if (2 * tally[FIT_UNRESOLVED] >= tally[FIT_OK] + tally[FIT_POOR] &&
	    tally[FIT_UNRESOLVED] > 0)
		report_note("%s: %s%s", name, advice(settings),
		            settings->estimates ? "" : "; --estimates shows the unresolved fits");
	if (tally[FIT_POOR] > 0)
		report_note(
			"%s: %zu of %zu bins stray from the model by more than their errors allow, "
			"so the "
			"errors of their fits were widened",
			name, tally[FIT_POOR], count);
	if (bounded > 0)
		report_warning(
			"%s: %zu of %zu bins have a parameter on its bound; its error is nan", name,
			bounded, count);
	if (isnan(fits[0].seconds))
		report_note("%s: tau_c is nan because tau is unknown; see lag_c, or give --period",
		            name);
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
fit_and_write(const struct g2_run *run, struct fit_output *out, struct error *err)
{
	const struct fit_job *job = out->job;
	const struct g2_point *first = BUFFER_ITEMS(&run->points, struct g2_point);
	const bool grazing = run->axes[0] == XPCS_QR || run->axes[1] == XPCS_QR;
	const size_t count = xpcs_g2_run_bin_count(run);

	if (grazing && job->table == TABLE_FLOW)
		return error_set(err, "%s: its bins run along qr, and a flow needs q and phi",
		                 run->name);
	struct g2_fit *fits = xpcs_g2_fit_run(run, &job->settings, err);
	const int refined = fits == NULL ? -1
	                    : job->settings.model == MODEL_FLOW
	                            ? xpcs_flow_refine(run, &job->settings, fits, err)
	                            : 1;
	if (refined < 0) {
		free(fits);
		return -1;
	}
	remark_on_fits(run->name, &job->settings, fits, count);
	if (!isnan(first->error) && isnan(first->modes.values[0]))
		report_note("%s: does not say how the errors of its lags are correlated, so the "
		            "errors of the fits may be too small",
		            run->name);
	if (job->table == TABLE_DIFFUSION && !refined)
		report_warning("%s: without the direction of the flow and each sector's phi_sd, D "
		               "can be too high by several times its error",
		               run->name);
	if (job->table == TABLE_FLOW && !(first->spread.phi_sd > 0))
		report_warning(
			"%s: has no phi_sd; the speed and the direction are wrong unless each bin "
			"is a narrow sector, or two opposite ones",
			run->name);
	if (job->table == TABLE_DIFFUSION && grazing)
		report_note("%s: D is that along the surface, from qr", run->name);
	if (job->table == TABLE_DIFFUSION)
		remark_on_diffusion(run->name, fits, count);
	const int status = xpcs_fit_output_add(out, run, fits, err);
	free(fits);
	return status;
}

/* The run must be freed even after a failure. */
static int
read_run(struct g2_run *run, struct paths paths, size_t index, const struct fit_job *job,
         struct error *err)
{
	if (xpcs_g2_run_read(run, paths.names[index], &job->input, err) < 0 ||
	    choose_bins(run, job, err) < 0 || set_delays(run, job, err) < 0)
		return -1;
	report_progress("runs", index + 1, paths.count);
	return 0;
}

static int
read_labels(const char *path, struct fit_output *out, struct error *err)
{
	const struct buffer *names = &out->job->metadata;

	out->labels.size = 0;
	buffer_append(&out->labels, io_name(path), strlen(io_name(path)) + 1);
	if (names->size > 0 && !hdf5_is_file(path))
		return error_set(err, "%s: is not a result file, so it has no metadata",
		                 io_name(path));
	for (size_t i = 0; i < BUFFER_COUNT(names, const char *); i++) {
		if (xpcs_result_value(path, BUFFER_ITEMS(names, const char *)[i], &out->labels,
		                      err) < 0)
			return -1;
		buffer_append(&out->labels, "", 1);
	}
	return buffer_check(&out->labels, err);
}

static int
fit_each(struct paths paths, struct fit_output *out, struct error *err)
{
	int status = 0;

	for (size_t i = 0; status >= 0 && i < paths.count; i++) {
		struct g2_run run;

		status = read_run(&run, paths, i, out->job, err) < 0 ||
		                         read_labels(paths.names[i], out, err) < 0
		                 ? -1
		                 : fit_and_write(&run, out, err);
		xpcs_g2_run_free(&run);
	}
	return status;
}

static int
fit_mean(struct paths paths, struct g2_run *runs, struct repeat_verdict *verdicts,
         struct fit_output *out, struct error *err)
{
	const struct fit_job *job = out->job;
	struct g2_run mean;

	for (size_t i = 0; i < paths.count; i++)
		if (read_run(&runs[i], paths, i, job, err) < 0)
			return -1;
	if (xpcs_repeats_judge(runs, paths.count, &job->rules, verdicts, err) < 0)
		return -1;
	if (job->table == TABLE_RUNS)
		return xpcs_fit_write_runs(job->output, runs, verdicts, paths.count, err);

	if (xpcs_warn_of_conditions(paths, verdicts, err) < 0)
		return -1;

	int status = xpcs_repeats_average(runs, paths.count, verdicts, &mean, err);
	if (status >= 0)
		status = fit_and_write(&mean, out, err);
	xpcs_g2_run_free(&mean);
	return status;
}

int
xpcs_fit(struct paths paths, const struct fit_job *job, struct error *err)
{
	struct g2_run *runs = memory_zeros(paths.count, sizeof *runs, err);
	struct repeat_verdict *verdicts = memory_zeros(paths.count, sizeof *verdicts, err);
	struct fit_output out = {job};
	const int status = runs == NULL || verdicts == NULL ? -1
	                   : job->each                      ? fit_each(paths, &out, err)
	                               : fit_mean(paths, runs, verdicts, &out, err);

	for (size_t i = 0; runs != NULL && i < paths.count; i++)
		xpcs_g2_run_free(&runs[i]);
	free(runs);
	free(verdicts);
	return xpcs_fit_output_close(&out, status, err);
}
