/*
 * The kernel that visits every pixel at every point, with a vector across pixels.
 * Each level keeps a tile of points behind a few earlier ones, and hands the sums
 * of its pairs of points up to the next, so its memory does not grow with the run.
 */
#include <float.h>

#include "base/memory.h"
#include "xpcs/corr/rows.h"

enum { TILE = 64 };

struct level {
	float *tile;    /* `history` rows lie before it; zeros at the start of the run */
	uint32_t first; /* the tile's first point */
	uint32_t count; /* of points in it */
};

struct cascade {
	const struct tau_plan *plan;
	const struct row_kernels *kernels;
	const struct block *block;
	struct tau_sums *sums;
	const struct tau_carry *carry; /* NULL unless the run goes on */
	size_t width;
	uint32_t level_end;
	uint32_t history;
	struct level levels[TAU_LEVELS_MAX];
};

static float *
row_of(const struct level *level, uint32_t point)
{
	return level->tile + (point - level->first) * TAU_ROW;
}

/*
 * Of the products whose `later` points start in a segment, the sum of those that do not belong
 * to it.  Those that belong to an earlier age are added there.
 */
static double
move_outsiders(const struct cascade *cascade, uint32_t number, uint32_t segment,
               struct xpcs_span later, uint32_t step)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	const struct xpcs_span own = tau_segment_points(plan, segment, number);
	const uint32_t inside_first = u32_min(later.end, u32_max(own.first + step, later.first));
	const uint32_t inside_end = u32_min(later.end, u32_max(own.end, inside_first));
	double *by_age = cascade->sums->segment_g2 + tau_index(plan, number, step), outside = 0;

	for (uint32_t point = u32_max(later.first, step); point < inside_first; point++) {
		const double product =
			cascade->kernels->dot(row_of(level, point), 1, cascade->width, step);

		if (plan->aged)
			by_age[tau_segment_of(plan, (point - step) << number) *
			       plan->segment_lag_count] += product;
		outside += product;
	}
	if (inside_end < later.end)
		outside += cascade->kernels->dot(row_of(level, inside_end), later.end - inside_end,
		                                 cascade->width, step);
	return outside;
}

/* Add the products whose `later` points start in one segment. */
static void
add_products(struct cascade *cascade, uint32_t number, uint32_t segment, struct xpcs_span later)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	const uint32_t step_end = u32_min(2 * plan->dpl + 1, plan->frames >> number);
	double *segment_g2 = cascade->sums->segment_g2 + segment * plan->segment_lag_count;

	for (uint32_t step = tau_first_step(plan, number); step < step_end; step += ROWS_STEPS) {
		const uint32_t steps = u32_min(ROWS_STEPS, step_end - step);
		const size_t lag = tau_index(plan, number, step);
		double totals[ROWS_STEPS];

		cascade->kernels->products(row_of(level, later.first), later.end - later.first,
		                           cascade->width, step, steps,
		                           cascade->sums->g2 + lag * TAU_ROW, totals);
		for (uint32_t k = 0; k < steps && lag + k < plan->segment_lag_count; k++) {
			const double outside =
				move_outsiders(cascade, number, segment, later, step + k);

			/* What rounding leaves of a difference is no product. */
			if (fabs(totals[k] - outside) > FLT_EPSILON * fabs(outside))
				segment_g2[lag + k] += totals[k] - outside;
		}
	}
}

static void
add_products_by_segment(struct cascade *cascade, uint32_t number)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	const bool segmented =
		tau_index(plan, number, tau_first_step(plan, number)) < plan->segment_lag_count;
	const uint32_t end = level->first + level->count;

	for (uint32_t first = level->first, next; first < end; first = next) {
		const uint32_t segment = segmented ? tau_segment_of(plan, first << number) : 0;

		next = segmented ? u32_min(end, tau_segment_points(plan, segment + 1, number).first)
		                 : end;
		add_products(cascade, number, segment, (struct xpcs_span){first, next});
	}
}

/* Whether all the partners of a point are wholly good.  `good` is at that point's share. */
static bool
has_good_partners(const float *good, int direction, struct xpcs_span steps)
{
	for (uint32_t step = steps.first; step < steps.end; step++)
		if (good[direction * (int)step] != 1)
			return false;
	return true;
}

/*
 * Sum each point, weighted by the good share of its later (`direction` 1) or earlier (-1) partner.
 * Most points weigh 1 at every lag, and are summed only once.
 */
