#include "xpcs/corr/plan.h"

#include <stdlib.h>

#include "base/memory.h"

float
xpcs_tau_good_share(const struct tau_plan *plan, uint32_t level, uint32_t point)
{
	const uint32_t first = point << level, end = (point + 1) << level;
	uint32_t good = end - first;

	for (struct xpcs_span gap = xpcs_spans_next(plan->gaps, first); gap.first < end;
	     gap = xpcs_spans_next(plan->gaps, gap.end))
		good -= u32_min(gap.end, end) - u32_max(gap.first, first);
	return (float)good / (float)(end - first);
}

/* How many points from this one on are sure to have its good share. */
static uint32_t
points_alike(const struct tau_plan *plan, uint32_t level, uint32_t point)
{
	const struct xpcs_span gap = xpcs_spans_next(plan->gaps, point << level);

	return u32_max(((gap.first > point << level ? gap.first : gap.end) >> level) - point, 1);
}

uint32_t
xpcs_tau_pairs_alike(const struct tau_plan *plan, uint32_t level, uint32_t step,
                     struct xpcs_span earlier)
{
	return u32_min(earlier.end - earlier.first,
	               u32_min(points_alike(plan, level, earlier.first),
	                       points_alike(plan, level, earlier.first + step)));
}

double
xpcs_tau_count_pairs(const struct tau_plan *plan, uint32_t level, uint32_t step,
                     struct xpcs_span points)
{
	const uint32_t end = tau_earlier_points(plan, level, step, points).end;
	double pairs = 0;

	for (uint32_t at = points.first, count; at < end; at += count) {
		count = xpcs_tau_pairs_alike(plan, level, step, (struct xpcs_span){at, end});
		pairs += (double)count * xpcs_tau_good_share(plan, level, at) *
		         xpcs_tau_good_share(plan, level, at + step);
	}
	return pairs;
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
		.length = frames,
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
xpcs_tau_plan_ages(struct tau_plan *plan)
{
	plan->aged = true;
	plan->segment_lag_count = plan->lag_count;
}

/* Mark the starts of all points that a pair can join to the `edge`. */
static void
mark_around(struct tau_plan *plan, uint32_t edge)
{
	const uint32_t reach = 2 * plan->dpl + 1;

	for (uint32_t level = 0; level < tau_fresh_levels(plan); level++) {
		const uint32_t last = u32_min((edge >> level) + reach, plan->frames >> level);

		for (uint32_t point = u32_max(u32_max(edge >> level, reach) - reach,
		                              (plan->since >> level) + 1);
		     point <= last; point++)
			plan->cut_at[(point << level) - plan->since] = 1;
	}
}

int
xpcs_tau_plan_window(struct tau_plan *plan, uint32_t since, const struct tau_plan *whole,
                     struct error *err)
{
	const size_t count = plan->frames - since + 1;
	const struct xpcs_span *gaps = BUFFER_ITEMS(plan->gaps, struct xpcs_span);

	plan->since = since;
	plan->length = whole->length;
	plan->segment_count = whole->segment_count;
	plan->segment_lag_count = whole->segment_lag_count;
	plan->aged = whole->aged;
	free(plan->cuts);
	if ((plan->cuts = memory_zeros(count, sizeof *plan->cuts, err)) == NULL ||
	    (plan->cut_at = memory_zeros(count, sizeof *plan->cut_at, err)) == NULL)
		return -1;
	mark_around(plan, plan->frames);
	for (uint32_t segment = 0; segment <= tau_segment_of(plan, plan->frames - 1); segment++)
		mark_around(plan, tau_segment_start(plan, segment));
	for (size_t i = 0; i < BUFFER_COUNT(plan->gaps, struct xpcs_span); i++) {
		mark_around(plan, gaps[i].first);
		mark_around(plan, gaps[i].end);
	}
	plan->cut_count = 0;
	for (uint32_t i = 0; i < count; i++) {
		if (i == 0 || plan->cut_at[i] != 0)
			plan->cuts[plan->cut_count++] = since + i;
		plan->cut_at[i] = (uint32_t)plan->cut_count - 1;
	}
	return 0;
}

void
xpcs_tau_plan_free(struct tau_plan *plan)
{
	free(plan->lags);
	free(plan->cuts);
	free(plan->cut_at);
	*plan = (struct tau_plan){0};
}
