/* kv-sum: add up the values of each key. */
#include "common/cli.h"
#include "kv/sum.h"
#include "table/result.h"

int
main(int argc, char **argv)
{
	struct kv_sum_options sum = {.demand = {.coverage = KV_EVERYTHING}};
	const struct cli_option options[] = {
		CLI_TEXT(0, "table", "NAME", &sum.table,
	                 "the table to add up, if a stream has several"),
		CLI_COUNT(0, "expect", &sum.demand.sources, "demand that a stream holds N sources"),
		CLI_INCOMPLETE(&sum.demand.incomplete),
		CLI_REPEATS(&sum.demand.repeats),
		CLI_MEMORY(&sum.memory),
		CLI_OUTPUT(&sum.output, "write to FILE"),
		CLI_END};
	const struct cli_command command = {
		"kv-sum", "[FILE]...",
		"Add up the values of each key, in streams or plain key<TAB>value lines.",
		"awk '{ for (i = 1; i <= NF; i++) print $i \"\\t1\" }' book.txt | kv-sort | kv-sum",
		options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct kv_either input;
	struct error err;

	cli_check(kv_either_open(&input, paths, &err), &err);
	if (input.stream == NULL)
		result_warn_of_ending(sum.output);
	if (input.stream == NULL && (sum.table != NULL || sum.demand.sources > 0))
		cli_misuse("plain lines have no tables and no sources");
	cli_check(kv_sum(&input, &sum, &err), &err);
	kv_either_close(&input);
	return cli_finish();
}
