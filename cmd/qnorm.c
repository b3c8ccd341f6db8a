/* qnorm: add up the reducers' sums, normalise them over the bins, and write a product. */
#include "common/xpcs_product.h"
#include "kv/copy.h"
#include "xpcs/norm/bias.h"
#include "xpcs/norm/gather.h"

static const char *const error_names[] = {"standard", "pixel", NULL};

/* Settle the table against what xpcs-corr was asked for, before the stream is read. */
static enum xpcs_table
check_table(enum xpcs_table table, const struct sums_settings *settings)
{
	const char *name = xpcs_table_names[table];

	if (table == XPCS_TABLE_G2 && settings->dpl == 0)
		return XPCS_TABLE_TWO_TIME_G2;
	if (table == XPCS_TABLE_AGED_G2 && settings->aged)
		return XPCS_TABLE_G2_SEGMENTS;
	if (table >= XPCS_TABLE_TWO_TIME && settings->bins.size == 0)
		cli_misuse("--table %s needs xpcs-corr --two-time", name);
	if (table == XPCS_TABLE_G2_SEGMENTS && settings->dpl == 0)
		cli_misuse("--table %s needs xpcs-corr --multi-tau", name);
	if ((table == XPCS_TABLE_G2_SEGMENTS || table == XPCS_TABLE_IQ_SEGMENTS) &&
	    settings->segments == 0)
		cli_misuse("--table %s needs xpcs-map --qmap, and xpcs-corr --segments above 0",
		           name);
	return table;
}

int
main(int argc, char **argv)
{
	struct gather_options gather = {0};
	const char *output = NULL, *table_name = xpcs_table_names[XPCS_TABLE_G2],
		   *layout_name = NULL, *error_name = error_names[0];
	bool partial = false, text = false;
	const struct cli_option options[] = {
		CLI_INPUT(0, "qmap", &gather.qmap,
	                  "the q-map: for sums per pixel, the mean image or a result file"),
		CLI_TEXT(0, "table", "NAME", &table_name,
	                 "g2 (default), g2-segments, iq, iq-segments, intensity, contrast,\n"
	                 "                          mean, two-time, two-time-g2, aged-g2 or "
	                 "four-time"),
		CLI_TEXT(0, "errors", "KIND", &error_name,
	                 "g2_err: standard (default), or pixel as in APS files"),
		CLI_TEXT(0, "layout", "NAME", &layout_name,
	                 "of a result file: aps, or nxxpcs (default for .nxs)"),
		CLI_SECONDS("period", &gather.period_s,
	                    "time between detector frames (default: the stream's)"),
		CLI_INPUT(0, "metadata", &gather.metadata,
	                  "take the sample and the instrument from this NeXus file"),
		CLI_FLAG(0, "per-pixel", &gather.per_pixel,
	                 "store each pixel's G2, IP and IF in the result file"),
		CLI_INCOMPLETE(&gather.incomplete),
		CLI_FLAG(0, "partial", &partial,
	                 "only join the streams, into one that qnorm reads"),
		CLI_TEXT_FORM(&text),
		CLI_MEMORY(&gather.memory),
		CLI_OUTPUT(&output, "write to FILE; .hdf, .h5 or .nxs gives a result file"),
		CLI_END};
	const struct cli_command command = {
		"qnorm", "[FILE]...",
		"Normalise correlations over the bins of a q-map, and write the results.",
		"xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 -o "
		"run_results.hdf",
		options};
	const struct paths paths = cli_parse(argc, argv, &command);
	enum xpcs_table table =
		(enum xpcs_table)cli_choose("--table", table_name, xpcs_table_names);
	enum xpcs_result_layout layout = XPCS_LAYOUT_APS;
	const bool result_file =
		!partial && xpcs_chooses_result_file(output, table, layout_name, &layout);
	const struct kv_table *tables[SUMS_TABLE_COUNT];
	struct sums_settings settings;
	struct gathering gathering = {0};
	struct error err;

	if (partial ? cli_given("table") || cli_given("layout") || cli_given("period") ||
	                      cli_given("errors") || cli_given("metadata")
	            : text)
		cli_misuse("--partial writes a stream, which takes --text but not --table, "
		           "--errors, --layout, --metadata or --period");
	if (gather.per_pixel && !result_file)
		cli_misuse("--per-pixel is for a result file");
	if ((result_file || table == XPCS_TABLE_MEAN) && gather.qmap == NULL)
		cli_misuse("%s needs --qmap", result_file ? "a result file" : "the mean image");

	gather.pixel_errors = cli_choose("--errors", error_name, error_names) == 1;

	struct kv_reader *reader = kv_open(paths, &err);
	if (reader == NULL)
		cli_die(&err);
	if (xpcs_sums_recognise(kv_header_of(reader), &settings, tables, &err) < 0)
		cli_check(error_at(&err, "%s", kv_reader_name(reader)), &err);
	table = check_table(table, &settings);
	gather.segment_modes = table == XPCS_TABLE_G2_SEGMENTS;
	gather.two_time = result_file || table >= XPCS_TABLE_TWO_TIME;
	gather.command = cli_history();
	cli_check(partial ? kv_copy(reader, output, text, &err)
	                  : xpcs_gather(&gathering, reader, &gather, &err),
	          &err);
	if (!partial)
		xpcs_warn_of_bias(&gathering.sums, &gathering.products, table);
	if (result_file)
		cli_check(xpcs_write_result_file(output, layout, &gathering.contents, &err), &err);
	else if (!partial)
		cli_check(xpcs_write_table(&gathering.products, table, output, &err), &err);
	xpcs_gathering_free(&gathering);
	buffer_free(&settings.bins);
	kv_close(reader);
	return cli_finish();
}
