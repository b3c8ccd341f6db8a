/* The state of the descriptive engine, and the tests that compare its groups. */
#ifndef SLUICE_STAT_ENGINES_DESCRIPTIVE_DESCRIPTIVE_H
#define SLUICE_STAT_ENGINES_DESCRIPTIVE_DESCRIPTIVE_H

#include "stat/engine.h"
#include "stat/math/moments.h"

struct description {
	struct moments moments;

	struct wide mean;
	double variance, sd;
	double g1, g2; /* skewness and excess kurtosis, with no correction for the sample's size */
};

/* Totals over the groups that have rows. */
struct comparison {
	int64_t groups;
	struct moments means; /* of the groups, weighted by their rows */
	double within;        /* the sum of squares about the groups' own means */

	/* For Welch, where a group's weight w is n / variance. */
	struct moments precise_means; /* weighted by w */
	double per_freedom[3];        /* sums of w^k / (n - 1) */
	struct description first[2];
	char names[2][256];
};

void stat_comparison_gather(const struct stat_state *state, void *totals);
MUST_CHECK int stat_comparison_write_anova(const struct stat_state *state,
                                           struct stat_output *table, struct error *err);
MUST_CHECK int stat_comparison_write_welch(const struct stat_state *state,
                                           struct stat_output *table, struct error *err);

#endif
