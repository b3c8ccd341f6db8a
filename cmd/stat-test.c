/* stat-test: the statistical test of a model's engine, with its p-value. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/report.h"
#include "common/stat_options.h"

/* A script's standard input may be meant for another command, so it is read only on request. */
static void
note_unread_input(const struct stat_model_options *with)
{
	struct stat status;

	for (size_t i = 0; i < with->files.count; i++)
		if (io_is_stdin(with->files.items[i]))
			return;
	if (fstat(STDIN_FILENO, &status) == 0 &&
	    (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode)))
		report_note(
			"this tests the model's own rows; to test standard input, name it as -");
}

int
main(int argc, char **argv)
{
	struct stat_model_options with = STAT_MODEL_DEFAULTS;
	struct stat_input input = {.part = PART_WHOLE};
	const char *output = NULL, *name = NULL;
	const struct cli_option options[] = {
		CLI_INPUTS('m', "model", &with.files,
	                   "the model; if repeated, the models are merged"),
		CLI_TEXT(0, "test", "NAME", &name,
	                 "another of the engine's tests: welch, anova or correlation"),
		CLI_STAT_BASIS(&with),
		CLI_STAT_TALLY(&with),
		CLI_STAT_SAMPLE(&input),
		CLI_STAT_INPUT(&input),
		CLI_MEMORY(&with.memory),
		CLI_OUTPUT(&output, "write to FILE; FILE.csv has commas"),
		CLI_END};
	const struct cli_command command = {
		"stat-test", "[TABLE]...",
		"Test a model, or a table against a model, and give the p-value.",
		"stat-learn contingency -c species,island birds.csv | stat-test --model -",
		options};
	struct error err;

	input.paths = cli_parse(argc, argv, &command);
	cli_check(watch_warn_of_repeats(input.paths, &err), &err);
	input.options.incomplete = with.demand.incomplete;
	const bool table_named = optind < argc;
	struct stat_model *model =
		stat_load_beside(table_named ? input.paths : (struct paths){0}, &with);
	const struct stat_engine *engine = model->context.spec.engine;
	if (engine->tests == NULL)
		cli_misuse("%s has no test", engine->name);
	const struct stat_product *test = stat_choose_product("--test", name, engine->tests);
	/* A test that needs rows reads standard input, unless the model has come from there. */
	const bool has_table =
		table_named ||
		(test->trial != NULL && !io_is_stdin(with.files.items[0]) && !isatty(STDIN_FILENO));

	if (!has_table && (input.sample > 0 || input.options.table.where.count > 0))
		cli_misuse("--sample and --where need a table");
	if (input.sample > 0 && engine->in_order)
		cli_misuse("%s needs every row, and takes no --sample", engine->name);
	input.options.table.series = model->context.spec.engine->in_order;
	if (has_table)
		cli_check(stat_model_load_backlog(model, &err), &err);
	stat_derive(model, &with, input.threads);
	cli_check(stat_test(model, test, input.threads, has_table ? &input : NULL, output, &err),
	          &err);
	if (!has_table)
		note_unread_input(&with);
	stat_model_free(model);
	stat_choices_free(&with.choices);
	return cli_finish();
}
