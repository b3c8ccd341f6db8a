/* Choices that are made after learning, so that one model serves them all. */
#ifndef SLUICE_STAT_MODEL_CHOICES_H
#define SLUICE_STAT_MODEL_CHOICES_H

#include "stat/model/spec.h"

enum { STAT_INTERVALS_MAX = 1000000 };

/* A probability is a fraction, so that 0.28 of 25 rows is exactly 7. */
struct stat_fraction {
	int64_t above, below;
};

enum stat_scaling { STAT_UNSCALED, STAT_BY_VARIANCE, STAT_BY_DIAGONAL, STAT_BY_TRIANGLE };

struct stat_choices {
	bool with_sign; /* descriptive */

	struct buffer probabilities; /* order: of struct stat_fraction, rising */
	int quantile_type;           /* R's 1, 2 or 7 */
	int64_t bins;

	double period; /* autocorrelative: the time from one row or slab to the next */

	enum stat_scaling scaling; /* pca */
	struct buffer variances;   /* of double: the diagonal, or the lower triangle by rows */
	int64_t components;        /* 0 for all */
	double share;              /* 0 for all */
};

#define STAT_DEFAULT_CHOICES ((struct stat_choices){.quantile_type = 2, .bins = 40, .period = 1})

/* Each fills the probabilities: from a list such as "0.05,1/3,99%", or with 0, 1/n ... 1. */
MUST_CHECK int stat_choose_probabilities(struct stat_choices *choices, const char *list,
                                         struct error *err);
MUST_CHECK int stat_choose_intervals(struct stat_choices *choices, int64_t intervals,
                                     struct error *err);

MUST_CHECK int stat_choose_variances(struct stat_choices *choices, const char *list,
                                     struct error *err);
void stat_choices_free(struct stat_choices *choices);

#endif
