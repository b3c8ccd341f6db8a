/*
 * The kernel that visits every pixel at every point, with a vector across pixels.
 * Each level keeps a tile of points, and hands the sums of its pairs of points up
 * to the next, so its memory does not grow with the run.
 */
#include <float.h>

#include "base/memory.h"
#include "xpcs/corr/tile.h"

struct cascade {
	const struct tau_plan *plan;
	struct tau_sums *sums;
	struct tau_carry *carry; /* NULL unless the run comes in windows */
	uint32_t split, level_end;
	struct tile_frame frame;
	struct tile tiles[TAU_LEVELS_MAX];
};

static struct xpcs_span
steps_of(const struct tau_plan *plan, uint32_t level)
{
	return (struct xpcs_span){tau_first_step(plan, level),
	                          u32_min(2 * plan->dpl + 1, plan->frames >> level)};
}

/*
 * Of the products whose `later` points start in a segment, the sum of those that do not belong
 * to it.  Those that belong to an earlier age are added there.
 */
static double
move_outsiders(const struct cascade *cascade, const struct tile *tile, struct xpcs_span own,
               struct xpcs_span later, uint32_t step)
{
	const struct tau_plan *plan = cascade->plan;
	const uint32_t inside_first = u32_min(later.end, u32_max(own.first + step, later.first));
	const uint32_t inside_end = u32_min(later.end, u32_max(own.end, inside_first));
	double *by_age = cascade->sums->segment_g2 + tau_index(plan, tile->level, step),
	       outside = 0;

	for (uint32_t point = u32_max(later.first, step), end; point < inside_first; point = end) {
		end = plan->aged ? point + 1 : inside_first;
		const double product = xpcs_tile_dot(tile, (struct xpcs_span){point, end}, step);

		if (plan->aged)
			by_age[tau_segment_of(plan, (point - step) << tile->level) *
			       plan->segment_lag_count] += product;
		outside += product;
	}
	if (inside_end < later.end)
		outside += xpcs_tile_dot(tile, (struct xpcs_span){inside_end, later.end}, step);
	return outside;
}

/* Add the products whose `later` points start in one segment. */
static void
add_segment(const struct cascade *cascade, const struct tile *tile, uint32_t segment,
            struct xpcs_span later, struct tile_products *products)
{
	const struct tau_plan *plan = cascade->plan;
	double *segment_g2 = cascade->sums->segment_g2 + segment * plan->segment_lag_count;
	double totals[ROWS_STEPS];

	xpcs_tile_multiply(tile, later, products, totals);
	for (uint32_t k = 0; k < products->steps && products->lag + k < plan->segment_lag_count;
	     k++) {
		const double outside = move_outsiders(
			cascade, tile, tau_segment_points(plan, segment, tile->level), later,
			products->step + k);

		/* What rounding leaves of a difference is no product. */
		if (fabs(totals[k] - outside) > FLT_EPSILON * fabs(outside))
			segment_g2[products->lag + k] += totals[k] - outside;
	}
}

static void
add_products(const struct cascade *cascade, const struct tile *tile)
{
	const struct tau_plan *plan = cascade->plan;
	const uint32_t level = tile->level, end = tile->first + tile->count;
	const struct xpcs_span steps = steps_of(plan, level);
	struct tile_products products;

	products.sums = cascade->sums;
	products.waiting = false;
	for (products.step = steps.first; products.step < steps.end; products.step += ROWS_STEPS) {
		products.steps = u32_min(ROWS_STEPS, steps.end - products.step);
		products.lag = tau_index(plan, level, products.step);
		const bool segmented = products.lag < plan->segment_lag_count;

		for (uint32_t first = tile->first, next; first < end; first = next) {
			const uint32_t segment =
				segmented ? tau_segment_of(plan, first << level) : 0;

			next = segmented
			               ? u32_min(end,
			                         tau_segment_points(plan, segment + 1, level).first)
			               : end;
			add_segment(cascade, tile, segment, (struct xpcs_span){first, next},
			            &products);
		}
		xpcs_tile_finish_products(tile, &products);
	}
}

/* Whether all the partners of a point have the `usual` weight.  `weights` is at the point's own. */
static bool
has_usual_partners(const float *weights, int direction, struct xpcs_span steps, float usual)
{
	for (uint32_t step = steps.first; step < steps.end; step++)
		if (weights[direction * (int)step] != usual)
			return false;
	return true;
}

