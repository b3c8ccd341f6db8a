/* stat-derive: merge models, and write what follows from them as a table. */
#include "common/stat_options.h"

int
main(int argc, char **argv)
{
	struct stat_model_options with = STAT_MODEL_DEFAULTS;
	const char *output = NULL, *table = NULL;
	bool partial = false, text = false;
	int threads;
	const struct cli_option options[] = {
		CLI_TEXT(0, "table", "NAME", &table, "which of the engine's tables to write"),
		CLI_STAT_QUANTILES(&with),
		CLI_COUNT(0, "bins", &with.choices.bins, "order: count the values in N equal bins"),
		CLI_SECONDS("period", &with.choices.period,
	                    "autocorrelative: the time of one lag (default: 1)"),
		CLI_STAT_BASIS(&with),
		CLI_FLAG(0, "partial", &partial, "only merge, and write a model again"),
		CLI_TEXT_FORM(&text),
		CLI_STAT_TALLY(&with),
		CLI_THREADS(&threads),
		CLI_MEMORY(&with.memory),
		CLI_OUTPUT(&output, "write to FILE; FILE.csv has commas"),
		CLI_END};
	const struct cli_command command = {
		"stat-derive", "[MODEL]...", "Merge models, and write their statistics as a table.",
		"parallel stat-learn descriptive ::: *.csv | stat-derive", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	if (text && !partial)
		cli_misuse("--text goes with --partial");
	if (partial && table != NULL)
		cli_misuse("choose either --partial or --table");
	if (partial)
		with.demand.coverage = KV_ANY_CELLS;
	struct stat_model *model = stat_load(paths, &with);
	if (partial) {
		cli_check(stat_model_save(model, output, text, &err), &err);
	} else {
		const struct stat_product *product = stat_choose_product(
			"--table", table == NULL && cli_given("bins") ? "bins" : table,
			model->context.spec.engine->products);

		stat_derive(model, &with, threads);
		cli_check(stat_model_write(model, product, output, threads, &err), &err);
	}
	stat_model_free(model);
	stat_choices_free(&with.choices);
	return cli_finish();
}
