/*
 * The lags of a multi-tau correlation.  Point i of level l is the sum of frames
 * i << l to (i + 1 << l) - 1.  Level 0 has the steps 1 to 2 dpl, and each level
 * above it dpl + 1 to 2 dpl, so the lag of step k on level l has index l dpl + k - 1.
 */
#ifndef SLUICE_XPCS_CORR_PLAN_H
#define SLUICE_XPCS_CORR_PLAN_H

#include "xpcs/run.h"

enum { TAU_DEFAULT_DPL = 4, TAU_DPL_MAX = 4096, TAU_LEVELS_MAX = 32, TAU_SEGMENTS_MAX = 1000 };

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
	/* Products complete within so many frames are left out; 0 where there are cuts. */
	uint32_t since;
	uint32_t dpl, levels;
	const struct buffer *gaps;
	struct tau_lag *lags;
	size_t lag_count;
	uint32_t *cuts; /* frames, rising from 0 to `frames` */
	size_t cut_count;
	uint32_t segment_count;
	size_t segment_lag_count; /* lags of up to half a segment */
};

/* A dpl of 0 gives no lags.  `gaps` must outlive the plan. */
MUST_CHECK int xpcs_tau_plan_make(struct tau_plan *plan, uint32_t frames, uint32_t dpl,
                                  uint32_t segments, const struct buffer *gaps, struct error *err);
void xpcs_tau_plan_free(struct tau_plan *plan);

/* Level 0 is there even when it has no lags. */
static inline uint32_t
tau_level_count(const struct tau_plan *plan)
{
	return plan->levels > 0 ? plan->levels : 1;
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

/* The share of a point's frames that are good. */
float xpcs_tau_good_share(const struct tau_plan *plan, uint32_t level, uint32_t point);

/* With no segments, the run counts as one. */
static inline uint32_t
tau_segment_start(const struct tau_plan *plan, uint32_t segment)
{
	if (plan->segment_count == 0)
		return segment == 0 ? 0 : plan->frames;
	return (uint32_t)((uint64_t)segment * plan->frames / plan->segment_count);
}

/* The points of a level that lie wholly in a segment; `end` may be below `first`. */
static inline struct xpcs_span
tau_segment_points(const struct tau_plan *plan, uint32_t segment, uint32_t level)
{
	return (struct xpcs_span){(tau_segment_start(plan, segment) + (1U << level) - 1) >> level,
	                          tau_segment_start(plan, segment + 1) >> level};
}

/*
 * The pairs, `step` apart, among some `points` of a level.  A point sums only its good frames,
 * so a pair counts as the product of the good shares of its points.
 */
double xpcs_tau_count_pairs(const struct tau_plan *plan, uint32_t level, uint32_t step,
                            struct xpcs_span points);

#endif
