/* stat-learn: reduce a table to a small model that merges with others. */
#include <math.h>
#include <stdlib.h>

#include "common/stat_options.h"

enum { ENGINES_MAX = 16, SKETCH_BITS_MAX = 51 };

static struct {
	struct cli_list columns, by;
	struct stat_wishes wishes;
	bool prior;
	double sketch;
	const char *lags;
	int64_t max_lag, slab;
	const char *clusters, *init, *centers;
	int64_t starts, passes;
	double tolerance;
	bool start_only;
	struct stat_model_options known;
} given = {.max_lag = 40,
           .clusters = "3",
           .init = "kmeans++",
           .starts = 1,
           .passes = 50,
           .tolerance = 0.01,
           .known = {.demand = {.coverage = KV_EVERYTHING}}};

static const struct stat_engine *
choose_engine(const char *name)
{
	const char *names[ENGINES_MAX + 1] = {0};

	for (size_t i = 0; i < ENGINES_MAX && stat_engines[i] != NULL; i++)
		names[i] = stat_engines[i]->name;
	return stat_engines[cli_choose("the engine", io_is_stdin(name) ? "" : name, names)];
}

/* Refuse the options of the list, which ends with NULL, beside the one named. */
static void
exclude(const char *option, const char *const *others)
{
	for (; cli_given(option) && *others != NULL; others++)
		if (cli_given(*others))
			cli_misuse("--%s does not go with --%s", *others, option);
}

#define EXCLUDE(option, ...) exclude(option, (const char *const[]){__VA_ARGS__, NULL})

static void
set_sketch(struct stat_spec *spec)
{
	if (given.sketch > 0.25 || given.sketch < ldexp(1, -SKETCH_BITS_MAX - 1))
		cli_misuse("--sketch is a relative error from 3e-16 to 0.25");
	spec->sketch_bits = -ilogb(given.sketch) - 1;
}

static void
set_lags(struct stat_spec *spec)
{
	struct error err;

	if (given.slab > STAT_SLAB_MAX || given.max_lag > STAT_LAG_MAX)
		cli_misuse("--slab is at most 2^40, and --max-lag at most %d", STAT_LAG_MAX);
	spec->slab = given.slab;
	if (given.prior)
		return;
	if (cli_given("sample"))
		cli_misuse("autocorrelative needs every row, and takes no --sample");
	if (given.slab > 0 && given.lags == NULL && !cli_given("max-lag"))
		cli_misuse("--slab needs --lags or --max-lag");
	if (given.lags != NULL && stat_lags_parse(&spec->lags, given.lags, &err) < 0)
		cli_misuse("--lags '%s': %s", given.lags, err.text);
	for (int64_t lag = 0; given.lags == NULL && lag <= given.max_lag; lag++)
		cli_check(stat_list_add(&spec->lags, lag, &err), &err);
}

static void
set_runs(struct stat_context *context)
{
	static const char *const inits[] = {"kmeans++", "first", NULL};
	struct stat_list sizes = {0};
	struct error err;

	context->first_rows = cli_choose("--init", given.init, inits) == 1;
	if (context->first_rows && given.starts > 1)
		cli_misuse("--init first makes only one start");
	if (stat_list_parse(&sizes, given.clusters, 1, STAT_K_MAX, &err) < 0)
		cli_misuse("-k '%s': %s", given.clusters, err.text);
	if (given.starts > STAT_RUNS_MAX / (int64_t)sizes.count)
		cli_misuse("-k and --starts make over %d runs", STAT_RUNS_MAX);
	for (size_t i = 0; i < sizes.count * (size_t)given.starts; i++)
		cli_check(stat_list_add(&context->spec.runs, sizes.items[i / (size_t)given.starts],
		                        &err),
		          &err);
	free(sizes.items);
}

static struct stat_model *
new_model(const struct stat_engine *engine)
{
	struct error err;
	struct stat_model *model = stat_model_create(given.known.memory, &err);

	if (model == NULL)
		cli_die(&err);
	model->context.spec = (struct stat_spec){
		.engine = engine, .passes = given.passes, .tolerance = given.tolerance};
	return model;
}

/* The model of --model or --centers, from which k-means goes on; or NULL. */
static struct stat_model *
load_start(const struct stat_input *input)
{
	struct stat_model *start = NULL;
	struct error err;

	if (given.centers != NULL) {
		start = new_model(&stat_kmeans);
		cli_check(stat_load_prior(start, (struct paths){&given.centers, 1}, NULL,
		                          &given.wishes, true, &err),
		          &err);
	} else if (given.known.files.count > 0) {
		start = stat_load_beside(input->paths, &given.known);
		if (start->context.spec.engine != &stat_kmeans)
			cli_misuse("--model must be a model of kmeans");
	}
	if (start != NULL)
		cli_check(stat_model_derive(start, NULL, 1, &err), &err);
	return start;
}

static void
set_kmeans(struct stat_model *model, const struct stat_model *start, const struct stat_input *input)
{
	struct stat_context *context = &model->context;
	struct error err;

	if (given.tolerance < 0 || given.tolerance > 1)
		cli_misuse("--tolerance is a share from 0 to 1");
	if (start == NULL && input->part.count > 1)
		cli_misuse("parts must share their centers; make them with --start-only, and give "
		           "--model");
	model->known = start;
	context->seed = (uint64_t)input->seed;
	context->start_only = given.start_only;
	context->one_pass =
		start != NULL && !given.start_only && (cli_given("model") || cli_given("part"));
	if (start != NULL)
		cli_check(stat_spec_copy(&context->spec, &start->context.spec, &err), &err);
	else if (!given.prior)
		set_runs(context);
	if (cli_given("passes"))
		context->spec.passes = given.passes;
	if (cli_given("tolerance"))
		context->spec.tolerance = given.tolerance;
}

