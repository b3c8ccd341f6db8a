/* kde-map: spread points over a fixed grid, and write the sums as a stream. */
#include "common/kde_options.h"
#include "kde/density.h"

int
main(int argc, char **argv)
{
	struct kde_request request = KDE_REQUEST_DEFAULT;
	struct kde_task task = {.fixed = true};
	const char *output = NULL;
	bool text = false;
	const struct cli_option options[] = {CLI_KDE_OPTIONS(&request),
	                                     CLI_PART(&task.part),
	                                     CLI_TEXT_FORM(&text),
	                                     CLI_THREADS(&task.resources.threads),
	                                     CLI_MEMORY(&task.resources.memory),
	                                     CLI_OUTPUT(&output, "write the stream to FILE"),
	                                     CLI_END};
	const struct cli_command command = {"kde-map", "[FILE]...",
	                                    "Spread points over a fixed grid, as a stream for kde.",
	                                    "kde-map --radius 500m --cell 0.001 --extent "
	                                    "-74.3,40.5,-73.7,41 points.csv | kv-sort | "
	                                    "kde -o d.tif",
	                                    options};
	struct kde_density density = {0};
	struct input first;
	struct error err;

	task.paths = cli_parse(argc, argv, &command);
	cli_check(kde_request_check(&request, &err), &err);
	cli_check(watch_warn_of_repeats(task.paths, &err), &err);
	cli_check(input_open(&first, task.paths.names[0], &err), &err);
	cli_check(kde_density_from_points(&density, &first, &request, &task, &err), &err);
	cli_check(kde_density_to_stream(&density, output, text, &err), &err);
	kde_density_free(&density);
	return cli_finish();
}
