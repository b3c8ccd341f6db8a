#include "xpcs/fit/tables.h"

#include "base/report.h"
#include "xpcs/fit/flow.h"
#include "xpcs/layout.h"
#include "xpcs/norm/tables.h"

static const char *const FIRST_COLUMNS[] = {
	[TABLE_FITS] = "qbin q",
	[TABLE_DIFFUSION] = "D D_err radius radius_err power power_err amplitude amplitude_err "
			    "chi2_red bins status",
	[TABLE_FLOW] = "speed speed_err direction direction_err chi2_red bins",
	[TABLE_G2] = "qbin q phi lag tau g2 g2_err g2_fit " XPCS_COLUMNS_FOR_FIT};

static void
name_parameters(struct buffer *columns, enum g2_model model)
{
	for (size_t i = 0; i < 2 * (size_t)FIT_PARAMETERS; i++)
		if (xpcs_g2_model_has(model, i % FIT_PARAMETERS))
			buffer_printf(columns, " %s%s", xpcs_g2_parameter_names[i % FIT_PARAMETERS],
			              i < FIT_PARAMETERS ? "" : "_err");
	buffer_text(columns, " chi2_red status points phi");
	for (size_t i = 0; i < FIT_PARAMETERS; i++) {
		const char *ending = xpcs_g2_parameter_names[i] + strlen("tau");

		if (g2_is_time(i) && xpcs_g2_model_has(model, i))
			buffer_printf(columns, " lag%s lag%s_err", ending, ending);
	}
	buffer_text(columns, " q_eff");
}

static void
name_columns(struct buffer *columns, const struct fit_job *job, const struct g2_run *run)
{
	const bool by_bin = job->table == TABLE_FITS || job->table == TABLE_G2;

	buffer_text(columns, FIRST_COLUMNS[job->table]);
	if (job->table == TABLE_FITS)
		name_parameters(columns, job->settings.model);
	if (BUFFER_ITEMS(&run->points, struct g2_point)->segment > 0)
		buffer_text(columns, " segment frame age");
	for (size_t axis = 0; by_bin && axis < 2; axis++)
		if (run->axes[axis] > XPCS_PHI)
			buffer_printf(columns, " %s", xpcs_axis_column(run->axes[axis], axis));
	if (job->each)
		buffer_text(columns, " run");
	for (size_t i = 0; i < BUFFER_COUNT(&job->metadata, const char *); i++) {
		buffer_text(columns, " ");
		for (const char *at = BUFFER_ITEMS(&job->metadata, const char *)[i]; *at != '\0';
		     at++)
			buffer_append(columns, (unsigned char)*at <= ' ' ? "_" : at, 1);
	}
}

/* The columns that the tables share.  `along` is NULL in a row for several bins. */
static int
end_row(const struct fit_output *out, const struct g2_run *run, const struct g2_fit *fit,
        const double *along, struct error *err)
{
	const char *labels = BUFFER_ITEMS(&out->labels, char);

	if (fit->segment > 0) {
		result_int(out->table, fit->segment);
		result_double(out->table, fit->frame);
		result_double(out->table, fit->frame * (fit->seconds / fit->frames));
	}
	for (size_t axis = 0; along != NULL && axis < 2; axis++)
		if (run->axes[axis] > XPCS_PHI)
			result_double(out->table, along[axis]);
	for (size_t at = 0; at < out->labels.size; at += strlen(labels + at) + 1)
		result_text(out->table, labels + at);
	return result_end_row(out->table, err);
}

static void
put_estimate(struct result *table, struct estimate estimate)
{
	result_double(table, estimate.value);
	result_double(table, estimate.error);
}

static void
put_parameters(struct result *table, enum g2_model model, const double *values, double seconds)
{
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (xpcs_g2_model_has(model, i))
			result_double(table, values[i] * (g2_is_time(i) ? seconds : 1));
}

static void
put_fit(struct result *table, enum g2_model model, const struct g2_fit *fit)
{
	result_int(table, fit->qbin);
	result_double(table, fit->q);
	put_parameters(table, model, fit->values, fit->seconds);
	put_parameters(table, model, fit->errors, fit->seconds);
	result_double(table, fit->chi2_reduced);
	result_text(table, xpcs_fit_status_names[fit->status]);
	result_int(table, (int64_t)fit->points);
	result_double(table, fit->phi);
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (g2_is_time(i) && xpcs_g2_model_has(model, i))
			put_estimate(table, (struct estimate){fit->values[i] * fit->frames,
			                                      fit->errors[i] * fit->frames});
	result_double(table, xpcs_g2_effective_q(fit));
}

