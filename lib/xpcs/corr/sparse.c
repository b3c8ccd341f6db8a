/* The two kernels that visit only a pixel's events.  They work in double precision throughout. */
#include "xpcs/corr/kernel.h"

struct point {
	uint32_t index;
	double value;
};

/* The segment that a walk through rising frames has reached. */
struct segment {
	uint32_t index, first, end;
	double *g2;
};

/* Where the sums of one pixel go. */
struct pixel {
	const struct tau_plan *plan;
	double *g2, *past, *future; /* at its slot */
	double *segment_g2;
	const uint32_t *segment_starts;
};

static inline struct segment
first_segment(const struct pixel *pixel)
{
	return (struct segment){0, 0, pixel->segment_starts[1], pixel->segment_g2};
}

static inline void
reach(struct segment *segment, const struct pixel *pixel, uint32_t frame)
{
	while (frame >= segment->end) {
		segment->first = segment->end;
		segment->end = pixel->segment_starts[++segment->index + 1];
		segment->g2 += pixel->plan->segment_lag_count;
	}
}

static inline uint32_t
bit_length(uint32_t value)
{
	return 32 - (uint32_t)__builtin_clz(value);
}

/* The first frame of any point that is complete now but was not after plan->since frames. */
static uint32_t
first_fresh_frame(const struct tau_plan *plan)
{
	const uint32_t top = bit_length((plan->since ^ plan->frames) | 1) - 1;

	return plan->since >> top << top;
}

/*
 * Two events make a product on at most one level: the lowest on which their points
 * are within 2 dpl.  Their distance gives that level or the one below it.
 */
ALWAYS_INLINE void
add_pairs(const struct pixel *pixel, const struct hit *hits, size_t count)
{
	const struct tau_plan *plan = pixel->plan;
	const uint32_t dpl = plan->dpl, reach_bits = bit_length(2 * dpl),
		       least = 1U << (reach_bits - 1);
	const uint32_t fresh = first_fresh_frame(plan);
	const size_t segment_lags = plan->segment_lag_count;
	struct segment segment = first_segment(pixel);
	double *g2 = pixel->g2;

	for (size_t j = 1; j < count; j++) {
		const uint32_t late = hits[j].frame;
		const double weight = hits[j].value;

		if (late < fresh)
			continue;
		reach(&segment, pixel, late);
		/* A later point counts from one level on, and is complete below another. */
		const uint32_t level_end = bit_length(late ^ plan->frames);
		const uint32_t level_first =
			late < plan->since ? bit_length(late ^ plan->since) : 0;
		const uint32_t segment_level_end = bit_length(late ^ segment.end);

		for (size_t i = 0; i < j; i++) {
			const uint32_t early = hits[i].frame;
			uint32_t level = bit_length((late - early) | least) - reach_bits;

			level += (late >> level) - (early >> level) > 2 * dpl;
			const uint32_t step = (late >> level) - (early >> level);
			const size_t lag = level * dpl + step - 1;
			const bool counts = ((step > dpl) | (level == 0)) & (level < level_end) &
			                    (level >= level_first);
			const double product = weight * hits[i].value;

			g2[(counts ? lag : 0) * TAU_ROW] += product * counts;
			if (early >= segment.first && counts && lag < segment_lags &&
			    level < segment_level_end && early >> level << level >= segment.first)
				segment.g2[lag] += product;
		}
	}
}

TARGET_AVX2 static void
add_pairs_avx2(const struct pixel *pixel, const struct hit *hits, size_t count)
{
	add_pairs(pixel, hits, count);
}

static void
add_level_products(const struct pixel *pixel, const struct point *points, size_t count,
                   uint32_t level)
{
	const struct tau_plan *plan = pixel->plan;
	const uint32_t first_step = tau_first_step(plan, level), last_step = 2 * plan->dpl;
	struct segment segment = first_segment(pixel);

	for (size_t j = 1; j < count; j++) {
		const struct point late = points[j];

		if (late.index < plan->since >> level)
			continue;
		reach(&segment, pixel, late.index << level);
		const bool inside = late.index < segment.end >> level;
		for (size_t i = j; i-- > 0 && late.index - points[i].index <= last_step;) {
			const uint32_t step = late.index - points[i].index;
			const size_t lag = tau_index(plan, level, step);

			if (step < first_step)
				continue;
			pixel->g2[lag * TAU_ROW] += late.value * points[i].value;
			if (inside && lag < plan->segment_lag_count &&
			    points[i].index << level >= segment.first)
				segment.g2[lag] += late.value * points[i].value;
		}
	}
}