static void
add_factors(const struct cascade *cascade, uint32_t number, const float *good, int direction,
            double *sums)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	const struct xpcs_span steps = {tau_first_step(plan, number),
	                                u32_min(2 * plan->dpl + 1, plan->frames >> number)};
	_Alignas(64) double shared[XPCS_BLOCK] = {0};

	for (uint32_t first = 0, end = 0; steps.first < steps.end && first < level->count;
	     first = end) {
		const bool plain = has_good_partners(good + first, direction, steps);

		while (end < level->count &&
		       has_good_partners(good + end, direction, steps) == plain)
			end++;
		for (uint32_t step = steps.first; step < (plain ? steps.first + 1 : steps.end);
		     step++)
			cascade->kernels->weigh(
				level->tile + first * TAU_ROW, good + first + direction * (int)step,
				end - first, cascade->width,
				plain ? shared : sums + tau_index(plan, number, step) * TAU_ROW);
	}
	for (uint32_t step = steps.first; step < steps.end; step++)
		for (size_t slot = 0; slot < cascade->width; slot++)
			sums[tau_index(plan, number, step) * TAU_ROW + slot] += shared[slot];
}

/* With gaps, IP and IF do not follow from the sums before the cuts. */
static void
add_both_factors(const struct cascade *cascade, uint32_t number)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	const int64_t reach = 2 * (int64_t)plan->dpl;
	float goodness[4 * TAU_DPL_MAX + TILE], *good = goodness + reach;

	for (int64_t i = -reach; i < level->count + reach; i++)
		good[i] = level->first + i < 0 || level->first + i >= plan->frames >> number
		                  ? 0
		                  : xpcs_tau_good_share(plan, number, (uint32_t)(level->first + i));
	add_factors(cascade, number, good, 1, cascade->sums->past);
	add_factors(cascade, number, good, -1, cascade->sums->future);
}

static void
correlate_tile(struct cascade *cascade, uint32_t number)
{
	if (cascade->plan->gaps->size > 0)
		add_both_factors(cascade, number);
	add_products_by_segment(cascade, number);
}

static void
advance(const struct cascade *cascade, struct level *level)
{
	float *earlier = level->tile - cascade->history * TAU_ROW;

	memmove(earlier, earlier + TILE * TAU_ROW, cascade->history * TAU_ROW * sizeof(float));
	level->first += TILE;
	level->count = 0;
}

/* Set `count` rows to a level's points from `first` on. */
__attribute__((noinline)) static void
fill_rows(const struct block *block, uint32_t number, uint32_t first, uint32_t count, float *rows)
{
	const struct burst *end = xpcs_block_bursts_from(block, (first + count) << number);

	memset(rows, 0, count * TAU_ROW * sizeof *rows);
	for (const struct burst *burst = xpcs_block_bursts_from(block, first << number);
	     burst < end; burst++) {
		const uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t) + burst->start;
		const float *values = BUFFER_ITEMS(&block->values, float) + burst->start;
		float *row = rows + ((burst->frame >> number) - first) * TAU_ROW;

		for (size_t i = 0, events = burst->count; i < events; i++)
			row[slots[i]] += values[i];
	}
}

static size_t
add_between_cuts(struct cascade *cascade, size_t cut)
{
	const struct level *level = cascade->levels;
	const uint32_t *cuts = cascade->plan->cuts, end = level->first + level->count;

	for (uint32_t first = level->first; first < end; first = u32_min(end, cuts[cut])) {
		cut += cuts[cut] <= first;
		cascade->kernels->add(row_of(level, first), u32_min(end, cuts[cut]) - first,
		                      cascade->width, cascade->sums->before + cut * TAU_ROW,
		                      cascade->sums->squares);
	}
	return cut;
}

static float *
carried_row(const struct tau_carry *carry, uint32_t dpl, uint32_t number, uint32_t point)
{
	return carry->points[number] + (size_t)(point % (2 * dpl)) * XPCS_BLOCK;
}

/* Keep a tile's last points for the next window. */
static void
carry_out(const struct cascade *cascade, uint32_t number)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	const uint32_t points = plan->frames >> number;

	for (uint32_t point = u32_max(level->first, points - u32_min(points, 2 * plan->dpl));
	     point < level->first + level->count; point++)
		memcpy(carried_row(cascade->carry, plan->dpl, number, point), row_of(level, point),
		       cascade->width * sizeof(float));
}