/*
 * Sum each point, with the weight of its later (`direction` 1) or earlier (-1) partner.
 * Most points weigh the same at every lag, and are summed only once.
 */
static void
add_factors(const struct tau_plan *plan, const struct tile *tile, const float *weights,
            int direction, double *sums)
{
	const struct xpcs_span steps = steps_of(plan, tile->level);
	const float usual = 1 - tau_share_assumed(tile->frame->block);
	_Alignas(64) double shared[XPCS_BLOCK] = {0};

	for (uint32_t first = 0, end = 0; steps.first < steps.end && first < tile->count;
	     first = end) {
		const bool plain = has_usual_partners(weights + first, direction, steps, usual);

		while (end < tile->count &&
		       has_usual_partners(weights + end, direction, steps, usual) == plain)
			end++;
		const struct xpcs_span points = {tile->first + first, tile->first + end};
		if (plain && usual != 0)
			xpcs_tile_add(tile, points, NULL, shared);
		for (uint32_t step = steps.first; !plain && step < steps.end; step++)
			xpcs_tile_add(tile, points, weights + first + direction * (int)step,
			              sums + tau_index(plan, tile->level, step) * TAU_ROW);
	}
	for (uint32_t step = steps.first; usual != 0 && step < steps.end; step++)
		for (size_t slot = 0; slot < tile->frame->width; slot++)
			sums[tau_index(plan, tile->level, step) * TAU_ROW + slot] += shared[slot];
}

/* With gaps, IP and IF do not follow from the sums before the cuts. */
static void
add_both_factors(const struct cascade *cascade, const struct tile *tile)
{
	const struct tau_plan *plan = cascade->plan;
	const uint32_t reach = 2 * plan->dpl, level = tile->level;
	const struct xpcs_span partners = {
		u32_max(tile->first, reach) - reach,
		u32_min(tile->first + tile->count + reach, plan->frames >> level)};
	const float assumed = tau_share_assumed(tile->frame->block);
	float room[4 * TAU_DPL_MAX + TILE_POINTS], *weights = room + reach;

	if (assumed != 0 &&
	    !xpcs_spans_touch(plan->gaps, partners.first << level, partners.end << level))
		return;
	memset(room, 0, (tile->count + 2 * (size_t)reach) * sizeof *room);
	for (uint32_t point = partners.first, count; point < partners.end; point += count) {
		const float weight = xpcs_tau_good_share(plan, level, point) - assumed;

		count = xpcs_tau_pairs_alike(plan, level, 0,
		                             (struct xpcs_span){point, partners.end});
		for (uint32_t i = 0; i < count; i++)
			room[point + i + reach - tile->first] = weight;
	}
	add_factors(plan, tile, weights, 1, cascade->sums->past);
	add_factors(plan, tile, weights, -1, cascade->sums->future);
}

/* The sums of single frames.  `cut` is the first that is not before the tile; returns the next. */
static size_t
add_frames(const struct cascade *cascade, size_t cut)
{
	const struct tile *tile = cascade->tiles;
	const struct tau_sums *sums = cascade->sums;
	const uint32_t *cuts = cascade->plan->cuts, end = tile->first + tile->count;

	for (uint32_t first = tile->first; first < end; first = u32_min(end, cuts[cut])) {
		cut += cuts[cut] <= first;
		const struct xpcs_span points = {first, u32_min(end, cuts[cut])};

		if (sums->by_strip != NULL)
			xpcs_tile_add_by_strip(tile, points, sums->between + cut * XPCS_STRIPS);
		else
			xpcs_tile_add(tile, points, NULL, sums->before + cut * TAU_ROW);
	}
	if (sums->by_strip != NULL)
		xpcs_tile_add(tile, (struct xpcs_span){tile->first, end}, NULL, sums->totals);
	xpcs_tile_add_squares(tile, sums->squares);
	return cut;
}