static void
put_point(struct result *table, const struct g2_point *point)
{
	const double values[] = {point->q,  point->phi,   point->lag, point->tau,
	                         point->g2, point->error, point->fit};

	result_int(table, point->qbin);
	for (size_t i = 0; i < COUNT_OF(values); i++)
		result_double(table, values[i]);
	for (size_t mode = 0; mode < XPCS_MODES; mode++)
		result_double(table, point->modes.values[mode]);
	xpcs_put_spread(table, point->spread);
}

static void
put_diffusion(struct result *table, const struct fit_job *job, struct diffusion diffusion)
{
	put_estimate(table, diffusion.coefficient);
	put_estimate(table,
	             xpcs_diffusion_radius(&diffusion, job->temperature_k, job->viscosity_pa_s));
	put_estimate(table, diffusion.power);
	put_estimate(table, diffusion.amplitude);
	result_double(table, diffusion.chi2_reduced);
	result_int(table, (int64_t)diffusion.bins);
	result_text(table, diffusion.bins == 0                       ? "empty"
	                   : xpcs_diffusion_is_plausible(&diffusion) ? "ok"
	                                                             : "not-diffusive");
}

static void
put_flow(struct result *table, const char *name, struct flow flow)
{
	if (isnan(flow.speed.value))
		report_warning(
			"%s: the speed of a flow needs bins with a fit in three directions of phi",
			name);
	put_estimate(table, flow.speed);
	put_estimate(table, flow.direction);
	result_double(table, flow.chi2_reduced);
	result_int(table, (int64_t)flow.bins);
}

static int
write_bins(const struct fit_output *out, const struct g2_run *run, const struct g2_fit *fit,
           struct error *err)
{
	const bool by_point = out->job->table == TABLE_G2;

	for (struct g2_curve curve = {0}; xpcs_g2_run_next(run, &curve); fit++) {
		for (size_t i = 0; i < (by_point ? curve.count : 1); i++) {
			if (by_point)
				put_point(out->table, &curve.points[i]);
			else
				put_fit(out->table, out->job->settings.model, fit);
			if (end_row(out, run, fit, curve.points->along, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int
write_segments(const struct fit_output *out, const struct g2_run *run, const struct g2_fit *fits,
               struct error *err)
{
	const struct g2_fit *last = fits + xpcs_g2_run_bin_count(run);

	for (const struct g2_fit *fit = fits, *end; fit < last; fit = end) {
		end = xpcs_g2_segment_end(fit, last);
		if (out->job->table == TABLE_FLOW)
			put_flow(out->table, run->name,
			         xpcs_flow_from_fits(fit, (size_t)(end - fit)));
		else
			put_diffusion(out->table, out->job,
			              xpcs_diffusion_from_fits(fit, (size_t)(end - fit)));
		if (end_row(out, run, fit, NULL, err) < 0)
			return -1;
	}
	return 0;
}

/* Open the table for the first run, and see that later ones fit into it. */
static int
start_run(struct fit_output *out, const struct g2_run *run, struct error *err)
{
	struct buffer later = {0}, *columns = out->table == NULL ? &out->columns : &later;

	name_columns(columns, out->job, run);
	const char *names = buffer_string(columns);
	int status = buffer_check(columns, err);

	if (status == 0 && out->table == NULL)
		status = (out->table = result_open(out->job->output, names, err)) == NULL ? -1 : 0;
	else if (status == 0 && strcmp(names, buffer_string(&out->columns)) != 0)
		status = error_set(err,
		                   "%s: differs from the first run in having segments, or in the "
		                   "axes of its q-map",
		                   run->name);
	buffer_free(&later);
	return status;
}

int
xpcs_fit_output_add(struct fit_output *out, const struct g2_run *run, const struct g2_fit *fits,
                    struct error *err)
{
	if (start_run(out, run, err) < 0)
		return -1;
	return out->job->table == TABLE_FITS || out->job->table == TABLE_G2
	               ? write_bins(out, run, fits, err)
	               : write_segments(out, run, fits, err);
}

int
xpcs_fit_output_close(struct fit_output *out, int status, struct error *err)
{
	buffer_free(&out->columns);
	buffer_free(&out->labels);
	return out->table == NULL ? status : result_close(out->table, status, err);
}

int
xpcs_fit_write_runs(const char *path, const struct g2_run *runs,
                    const struct repeat_verdict *verdicts, size_t count, struct error *err)
{
	struct result *table = result_open(path, "run distance tail kept", err);
	int status = table == NULL ? -1 : 0;

	for (size_t i = 0; status >= 0 && i < count; i++) {
		result_text(table, runs[i].name);
		result_double(table, verdicts[i].distance);
		result_double(table, verdicts[i].tail);
		result_int(table, verdicts[i].kept);
		status = result_end_row(table, err);
	}
	return result_close(table, status, err);
}
