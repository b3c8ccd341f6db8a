/* stat-learn: reduce a table to a small model that merges with others. */
#include <math.h>

#include "common/stat_options.h"

enum { ENGINES_MAX = 16 };

static struct {
	struct cli_list columns, by;
	struct stat_wishes wishes;
	struct stat_settings settings;
	const char *centers;
	struct stat_model_options known;
} given = {.settings = {.max_lag = -1,
                        .clusters = "3",
                        .init = "kmeans++",
                        .starts = 1,
                        .tolerance = NAN},
           .known = {.demand = {.coverage = KV_EVERYTHING}}};

static int
parse_every(const char *text, void *target, struct error *err)
{
	struct stat_wishes *wishes = target;

	if (wishes->every != NULL)
		return error_set(err, "only one --by column can have a step");
	wishes->every = text;
	wishes->every_after = given.by.count;
	return table_every_parse(text, &(struct table_every){0}, err);
}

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

static struct stat_model *
new_model(const struct stat_engine *engine, const struct stat_settings *settings,
          const struct stat_model *start, const struct stat_input *input)
{
	struct error err;
	struct stat_model *model = stat_model_create(given.known.memory, &err);

	if (model == NULL)
		cli_die(&err);
	model->known = start;
	model->context.spec.engine = engine;
	model->context.part = input->part;
	model->context.seed = (uint64_t)input->seed;
	if (engine->configure != NULL)
		cli_check(engine->configure(&model->context, settings,
		                            start != NULL ? &start->context.spec : NULL, &err),
		          &err);
	return model;
}

/* The model of --model or --centers, from which the engine goes on; or NULL. */
static struct stat_model *
load_start(const struct stat_engine *engine, const struct stat_input *input)
{
	struct stat_model *start = NULL;
	struct error err;

	if (given.centers != NULL) {
		start = new_model(engine, &(struct stat_settings){.prior = true, .tolerance = NAN},
		                  NULL, &(struct stat_input){.part = PART_WHOLE});
		cli_check(stat_load_prior(start, (struct paths){&given.centers, 1}, NULL,
		                          &given.wishes, true, &err),
		          &err);
	} else if (given.known.files.count > 0) {
		start = stat_load_beside(input->paths, &given.known);
		if (start->context.spec.engine != engine)
			cli_misuse("--model must be a model of %s", engine->name);
	}
	if (start != NULL) {
		cli_check(stat_model_load_backlog(start, &err), &err);
		cli_check(stat_model_derive(start, NULL, 1, &err), &err);
	}
	return start;
}

static void
learn(struct stat_model *model, const struct stat_input *input, struct kv_destination to)
{
	struct error err;
	struct source *source = source_open(input->paths, &input->options, &err);

	if (source == NULL)
		cli_die(&err);
	cli_check(stat_choose_columns(&model->context.spec, source, &given.wishes, &err), &err);
	cli_check(stat_learn(model, source, input, &to, &err), &err);
	source_close(source);
}

int
main(int argc, char **argv)
{
	static const char *const standard_input[] = {"-"};
	struct stat_settings *settings = &given.settings;
	struct stat_input input = {0};
	const char *output = NULL;
	bool text = false;
	const struct cli_option options[] = {
		CLI_LIST('c', "columns", "A,B", &given.columns,
	                 "the columns of a request (default: all of numbers)"),
		CLI_LIST(0, "by", "COLUMN", &given.by, "a model for each value of COLUMN"),
		CLI_CUSTOM(0, "every", "STEP", parse_every, &given.wishes,
	                   "group that column by day, month, year, a span or a width"),
		CLI_FLAG(0, "keep-missing", &given.wishes.keep_missing,
	                 "NA and the like are labels, and make groups"),
		CLI_TEXT(0, "weight", "COLUMN", &given.wishes.weight,
	                 "how many times each row counts"),
		CLI_FLAG(0, "prior", &settings->prior,
	                 "the table holds known statistics, not data"),
		CLI_POSITIVE(0, "sketch", "E", &settings->sketch,
	                     "order: a small model, with a relative error of E"),
		CLI_FLAG(0, "strings", &given.wishes.strings, "order: the values are texts"),
		CLI_FLAG(0, "numbers", &given.wishes.numbers, "order: the values are numbers"),
		CLI_INT(0, "max-lag", &settings->max_lag,
	                "autocorrelative: lags 0 to N (default: 40)"),
		CLI_TEXT(0, "lags", "LIST", &settings->lags,
	                 "autocorrelative: or these, such as 0-4,24"),
		CLI_COUNT(0, "slab", &settings->slab, "autocorrelative: each time step is N rows"),
		CLI_TEXT('k', "clusters", "LIST", &settings->clusters,
	                 "kmeans: the values of K, such as 2-6 (default: 3)"),
		CLI_COUNT(0, "starts", &settings->starts, "kmeans: runs for each K (default: 1)"),
		CLI_TEXT(0, "init", "HOW", &settings->init,
	                 "kmeans: kmeans++ (default), or the first rows"),
		CLI_INPUT(0, "centers", &given.centers, "kmeans: start from this table of centers"),
		CLI_COUNT(0, "passes", &settings->passes,
	                  "kmeans: stop after N passes (default: 50)"),
		CLI_DOUBLE(0, "tolerance", "F", &settings->tolerance,
	                   "kmeans: or when under F of the rows move (default: 0.01)"),
		CLI_FLAG(0, "standardize", &settings->standardize,
	                 "kmeans: measure each column in its own sd"),
		CLI_FLAG(0, "start-only", &settings->start_only,
	                 "kmeans: pick the centers, and make no pass"),
		CLI_INPUTS('m', "model", &given.known.files,
	                   "kmeans: make one more pass from this model"),
		CLI_REPEATS(&given.known.demand.repeats),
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
	input.options.table.series = engine->in_order && !settings->prior;
	stat_check_options(engine);
	if (cli_given("model") && !engine->refines)
		cli_misuse("--model is for kmeans; other models merge in stat-derive");
	if (given.wishes.weight != NULL && engine->weights == STAT_NO_WEIGHTS)
		cli_misuse("%s takes no --weight", engine->name);
	if (cli_given("allow-repeats") && !cli_given("model"))
		cli_misuse("--allow-repeats goes with --model, or with stat-derive");
	if (given.wishes.every != NULL && given.by.count == 0)
		cli_misuse("--every needs --by");
	EXCLUDE("prior", "part", "sample", "sketch", "lags", "max-lag", "clusters", "starts",
	        "init", "centers", "model", "weight", "standardize");
	EXCLUDE("model", "columns", "by", "clusters", "starts", "init", "centers", "start-only",
	        "every", "keep-missing", "weight", "standardize");
	EXCLUDE("centers", "clusters", "starts", "init");
	EXCLUDE("strings", "numbers", "sketch");
	EXCLUDE("lags", "max-lag");

	settings->sampled = cli_given("sample");
	settings->in_parts = cli_given("part");
	settings->from_model = cli_given("model");
	struct stat_model *start = load_start(engine, &input);
	struct stat_model *model = new_model(engine, settings, start, &input);
	/* A typed model may describe a column called total. */
	input.options.table.keep_total |= settings->prior;
	if (settings->prior) {
		cli_check(stat_load_prior(model, input.paths, &input.options.table, &given.wishes,
		                          false, &err),
		          &err);
		cli_check(stat_model_save(model, output, text, &err), &err);
	} else {
		learn(model, &input, (struct kv_destination){output, text});
	}
	stat_model_free(model);
	stat_model_free(start);
	return cli_finish();
}
