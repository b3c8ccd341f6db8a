#include "stat/engines/kmeans/setup.h"

#include <math.h>
#include <stdlib.h>

static int
plan_runs(struct stat_context *context, const struct stat_settings *settings, struct error *err)
{
	const size_t starts = (size_t)settings->starts;
	struct stat_list sizes = {0};

	context->first_rows = strcmp(settings->init, "first") == 0;
	if (!context->first_rows && strcmp(settings->init, "kmeans++") != 0)
		return error_misuse(err, "--init '%s': expected kmeans++ or first", settings->init);
	if (context->first_rows && starts > 1)
		return error_misuse(err, "--init first makes only one start");
	int status = stat_list_parse(&sizes, settings->clusters, 1, STAT_K_MAX, err);
	if (status < 0) {
		err->kind = ERROR_MISUSE;
		error_prepend(err, "-k '%s'", settings->clusters);
	} else if (starts > STAT_RUNS_MAX / sizes.count) {
		status = error_misuse(err, "-k and --starts make over %d runs", STAT_RUNS_MAX);
	}
	for (size_t i = 0; status == 0 && i < sizes.count * starts; i++)
		status = stat_list_add(&context->spec.runs, sizes.items[i / starts], err);
	free(sizes.items);
	return status;
}

int
stat_kmeans_configure(struct stat_context *context, const struct stat_settings *settings,
                      const struct stat_spec *start, struct error *err)
{
	struct stat_spec *spec = &context->spec;

	if (settings->tolerance < 0 || settings->tolerance > 1)
		return error_misuse(err, "--tolerance is a share from 0 to 1");
	if (start == NULL && context->part.count > 1)
		return error_misuse(err, "parts must share their centers; make them with "
		                         "--start-only, and give --model");
	context->start_only = settings->start_only;
	context->one_pass = start != NULL && !settings->start_only &&
	                    (settings->from_model || settings->in_parts);
	spec->passes = 50;
	spec->tolerance = 0.01;
	if (start != NULL && stat_spec_copy(spec, start, err) < 0)
		return -1;
	if (settings->standardize && context->one_pass)
		return error_misuse(err, "parts must share their scales; make them with "
		                         "--standardize --start-only, and give --model");
	spec->standardize |= settings->standardize;
	if (settings->passes > 0)
		spec->passes = settings->passes;
	if (!isnan(settings->tolerance))
		spec->tolerance = settings->tolerance;
	return start != NULL || settings->prior ? 0 : plan_runs(context, settings, err);
}

int
stat_kmeans_check_part(const struct stat_context *context, struct part part, struct error *err)
{
	if (!context->one_pass && part.count > 1)
		return error_set(err, "is only a part; for those, give kmeans a --model");
	return 0;
}

static bool
has_label(const struct stat_spec *spec, const struct stat_prior *row, const char *name)
{
	return stat_prior_has(row, "", name) &&
	       (stat_prior_has(row, "center_", name) ||
	        stat_names_find(&spec->columns, name) == spec->columns.count);
}

/*
 * A run ends where the column `run` changes, or after `k` rows; with neither there is one.
 * The runs are those of the first group.
 */
int
stat_kmeans_survey_row(struct stat_spec *spec, const struct stat_prior *row,
                       struct stat_survey *survey, struct error *err)
{
	struct stat_list *runs = &spec->runs;
	int64_t run = 0, k = 0;

	if (!survey->first_group)
		return 0;
	if ((has_label(spec, row, "run") && stat_prior_count(row, "run", &run, err) < 0) ||
	    (has_label(spec, row, "k") && stat_prior_count(row, "k", &k, err) < 0))
		return -1;
	if ((runs->count == 0 || run != survey->run || survey->left == 0) &&
	    stat_list_add(runs, 0, err) < 0)
		return -1;
	survey->left = (runs->items[runs->count - 1] == 0 ? k : survey->left) - 1;
	survey->run = run;
	if (++runs->items[runs->count - 1] > STAT_K_MAX || runs->count > STAT_RUNS_MAX)
		return error_set(err, "over %d centers in a run, or over %d runs", STAT_K_MAX,
		                 STAT_RUNS_MAX);
	return 0;
}
