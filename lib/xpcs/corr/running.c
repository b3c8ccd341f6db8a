#include "xpcs/corr/running.h"

#include "base/memory.h"

static struct strip_moments *
lag_sums(const struct running_group *group, size_t lag)
{
	return BUFFER_ITEMS(&group->strips.lags, struct strip_moments) + lag;
}

static double *
mark_of(const struct running_group *group, uint32_t dpl, uint32_t level, uint32_t point)
{
	return BUFFER_ITEMS(&group->marks, double) +
	       ((size_t)level * (2 * dpl + 1) + point % (2 * dpl + 1)) * XPCS_STRIPS;
}

/* The lags of the levels that gain a point in the window. */
static size_t
fresh_lags(const struct tau_plan *plan)
{
	return tau_lags_below(plan, tau_fresh_levels(plan));
}

int
xpcs_running_start(struct running_window *window, const struct tau_plan *plan,
                   struct running_group *group, double *intensity, struct error *err)
{
	const size_t segment_lags = plan->segment_count * plan->segment_lag_count,
		     levels = tau_fresh_levels(&(struct tau_plan){.frames = plan->frames});

	window->plan = plan;
	window->group = group;
	window->intensity = intensity;
	window->pixels = window->masked_late = 0;
	memset(group->strips.masked, 0, sizeof group->strips.masked);
	if (xpcs_strips_lengthen(&group->strips, plan->lag_count, err) < 0 ||
	    !buffer_pad(&group->marks, levels * (2 * plan->dpl + 1) * XPCS_STRIPS,
	                sizeof(double)) ||
	    !buffer_pad(&group->segments, plan->segment_count, sizeof(double)) ||
	    !buffer_pad(&group->segment_lags, segment_lags, sizeof(struct tau_moments)) ||
	    buffer_zeros(&window->before, plan->cut_count * XPCS_STRIPS, sizeof(double)) == NULL ||
	    buffer_zeros(&window->products, fresh_lags(plan) * XPCS_STRIPS, sizeof(double)) ==
	            NULL ||
	    buffer_zeros(&window->segment_products, segment_lags, sizeof(double)) == NULL)
		return error_memory(err);
	return 0;
}

/* Count the block's masked pixels, and forget the past of those that have one. */
static void
apply_masks(struct running_window *window, struct running_block *block)
{
	const struct block *events = &window->block;

	window->pixels += events->pixels - events->masked_count;
	for (size_t slot = 0; events->masked_count > 0 && slot < events->pixels; slot++) {
		window->group->strips.masked[events->strips.of_slot[slot]] += events->masked[slot];
		if (!events->masked[slot] || block->totals[slot] == 0)
			continue;
		window->masked_late++;
		block->totals[slot] = 0;
		xpcs_tau_carry_blank(&block->carry, slot);
	}
}

/* The kernels give only the products, the totals and the squares; IP and IF come from the strips.
 */
static int
correlate(struct running_window *window, struct running_block *block, struct error *err)
{
	static const struct buffer no_gaps;
	const struct tau_sums *sums = &window->sums;
	const struct block *events = &window->block;
	struct tau_plan plan = *window->plan;
	const uint32_t split = xpcs_tau_choose_split(&plan, events, block->events, cpu_level());

	plan.gaps = &no_gaps;
	plan.lag_count = fresh_lags(&plan);
	block->split = plan.since == 0 ? split : u32_min(split, block->split);
	window->sums.by_strip = BUFFER_ITEMS(&window->products, double);
	window->sums.between = BUFFER_ITEMS(&window->before, double);
	window->sums.totals = block->totals;
	if (xpcs_tau_correlate(&plan, events, block->split, cpu_level(), &block->carry,
	                       &window->sums, err) < 0)
		return -1;
	for (size_t i = 0; i < plan.segment_count * plan.segment_lag_count; i++)
		BUFFER_ITEMS(&window->segment_products, double)[i] += sums->segment_g2[i];
	for (size_t slot = 0; slot < events->pixels; slot += XPCS_STRIPS)
		window->group->squares += strips_total(sums->squares + slot);
	return 0;
}

int
xpcs_running_add(struct running_window *window, struct running_block *block,
                 const struct buffer *records, const struct xpcs_event_tables *tables,
                 struct error *err)
{
	const struct tau_plan *plan = window->plan;
	struct block *events = &window->block;
	const struct running_block *next = block->next;

