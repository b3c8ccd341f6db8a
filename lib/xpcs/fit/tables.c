#include "xpcs/fit/tables.h"

#include "base/report.h"
#include "table/result.h"

/* These come last, and only in the tables of a run that has segments. */
#define SEGMENT_COLUMNS " segment frame age"
#define DIFFUSION_COLUMNS                                                                          \
	"D D_err radius radius_err power power_err amplitude amplitude_err chi2_red bins status"
#define FLOW_COLUMNS "speed speed_err direction direction_err chi2_red bins"
#define CURVE_COLUMNS "qbin q phi lag tau g2 g2_err g2_fit " XPCS_MODE_COLUMNS

static void
put_segment(struct result *table, int64_t segment, double frame, double frame_s)
{
	if (segment == 0)
		return;
	result_int(table, segment);
	result_double(table, frame);
	result_double(table, frame * frame_s);
}

static struct result *
open_fits(const char *path, enum g2_model model, bool segmented, struct error *err)
{
	struct buffer columns = {0};

	buffer_text(&columns, "qbin q");
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (xpcs_g2_model_has(model, i))
			buffer_printf(&columns, " %s", xpcs_g2_parameter_names[i]);
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (xpcs_g2_model_has(model, i))
			buffer_printf(&columns, " %s_err", xpcs_g2_parameter_names[i]);
	buffer_text(&columns, " chi2_red status points phi lag_c lag_c_err");
	if (model == MODEL_TWO_STEP)
		buffer_text(&columns, " lag_c2 lag_c2_err");
	if (model == MODEL_FLOW)
		buffer_text(&columns, " lag_flow lag_flow_err");
	buffer_text(&columns, " q_eff");
	if (segmented)
		buffer_text(&columns, SEGMENT_COLUMNS);

	const char *names = buffer_string(&columns);
	struct result *table =
		buffer_check(&columns, err) < 0 ? NULL : result_open(path, names, err);
	buffer_free(&columns);
	return table;
}

static void
put_parameters(struct result *table, enum g2_model model, const double *values, double seconds)
{
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (xpcs_g2_model_has(model, i))
			result_double(table, values[i] * (g2_is_time(i) ? seconds : 1));
}

static void
put_lag(struct result *table, const struct g2_fit *fit, enum g2_parameter time)
{
	result_double(table, fit->values[time] * fit->frames);
	result_double(table, fit->errors[time] * fit->frames);
}

int
xpcs_fit_write_fits(const char *path, enum g2_model model, const struct g2_fit *fits, size_t count,
                    struct error *err)
{
	struct result *table = open_fits(path, model, fits->segment > 0, err);
	int status = table == NULL ? -1 : 0;

	for (const struct g2_fit *fit = fits; status >= 0 && fit < fits + count; fit++) {
		result_int(table, fit->qbin);
		result_double(table, fit->q);
		put_parameters(table, model, fit->values, fit->seconds);
		put_parameters(table, model, fit->errors, fit->seconds);
		result_double(table, fit->chi2_reduced);
		result_text(table, xpcs_fit_status_names[fit->status]);
		result_int(table, (int64_t)fit->points);
		result_double(table, fit->phi);
		for (enum g2_parameter i = 0; i < FIT_PARAMETERS; i++)
			if (g2_is_time(i) && xpcs_g2_model_has(model, i))
				put_lag(table, fit, i);
		result_double(table, xpcs_g2_effective_q(fit));
		put_segment(table, fit->segment, fit->frame, fit->seconds / fit->frames);
		status = result_end_row(table, err);
	}
	return result_close(table, status, err);
}

static void
put_estimate(struct result *table, struct estimate estimate)
{
	result_double(table, estimate.value);
	result_double(table, estimate.error);
}

static void
put_diffusion(struct result *table, const struct diffusion *diffusion, struct estimate radius)
{
	put_estimate(table, diffusion->coefficient);
	put_estimate(table, radius);
	put_estimate(table, diffusion->power);
	put_estimate(table, diffusion->amplitude);
	result_double(table, diffusion->chi2_reduced);
	result_int(table, (int64_t)diffusion->bins);
	result_text(table, diffusion->bins == 0                     ? "empty"
	                   : xpcs_diffusion_is_plausible(diffusion) ? "ok"
	                                                            : "not-diffusive");
}

int
xpcs_fit_write_diffusion(const char *path, const struct g2_fit *fits, size_t count,
                         double temperature_k, double viscosity_pa_s, struct error *err)
{
	struct result *table = result_open(
		path, fits->segment > 0 ? DIFFUSION_COLUMNS SEGMENT_COLUMNS : DIFFUSION_COLUMNS,
		err);
	int status = table == NULL ? -1 : 0;

	for (const struct g2_fit *fit = fits, *end; status >= 0 && fit < fits + count; fit = end) {
		end = xpcs_g2_segment_end(fit, fits + count);
		const struct diffusion diffusion =
			xpcs_diffusion_from_fits(fit, (size_t)(end - fit));

		put_diffusion(table, &diffusion,
		              xpcs_diffusion_radius(&diffusion, temperature_k, viscosity_pa_s));
		put_segment(table, fit->segment, fit->frame, fit->seconds / fit->frames);
		status = result_end_row(table, err);
	}
	return result_close(table, status, err);
}

int
xpcs_fit_write_flow(const char *path, const struct g2_fit *fits, size_t count, struct error *err)
{
	struct result *table = result_open(
		path, fits->segment > 0 ? FLOW_COLUMNS SEGMENT_COLUMNS : FLOW_COLUMNS, err);
	int status = table == NULL ? -1 : 0;

	for (const struct g2_fit *fit = fits, *end; status >= 0 && fit < fits + count; fit = end) {
		end = xpcs_g2_segment_end(fit, fits + count);
		const struct flow flow = xpcs_flow_from_fits(fit, (size_t)(end - fit));

		if (isnan(flow.speed.value))
			report_warning("the speed of a flow needs bins with a fit in three "
			               "directions of phi");
		put_estimate(table, flow.speed);
		put_estimate(table, flow.direction);
		result_double(table, flow.chi2_reduced);
		result_int(table, (int64_t)flow.bins);
		put_segment(table, fit->segment, fit->frame, fit->seconds / fit->frames);
		status = result_end_row(table, err);
	}
	return result_close(table, status, err);
}

int
xpcs_fit_write_curves(const char *path, const struct g2_run *run, struct error *err)
{
	const struct g2_point *points = BUFFER_ITEMS(&run->points, struct g2_point);
	struct result *table = result_open(
		path, points->segment > 0 ? CURVE_COLUMNS SEGMENT_COLUMNS : CURVE_COLUMNS, err);
	int status = table == NULL ? -1 : 0;

	for (size_t i = 0; status >= 0 && i < BUFFER_COUNT(&run->points, struct g2_point); i++) {
		const struct g2_point *point = &points[i];

		result_int(table, point->qbin);
		result_double(table, point->q);
		result_double(table, point->phi);
		result_double(table, point->lag);
		result_double(table, point->tau);
		result_double(table, point->g2);
		result_double(table, point->error);
		result_double(table, point->fit);
		for (size_t mode = 0; mode < XPCS_MODES; mode++)
			result_double(table, point->modes.values[mode]);
		result_double(table, xpcs_spread_rounded(point->spread).mean);
		result_double(table, xpcs_spread_rounded(point->spread).deviation);
		put_segment(table, point->segment, point->frame, point->tau / point->lag);
		status = result_end_row(table, err);
	}
	return result_close(table, status, err);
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
