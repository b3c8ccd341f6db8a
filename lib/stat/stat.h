/* The steps that read a table: learn, assess and test.  stat/model/model.h has derive. */
#ifndef SLUICE_STAT_STAT_H
#define SLUICE_STAT_STAT_H

#include "kv/shuffle.h"
#include "stat/feed/feed.h"
#include "stat/model/model.h"

/* The columns as a user names them: CSV lines of names or numbers. */
struct stat_wishes {
	struct table_words requests; /* none: all the columns of numbers */
	struct table_words by;
	bool strings, numbers;      /* order: overrule what the first rows suggest */
	const char *weight, *every; /* or NULL */
	size_t every_after; /* it applies to the last column of this many `by` lines; 0 for all */
	bool keep_missing;
};

/* Give the spec its groups.  With no source, the names are taken as they are typed. */
MUST_CHECK int stat_choose_groups(struct stat_spec *spec, const struct source *source,
                                  const struct stat_wishes *wishes, struct error *err);

/* Fill *err for a source that has rows although the spec `lacks_numbers`, and return -1. */
MUST_CHECK int stat_refuse_no_numbers(const char *name, struct error *err);

/* Complete a spec that has its engine: with the groups, and with requests unless it has some. */
MUST_CHECK int stat_choose_columns(struct stat_spec *spec, const struct source *source,
                                   const struct stat_wishes *wishes, struct error *err);

/*
 * Fill an empty model from the source, which was opened as `input` says, and add its cell.
 * Unless `to` is NULL, it is then saved, and is of no further use: its groups need not fit in
 * memory.
 */
MUST_CHECK int stat_learn(struct stat_model *model, struct source *source,
                          const struct stat_input *input, const struct kv_destination *to,
                          struct error *err);

/*
 * Fill a model whose spec has its engine from tables of prior knowledge, and add its cell.  If
 * `groups_optional` is set, tables without the --by columns give a model without groups.
 */
MUST_CHECK int stat_load_prior(struct stat_model *model, struct paths paths,
                               const struct table_options *options,
                               const struct stat_wishes *wishes, bool groups_optional,
                               struct error *err);

/* Each takes a derived model, with all its groups in memory if there is an input.
 *  A NULL path is standard output. */
MUST_CHECK int stat_assess(struct stat_model *model, const struct stat_input *input,
                           const char *path, struct error *err);

/* `input` is NULL for a test of the model's own data, which some tests do not allow. */
MUST_CHECK int stat_test(struct stat_model *model, const struct stat_product *test, int threads,
                         const struct stat_input *input, const char *path, struct error *err);

#endif
