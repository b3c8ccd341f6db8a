/* xpcs-corr: correlate sorted events in time. */
#include "common/cli.h"
#include "xpcs/corr/corr.h"
#include "xpcs/map/frame_list.h"

static int
parse_bins(const char *text, void *bins, struct error *err)
{
	return xpcs_spans_parse(bins, text)
	               ? 0
	               : error_set(err, "expected dynamic bins, such as 1,3-5");
}

int
main(int argc, char **argv)
{
	struct xpcs_corr_options corr = {0};
	int64_t dpl = TAU_DEFAULT_DPL, segments = TAU_DEFAULT_SEGMENTS;
	const char *norm = xpcs_two_time_norm_names[NORM_DYN];
	bool multi_tau = false;
	const struct cli_option options[] = {
		CLI_FLAG(0, "multi-tau", &multi_tau,
	                 "g2 on a log scale (default, unless --two-time is alone)"),
		CLI_COUNT(0, "dpl", &dpl, "delays per level (default: 4)"),
		CLI_FLAG(0, "two-time", &corr.two_time, "the two-time matrix of each dynamic bin"),
		CLI_REPEATED(0, "bins", "LIST", parse_bins, &corr.settings.bins,
	                     "only of these, such as 1,3-5"),
		CLI_TEXT(0, "norm", "HOW", &norm, "normalise it by dyn (default), static or time"),
		CLI_INT(0, "segments", &segments,
	                "time segments for I(q) and g2 (default: 10; 0 for none)"),
		CLI_COUNT(0, "ages", &segments, "instead, g2 at N ages and every multi-tau lag"),
		CLI_INCOMPLETE(&corr.incomplete),
		CLI_THREADS(&corr.threads),
		CLI_MEMORY(&corr.memory),
		CLI_TEXT_FORM(&corr.text),
		CLI_OUTPUT(&corr.output, "write to FILE"),
		CLI_END};
	const struct cli_command command = {
		"xpcs-corr", "[FILE]",
		"Correlate sorted events in time: multi-tau, two-time or both.",
		"xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr --dpl 8 | qnorm", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	corr.settings.aged = cli_given("ages");
	multi_tau |= !corr.two_time || corr.settings.aged;
	if (corr.settings.aged && cli_given("segments"))
		cli_misuse("--ages takes the place of --segments");
	if (dpl > TAU_DPL_MAX || segments > TAU_SEGMENTS_MAX)
		cli_misuse("--dpl is at most %d, and --segments or --ages %d", TAU_DPL_MAX,
		           TAU_SEGMENTS_MAX);
	if (!corr.two_time && (cli_given("bins") || cli_given("norm")))
		cli_misuse("--bins and --norm need --two-time");
	if (!multi_tau && cli_given("dpl"))
		cli_misuse("--dpl with --two-time needs --multi-tau");
	corr.settings.dpl = multi_tau ? dpl : 0;
	corr.settings.segments = segments;
	corr.settings.norm = cli_choose("--norm", norm, xpcs_two_time_norm_names);
	corr.command = cli_history();

	struct kv_reader *reader = kv_open(paths, &err);
	if (reader == NULL)
		cli_die(&err);
	cli_check(xpcs_corr(reader, &corr, &err), &err);
	kv_close(reader);
	buffer_free(&corr.settings.bins);
	return cli_finish();
}