	memory_prefetch(next, next != NULL ? offsetof(struct running_block,
	                                              carry.levels[tau_fresh_levels(plan)])
	                                   : 0);
	if (xpcs_block_copy(events, &block->tail, 0, err) < 0)
		return -1;
	for (size_t i = 0, count = BUFFER_COUNT(records, struct kv_record); i < count; i++) {
		const struct kv_record *record = BUFFER_ITEMS(records, struct kv_record) + i;

		if (i + 1 < count)
			memory_prefetch(record[1].bytes, record[1].size);
		if (xpcs_block_add(events, record, tables, err) < 0)
			return -1;
	}
	memory_prefetch(block->totals, sizeof block->totals);
	block->events += block_events(events) - block_events(&block->tail);
	if (xpcs_block_settle(events, plan->frames, plan->gaps, err) < 0)
		return -1;
	apply_masks(window, block);
	xpcs_block_add_series(events, plan->since, window->intensity);
	if (next != NULL) {
		memory_prefetch(next->tail.slots.data, next->tail.slots.size);
		memory_prefetch(next->tail.values.data, next->tail.values.size);
		memory_prefetch(next->tail.bursts.data, next->tail.bursts.size);
		block->carry.next = &next->carry;
	}
	if (correlate(window, block, err) < 0)
		return -1;
	const uint32_t top = u32_max(block->split, 1) - 1, points = plan->frames >> top,
		       kept = block->split > 0 ? u32_min(points, 2 * plan->dpl) : 0;
	return xpcs_block_copy(&block->tail, events, (points - kept) << top, err);
}

/* The strips' totals in all frames before a point. */
static const double *
before_point(const struct running_window *window, uint32_t level, uint32_t point)
{
	const struct tau_plan *plan = window->plan;

	if (point << level < plan->since)
		return mark_of(window->group, plan->dpl, level, point);
	return BUFFER_ITEMS(&window->before, double) +
	       (size_t)plan->cut_at[(point << level) - plan->since] * XPCS_STRIPS;
}

/* Add the factors of the pairs that belong to `points` and end in the window. */
ALWAYS_INLINE void
add_factors_loop(const struct running_window *window, uint32_t level, uint32_t step,
                 struct xpcs_span points, struct strip_moments *sums)
{
	const struct tau_plan *plan = window->plan;
	const uint32_t end = tau_earlier_points(plan, level, step, points).end;

	for (uint32_t at = u32_max(points.first + step, plan->since >> level) - step, count;
	     at < end; at += count) {
		count = xpcs_tau_pairs_alike(plan, level, step, (struct xpcs_span){at, end});
		for (uint32_t side = 0; side < 2; side++) {
			const double *from = before_point(window, level, at + side * step),
				     *to = before_point(window, level, at + side * step + count);
			double *restrict own = side == 0 ? sums->past : sums->future;
			const double partner =
				xpcs_tau_good_share(plan, level, at + (1 - side) * step);

			for (size_t strip = 0; strip < XPCS_STRIPS; strip++)
				own[strip] += partner * (to[strip] - from[strip]);
		}
	}
}

VECTORIZED(add_factors,
           (const struct running_window *window, uint32_t level, uint32_t step,
            struct xpcs_span points, struct strip_moments *sums),
           (window, level, step, points, sums))

static void
add_to_segments(const struct running_window *window)
{
	const struct tau_plan *plan = window->plan;
	struct tau_moments *sums = BUFFER_ITEMS(&window->group->segment_lags, struct tau_moments);
	const size_t lags = size_clamp(fresh_lags(plan), 0, plan->segment_lag_count);

	for (size_t i = 0; i < lags; i++) {
		const struct tau_lag *lag = &plan->lags[i];
		const uint32_t earliest = u32_max(plan->since >> lag->level, lag->step) - lag->step;

		for (uint32_t segment = tau_segment_of(plan, earliest << lag->level);
		     segment <= tau_segment_of(plan, plan->frames - 1); segment++) {
			const size_t at = segment * plan->segment_lag_count + i;
			struct strip_moments factors = {0};

			add_factors(window, lag->level, lag->step,
			            tau_segment_points(plan, segment, lag->level), &factors);
			sums[at].g2 += BUFFER_ITEMS(&window->segment_products, double)[at];
			sums[at].past += strips_total(factors.past);
			sums[at].future += strips_total(factors.future);
		}
	}
}

