/* xpcs-sort: the shuffle of kv-sort, for XPCS events. */
#include "common/cli.h"
#include "kv/shuffle.h"
#include "xpcs/run.h"

int
main(int argc, char **argv)
{
	struct kv_destination to = {0};
	size_t memory = 0;
	const struct cli_option options[] = {CLI_MEMORY(&memory), CLI_TEXT_FORM(&to.text),
	                                     CLI_OUTPUT(&to.path, "write to FILE"), CLI_END};
	const struct cli_command command = {
		"xpcs-sort", "[FILE]...", "Bring the events of each block of pixels together.",
		"xpcs-map --qmap q.h5 run.imm | xpcs-sort -S 4G | xpcs-corr | qnorm", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct xpcs_event_tables tables;
	struct error err;
	struct kv_either input = {.stream = kv_open(paths, &err), .in.fd = -1};

	if (input.stream == NULL)
		cli_die(&err);
	if (xpcs_need_events(kv_header_of(input.stream), &tables, &err) < 0)
		cli_check(error_at(&err, "%s", kv_reader_name(input.stream)), &err);
	cli_check(kv_sort(&input, memory, to, &err), &err);
	kv_either_close(&input);
	return cli_finish();
}
