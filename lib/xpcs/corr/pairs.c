/* The lower levels of a sparse block, by visiting each pair of a pixel's events that lie close. */
#include "xpcs/corr/kernel.h"

static const uint32_t NO_EVENT = UINT32_MAX;

/* An event, and the one before it in the same pixel. */
struct link {
	uint32_t frame, previous;
	float value;
};

static inline uint32_t
bit_length(uint32_t value)
{
	return 32 - (uint32_t)__builtin_clz(value);
}

/*
 * Two events make a product on at most one level: the lowest on which their points
 * are within 2 dpl.  Their distance gives that level or the one below it.
 */
ALWAYS_INLINE void
add_pair(const struct tau_plan *plan, uint32_t early, uint32_t late, double product, double *g2,
         size_t stride, uint32_t index, struct xpcs_span segment, double *segment_g2)
{
	const uint32_t dpl = plan->dpl, reach_bits = bit_length(2 * dpl | 1);
	uint32_t level = bit_length((late - early) | 1U << (reach_bits - 1)) - reach_bits;

	level += (late >> level) - (early >> level) > 2 * dpl;
	const uint32_t from = early >> level, to = late >> level;
	const size_t lag = tau_index(plan, level, to - from);

	if ((to - from <= dpl && level > 0) || to >= plan->frames >> level ||
	    to < plan->since >> level)
		return;
	g2[lag * stride] += product;
	if (lag >= plan->segment_lag_count)
		return;
	if (!plan->aged)
		product *= (from << level >= segment.first) & (to < segment.end >> level);
	else if (from << level < segment.first)
		index = tau_segment_of(plan, from << level);
	segment_g2[index * plan->segment_lag_count + lag] += product;
}

ALWAYS_INLINE void
add_pairs_loop(const struct tau_plan *shared_plan, const struct block *block, uint32_t levels,
               struct link *links, struct tau_sums *sums)
{
	/* No store can change a copy, so the compiler need not read its fields again. */
	const struct tau_plan copy = *shared_plan, *plan = &copy;
	const struct burst *end = xpcs_block_bursts_from(block, UINT32_MAX);
	const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t);
	const float *values = BUFFER_ITEMS(&block->values, float);
	const uint32_t top = levels - 1, reach = 2 * plan->dpl, first_fresh = plan->since >> top;
	const size_t stride = sums->by_strip != NULL ? XPCS_STRIPS : TAU_ROW;
	struct xpcs_span segment = {0, 0};
	double *columns[XPCS_BLOCK];
	uint32_t latest[XPCS_BLOCK], count = 0, segment_index = 0, cut = 0;

	for (size_t slot = 0; slot < XPCS_BLOCK; slot++)
		columns[slot] = sums->by_strip != NULL
		                        ? sums->by_strip + block->strips.of_slot[slot]
		                        : sums->g2 + slot;
	memset(latest, 0xff, sizeof latest);
	for (const struct burst *burst = xpcs_block_bursts_from(
		     block, first_fresh > reach ? (first_fresh - reach) << top : 0);
	     burst < end; burst++) {
		const uint32_t late = burst->frame, point = late >> top;
		const uint32_t earliest = point < first_fresh ? late
		                          : point > reach     ? (point - reach) << top
		                                              : 0;
		const double fresh = late >= plan->since;

		while (plan->cuts[cut] <= late)
			cut++;
		if (late >= segment.end) {
			segment_index = tau_segment_of(plan, late);
			segment = (struct xpcs_span){tau_segment_start(plan, segment_index),
			                             tau_segment_start(plan, segment_index + 1)};
		}
		for (size_t i = burst->start, last = i + burst->count; i < last; i++) {
			const uint8_t slot = slots[i];
			const double value = values[i];
			double *g2 = columns[slot];

			links[count] = (struct link){late, latest[slot], values[i]};
			sums->before[cut * TAU_ROW + slot] += fresh * value;
			sums->squares[slot] += fresh * value * value;
			for (uint32_t at = latest[slot];
			     at != NO_EVENT && links[at].frame >= earliest;
			     at = links[at].previous) {
				if (links[at].frame == late)
					sums->squares[slot] += 2 * fresh * value * links[at].value;
				else
					add_pair(plan, links[at].frame, late,
					         value * links[at].value, g2, stride, segment_index,
					         segment, sums->segment_g2);
			}
			latest[slot] = count++;
		}
	}
}

VECTORIZED(add_pairs,
           (const struct tau_plan *plan, const struct block *block, uint32_t levels,
            struct link *links, struct tau_sums *sums),
           (plan, block, levels, links, sums))

static void
add_weighted(const struct block *block, const struct burst *burst, double weight, double *sums)
{
	for (size_t i = burst->start; i < burst->start + burst->count; i++)
		sums[BUFFER_ITEMS(&block->slots, uint8_t)[i]] +=
			weight * BUFFER_ITEMS(&block->values, float)[i];
}

/* With gaps, a point is weighted by the good share of its partner, lit or not. */
static void
add_burst_factors(const struct tau_plan *plan, const struct block *block, const struct burst *burst,
                  size_t lags, struct tau_sums *sums)
{
	for (size_t index = 0; index < lags; index++) {
		const uint32_t level = plan->lags[index].level, step = plan->lags[index].step;
		const uint32_t at = burst->frame >> level, end = plan->frames >> level;

		if (at >= end)
			return;
		if (at + step < end)
			add_weighted(block, burst, xpcs_tau_good_share(plan, level, at + step),
			             sums->past + index * TAU_ROW);
		if (at >= step)
			add_weighted(block, burst, xpcs_tau_good_share(plan, level, at - step),
			             sums->future + index * TAU_ROW);
	}
}

/* Far from the gaps and the ends, an event is both factors at every lag. */
static void
add_factors(const struct tau_plan *plan, const struct block *block, uint32_t levels,
            struct tau_sums *sums)
{
	const size_t lags = tau_lags_below(plan, levels);
	const uint64_t margin = (uint64_t)(2 * plan->dpl + 2) << (levels - 1);
	const struct burst *end = xpcs_block_bursts_from(block, UINT32_MAX);
	double far[XPCS_BLOCK] = {0};

	for (const struct burst *burst = xpcs_block_bursts_from(block, 0); burst < end; burst++) {
		if (burst->frame >= margin && burst->frame + margin < plan->frames &&
		    !xpcs_spans_touch(plan->gaps, burst->frame - margin, burst->frame + margin))
			block_add_burst(block, burst, far);
		else
			add_burst_factors(plan, block, burst, lags, sums);
	}
	for (size_t index = 0; index < lags; index++) {
		for (size_t slot = 0; slot < block->pixels; slot++) {
			sums->past[index * TAU_ROW + slot] += far[slot];
			sums->future[index * TAU_ROW + slot] += far[slot];
		}
	}
}

int
xpcs_tau_pairs(const struct tau_plan *plan, const struct block *block, uint32_t levels,
               struct tau_sums *sums, struct error *err)
{
	struct link *links = buffer_array(&sums->links, block_events(block), sizeof *links);

	if (links == NULL)
		return error_memory(err);
	add_pairs(plan, block, levels, links, sums);
	if (plan->gaps->size > 0)
		add_factors(plan, block, levels, sums);
	return 0;
}
