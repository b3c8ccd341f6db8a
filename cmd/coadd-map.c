/* coadd-map: resample images on the grid of a plan. */
#include "common/cli.h"
#include "sky/fits/fits.h"
#include "sky/map/map.h"
#include "sky/plan/share.h"

static int
write_records(void *writer, struct buffer *records, struct error *err)
{
	return kv_write_all(writer, records, err);
}

static int
map_to_stream(struct sky_mapping *mapping, size_t memory, const char *output, bool text,
              struct error *err)
{
	struct kv_header header = {0};
	int status = -1;

	if (sky_map_budget(mapping->plan, &mapping->threads, &memory, err) == 0 &&
	    sky_map_header(mapping->plan, &header, err) == 0 &&
	    (mapping->context = kv_create(output, text, &header, err)) != NULL)
		status = kv_finish(mapping->context, sky_map(mapping, &header, err), err);
	kv_header_free(&header);
	return status;
}

int
main(int argc, char **argv)
{
	struct sky_plan plan = {0};
	struct sky_mapping mapping = {.plan = &plan, .sink = write_records};
	const char *plan_path = NULL, *output = NULL;
	struct part part;
	size_t memory;
	bool text = false;
	const struct cli_option options[] = {
		CLI_INPUT(0, "plan", &plan_path, "the output of coadd-plan"),
		CLI_PART(&part),
		CLI_TEXT_FORM(&text),
		CLI_THREADS(&mapping.threads),
		CLI_MEMORY(&memory),
		CLI_OUTPUT(&output, "write to FILE"),
		CLI_END};
	const struct cli_command command = {
		"coadd-map", "[IMAGE|@LIST]...",
		"Resample images of a plan, or with no operands all of them, on its grid.",
		"coadd-map --plan plan *.fits | kv-sort | coadd -o deep.fits", options};
	struct paths paths = cli_parse(argc, argv, &command);
	struct buffer images = {0};
	struct error err;

	if (plan_path == NULL)
		cli_misuse("--plan is needed; make one with coadd-plan");
	if (paths.count == 1 && io_is_stdin(paths.names[0]))
		paths.count = 0;
	mapping.threads = sky_fits_threads(mapping.threads);
	int status = sky_plan_read(&plan, plan_path, &err) < 0
	                     ? -1
	                     : sky_plan_share(&plan, paths, part, &images, &err);
	mapping.images = BUFFER_ITEMS(&images, size_t);
	mapping.count = BUFFER_COUNT(&images, size_t);
	if (status == 0)
		status = map_to_stream(&mapping, memory, output, text, &err);
	buffer_free(&images);
	sky_plan_free(&plan);
	cli_check(status, &err);
	return cli_finish();
}
