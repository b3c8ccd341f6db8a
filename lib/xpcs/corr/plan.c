#include "xpcs/corr/plan.h"

#include <stdlib.h>

#include "base/memory.h"

/* The earlier points of the pairs that a gap spoils, when it holds the point `shift` later. */
static struct xpcs_span
spoiled_by(struct xpcs_span gap, uint32_t level, uint32_t shift)
{
	const uint32_t first = gap.first >> level, end = ((gap.end - 1) >> level) + 1;

	return (struct xpcs_span){first > shift ? first - shift : 0, end > shift ? end - shift : 0};
}

double
xpcs_tau_count_pairs(const struct tau_plan *plan, uint32_t level, uint32_t step,
                     struct xpcs_span points)
{
	const struct xpcs_span *gaps = BUFFER_ITEMS(plan->gaps, struct xpcs_span);
	const size_t count = BUFFER_COUNT(plan->gaps, struct xpcs_span);
	uint32_t pairs = 0, at = points.first;

	if (points.end <= points.first + step)
		return 0;
	const uint32_t end = points.end - step;
	/* Sweep the gaps and their shifted copies together, in order of their starts. */
	for (size_t plain = 0, shifted = 0; plain < count && at < end;) {
		const bool take_shifted =
			shifted < count && spoiled_by(gaps[shifted], level, step).first <=
						   spoiled_by(gaps[plain], level, 0).first;
		const struct xpcs_span spoiled = take_shifted
		                                         ? spoiled_by(gaps[shifted++], level, step)
		                                         : spoiled_by(gaps[plain++], level, 0);

		if (spoiled.first > at)
			pairs += (spoiled.first < end ? spoiled.first : end) - at;
		at = spoiled.end > at ? spoiled.end : at;
	}
	return pairs + (at < end ? end - at : 0);
}

static int
compare_frames(const void *left, const void *right)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

static uint32_t
cut_at(const struct tau_plan *plan, uint32_t frame)
{
	const uint32_t *cut =
		bsearch(&frame, plan->cuts, plan->cut_count, sizeof frame, compare_frames);

	return (uint32_t)(cut - plan->cuts);
}

/* The lags come with frames where they need cuts, and leave with the cuts' indices. */
static void
make_cuts(struct tau_plan *plan)
{
	uint32_t *cuts = plan->cuts;
	size_t count = 2;

	cuts[1] = plan->frames;
	for (const struct tau_lag *lag = plan->lags; lag < plan->lags + plan->lag_count; lag++) {
		cuts[count++] = lag->past_end;
		cuts[count++] = lag->future_first;
		cuts[count++] = lag->future_end;
	}
	qsort(cuts, count, sizeof *cuts, compare_frames);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || cuts[i] != cuts[plan->cut_count - 1])
			cuts[plan->cut_count++] = cuts[i];
	for (struct tau_lag *lag = plan->lags; lag < plan->lags + plan->lag_count; lag++) {
		lag->past_end = cut_at(plan, lag->past_end);
		lag->future_first = cut_at(plan, lag->future_first);
		lag->future_end = cut_at(plan, lag->future_end);
	}
}

int
xpcs_tau_plan_make(struct tau_plan *plan, uint32_t frames, uint32_t dpl, uint32_t segments,
                   const struct buffer *gaps, struct error *err)
{
	const size_t most_lags = (size_t)dpl * (TAU_LEVELS_MAX + 1);

	*plan = (struct tau_plan){
		.frames = frames,
		.dpl = dpl,
		.gaps = gaps,
		.lags = memory_zeros(most_lags, sizeof *plan->lags, err),
		.cuts = memory_zeros(3 * most_lags + 2, sizeof *plan->cuts, err),
		.segment_count = segments < frames ? segments : frames,
	};
	if (plan->lags == NULL || plan->cuts == NULL)
		return -1;
	for (uint32_t level = 0; dpl > 0 && tau_first_step(plan, level) < frames >> level;
	     plan->levels = ++level) {
		const uint32_t points = frames >> level;

		for (uint32_t step = tau_first_step(plan, level); step <= 2 * dpl && step < points;
		     step++) {
			plan->lags[plan->lag_count++] = (struct tau_lag){
				level,
				step,
				step << level,
				xpcs_tau_count_pairs(plan, level, step,
			                             (struct xpcs_span){0, points}),
				(points - step) << level,
				step << level,
				points << level};
			plan->segment_lag_count +=
				segments > 0 && step << level <= frames / plan->segment_count / 2;
		}
	}
	make_cuts(plan);
	return 0;
}

void
xpcs_tau_plan_free(struct tau_plan *plan)
{
	free(plan->lags);
	free(plan->cuts);
	*plan = (struct tau_plan){0};
}