/* With gaps a point is a factor only where its partner, lit or not, is good. */
static void
add_level_factors(const struct pixel *pixel, const struct point *points, size_t count,
                  uint32_t level)
{
	const struct tau_plan *plan = pixel->plan;
	const uint32_t span = 2 * plan->dpl, first = plan->since >> level,
		       end = plan->frames >> level;

	for (const struct point *point = points; point < points + count; point++) {
		const uint32_t at = point->index;
		const bool near_gap =
			xpcs_spans_touch(plan->gaps, (uint64_t)(at > span ? at - span : 0) << level,
		                         (uint64_t)(at + span + 1) << level);

		for (uint32_t step = tau_first_step(plan, level); step <= span; step++) {
			const size_t row = tau_index(plan, level, step) * TAU_ROW;

			if (at + step >= first && at + step < end &&
			    !(near_gap && tau_is_bad(plan, level, at + step)))
				pixel->past[row] += point->value;
			if (at >= first && at >= step &&
			    !(near_gap && tau_is_bad(plan, level, at - step)))
				pixel->future[row] += point->value;
		}
	}
}

/* Turn a level's points into those of the next, without the bad ones and the incomplete last. */
static size_t
merge_points(const struct tau_plan *plan, struct point *points, size_t count, uint32_t level)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct point point = {points[i].index / 2, points[i].value};

		if (kept > 0 && points[kept - 1].index == point.index)
			points[kept - 1].value += point.value;
		else if (point.index < plan->frames >> level &&
		         !tau_is_bad(plan, level, point.index))
			points[kept++] = point;
	}
	return kept;
}

static void
add_levels(const struct pixel *pixel, const struct hit *hits, size_t count, struct point *points)
{
	for (size_t i = 0; i < count; i++)
		points[i] = (struct point){hits[i].frame, hits[i].value};
	for (uint32_t level = 0; level < pixel->plan->levels; level++) {
		add_level_products(pixel, points, count, level);
		if (pixel->plan->gaps->size > 0)
			add_level_factors(pixel, points, count, level);
		count = merge_points(pixel->plan, points, count, level + 1);
	}
}

static void
add_between_cuts(const struct tau_plan *plan, const struct block *block, double *before)
{
	const struct burst *bursts = BUFFER_ITEMS(&block->bursts, struct burst);
	const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t);
	const float *values = BUFFER_ITEMS(&block->values, float);

	for (size_t b = 0, cut = 0; b < BUFFER_COUNT(&block->bursts, struct burst); b++) {
		while (plan->cuts[cut] <= bursts[b].frame)
			cut++;
		for (size_t i = bursts[b].start; i < bursts[b].start + bursts[b].count; i++)
			before[cut * TAU_ROW + slots[i]] += values[i];
	}
}

int
tau_sparse(const struct tau_plan *plan, const struct block *block, enum tau_kernel kernel,
           enum cpu_level level, struct tau_sums *sums, struct error *err)
{
	uint32_t segment_starts[TAU_SEGMENTS_MAX + 1] = {0, plan->frames};
	const bool vector = level >= CPU_AVX2;

	if (block_list_hits(block, &sums->lists, err) < 0)
		return -1;
	add_between_cuts(plan, block, sums->before);
	for (uint32_t segment = 1; segment <= plan->segment_count; segment++)
		segment_starts[segment] = tau_segment_start(plan, segment);
	for (size_t slot = 0; slot < block->pixels; slot++) {
		const struct hit *hits =
			BUFFER_ITEMS(&sums->lists.hits, struct hit) + sums->lists.start[slot];
		const size_t count = sums->lists.end[slot] - sums->lists.start[slot];
		const struct pixel pixel = {plan,
		                            sums->g2 + slot,
		                            sums->past + slot,
		                            sums->future + slot,
		                            sums->segment_g2,
		                            segment_starts};

		for (size_t i = 0; i < count; i++)
			sums->squares[slot] += (double)hits[i].value * hits[i].value;
		if (plan->lag_count == 0)
			continue;
		if (plan->gaps->size == 0 &&
		    (kernel == TAU_PAIRS ||
		     (kernel != TAU_MERGE && tau_favours_pairs(plan, count)))) {
			(vector ? add_pairs_avx2 : add_pairs)(&pixel, hits, count);
			continue;
		}
		struct point *points = buffer_array(&sums->points, count, sizeof *points);
		if (points == NULL)
			return error_memory(err);
		add_levels(&pixel, hits, count, points);
	}
	return 0;
}
