/* xpcs-map: turn detector frames into events, keyed by block of pixels. */
#include "common/xpcs_options.h"

int
main(int argc, char **argv)
{
	struct xpcs_map_cli cli = XPCS_MAP_DEFAULTS;
	const char *output = NULL;
	bool text = false;
	const struct cli_option options[] = {XPCS_MAP_OPTIONS(cli), CLI_PART(&cli.map.part),
	                                     CLI_TEXT_FORM(&text),
	                                     CLI_OUTPUT(&output, "write to FILE"), CLI_END};
	const struct cli_command command = {
		"xpcs-map", "[FILE]...",
		"Turn detector frames into events, keyed by block of pixels.",
		"xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr | qnorm", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	xpcs_map_cli_settle(&cli, paths);
	cli_check(xpcs_map(paths, &cli.map, output, text, &err), &err);
	buffer_free(&cli.command);
	return cli_finish();
}