static void
learn(struct stat_model *model, const struct stat_input *input)
{
	struct error err;
	struct source *source = source_open(input->paths, &input->options, &err);

	if (source == NULL)
		cli_die(&err);
	cli_check(stat_choose_columns(&model->context.spec, source, &given.wishes, &err), &err);
	cli_check(stat_learn(model, source, input, &err), &err);
	source_close(source);
}

int
main(int argc, char **argv)
{
	static const char *const standard_input[] = {"-"};
	struct stat_input input = {0};
	const char *output = NULL;
	bool text = false;
	const struct cli_option options[] = {
		CLI_LIST('c', "columns", "A,B", &given.columns,
	                 "the columns of a request (default: all of numbers)"),
		CLI_LIST(0, "by", "COLUMN", &given.by, "a model for each value of COLUMN"),
		CLI_FLAG(0, "prior", &given.prior, "the table holds known statistics, not data"),
		CLI_POSITIVE(0, "sketch", "E", &given.sketch,
	                     "order: a small model, with a relative error of E"),
		CLI_FLAG(0, "strings", &given.wishes.strings, "order: the values are texts"),
		CLI_FLAG(0, "numbers", &given.wishes.numbers, "order: the values are numbers"),
		CLI_INT(0, "max-lag", &given.max_lag, "autocorrelative: lags 0 to N (default: 40)"),
		CLI_TEXT(0, "lags", "LIST", &given.lags,
	                 "autocorrelative: or these, such as 0-4,24"),
		CLI_COUNT(0, "slab", &given.slab, "autocorrelative: each time step is N rows"),
		CLI_TEXT('k', "clusters", "LIST", &given.clusters,
	                 "kmeans: the values of K, such as 2-6 (default: 3)"),
		CLI_COUNT(0, "starts", &given.starts, "kmeans: runs for each K (default: 1)"),
		CLI_TEXT(0, "init", "HOW", &given.init,
	                 "kmeans: kmeans++ (default), or the first rows"),
		CLI_INPUT(0, "centers", &given.centers, "kmeans: start from this table of centers"),
		CLI_COUNT(0, "passes", &given.passes, "kmeans: stop after N passes (default: 50)"),
		CLI_DOUBLE(0, "tolerance", "F", &given.tolerance,
	                   "kmeans: or when under F of the rows move (default: 0.01)"),
		CLI_FLAG(0, "start-only", &given.start_only,
	                 "kmeans: pick the centers, and make no pass"),
		CLI_INPUTS('m', "model", &given.known.files,
	                   "kmeans: make one more pass from this model"),
		CLI_STAT_SAMPLE(&input),
		CLI_PART(&input.part),
		CLI_STAT_INPUT(&input),
		CLI_INCOMPLETE(&input.options.incomplete),
		CLI_TEXT_FORM(&text),
		CLI_MEMORY(&given.known.memory),
		CLI_OUTPUT(&output, "write the model to FILE"),
		CLI_END};
	const struct cli_command command = {
		"stat-learn", "ENGINE [TABLE]...",
		"Reduce a table to a model that merges with others.  ENGINE is descriptive, "
		"order,\n"
		"correlative, autocorrelative, contingency, multicorrelative, pca or kmeans.",
		"stat-learn descriptive -c mass,length --by species birds.csv | stat-derive",
		options};
	const struct paths operands = cli_parse(argc, argv, &command);
	const struct stat_engine *engine = choose_engine(operands.names[0]);
	struct error err;

	input.paths = operands.count > 1 ? (struct paths){operands.names + 1, operands.count - 1}
	                                 : (struct paths){standard_input, 1};
	cli_check(watch_warn_of_repeats(input.paths, &err), &err);
	given.wishes.requests = (struct table_words){given.columns.items, given.columns.count};
	given.wishes.by = (struct table_words){given.by.items, given.by.count};
	input.options.table.series = engine->in_order && !given.prior;
	stat_check_options(engine);
	if (cli_given("model") && engine != &stat_kmeans)
		cli_misuse("--model is for kmeans; other models merge in stat-derive");
	EXCLUDE("prior", "part", "sample", "sketch", "lags", "max-lag", "clusters", "starts",
	        "init", "centers", "model");
	EXCLUDE("model", "columns", "by", "clusters", "starts", "init", "centers", "start-only");
	EXCLUDE("centers", "clusters", "starts", "init");
	EXCLUDE("strings", "numbers", "sketch");
	EXCLUDE("lags", "max-lag");

	struct stat_model *model = new_model(engine), *start = load_start(&input);
	if (given.sketch > 0)
		set_sketch(&model->context.spec);
	if (engine == &stat_autocorrelative)
		set_lags(&model->context.spec);
	if (engine == &stat_kmeans)
		set_kmeans(model, start, &input);
	/* A typed model may describe a column called total. */
	input.options.table.keep_total |= given.prior;
	if (given.prior)
		cli_check(stat_load_prior(model, input.paths, &input.options.table, &given.wishes,
		                          false, &err),
		          &err);
	else
		learn(model, &input);
	cli_check(stat_model_save(model, output, text, &err), &err);
	stat_model_free(model);
	stat_model_free(start);
	return cli_finish();
}