/* Use up the lowest tile, and each above it that is then full; at the end, all of them. */
static void
drain(struct cascade *cascade, bool last)
{
	const struct tau_carry *next = cascade->carry != NULL ? cascade->carry->next : NULL;

	for (uint32_t level = cascade->split; level < cascade->level_end; level++) {
		struct tile *tile = &cascade->tiles[level];

		if (tile->count < TILE_POINTS && !last)
			return;
		if (last && next != NULL)
			memory_prefetch(next->levels[level].bytes.data,
			                next->levels[level].bytes.size);
		if (cascade->plan->gaps->size > 0)
			add_both_factors(cascade, tile);
		add_products(cascade, tile);
		if (level + 1 < cascade->level_end)
			xpcs_tile_join(tile, tile + 1);
		if (!last)
			xpcs_tile_advance(tile);
	}
}

static void
run_cascade(struct cascade *cascade)
{
	struct tile *lowest = &cascade->tiles[cascade->split];
	const uint32_t points = cascade->plan->frames >> cascade->split;
	size_t cut = 0;

	for (uint32_t first = lowest->first; first < points; first += TILE_POINTS) {
		xpcs_tile_fill(lowest, u32_min(TILE_POINTS, points - first));
		if (cascade->split == 0)
			cut = add_frames(cascade, cut);
		drain(cascade, first + TILE_POINTS >= points);
	}
}

static int
carry_on(const struct tau_plan *plan, const struct tile *tile, struct tau_carry *carry,
         struct error *err)
{
	struct tile_rows *kept = &carry->levels[tile->level];

	xpcs_tile_keep(tile, u32_min(tile->first + tile->count, 2 * plan->dpl), kept);
	return buffer_check(&kept->bytes, err);
}

/* A level that the pair kernel had until now takes its last points from the block's events. */
static int
take_over(const struct cascade *cascade, uint32_t level, char *room, struct error *err)
{
	const uint32_t end = cascade->plan->since >> level;
	struct tile tile = xpcs_tile_make(&cascade->frame, level,
	                                  end - u32_min(end, 2 * cascade->plan->dpl), room);

	xpcs_tile_resume(&tile, &(struct tile_rows){0});
	for (; end - tile.first > TILE_POINTS; xpcs_tile_advance(&tile))
		xpcs_tile_fill(&tile, TILE_POINTS);
	xpcs_tile_fill(&tile, end - tile.first);
	return carry_on(cascade->plan, &tile, cascade->carry, err);
}

int
xpcs_tau_dense(const struct tau_plan *plan, const struct block *block, uint32_t split,
               enum cpu_level cpu, struct tau_carry *carry, struct tau_sums *sums,
               struct error *err)
{
	static const struct tile_rows nothing;
	struct cascade cascade;

	cascade.plan = plan;
	cascade.sums = sums;
	cascade.carry = carry;
	cascade.split = split;
	/* A level that has no lags yet will need its points later. */
	cascade.level_end = carry == NULL ? tau_level_count(plan) : tau_fresh_levels(plan);
	cascade.frame =
		(struct tile_frame){block, xpcs_count_kernels(cpu), xpcs_rows_kernels(cpu),
	                            (block->pixels + ROWS_LANES - 1) / ROWS_LANES * ROWS_LANES,
	                            u32_min(2 * plan->dpl, plan->frames) + ROWS_STEPS - 1};
	const size_t size = xpcs_tile_size(&cascade.frame);
	char *room = buffer_array(&sums->rows,
	                          (u32_max(cascade.level_end, split + 1) - split) * size + 64, 1);

	if (room == NULL)
		return error_memory(err);
	room += -(uintptr_t)room % 64;
	for (uint32_t level = split; carry != NULL && plan->since >> level > 0; level++)
		if (carry->levels[level].bytes.size == 0 &&
		    take_over(&cascade, level, room, err) < 0)
			return -1;
	if (split >= cascade.level_end)
		return 0;
	for (uint32_t level = split; level < cascade.level_end; level++, room += size) {
		cascade.tiles[level] =
			xpcs_tile_make(&cascade.frame, level, plan->since >> level, room);
		xpcs_tile_resume(&cascade.tiles[level],
		                 carry != NULL ? &carry->levels[level] : &nothing);
	}
	run_cascade(&cascade);
	for (uint32_t level = split;
	     carry != NULL && plan->frames < plan->length && level < cascade.level_end; level++)
		if (carry_on(plan, &cascade.tiles[level], carry, err) < 0)
			return -1;
	return 0;
}
