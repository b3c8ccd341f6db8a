/* kv-sort: the shuffle.  Bring the records or lines of each key together. */
#include "common/cli.h"
#include "kv/shuffle.h"
#include "table/result.h"

int
main(int argc, char **argv)
{
	struct kv_destination to = {0};
	size_t memory = 0;
	const struct cli_option options[] = {CLI_MEMORY(&memory), CLI_TEXT_FORM(&to.text),
	                                     CLI_OUTPUT(&to.path, "write to FILE"), CLI_END};
	const struct cli_command command = {
		"kv-sort", "[FILE]...", "Sort streams, or plain key<TAB>value lines, by key.",
		"awk '{ for (i = 1; i <= NF; i++) print $i \"\\t1\" }' book.txt | kv-sort | kv-sum",
		options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct kv_either input;
	struct error err;

	cli_check(kv_either_open(&input, paths, &err), &err);
	if (input.stream == NULL)
		result_warn_of_ending(to.path);
	cli_check(kv_sort(&input, memory, to, &err), &err);
	kv_either_close(&input);
	return cli_finish();
}
