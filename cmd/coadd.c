/* coadd: combine sky images into one deep mosaic, or reduce a sorted stream of their pixels. */
#include <unistd.h>

#include "common/sky_options.h"
#include "sky/plan/solve.h"
#include "sky/reduce/join.h"
#include "sky/reduce/reduce.h"

/* Open the first operand as *in if it is to be read as a stream; anything else names images. */
static bool
opens_as_stream(const char *path, struct input *in)
{
	struct error err;

	if (input_open(in, path, &err) < 0)
		return false;
	const ssize_t seen = input_want(in, 8, &err);
	const bool is_fits = seen > 0 && sky_fits_starts(input_bytes(in), (size_t)seen);
	if (io_size(in->fd) < 0 || io_is_stdin(path) ? !is_fits : kv_is_stream(in, &err) > 0)
		return true;
	input_close(in);
	return false;
}

static void
reduce_stream(struct input *first, struct paths paths, struct sky_reduction *reduction)
{
	struct error err;

	sky_options_refuse("the input is a stream, so give this option to coadd-plan");
	struct kv_reader *reader = kv_open_peeked(first, paths, &err);
	if (reader == NULL)
		cli_die(&err);
	reduction->history = cli_history();
	const int status = sky_reduce(reader, reduction, &err);
	kv_close(reader);
	cli_check(status, &err);
}

static void
stack_images(struct paths paths, struct sky_options *options, struct sky_reduction *reduction)
{
	struct sky_plan plan = {0};
	struct error err;

	reduction->threads = sky_fits_threads(reduction->threads);
	sky_options_finish(options, reduction->threads);
	int status = sky_plan_make(&plan, paths, &options->request, &err);
	if (status == 0)
		status = sky_solve_images(&plan, reduction->threads, reduction->memory, &err);
	if (status == 0)
		status = sky_coadd(&plan, reduction, &err);
	sky_plan_free(&plan);
	cli_check(status, &err);
}

static void
join_tiles(struct paths paths, const char *output)
{
	static const char *const others[] = {"list",    "combine",   "weight-file", "table",
	                                     "partial", "own-tiles", "incomplete"};
	struct error err;

	sky_options_refuse("--join copies the tiles as they are");
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (cli_given(others[i]))
			cli_misuse("--%s: --join copies the tiles as they are", others[i]);
	cli_check(sky_join(paths, output, &err), &err);
}

static void
check_reduction(const struct sky_reduction *reduction)
{
	static const char *const others[] = {".gz", ".bz2", ".fz", ".png", ".jpg", ".tif", ".pdf"};
	const char *const outputs[] = {reduction->output != NULL ? reduction->output : "-",
	                               reduction->weight_file, reduction->table};

	if (reduction->rule.clip_fraction < 0 || reduction->rule.clip_gradient < 0)
		cli_misuse("--clip-fraction and --clip-gradient cannot be negative");
	if ((cli_given("clip-sigma") || cli_given("clip-fraction") || cli_given("clip-gradient")) &&
	    reduction->rule.statistic != SKY_CLIPPED)
		cli_misuse(
			"--clip-sigma, --clip-fraction and --clip-gradient need --combine clipped");
	if (cli_given("partial") && (cli_given("own-tiles") || cli_given("weight-file")))
		cli_misuse("--partial writes a stream, and no FITS files");
	if (reduction->goal != SKY_FINISH && cli_given("table"))
		cli_misuse("--table belongs to the last coadd of a job");
	if (reduction->goal == SKY_FINISH && reduction->text)
		cli_misuse("--text needs --partial or --own-tiles");
	for (size_t i = 0; i < COUNT_OF(outputs); i++)
		for (size_t j = 0; j < i; j++)
			if (outputs[i] != NULL && outputs[j] != NULL &&
			    strcmp(outputs[i], outputs[j]) == 0)
				cli_misuse("%s is named for two outputs", outputs[i]);
	for (size_t i = 0; i < 2 * COUNT_OF(others); i++)
		if (io_has_ending(outputs[i % 2], others[i / 2]))
			cli_misuse("%s: coadd writes plain FITS; then use fpack, gzip or kv-plot",
			           outputs[i % 2]);
}

int
main(int argc, char **argv)
{
	struct sky_options plan = {.request = sky_request_defaults()};
	struct sky_reduction reduction = {.rule = SKY_RULE_DEFAULT, .history = ""};
	const char *combine = SKY_STATISTIC_NAMES[SKY_WEIGHTED];
	bool partial = false, own_tiles = false, join = false;
	const struct cli_option options[] = {
		SKY_PLAN_OPTIONS(plan),
		CLI_INPUT(0, "list", &plan.request.table, "the same as --inputs"),
		CLI_TEXT(0, "combine", "NAME", &combine,
	                 "weighted (default), mean, median, clipped, sum, min, max, chi-square or "
	                 "chi-mean"),
		CLI_POSITIVE(0, "clip-sigma", "X", &reduction.rule.clip_sigma,
	                     "for clipped: drop values X sigma from the median (default: 4)"),
		CLI_DOUBLE(0, "clip-fraction", "X", &reduction.rule.clip_fraction,
	                   "and allow this share of the median besides (default: 0.3)"),
		CLI_DOUBLE(0, "clip-gradient", "X", &reduction.rule.clip_gradient,
	                   "and X times the step to nearby pixels (default: 1.5)"),
		{0, "weight-file", "FILE", cli_parse_text, &reduction.weight_file,
	         "write the weights to FILE, and no extensions", true},
		{0, "table", "FILE", cli_parse_text, &reduction.table,
	         "write each input's sky, noise and scale to FILE", true},
		CLI_FLAG(0, "partial", &partial, "write a stream for a later coadd"),
		CLI_FLAG(0, "own-tiles", &own_tiles,
	                 "write this shard's tiles, and a stream that says so"),
		CLI_FLAG(0, "join", &join, "join tiles into one file, without resampling"),
		CLI_TEXT_FORM(&reduction.text),
		CLI_INCOMPLETE(&reduction.incomplete),
		CLI_THREADS(&reduction.threads),
		CLI_MEMORY(&reduction.memory),
		CLI_OUTPUT(&reduction.output, "write to FILE.fits"),
		CLI_END};
	const struct cli_command command = {"coadd", "[IMAGE|@LIST]... | [STREAM]...",
	                                    "Combine sky images into one deep mosaic, or reduce a "
	                                    "sorted stream of their pixels.",
	                                    "coadd --combine clipped night1/*.fits -o deep.fits",
	                                    options};
	const struct paths paths = sky_options_operands(&plan, cli_parse(argc, argv, &command));
	struct input first;

	reduction.goal = partial ? SKY_PARTIAL : own_tiles ? SKY_OWN_TILES : SKY_FINISH;
	reduction.rule.statistic = cli_choose("--combine", combine, SKY_STATISTIC_NAMES);
	reduction.rule_given = cli_given("combine");
	check_reduction(&reduction);
	if (paths.count > 0 && io_is_stdin(paths.names[0]) && isatty(STDIN_FILENO))
		cli_misuse("name the images, or send a stream to standard input");
	if (join)
		join_tiles(paths, reduction.output);
	else if (plan.request.table == NULL && opens_as_stream(paths.names[0], &first))
		reduce_stream(&first, paths, &reduction);
	else
		stack_images(paths, &plan, &reduction);
	return cli_finish();
}
