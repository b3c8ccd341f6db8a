/* stat-assess: write a table's rows again, with a model's scores appended. */
#include "common/stat_options.h"

int
main(int argc, char **argv)
{
	struct stat_model_options with = STAT_MODEL_DEFAULTS;
	struct stat_input input = {0};
	const char *output = NULL;
	const struct cli_option options[] = {
		CLI_INPUTS('m', "model", &with.files,
	                   "the model; if repeated, the models are merged"),
		CLI_FLAG(0, "signed", &with.choices.with_sign,
	                 "descriptive: keep the deviation's sign"),
		CLI_STAT_QUANTILES(&with),
		CLI_STAT_BASIS(&with),
		CLI_STAT_TALLY(&with),
		CLI_PART(&input.part),
		CLI_STAT_INPUT(&input),
		CLI_MEMORY(&with.memory),
		CLI_OUTPUT(&output, "write to FILE; FILE.csv has commas"),
		CLI_END};
	const struct cli_command command = {
		"stat-assess", "[TABLE]...",
		"Write a table's rows again, with a model's scores appended.",
		"stat-assess --model last_week.kv today.csv", options};
	struct error err;

	input.paths = cli_parse(argc, argv, &command);
	cli_check(watch_warn_of_repeats(input.paths, &err), &err);
	input.options.incomplete = with.demand.incomplete;
	struct stat_model *model = stat_load_beside(input.paths, &with);
	input.options.table.series = model->context.spec.engine->in_order;
	cli_check(stat_model_load_backlog(model, &err), &err);
	stat_derive(model, &with, input.threads);
	cli_check(stat_assess(model, &input, output, &err), &err);
	stat_model_free(model);
	stat_choices_free(&with.choices);
	return cli_finish();
}
