/* coadd-plan: fix the grid of a co-addition, and what each image needs. */
#include "common/sky_options.h"
#include "sky/plan/solve.h"

/* Solve a round of a draft from the stars or bins that mappers have made with it. */
static int
solve_draft(struct sky_plan *plan, const char *draft, struct paths streams, int threads,
            struct error *err)
{
	if (sky_plan_read(plan, draft, err) < 0)
		return -1;
	if (plan->job.solved)
		return error_misuse(err, "%s: has nothing to solve; make it with --unsolved",
		                    draft);
	struct kv_reader *reader = kv_open(streams, err);
	if (reader == NULL)
		return -1;
	const int status = sky_solve_stream(plan, reader, threads, err);
	kv_close(reader);
	return status;
}

/* Here --list is a flag; but before a table it means --inputs, as it does to coadd. */
static bool
is_table(const char *path)
{
	struct input in;
	struct error err;

	if (io_is_stdin(path) || input_open(&in, path, &err) < 0)
		return false;
	const ssize_t seen = input_want(&in, CARD_BYTES, &err);
	const bool is_text = seen > 0 && !sky_fits_starts(input_bytes(&in), (size_t)seen);
	input_close(&in);
	return is_text;
}

int
main(int argc, char **argv)
{
	struct sky_options settings = {.request = sky_request_defaults()};
	const char *output = NULL, *draft = NULL;
	bool text = false, unsolved = false, list = false;
	int threads;
	size_t memory;
	const struct cli_option options[] = {
		SKY_PLAN_OPTIONS(settings),
		{0, "unsolved", NULL, cli_parse_flag, &unsolved,
	         "read no pixels, and write a draft", true},
		CLI_INPUT(0, "solve", &draft, "complete this draft from the output of its mappers"),
		CLI_FLAG(0, "list", &list,
	                 "print which image touches which tile, in place of the plan"),
		CLI_TEXT_FORM(&text),
		CLI_THREADS(&threads),
		CLI_MEMORY(&memory),
		CLI_OUTPUT(&output, "write to FILE"),
		CLI_END};
	const struct cli_command command = {
		"coadd-plan", "IMAGE|@LIST... | --solve DRAFT [STREAM]...",
		"Fix the grid of a co-addition, and what each image needs.",
		"coadd-plan --scale 0.4 *.fits > plan", options};
	struct paths paths = sky_options_operands(&settings, cli_parse(argc, argv, &command));
	struct sky_plan plan = {0};
	struct error err;
	int status;

	threads = sky_fits_threads(threads);
	if (draft != NULL) {
		sky_options_refuse("the draft has settled this already");
		status = solve_draft(&plan, draft, paths, threads, &err);
	} else {
		if (list && settings.request.table == NULL && paths.count == 1 &&
		    is_table(paths.names[0])) {
			settings.request.table = paths.names[0];
			paths.count = 0;
			list = false;
		}
		if (paths.count > 0 && io_is_stdin(paths.names[0]))
			cli_misuse("name the images; @- reads a list of them from standard input");
		sky_options_finish(&settings, threads);
		if (unsolved && settings.request.job.method != SKY_MATCH &&
		    !sky_job_needs_stars(&settings.request.job))
			cli_misuse("--unsolved needs --sky match, --align or --match-flux");
		if (unsolved && list && sky_job_needs_stars(&settings.request.job))
			cli_misuse("--list needs the grid, which comes after the stars; drop "
			           "--unsolved");
		status = sky_plan_make(&plan, paths, &settings.request, &err);
	}
	if (status == 0 && !unsolved)
		status = sky_solve_images(&plan, threads, memory, &err);
	if (status == 0)
		status = list ? sky_plan_list(&plan, output, &err)
		              : sky_plan_write(&plan, output, text, &err);
	sky_plan_free(&plan);
	cli_check(status, &err);
	return cli_finish();
}