/* Fill the rows before a level's first tile. */
static void
carry_in(const struct cascade *cascade, uint32_t number)
{
	const struct level *level = &cascade->levels[number];
	const uint32_t dpl = cascade->plan->dpl;
	const uint32_t known = cascade->carry != NULL ? u32_min(level->first, 2 * dpl) : 0;

	memset(level->tile - cascade->history * TAU_ROW, 0,
	       (cascade->history - known) * TAU_ROW * sizeof(float));
	for (uint32_t back = known; back > 0; back--)
		memcpy(level->tile - back * TAU_ROW,
		       carried_row(cascade->carry, dpl, number, level->first - back),
		       cascade->width * sizeof(float));
}

/* Use up the lowest tile, and each above it that is then full; at the end, all of them. */
static void
drain(struct cascade *cascade, uint32_t split, bool last)
{
	for (uint32_t number = split; number < cascade->level_end; number++) {
		struct level *level = &cascade->levels[number], *above = level + 1;
		/* A window may start with the second point of a pair. */
		const uint32_t odd = level->first % 2, joined = (odd + level->count) / 2;

		if (level->count < TILE && !last)
			return;
		correlate_tile(cascade, number);
		if (number + 1 < cascade->level_end) {
			cascade->kernels->join(level->tile - odd * TAU_ROW, joined, cascade->width,
			                       above->tile + above->count * TAU_ROW);
			above->count += joined;
		}
		if (cascade->carry != NULL && cascade->plan->frames < cascade->plan->length)
			carry_out(cascade, number);
		if (!last)
			advance(cascade, level);
	}
}

static void
run_cascade(struct cascade *cascade, uint32_t split)
{
	struct level *lowest = &cascade->levels[split];
	const uint32_t points = cascade->plan->frames >> split;
	size_t cut = 0;

	for (uint32_t first = lowest->first; first < points; first += TILE) {
		lowest->count = u32_min(TILE, points - first);
		fill_rows(cascade->block, split, first, lowest->count, lowest->tile);
		if (split == 0)
			cut = add_between_cuts(cascade, cut);
		drain(cascade, split, first + TILE >= points);
	}
}

int
xpcs_tau_carry_from(struct tau_carry *carry, const struct tau_plan *plan, const struct block *block,
                    uint32_t split, struct error *err)
{
	for (uint32_t number = split; plan->frames >> number > 0; number++) {
		const uint32_t points = plan->since >> number;
		float row[TAU_ROW];

		if (carry->points[number] != NULL || (points == 0 && plan->frames == plan->length))
			continue;
		if ((carry->points[number] = memory_zeros(2 * (size_t)plan->dpl * XPCS_BLOCK,
		                                          sizeof(float), err)) == NULL)
			return -1;
		for (uint32_t point = points - u32_min(points, 2 * plan->dpl); point < points;
		     point++) {
			fill_rows(block, number, point, 1, row);
			memcpy(carried_row(carry, plan->dpl, number, point), row,
			       XPCS_BLOCK * sizeof *row);
		}
	}
	return 0;
}

int
xpcs_tau_dense(const struct tau_plan *plan, const struct block *block, uint32_t split,
               enum cpu_level cpu, const struct tau_carry *carry, struct tau_sums *sums,
               struct error *err)
{
	struct cascade cascade = {
		.plan = plan,
		.kernels = xpcs_rows_kernels(cpu),
		.block = block,
		.sums = sums,
		.carry = carry,
		.width = (block->pixels + ROWS_LANES - 1) / ROWS_LANES * ROWS_LANES,
		/* A level that has no lags yet will need its points later. */
		.level_end = carry == NULL ? tau_level_count(plan) : tau_fresh_levels(plan),
		.history = u32_min(2 * plan->dpl, plan->frames) + ROWS_STEPS - 1,
	};
	const size_t per_level = (size_t)(cascade.history + TILE) * TAU_ROW;

	if (split >= cascade.level_end)
		return 0;
	float *rows = buffer_array(&sums->rows, (cascade.level_end - split) * per_level + 16,
	                           sizeof *rows);
	if (rows == NULL)
		return error_memory(err);
	rows += -(uintptr_t)rows % 64 / sizeof *rows;
	for (uint32_t number = split; number < cascade.level_end; number++, rows += per_level) {
		cascade.levels[number] =
			(struct level){rows + cascade.history * TAU_ROW, plan->since >> number, 0};
		carry_in(&cascade, number);
	}
	run_cascade(&cascade, split);
	return 0;
}
