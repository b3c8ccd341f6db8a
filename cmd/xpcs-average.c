/* xpcs-average: average the result files of repeated runs into one. */
#include "common/xpcs_repeats.h"
#include "xpcs/average/average.h"

int
main(int argc, char **argv)
{
	struct cli_repeats repeats = CLI_REPEAT_DEFAULTS;
	const char *output = NULL;
	const struct cli_option options[] = {
		CLI_REPEAT_OPTIONS(repeats),
		CLI_OUTPUT(&output, "the result file; .nxs gives NXxpcs"), CLI_END};
	const struct cli_command command = {
		"xpcs-average", "FILE...",
		"Average the result files of repeated runs, without those that stand out.",
		"xpcs-average run_*_results.hdf -o all_results.hdf", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	const struct repeat_rules rules = cli_repeat_rules(&repeats, false);
	struct error err;

	if (output == NULL || strcmp(paths.names[0], "-") == 0)
		cli_misuse("name the result files to average, and the new one with -o");
	cli_check(watch_warn_of_repeats(paths, &err), &err);
	cli_check(xpcs_average(paths, &rules, cli_history(), output, &err), &err);
	return cli_finish();
}
