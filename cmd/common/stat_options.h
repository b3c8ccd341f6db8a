/* The options that the stat tools share. */
#ifndef SLUICE_CLI_STAT_OPTIONS_H
#define SLUICE_CLI_STAT_OPTIONS_H

#include "common/table_options.h"
#include "stat/stat.h"

/* A model to load, and the choices with which to derive it. */
struct stat_model_options {
	struct cli_list files;
	struct kv_demand demand;
	size_t memory;

	struct stat_choices choices;
	const char *probabilities, *type, *normalize, *variances;
	int64_t intervals;
};

#define STAT_MODEL_DEFAULTS                                                                        \
	((struct stat_model_options){.demand = {.coverage = KV_EVERYTHING},                        \
	                             .choices = STAT_DEFAULT_CHOICES,                              \
	                             .type = "2",                                                  \
	                             .normalize = "none",                                          \
	                             .intervals = 4})

/* clang-format off */
#define CLI_STAT_TALLY(model) \
	CLI_COUNT(0, "expect", &(model)->demand.sources, "demand that the models hold N sources"), \
	CLI_REPEATS(&(model)->demand.repeats), \
	CLI_INCOMPLETE(&(model)->demand.incomplete)

#define CLI_STAT_QUANTILES(model) \
	CLI_TEXT('p', "probabilities", "LIST", &(model)->probabilities, \
	         "order: the quantiles wanted, such as 0.05,0.5,0.95"), \
	CLI_COUNT(0, "intervals", &(model)->intervals, \
	          "order: or the ends of N equal shares (default: 4)"), \
	CLI_TEXT(0, "type", "1|2|7", &(model)->type, "order: R's type of quantile (default: 2)")

#define CLI_STAT_BASIS(model) \
	CLI_TEXT(0, "normalize", "HOW", &(model)->normalize, \
	         "pca: none (default), variance, diagonal or triangle"), \
	CLI_TEXT(0, "variances", "LIST", &(model)->variances, \
	         "pca: the divisors for diagonal or triangle"), \
	CLI_COUNT(0, "components", &(model)->choices.components, "pca: keep N components"), \
	CLI_POSITIVE(0, "share", "F", &(model)->choices.share, \
	             "pca: keep the fewest that hold over F of the variance")

#define CLI_STAT_INPUT(input) \
	CLI_TABLE_OPTIONS(&(input)->options.table), \
	CLI_TEXT(0, "from", "TABLE", &(input)->options.stream_table, \
	         "the table to read, if a file has several"), \
	CLI_THREADS(&(input)->threads)

#define CLI_STAT_SAMPLE(input) \
	CLI_CUSTOM(0, "sample", "F", cli_parse_share, CLI_TYPED(double, &(input)->sample), \
	           "take each row with the chance F"), \
	CLI_INT(0, "seed", &(input)->seed, "the seed of random choices (default: 0)")
/* clang-format on */

cli_parser cli_parse_share;

/* Refuse any option that was given but belongs to other engines. */
void stat_check_options(const struct stat_engine *engine);

/* The product that an option names, or the first if `name` is NULL. */
const struct stat_product *stat_choose_product(const char *option, const char *name,
                                               const struct stat_product *products);

/* Load the models, or die. */
struct stat_model *stat_load(struct paths files, const struct stat_model_options *options);

/* The same for those of --model, which must not share standard input with the table. */
struct stat_model *stat_load_beside(struct paths table, const struct stat_model_options *options);

/* Settle the choices and derive the model, or die. */
void stat_derive(struct stat_model *model, struct stat_model_options *options, int threads);

#endif
