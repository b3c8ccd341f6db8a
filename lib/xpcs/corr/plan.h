/*
 * The lags of a multi-tau correlation.  Point i of level l is the sum of frames
 * i << l to (i + 1 << l) - 1.  Level 0 has the steps 1 to 2 dpl, and each level
 * above it dpl + 1 to 2 dpl, so the lag of step k on level l has index l dpl + k - 1.
 */
#ifndef SLUICE_XPCS_CORR_PLAN_H
#define SLUICE_XPCS_CORR_PLAN_H

#include "base/bounds.h"
#include "xpcs/run.h"

enum { TAU_DEFAULT_DPL = 4, TAU_DEFAULT_SEGMENTS = 10 };
enum { TAU_DPL_MAX = 4096, TAU_LEVELS_MAX = 32, TAU_SEGMENTS_MAX = 1000 };

struct tau_lag {
	uint32_t level, step;
	uint32_t delay; /* in frames */
	double pairs;   /* of points that far apart; see xpcs_tau_count_pairs() */
	/* Without gaps, the earlier points of the pairs end at one cut and the later lie between
	 * two. */
	uint32_t past_end, future_first, future_end;
};

struct tau_plan {
	uint32_t frames;
	uint32_t since;  /* products that were complete within so many frames are left out */
	uint32_t length; /* of the run that the segments divide; above `frames` in mid-run */
	uint32_t dpl, levels;
	const struct buffer *gaps;
	struct tau_lag *lags;
	size_t lag_count;
	uint32_t *cuts; /* frames, rising from `since` to `frames` */
	size_t cut_count;
	uint32_t *cut_at; /* of a window: for each frame from `since` on, the last cut up to it */
	uint32_t segment_count;
	size_t segment_lag_count; /* lags of up to half a segment; all lags if `aged` */
	bool aged; /* a pair belongs to the segment of its first frame, wherever it ends */
};

/* A dpl of 0 gives no lags.  `gaps` must outlive the plan. */
MUST_CHECK int xpcs_tau_plan_make(struct tau_plan *plan, uint32_t frames, uint32_t dpl,
                                  uint32_t segments, const struct buffer *gaps, struct error *err);

/* Make the plan's segments ages. */
void xpcs_tau_plan_ages(struct tau_plan *plan);

/*
 * Make it that of the frames from `since` on, with the segments of the `whole` run.  Its cuts
 * are then all frames at which a stretch of pairs that weigh the same may start or end.
 */
MUST_CHECK int xpcs_tau_plan_window(struct tau_plan *plan, uint32_t since,
                                    const struct tau_plan *whole, struct error *err);
void xpcs_tau_plan_free(struct tau_plan *plan);

/* Level 0 is there even when it has no lags. */
static inline uint32_t
tau_level_count(const struct tau_plan *plan)
{
	return plan->levels > 0 ? plan->levels : 1;
}

/* The number of levels that have gained a point after `since`, which is below `frames`. */
static inline uint32_t
tau_fresh_levels(const struct tau_plan *plan)
{
	return 32 - (uint32_t)__builtin_clz(plan->frames ^ plan->since);
}

static inline uint32_t
tau_first_step(const struct tau_plan *plan, uint32_t level)
{
	return level == 0 ? 1 : plan->dpl + 1;
}

static inline size_t
tau_index(const struct tau_plan *plan, uint32_t level, uint32_t step)
{
	return (size_t)level * plan->dpl + step - 1;
}

static inline size_t
tau_lags_below(const struct tau_plan *plan, uint32_t level)
{
	return size_clamp(tau_index(plan, level, tau_first_step(plan, level)), 0, plan->lag_count);
}

/* The share of a point's frames that are good. */
float xpcs_tau_good_share(const struct tau_plan *plan, uint32_t level, uint32_t point);

/* With no segments, the run counts as one. */
static inline uint32_t
tau_segment_start(const struct tau_plan *plan, uint32_t segment)
{
	if (plan->segment_count == 0)
		return segment == 0 ? 0 : plan->length;
	return (uint32_t)((uint64_t)segment * plan->length / plan->segment_count);
}

static inline uint32_t
tau_segment_of(const struct tau_plan *plan, uint32_t frame)
{
	if (plan->segment_count == 0)
		return 0;
	return (uint32_t)((((uint64_t)frame + 1) * plan->segment_count - 1) / plan->length);
}

/*
 * The points of a level that lie wholly in a segment, or that start in an age.
 * `end` may be below `first`.
 */
static inline struct xpcs_span
tau_segment_points(const struct tau_plan *plan, uint32_t segment, uint32_t level)
{
	const uint32_t upwards = (1U << level) - 1;

	return (struct xpcs_span){
		(tau_segment_start(plan, segment) + upwards) >> level,
		(tau_segment_start(plan, segment + 1) + (plan->aged ? upwards : 0)) >> level};
}

/* The earlier points of the pairs, `step` apart, that belong to some `points` of a level. */
static inline struct xpcs_span
tau_earlier_points(const struct tau_plan *plan, uint32_t level, uint32_t step,
                   struct xpcs_span points)
{
	const uint32_t end = u32_min(points.end + (plan->aged ? step : 0), plan->frames >> level);

	return (struct xpcs_span){points.first, end > step ? end - step : 0};
}

/* How many pairs from the first of the `earlier` points on have the same two good shares. */
uint32_t xpcs_tau_pairs_alike(const struct tau_plan *plan, uint32_t level, uint32_t step,
                              struct xpcs_span earlier);

/*
 * The number of those pairs.  A point sums only its good frames, so a pair counts as the product
 * of the good shares of its points.
 */
double xpcs_tau_count_pairs(const struct tau_plan *plan, uint32_t level, uint32_t step,
                            struct xpcs_span points);

#endif
