/* xpcs-fit: fit the decay of g2 in each bin, and from the decay times find D. */
#include <stdio.h>

#include "common/cli.h"
#include "common/table_options.h"
#include "common/xpcs_repeats.h"
#include "xpcs/fit/job.h"
#include "xpcs/map/frame_list.h"

enum { VALUE_BYTES = 64 };

static int
parse_viscosity(const char *text, void *target, struct error *err)
{
	return cli_parse_quantity(text, QUANTITY_VISCOSITY, target, err);
}

/* A bare 25 could be either scale, so the unit is needed. */
static int
parse_temperature(const char *text, void *target, struct error *err)
{
	return cli_parse_quantity(text, QUANTITY_TEMPERATURE, target, err);
}

static int
parse_bins(const char *text, void *bins, struct error *err)
{
	return xpcs_spans_parse(bins, text) ? 0
	                                    : error_misuse(err, "expected bins, such as 1,3,5-8");
}

static int
parse_metadata(const char *text, void *names, struct error *err)
{
	if (text[0] == '\0')
		return error_misuse(err, "expected the name of a data set, such as temperature");
	buffer_append(names, &text, sizeof text);
	return buffer_check(names, err);
}

/* One value of a parameter, in the first `size` bytes; none gives `otherwise`. */
static int
parse_value(const char *text, size_t size, size_t parameter, double otherwise, double *value,
            struct error *err)
{
	const bool is_time = g2_is_time(parameter);
	struct quantity quantity = {otherwise};
	char word[VALUE_BYTES];

	if (size >= sizeof word)
		return error_misuse(err, "the value is too long");
	snprintf(word, sizeof word, "%.*s", (int)size, text);
	if (size > 0 &&
	    quantity_parse(word, QUANTITY_BARE | (is_time ? QUANTITY_TIME : 0), &quantity, err) < 0)
		return -1;
	*value = quantity.value;
	return 0;
}

/* NAME=VALUE, or if it is a `range`, NAME=LOW,HIGH with either left out. */
static int
parse_limit(const char *text, bool range, struct g2_limits *limits, struct error *err)
{
	const size_t length = strcspn(text, "=");
	size_t i = 0;

	while (i < FIT_PARAMETERS && (strlen(xpcs_g2_parameter_names[i]) != length ||
	                              strncmp(text, xpcs_g2_parameter_names[i], length) != 0))
		i++;
	const char *values = text + length + (text[length] == '='), *comma = strchr(values, ',');
	if (i == FIT_PARAMETERS || values[0] == '\0' || range != (comma != NULL))
		return error_misuse(err, "expected a parameter and its %s",
		                    range ? "bounds, such as tau_c=1ms,2s"
		                          : "value, such as contrast=0.3");
	struct g2_limit *limit = &limits->of[i];
	const char *last = range ? comma + 1 : values;
	if (limit->given)
		return error_misuse(err, "%s is already fixed or bounded",
		                    xpcs_g2_parameter_names[i]);
	limit->given = true;
	if (parse_value(values, strcspn(values, ","), i, -INFINITY, &limit->low, err) < 0 ||
	    parse_value(last, strlen(last), i, INFINITY, &limit->high, err) < 0)
		return -1;
	if (limit->low > limit->high)
		return error_misuse(err, "the lower bound is above the upper");
	if (i != FIT_BASELINE && limit->high <= 0)
		return error_misuse(err, "%s must be above 0", xpcs_g2_parameter_names[i]);
	return i == FIT_FRACTION && limit->low >= 1 ? error_misuse(err, "fraction must be below 1")
	                                            : 0;
}

static int
parse_fix(const char *text, void *limits, struct error *err)
{
	return parse_limit(text, false, limits, err);
}

static int
parse_bound(const char *text, void *limits, struct error *err)
{
	return parse_limit(text, true, limits, err);
}

static void
settle_limits(struct fit_settings *settings, double baseline)
{
	if (cli_given("baseline") && settings->limits.of[FIT_BASELINE].given)
		cli_misuse("--baseline already fixes the baseline");
	if (cli_given("baseline"))
		g2_hold(&settings->limits, FIT_BASELINE, baseline);
	for (size_t i = 0; i < FIT_PARAMETERS; i++)
		if (settings->limits.of[i].given && !xpcs_g2_model_has(settings->model, i))
			cli_misuse("the model %s has no %s", xpcs_g2_model_names[settings->model],
			           xpcs_g2_parameter_names[i]);
	if (settings->shared_contrast && g2_is_held(&settings->limits, FIT_CONTRAST))
		cli_misuse("a fixed contrast needs no --shared-contrast");
}

