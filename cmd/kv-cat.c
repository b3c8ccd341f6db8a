/* kv-cat: join, convert, check and describe streams. */
#include <unistd.h>

#include "common/cli.h"
#include "kv/copy.h"

int
main(int argc, char **argv)
{
	const char *output = NULL;
	bool text = false, binary = false, describe = false;
	const struct cli_option options[] = {
		CLI_TEXT_FORM(&text),
		CLI_FLAG(0, "binary", &binary,
	                 "write the binary form (default, except on a terminal)"),
		CLI_FLAG(0, "describe", &describe,
	                 "check the stream and list its tables and facts"),
		CLI_OUTPUT(&output, "write to FILE"), CLI_END};
	const struct cli_command command = {"kv-cat", "[FILE]...",
	                                    "Join, convert, check and describe streams.",
	                                    "kv-cat --text events.kv | head", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	if (text + binary + describe > 1)
		cli_misuse("choose one of --text, --binary and --describe");
	if (binary && output == NULL && isatty(STDOUT_FILENO))
		cli_misuse("a terminal cannot show the binary form");
	struct kv_reader *reader = kv_open(paths, &err);
	if (reader == NULL)
		cli_die(&err);
	cli_check(describe ? kv_describe(reader, output, &err)
	                   : kv_copy(reader, output, text, &err),
	          &err);
	kv_close(reader);
	return 0;
}
