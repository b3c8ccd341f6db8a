/* Whether the groups' means differ: one-way analysis of variance, and Welch's tests. */
#include <stdio.h>

#include "stat/engines/descriptive/descriptive.h"
#include "stat/math/tails.h"

void
stat_comparison_gather(const struct stat_state *state, void *totals)
{
	const struct description *own = state->own;
	struct comparison *all = totals;
	const double n = own->moments.n, w = n / own->variance;

	if (n == 0)
		return;
	if (all->groups < 2) {
		char *name = all->names[all->groups];

		all->first[all->groups] = *own;
		snprintf(name, sizeof *all->names, "%s", state->group);
		while ((name = strchr(name, STAT_GROUP_SEPARATOR)) != NULL)
			*name = ',';
	}
	all->groups++;
	stat_moments_merge(&all->means, &(struct moments){.n = n, .sum = own->moments.sum});
	all->within += n > 1 ? own->variance * (n - 1) : own->moments.m2;
	const struct wide sum =
		wide_add(wide_of_product(w, own->mean.high), (struct wide){w * own->mean.low, 0});
	stat_moments_merge(&all->precise_means, &(struct moments){.n = w, .sum = sum});
	all->per_freedom[0] += 1 / (n - 1);
	all->per_freedom[1] += w / (n - 1);
	all->per_freedom[2] += w * w / (n - 1);
}

static void
start_row(const struct stat_state *state, struct stat_output *table, const char *test)
{
	const struct comparison *all = state->own;

	if (all->groups < 2)
		stat_warn(state, "the test needs two groups that have values");
	stat_start_row(state, table);
	stat_put_text(table, test);
	stat_put_count(table, all->means.n);
	stat_put_int(table, all->groups);
}

int
stat_comparison_write_anova(const struct stat_state *state, struct stat_output *table,
                            struct error *err)
{
	const struct comparison *all = state->own;
	const double above = all->groups > 1 ? (double)(all->groups - 1) : NAN;
	const double below =
		all->means.n > (double)all->groups ? all->means.n - (double)all->groups : NAN;
	const double between = all->means.m2, statistic = between / above / (all->within / below);

	start_row(state, table, "anova");
	STAT_PUT(table, between, all->within, between / (between + all->within));
	stat_put_count(table, above);
	STAT_PUT(table, statistic);
	stat_put_count(table, below);
	STAT_PUT(table, stat_tail_of_f(statistic, above, below));
	return stat_end_test(table, "equal-means", err);
}

static void
put_t_test(const struct comparison *all, struct stat_output *table)
{
	const struct description *a = &all->first[0], *b = &all->first[1];
	const double va = a->variance / a->moments.n, vb = b->variance / b->moments.n;
	const double difference = wide_difference(a->mean, b->mean), error = sqrt(va + vb);
	const double freedom = 1 / (pow(va / (va + vb), 2) / (a->moments.n - 1) +
	                            pow(vb / (va + vb), 2) / (b->moments.n - 1));

	stat_put_text(table, all->names[0]);
	stat_put_text(table, all->names[1]);
	STAT_PUT(table, difference, error, 1, difference / error, freedom,
	         stat_tail_of_t(difference / error, freedom));
}

static void
put_f_test(const struct comparison *all, struct stat_output *table)
{
	const double k = all->groups > 1 ? (double)all->groups : NAN, w = all->precise_means.n;
	const double *sums = all->per_freedom;
	const double lambda = (sums[0] - 2 * sums[1] / w + sums[2] / w / w) / (k * k - 1);
	const double statistic = all->precise_means.m2 / (k - 1) / (1 + 2 * (k - 2) * lambda);

	STAT_PUT(table, NAN, NAN, NAN, NAN);
	stat_put_count(table, k - 1);
	STAT_PUT(table, statistic, 1 / (3 * lambda),
	         stat_tail_of_f(statistic, k - 1, 1 / (3 * lambda)));
}

int
stat_comparison_write_welch(const struct stat_state *state, struct stat_output *table,
                            struct error *err)
{
	const struct comparison *all = state->own;

	if (isnan(all->precise_means.n) || (all->groups > 2 && isinf(all->precise_means.n)))
		stat_warn(state, "a group has only one value, or only equal ones; Welch's test "
		                 "needs each group's variance");
	start_row(state, table, all->groups > 2 ? "welch-anova" : "welch");
	(all->groups == 2 ? put_t_test : put_f_test)(all, table);
	return stat_end_test(table, "equal-means", err);
}