static void
check_options(const struct fit_job *job)
{
	if (cli_given("temperature") != cli_given("viscosity"))
		cli_misuse("the radius needs both --temperature and --viscosity");
	if (cli_given("temperature") && job->table != TABLE_DIFFUSION)
		cli_misuse("the radius is in the table \"diffusion\" only");
	if (job->table == TABLE_FLOW && job->settings.model != MODEL_FLOW)
		cli_misuse("--table flow needs --model flow");
	if (job->table == TABLE_DIFFUSION && g2_is_held(&job->settings.limits, FIT_TAU))
		cli_misuse("D comes from the fitted tau_c, so tau_c cannot be fixed");
	if (job->table == TABLE_FLOW && g2_is_held(&job->settings.limits, FIT_TAU_FLOW))
		cli_misuse("the speed comes from the fitted tau_flow, so tau_flow cannot be fixed");
	if (job->settings.min_lag > job->settings.max_lag ||
	    job->settings.min_tau > job->settings.max_tau)
		cli_misuse("the least delay is above the greatest");
	if (job->each && (job->table == TABLE_RUNS || cli_given("reject") || cli_given("tail")))
		cli_misuse("--each and --metadata average no runs, so --reject, --tail and --table "
		           "runs do not apply");
}

int
main(int argc, char **argv)
{
	struct fit_job job = {
		.settings = FIT_DEFAULTS, .temperature_k = NAN, .viscosity_pa_s = NAN};
	struct fit_settings *settings = &job.settings;
	const char *model = "single", *table = NULL;
	double baseline = NAN;
	struct cli_repeats repeats = CLI_REPEAT_DEFAULTS;
	const struct cli_option options[] = {
		CLI_TEXT('m', "model", "NAME", &model,
	                 "single (default), stretched, two-step or flow"),
		CLI_DOUBLE(0, "baseline", "G2", &baseline, "hold the baseline at G2"),
		CLI_REPEATED(0, "fix", "NAME=VALUE", parse_fix, &settings->limits,
	                     "hold a parameter, such as contrast=0.3"),
		CLI_REPEATED(0, "bound", "NAME=LOW,HIGH", parse_bound, &settings->limits,
	                     "keep it in a range, such as tau_c=1ms,2s"),
		CLI_FLAG(0, "shared-contrast", &settings->shared_contrast,
	                 "one contrast for all bins"),
		CLI_FLAG(0, "estimates", &settings->estimates,
	                 "print the parameters of unresolved fits too"),
		CLI_REPEATED(0, "bins", "LIST", parse_bins, &job.bins,
	                     "only these, such as 1,3,5-8"),
		CLI_POSITIVE(0, "min-lag", "N", &settings->min_lag,
	                     "the first lag to fit, in frames"),
		CLI_POSITIVE(0, "max-lag", "N", &settings->max_lag, "the last"),
		CLI_SECONDS("min-tau", &settings->min_tau, "the first delay to fit, such as 2ms"),
		CLI_SECONDS("max-tau", &settings->max_tau, "the last"),
		CLI_SECONDS("period", &job.period_s,
	                    "the time of one lag, in place of the input's"),
		CLI_TEXT(0, "table", "NAME", &table, "fits (default), diffusion, flow, g2 or runs"),
		CLI_CUSTOM(0, "temperature", "T", parse_temperature, &job.temperature_k,
	                   "for the radius, such as 20C or 293.15K"),
		CLI_CUSTOM(0, "viscosity", "ETA", parse_viscosity, &job.viscosity_pa_s,
	                   "for the radius, such as 1.002mPa.s"),
		CLI_FLAG(0, "each", &job.each,
	                 "fit each file alone, and name it in the column run"),
		CLI_REPEATED(0, "metadata", "NAME", parse_metadata, &job.metadata,
	                     "also print this of each result file, such as temperature"),
		CLI_REPEAT_OPTIONS(repeats),
		CLI_TABLE_OPTIONS(&job.input),
		CLI_TABLE_FROM(&job.input),
		CLI_OUTPUT(&job.output, "write the table to FILE"),
		CLI_END};
	const struct cli_command command = {
		"xpcs-fit", "[FILE]...",
		"Fit g2 in each bin, from a table or a result file.  Several files are averaged.",
		"xpcs-fit --temperature 20C --viscosity 1.002mPa.s run_results.hdf", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	cli_check(watch_warn_of_repeats(paths, &err), &err);
	if (table == NULL)
		table = cli_given("temperature") ? "diffusion" : "fits";
	job.table = (enum fit_table)cli_choose("--table", table, xpcs_fit_table_names);
	settings->model = (enum g2_model)cli_choose("--model", model, xpcs_g2_model_names);
	settle_limits(settings, baseline);
	job.each |= job.metadata.size > 0;
	check_options(&job);
	job.rules = cli_repeat_rules(&repeats, job.table == TABLE_RUNS);
	cli_check(xpcs_fit(paths, &job, &err), &err);
	buffer_free(&job.bins);
	buffer_free(&job.metadata);
	return cli_finish();
}
