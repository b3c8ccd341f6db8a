/* The lower levels of a sparse block, by visiting each pair of a pixel's events that lie close. */
#include "xpcs/corr/kernel.h"

/* So many pairs are listed before they are added: a loop for each event would be mispredicted. */
enum { PAIRS_LISTED = 512 };

/* An event, and the one before it in the same pixel.  Link 0 is no event, and comes after all. */
struct link {
	uint32_t frame;
	uint32_t previous;
	float value;
	uint8_t slot, column; /* of the sums: the slot, or its strip */
};

struct pair {
	uint32_t early, late; /* links */
};

/* The pairs whose later events lie in one segment. */
struct pair_list {
	uint32_t segment;
	struct xpcs_span frames;
	struct pair *pairs; /* room for PAIRS_LISTED */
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
add_pair(const struct tau_plan *plan, const struct pair_list *list, uint32_t early, uint32_t late,
         double product, double *g2, size_t stride, double *segment_g2)
{
	const uint32_t dpl = plan->dpl, reach_bits = bit_length(2 * dpl | 1);
	uint32_t level = bit_length((late - early) | 1U << (reach_bits - 1)) - reach_bits;
	uint32_t segment = list->segment;

	level += (late >> level) - (early >> level) > 2 * dpl;
	const uint32_t from = early >> level, to = late >> level;
	const int counts = ((to - from > dpl) | (level == 0)) & (to < plan->frames >> level) &
	                   (to >= plan->since >> level);
	const size_t lag = tau_index(plan, level, to - from) * (size_t)counts;

	product *= counts;
	g2[lag * stride] += product;
	if (lag >= plan->segment_lag_count)
		return;
	if (!plan->aged)
		product *= (from << level >= list->frames.first) & (to < list->frames.end >> level);
	else if (from << level < list->frames.first)
		segment = tau_segment_of(plan, from << level);
	segment_g2[segment * plan->segment_lag_count + lag] += product;
}

/* List a pair, which counts only if its events are within reach on the `top` level. */
ALWAYS_INLINE size_t
list_pair(const struct tau_plan *plan, uint32_t top, const struct link *links, struct pair pair,
          struct pair_list *list, size_t count)
{
	list->pairs[count] = pair;
	return count +
	       ((uint64_t)(links[pair.late].frame >> top) - (links[pair.early].frame >> top) <=
	        2 * (uint64_t)plan->dpl);
}

/* Add the listed pairs, then those with the event before each earlier one, and so on. */
ALWAYS_INLINE void
add_listed(const struct tau_plan *plan, uint32_t top, const struct link *links,
           struct pair_list *list, size_t count, struct tau_sums *sums)
{
	double *g2 = sums->by_strip != NULL ? sums->by_strip : sums->g2;
	const size_t stride = sums->by_strip != NULL ? XPCS_STRIPS : TAU_ROW;

	for (size_t kept = 0; count > 0; count = kept, kept = 0) {
		for (size_t i = 0; i < count; i++) {
			const struct pair pair = list->pairs[i];
			const struct link *early = &links[pair.early], *late = &links[pair.late];
			const double product = (double)early->value * late->value;

			if (early->frame == late->frame)
				sums->squares[late->slot] +=
					late->frame >= plan->since ? 2 * product : 0;
			else if (plan->lag_count > 0)
				add_pair(plan, list, early->frame, late->frame, product,
				         g2 + late->column, stride, sums->segment_g2);
			kept = list_pair(plan, top, links,
			                 (struct pair){early->previous, pair.late}, list, kept);
		}
	}
}

/* Link a burst's events, and add those that are `fresh` to the sums before the next `cut`. */
ALWAYS_INLINE uint32_t
link_burst(const struct block *block, struct burst burst, bool fresh, size_t cut, bool by_strip,
           const struct tau_sums *sums, uint32_t *latest, struct link *links, uint32_t count)
{
	const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t) + burst.start;
	const float *values = BUFFER_ITEMS(&block->values, float) + burst.start;

