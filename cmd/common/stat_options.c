#include "common/stat_options.h"

#include <stdio.h>

#include "base/report.h"

int
cli_parse_share(const char *text, void *target, struct error *err)
{
	if (cli_parse_positive(text, target, err) < 0 || *(double *)target > 1)
		return error_set(err, "expected a share above 0 and at most 1, such as 0.1");
	return 0;
}

void
stat_check_options(const struct stat_engine *engine)
{
	for (const struct stat_engine *const *other = stat_engines; *other != NULL; other++) {
		char option[32];
		int size;

		for (const char *rest = (*other)->options;
		     sscanf(rest, "%31s%n", option, &size) == 1; rest += size)
			if (cli_given(option) && !stat_word_is_in(option, engine->options))
				cli_misuse("--%s is for %s, not for %s", option, (*other)->name,
				           engine->name);
	}
}

const struct stat_product *
stat_choose_product(const char *option, const char *name, const struct stat_product *products)
{
	enum { PRODUCTS_MAX = 8 };
	const char *names[PRODUCTS_MAX + 1] = {0};

	for (size_t i = 0; i < PRODUCTS_MAX && products[i].name != NULL; i++)
		names[i] = products[i].name;
	return name == NULL ? products : &products[cli_choose(option, name, names)];
}

struct stat_model *
stat_load(struct paths files, const struct stat_model_options *options)
{
	struct error err;
	struct stat_model *model = stat_model_load(files, options->memory, options->demand, &err);

	if (model == NULL)
		cli_die(&err);
	stat_check_options(model->context.spec.engine);
	if (model->context.spec.weight != NULL)
		report_note("n is the sum of the weights; errors and p-values take it as the "
		            "number of rows");
	return model;
}

static bool
has_stdin(struct paths paths)
{
	for (size_t i = 0; i < paths.count; i++)
		if (io_is_stdin(paths.names[i]))
			return true;
	return false;
}

struct stat_model *
stat_load_beside(struct paths table, const struct stat_model_options *options)
{
	const struct paths files = {options->files.items, options->files.count};

	if (files.count == 0)
		cli_misuse("--model is needed");
	if (has_stdin(files) && has_stdin(table))
		cli_misuse("the model and the table cannot both be standard input");
	return stat_load(files, options);
}

void
stat_derive(struct stat_model *model, struct stat_model_options *options, int threads)
{
	static const char *const types[] = {"1", "2", "7", NULL};
	static const char *const scalings[] = {"none", "variance", "diagonal", "triangle", NULL};
	struct stat_choices *choices = &options->choices;
	struct error err;

	choices->quantile_type = *types[cli_choose("--type", options->type, types)] - '0';
	choices->scaling =
		(enum stat_scaling)cli_choose("--normalize", options->normalize, scalings);
	if (options->probabilities != NULL && cli_given("intervals"))
		cli_misuse("choose either --probabilities or --intervals");
	if (choices->components > 0 && choices->share > 0)
		cli_misuse("choose either --components or --share");
	if (choices->share > 1)
		cli_misuse("--share is at most 1");
	if (choices->bins > STAT_INTERVALS_MAX)
		cli_misuse("--bins is at most %d", STAT_INTERVALS_MAX);
	if (options->probabilities == NULL)
		cli_check(stat_choose_intervals(choices, options->intervals, &err), &err);
	else if (stat_choose_probabilities(choices, options->probabilities, &err) < 0)
		cli_misuse("--probabilities '%s': %s", options->probabilities, err.text);
	if (options->variances != NULL &&
	    stat_choose_variances(choices, options->variances, &err) < 0)
		cli_misuse("--variances '%s': %s", options->variances, err.text);
	cli_check(stat_model_derive(model, choices, threads, &err), &err);
}
