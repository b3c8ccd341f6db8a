/* xpcs-live: print g2 while the frames are still arriving. */
#include "common/xpcs_options.h"
#include "xpcs/corr/plan.h"
#include "xpcs/live.h"

enum { DEFAULT_EVERY = 1000, DEFAULT_WAIT_S = 5 };

static int
parse_wait(const char *text, void *target, struct error *err)
{
	struct quantity time;

	if (quantity_parse(text, QUANTITY_TIME | QUANTITY_BARE, &time, err) < 0)
		return -1;
	*(double *)target = time.value;
	return 0;
}

int
main(int argc, char **argv)
{
	struct xpcs_map_cli cli = XPCS_MAP_DEFAULTS;
	struct frames_options *reading = &cli.map.reading;
	int64_t every = DEFAULT_EVERY, dpl = TAU_DEFAULT_DPL;
	double wait_s = DEFAULT_WAIT_S;
	const char *output = NULL;
	const struct cli_option options[] = {
		CLI_COUNT(0, "every", &every, "frames between tables (default: 1000)"),
		CLI_COUNT(0, "dpl", &dpl, "delays per level (default: 4)"),
		CLI_CUSTOM(0, "wait", "TIME", parse_wait, &wait_s,
	                   "a file has ended when it stops growing for so long (default: 5)"),
		XPCS_MAP_OPTIONS(cli),
		CLI_OUTPUT(&output, "keep the latest table in FILE"),
		CLI_END};
	const struct cli_command command = {"xpcs-live", "[FILE]",
	                                    "Print g2 every so many frames of a pipe, or of an IMM "
	                                    "or Rigaku file that is still growing.",
	                                    "xpcs-live --qmap q.h5 --every 1000 run.imm", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	xpcs_map_cli_settle(&cli, paths);
	if (cli.map.qmap == NULL)
		cli_misuse("--qmap is needed");
	if (dpl > TAU_DPL_MAX || wait_s < 0)
		cli_misuse("--dpl is at most %d, and --wait at least 0", TAU_DPL_MAX);
	cli.map.pause_every = every < XPCS_FRAMES_MAX ? every : XPCS_FRAMES_MAX;
	reading->sequential = true;
	reading->patience_s = wait_s;
	reading->trust_dates = !cli_given("wait");
	for (size_t i = 0; i < paths.count; i++)
		cli_check(watch_allow(paths.names[i], WATCH_GROWING, &err), &err);
	cli_check(xpcs_live(paths, &cli.map, (uint32_t)dpl, output, &err), &err);
	buffer_free(&cli.command);
	return cli_finish();
}