	do {
		const uint8_t slot = *slots++,
			      column = by_strip ? block->strips.of_slot[slot] : slot;
		const float value = *values++;

		links[count] = (struct link){burst.frame, latest[slot], value, slot, column};
		latest[slot] = count++;
		if (fresh)
			sums->squares[slot] += (double)value * value;
		if (fresh && by_strip) {
			sums->between[cut * XPCS_STRIPS + column] += value;
			sums->totals[slot] += value;
		} else if (fresh) {
			sums->before[cut * TAU_ROW + slot] += value;
		}
	} while (--burst.count > 0);
	return count;
}

/* Link the events from `frame` on, and return the end of the links. */
ALWAYS_INLINE uint32_t
link_events(const struct tau_plan *plan, const struct block *block, uint32_t frame, bool by_strip,
            const struct tau_sums *sums, struct link *links)
{
	const struct burst *burst = xpcs_block_bursts_from(block, frame),
			   *end = xpcs_block_bursts_from(block, UINT32_MAX);
	const struct tau_sums own = *sums;
	uint32_t latest[XPCS_BLOCK] = {0}, count = 1;

	links[0] = (struct link){UINT32_MAX};
	for (; burst < end && burst->frame < plan->since; burst++)
		count = link_burst(block, *burst, false, 0, by_strip, &own, latest, links, count);
	for (size_t cut = 0; burst < end; burst++) {
		if (by_strip)
			cut = plan->cut_at[burst->frame - plan->since] + 1;
		while (!by_strip && plan->cuts[cut] <= burst->frame)
			cut++;
		count = link_burst(block, *burst, true, cut, by_strip, &own, latest, links, count);
	}
	return count;
}

ALWAYS_INLINE void
add_pairs_loop(const struct tau_plan *shared_plan, const struct block *block, uint32_t levels,
               struct link *links, struct tau_sums *sums)
{
	/* No store can change a copy, so the compiler need not read its fields again. */
	const struct tau_plan copy = *shared_plan, *plan = &copy;
	const uint32_t top = levels - 1, reach = 2 * plan->dpl,
		       first = (u32_max(plan->since >> top, reach) - reach) << top;
	const uint32_t end = sums->by_strip != NULL
	                             ? link_events(plan, block, first, true, sums, links)
	                             : link_events(plan, block, first, false, sums, links);
	struct pair_list list = {.pairs = BUFFER_ITEMS(&sums->pairs, struct pair)};
	uint32_t late = 1;

	while (late < end && links[late].frame >> top < plan->since >> top)
		late++;
	while (late < end) {
		size_t count = 0;

		list.segment = tau_segment_of(plan, links[late].frame);
		list.frames = (struct xpcs_span){tau_segment_start(plan, list.segment),
		                                 tau_segment_start(plan, list.segment + 1)};
		for (const uint32_t last = u32_min(end, late + PAIRS_LISTED);
		     late < last && links[late].frame < list.frames.end; late++)
			count = list_pair(plan, top, links,
			                  (struct pair){links[late].previous, late}, &list, count);
		add_listed(plan, top, links, &list, count, sums);
	}
}

VECTORIZED(add_pairs,
           (const struct tau_plan *plan, const struct block *block, uint32_t levels,
            struct link *links, struct tau_sums *sums),
           (plan, block, levels, links, sums))

static void
add_weighted(const struct block *block, const struct burst *burst, double share, double *sums)
{
	const double weight = share - tau_share_assumed(block);

	for (size_t i = burst->start; weight != 0 && i < burst->start + burst->count; i++)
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
			add_weighted(block, burst, 1, far);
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
	struct link *links = buffer_array(&sums->links, block_events(block) + 1, sizeof *links);

	if (links == NULL || buffer_array(&sums->pairs, PAIRS_LISTED, sizeof(struct pair)) == NULL)
		return error_memory(err);
	add_pairs(plan, block, levels, links, sums);
	if (plan->gaps->size > 0)
		add_factors(plan, block, levels, sums);
	return 0;
}
