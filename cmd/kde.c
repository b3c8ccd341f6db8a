/* kde: the kernel density of points, or the sum of kde-map's streams, as a raster. */
#include "common/kde_options.h"
#include "kde/output/files.h"
#include "kde/output/finish.h"

/* These options were given to kde-map, and the stream holds their values. */
static void
refuse_point_options(struct kde_request *request)
{
	const struct cli_option options[] = {CLI_KDE_OPTIONS(request)};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (cli_given(options[i].name))
			cli_misuse("the input is a stream, so --%s belongs to kde-map",
			           options[i].name);
}

int
main(int argc, char **argv)
{
	struct kde_request request = KDE_REQUEST_DEFAULT;
	struct kde_task task = {.part = PART_WHOLE};
	struct kv_demand demand = {0};
	const char *output = NULL;
	bool partial = false, text = false;
	const struct cli_option options[] = {
		CLI_KDE_OPTIONS(&request),
		CLI_FLAG(0, "partial", &partial, "write a stream that kde accepts again"),
		CLI_TEXT_FORM(&text),
		CLI_COUNT(0, "expect", &demand.sources, "demand that the streams hold N sources"),
		CLI_INCOMPLETE(&demand.incomplete),
		CLI_REPEATS(&demand.repeats),
		CLI_THREADS(&task.resources.threads),
		CLI_MEMORY(&task.resources.memory),
		CLI_OUTPUT(&output, "a .tif, .flt, .asc, .png, .tsv or .csv (default: a table)"),
		CLI_END};
	const struct cli_command command = {
		"kde", "[FILE]...",
		"Map the kernel density of weighted points or lines, or add up kde-map's streams.",
		"kde --radius 500m --cell 0.001 --weight injured crashes.csv -o density.tif",
		options};
	struct kde_density density = {0};
	struct input first;
	struct error err;

	task.paths = cli_parse(argc, argv, &command);
	task.raster = partial ? NULL : output;
	demand.coverage = partial ? KV_ANY_CELLS : KV_EVERYTHING;
	if (text && !partial)
		cli_misuse("--text is for the stream of --partial");
	cli_check(kde_request_check(&request, &err), &err);
	cli_check(kde_format_of(task.raster, &err), &err);
	cli_check(watch_warn_of_repeats(task.paths, &err), &err);
	cli_check(input_open(&first, task.paths.names[0], &err), &err);
	const int is_stream = kv_is_stream(&first, &err);
	cli_check(is_stream, &err);
	if (is_stream) {
		refuse_point_options(&request);
		cli_check(kde_density_from_streams(&density, &first, &task, demand, &err), &err);
	} else {
		if (demand.sources > 0 || demand.incomplete)
			cli_misuse("--expect and --incomplete are for streams, but the input is "
			           "points");
		cli_check(kde_density_from_points(&density, &first, &request, &task, &err), &err);
	}
	cli_check(partial ? kde_density_to_stream(&density, output, text, &err)
	                  : kde_density_to_raster(&density, output, task.resources.threads, &err),
	          &err);
	kde_density_free(&density);
	return cli_finish();
}
