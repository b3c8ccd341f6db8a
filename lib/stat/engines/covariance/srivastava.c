/* The Jarque-Bera-Srivastava test: the shape of the rows along a model's principal axes. */
#include <stdlib.h>

#include "base/memory.h"
#include "stat/engines/covariance/covariance.h"
#include "stat/math/kernels.h"
#include "stat/math/tails.h"

struct shape {
	double n;
	double *sums; /* for each axis, of the third and the fourth powers of the scores over their
	                 sd */
};

static const struct covariance *
model_of(const struct stat_state *state)
{
	return state->known->own;
}

static int
start(struct stat_state *state, struct error *err)
{
	struct shape *own = state->own;

	own->sums = memory_zeros(2 * state->width, sizeof *own->sums, err);
	return own->sums == NULL ? -1 : 0;
}

static void
clear(struct stat_state *state)
{
	free(((struct shape *)state->own)->sums);
}

static int
learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	const struct covariance *model = model_of(state);
	struct shape *own = state->own;

	(void)err;
	for (size_t first = 0; first < rows->count; first += STAT_BLOCK)
		for (size_t axis = 0; axis < model->kept; axis++) {
			const size_t size = stat_block_size(first, rows->count);
			const double per_sd = 1 / sqrt(model->eigenvalues[axis]);
			double scores[STAT_BLOCK], powers[3] = {0};

			stat_covariance_project(state->known, axis, rows, first, size, scores);
			for (size_t i = 0; i < size; i++)
				scores[i] *= per_sd;
			if (rows->weights == NULL)
				stat_power_sums(scores, size, powers);
			for (size_t i = 0; rows->weights != NULL && i < size; i++) {
				const double cube = rows->weights[first + i] * scores[i] *
				                    scores[i] * scores[i];

				powers[1] += cube;
				powers[2] += cube * scores[i];
			}
			own->sums[2 * axis] += powers[1];
			own->sums[2 * axis + 1] += powers[2];
		}
	for (size_t i = 0; i < rows->count; i++)
		own->n += stat_weight(rows, i);
	return 0;
}

static int
merge(struct stat_state *state, const struct stat_state *later, struct error *err)
{
	struct shape *own = state->own;
	const struct shape *other = later->own;

	(void)err;
	own->n += other->n;
	for (size_t i = 0; i < 2 * state->width; i++)
		own->sums[i] += other->sums[i];
	return 0;
}

/* Whether the data spread along every axis of the basis. */
static bool
is_testable(const struct stat_state *model)
{
	const struct covariance *own = model->own;
	size_t rank = 0;

	for (size_t i = 0; i < model->width; i++)
		rank += own->factor[i * model->width + i] > 0;
	return own->kept <= rank;
}

int
stat_covariance_write_test(const struct stat_state *state, struct stat_output *table,
                           struct error *err)
{
	const struct shape *own = state->own;
	const double n = own->n, p = (double)model_of(state)->kept;
	double skewness = 0, kurtosis = 0;

	for (size_t axis = 0; axis < model_of(state)->kept; axis++) {
		skewness += pow(own->sums[2 * axis] / n, 2) / p;
		kurtosis += own->sums[2 * axis + 1] / n / p;
	}
	if (!is_testable(state->known)) {
		stat_covariance_explain(state->known, err);
		if (stat_covariance_warn_or_fail(state, err) < 0)
			return stat_add_location(state, err);
		skewness = kurtosis = NAN;
	}
	const double statistic = n * p * (skewness / 6 + pow(kurtosis - 3, 2) / 24);
	stat_start_row(state, table);
	stat_put_text(table, "jarque-bera-srivastava");
	stat_put_count(table, own->n);
	STAT_PUT(table, skewness, kurtosis, statistic, p + 1,
	         stat_tail_of_chi_square(statistic, p + 1));
	return stat_end_test(table, "normality", err);
}

const struct stat_engine stat_covariance_trial = {
	.size = sizeof(struct shape),
	.start = start,
	.clear = clear,
	.learn = learn,
	.merge = merge,
};
