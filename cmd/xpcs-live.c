/* xpcs-live: correlate in one pass, also while the frames are still arriving. */
#include "common/xpcs_options.h"
#include "common/xpcs_product.h"
#include "xpcs/live/live.h"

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

/* Choose the product, and when it is written. */
static void
settle(struct live_options *live, const char *table_name, const char *layout_name)
{
	const char *output = live->output;
	struct sums_settings *settings = &live->settings;

	live->table = (enum xpcs_table)cli_choose("--table", table_name, xpcs_table_names);
	live->result_file =
		xpcs_chooses_result_file(output, live->table, layout_name, &live->layout);
	settings->aged = cli_given("ages");
	if (settings->aged && cli_given("segments"))
		cli_misuse("--ages takes the place of --segments");
	if (live->table == XPCS_TABLE_AGED_G2 && settings->aged)
		live->table = XPCS_TABLE_G2_SEGMENTS;
	if (live->table >= XPCS_TABLE_TWO_TIME)
		cli_misuse("--table %s needs %s", table_name,
		           live->table == XPCS_TABLE_AGED_G2 ? "--ages" : "xpcs-corr --two-time");
	const bool by_segment =
		live->table == XPCS_TABLE_G2_SEGMENTS || live->table == XPCS_TABLE_IQ_SEGMENTS;
	if (by_segment && (settings->segments == 0 || cli_given("every")))
		cli_misuse("--table %s %s", table_name,
		           cli_given("every") ? "takes no --every" : "needs --segments above 0");
	if (!by_segment && !live->result_file) {
		if (settings->aged || cli_given("segments"))
			cli_misuse(
				"--segments and --ages need a result file, or a --table of them");
		settings->segments = 0;
	}
	const bool g2 = live->table == XPCS_TABLE_G2 && !live->result_file;
	if (!g2 && !cli_given("every"))
		live->every = 0;
	if (((!g2 && live->every > 0) || live->picture != NULL) && !xpcs_live_replaces(output))
		cli_misuse("--plot, and --every for a table other than g2, need -o FILE");
}

int
main(int argc, char **argv)
{
	struct xpcs_map_cli cli = XPCS_MAP_DEFAULTS;
	struct frames_options *reading = &cli.map.reading;
	struct live_options live = {.settings = {TAU_DEFAULT_DPL, TAU_DEFAULT_SEGMENTS},
	                            .every = DEFAULT_EVERY};
	double wait_s = DEFAULT_WAIT_S;
	const char *table_name = xpcs_table_names[XPCS_TABLE_G2], *layout_name = NULL;
	const struct cli_option options[] = {
		CLI_COUNT(0, "every", &live.every, "frames between results (default for g2: 1000)"),
		CLI_COUNT(0, "dpl", &live.settings.dpl, "delays per level (default: 4)"),
		CLI_CUSTOM(0, "wait", "TIME", parse_wait, &wait_s,
	                   "a file has ended when it stops growing for so long (default: 5)"),
		CLI_TEXT(0, "table", "NAME", &table_name,
	                 "g2 (default), g2-segments, aged-g2, iq, iq-segments, intensity,\n"
	                 "                          contrast or mean"),
		CLI_TEXT(0, "layout", "NAME", &layout_name,
	                 "of a result file: aps, or nxxpcs (default for .nxs)"),
		CLI_INT(0, "segments", &live.settings.segments,
	                "time segments for I(q) and g2 (default: 10)"),
		CLI_COUNT(0, "ages", &live.settings.segments, "instead, g2 at N ages"),
		CLI_TEXT(0, "plot", "FILE", &live.picture, "keep a picture of the output in FILE"),
		XPCS_MAP_OPTIONS(cli),
		CLI_OUTPUT(&live.output,
	                   "keep the latest in FILE; .hdf, .h5 or .nxs gives a result file"),
		CLI_END};
	const struct cli_command command = {
		"xpcs-live", "[FILE]...",
		"Correlate a run of any length in one pass, also while it is still being written.",
		"xpcs-live --qmap q.h5 --every 1000 run.imm", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	xpcs_map_cli_settle(&cli, paths);
	if (cli.map.qmap == NULL)
		cli_misuse("--qmap is needed");
	if (live.settings.dpl > TAU_DPL_MAX || wait_s < 0)
		cli_misuse("--dpl is at most %d, and --wait at least 0", TAU_DPL_MAX);
	if (live.settings.segments > TAU_SEGMENTS_MAX)
		cli_misuse("--segments and --ages are at most %d", TAU_SEGMENTS_MAX);
	settle(&live, table_name, layout_name);
	cli.map.pause_every =
		live.every > 0 && live.every < XPCS_FRAMES_MAX ? live.every : XPCS_FRAMES_MAX;
	reading->sequential = wait_s > 0;
	reading->patience_s = wait_s;
	reading->trust_dates = !cli_given("wait");
	for (size_t i = 0; i < paths.count; i++)
		cli_check(watch_allow(paths.names[i], WATCH_GROWING, &err), &err);
	cli_check(xpcs_live(paths, &cli.map, &live, &err), &err);
	buffer_free(&cli.command);
	return cli_finish();
}