/* A pixel's past cannot be taken out of the sums, so take out the past of an average one. */
static void
allow_for_late_masks(const struct running_window *window)
{
	struct running_group *group = window->group;
	struct buffer *sums[] = {&group->strips.lags, &group->marks, &group->segments,
	                         &group->segment_lags};
	const double share =
		(double)window->pixels / (double)(window->pixels + window->masked_late);

	group->squares *= share;
	for (size_t kind = 0; kind < COUNT_OF(sums); kind++)
		for (size_t i = 0; i < BUFFER_COUNT(sums[kind], double); i++)
			BUFFER_ITEMS(sums[kind], double)[i] *= share;
}

void
xpcs_running_end(struct running_window *window)
{
	const struct tau_plan *plan = window->plan;
	const struct running_group *group = window->group;
	double *before = BUFFER_ITEMS(&window->before, double);

	if (window->masked_late > 0)
		allow_for_late_masks(window);
	memcpy(before, mark_of(group, plan->dpl, 0, plan->since), XPCS_STRIPS * sizeof *before);
	for (size_t i = XPCS_STRIPS; i < plan->cut_count * XPCS_STRIPS; i++)
		before[i] += before[i - XPCS_STRIPS];
	for (size_t i = 0; i < fresh_lags(plan); i++) {
		for (size_t strip = 0; strip < XPCS_STRIPS; strip++)
			lag_sums(group, i)->g2[strip] +=
				BUFFER_ITEMS(&window->products, double)[i * XPCS_STRIPS + strip];
		add_factors(window, plan->lags[i].level, plan->lags[i].step,
		            (struct xpcs_span){0, plan->frames}, lag_sums(group, i));
	}
	for (uint32_t segment = tau_segment_of(plan, plan->since);
	     segment < plan->segment_count && tau_segment_start(plan, segment) < plan->frames;
	     segment++) {
		struct strip_moments totals = {0};

		add_factors(window, 0, 0, tau_segment_points(plan, segment, 0), &totals);
		BUFFER_ITEMS(&group->segments, double)[segment] += strips_total(totals.past);
	}
	add_to_segments(window);
	for (uint32_t level = 0; level < tau_fresh_levels(plan); level++) {
		const uint32_t last = plan->frames >> level;

		for (uint32_t point = u32_max((plan->since >> level) + 1,
		                              last - u32_min(last, 2 * plan->dpl));
		     point <= last; point++)
			memcpy(mark_of(group, plan->dpl, level, point),
			       before_point(window, level, point), XPCS_STRIPS * sizeof *before);
	}
}

double
xpcs_running_total(const struct running_group *group, const struct tau_plan *plan)
{
	return strips_total(mark_of(group, plan->dpl, 0, plan->frames));
}

/* From sums of points to means per frame; 0 for a lag whose pairs are all bad. */
static struct tau_moments
mean_of(struct tau_moments sums, double pairs, uint32_t level)
{
	const double size = 1U << level, factor = pairs > 0 ? 1 / (pairs * size) : 0;

	return (struct tau_moments){sums.g2 * (factor / size), sums.past * factor,
	                            sums.future * factor, 0, 0};
}

void
xpcs_running_means(const struct running_group *group, const struct tau_plan *plan,
                   struct tau_moments *lags, struct tau_moments *segment_lags)
{
	for (size_t i = 0; i < plan->lag_count; i++) {
		const struct strip_moments *sums = lag_sums(group, i);

		lags[i] = mean_of((struct tau_moments){strips_total(sums->g2),
		                                       strips_total(sums->past),
		                                       strips_total(sums->future), 0, 0},
		                  plan->lags[i].pairs, plan->lags[i].level);
	}
	for (size_t i = 0; i < plan->segment_count * plan->segment_lag_count; i++) {
		const struct tau_lag *lag = &plan->lags[i % plan->segment_lag_count];
		const struct xpcs_span points = tau_segment_points(
			plan, (uint32_t)(i / plan->segment_lag_count), lag->level);

		segment_lags[i] = mean_of(BUFFER_ITEMS(&group->segment_lags, struct tau_moments)[i],
		                          xpcs_tau_count_pairs(plan, lag->level, lag->step, points),
		                          lag->level);
	}
}

void
xpcs_running_block_free(struct running_block *block)
{
	xpcs_block_free(&block->tail);
	xpcs_tau_carry_free(&block->carry);
}

void
xpcs_running_group_free(struct running_group *group)
{
	buffer_free(&group->strips.lags);
	buffer_free(&group->marks);
	buffer_free(&group->segments);
	buffer_free(&group->segment_lags);
}

void
xpcs_running_window_free(struct running_window *window)
{
	xpcs_block_free(&window->block);
	xpcs_tau_sums_free(&window->sums);
	buffer_free(&window->before);
	buffer_free(&window->products);
	buffer_free(&window->segment_products);
}
