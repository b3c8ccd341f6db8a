/*
 * The kernel that visits every pixel at every point, with a vector across pixels.
 * Each level keeps a tile of points behind a few earlier ones, and hands the sums
 * of its pairs of points up to the next, so its memory does not grow with the run.
 */
#include "base/bounds.h"
#include "xpcs/corr/rows.h"

enum { TILE = 64 };

struct level {
	float *tile;      /* `history` rows lie before it; zeros at the start of the run */
	uint32_t first;   /* the tile's first point */
	uint32_t count;   /* of points in it */
	uint32_t segment; /* that the last points lay in */
};

struct cascade {
	const struct tau_plan *plan;
	const struct row_kernels *kernels;
	const struct block *block;
	struct tau_sums *sums;
	size_t width;
	uint32_t history;
	struct level levels[TAU_LEVELS_MAX];
};

static float *
row_of(const struct level *level, uint32_t point)
{
	return level->tile + (point - level->first) * TAU_ROW;
}

/* Of the products whose later points are first..end - 1, those not wholly in the segment. */
static double
products_outside(const struct cascade *cascade, const struct level *level, struct xpcs_span segment,
                 uint32_t first, uint32_t end, uint32_t step)
{
	const uint32_t inside_first =
		u32_min(end, segment.first + step > first ? segment.first + step : first);
	const uint32_t inside_end =
		u32_min(end, segment.end > inside_first ? segment.end : inside_first);
	double outside = 0;

	if (first < inside_first)
		outside += cascade->kernels->dot(row_of(level, first), inside_first - first,
		                                 cascade->width, step);
	if (inside_end < end)
		outside += cascade->kernels->dot(row_of(level, inside_end), end - inside_end,
		                                 cascade->width, step);
	return outside;
}

/* Add the products whose later points are first..end - 1, which start in one segment. */
static void
add_products(struct cascade *cascade, uint32_t number, uint32_t first, uint32_t end)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	const uint32_t step_end = u32_min(2 * plan->dpl + 1, plan->frames >> number);
	double *segment_g2 = cascade->sums->segment_g2 + level->segment * plan->segment_lag_count;

	for (uint32_t step = tau_first_step(plan, number); step < step_end; step += ROWS_STEPS) {
		const uint32_t steps = u32_min(ROWS_STEPS, step_end - step);
		const size_t lag = tau_index(plan, number, step);
		double totals[ROWS_STEPS];

		cascade->kernels->products(row_of(level, first), end - first, cascade->width, step,
		                           steps, cascade->sums->g2 + lag * TAU_ROW, totals);
		for (uint32_t k = 0; k < steps && lag + k < plan->segment_lag_count; k++)
			segment_g2[lag + k] +=
				totals[k] -
				products_outside(cascade, level,
			                         tau_segment_points(plan, level->segment, number),
			                         first, end, step + k);
	}
}

static void
add_products_by_segment(struct cascade *cascade, uint32_t number)
{
	const struct tau_plan *plan = cascade->plan;
	struct level *level = &cascade->levels[number];
	const bool segmented =
		tau_index(plan, number, tau_first_step(plan, number)) < plan->segment_lag_count;
	const uint32_t end = level->first + level->count;

	for (uint32_t first = level->first; first < end;) {
		const uint32_t next_segment =
			segmented ? tau_segment_points(plan, level->segment + 1, number).first
				  : end;

		if (first < next_segment)
			add_products(cascade, number, first, u32_min(end, next_segment));
		first = u32_min(end, next_segment);
		level->segment += first < end;
	}
}

/* With gaps: sum each point, weighted by the good share of its partner. */
static void
add_factors(struct cascade *cascade, uint32_t number)
{
	const struct tau_plan *plan = cascade->plan;
	const struct level *level = &cascade->levels[number];
	float goodness[2 * TAU_DPL_MAX + TILE], *good = goodness + 2 * plan->dpl;

	for (int64_t i = -2 * (int64_t)plan->dpl; i < level->count; i++)
		good[i] = level->first + i < 0
		                  ? 0
		                  : xpcs_tau_good_share(plan, number, (uint32_t)(level->first + i));
	for (uint32_t step = tau_first_step(plan, number);
	     step <= 2 * plan->dpl && step < plan->frames >> number; step++) {
		const size_t row = tau_index(plan, number, step) * TAU_ROW;

		cascade->kernels->weigh(level->tile - step * TAU_ROW, good, level->count,
		                        cascade->width, cascade->sums->past + row);
		cascade->kernels->weigh(level->tile, good - step, level->count, cascade->width,
		                        cascade->sums->future + row);
	}
}

static void
correlate_tile(struct cascade *cascade, uint32_t number)
{
	if (cascade->plan->gaps->size > 0)
		add_factors(cascade, number);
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
static void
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

/* Use up the lowest tile, and each above it that is then full; at the end, all of them. */
static void
drain(struct cascade *cascade, uint32_t split, bool last)
{
	for (uint32_t number = split; number < tau_level_count(cascade->plan); number++) {
		struct level *level = &cascade->levels[number], *above = level + 1;

		if (level->count < TILE && !last)
			return;
		correlate_tile(cascade, number);
		if (number + 1 < cascade->plan->levels) {
			cascade->kernels->join(level->tile, level->count / 2, cascade->width,
			                       above->tile + above->count * TAU_ROW);
			above->count += level->count / 2;
		}
		if (!last)
			advance(cascade, level);
	}
}

static void
run_from_start(struct cascade *cascade, uint32_t split)
{
	struct level *lowest = &cascade->levels[split];
	const uint32_t points = cascade->plan->frames >> split;
	size_t cut = 0;

	for (uint32_t first = 0; first < points; first += TILE) {
		lowest->count = u32_min(TILE, points - first);
		fill_rows(cascade->block, split, first, lowest->count, lowest->tile);
		if (split == 0 && cascade->plan->cut_count > 0)
			cut = add_between_cuts(cascade, cut);
		drain(cascade, split, first + TILE >= points);
	}
}

/* In mid-run the levels start at different frames, so each takes its points from the events. */
static void
resume_level(struct cascade *cascade, uint32_t number)
{
	const struct tau_plan *plan = cascade->plan;
	struct level *level = &cascade->levels[number];
	const uint32_t points = plan->frames >> number, first = plan->since >> number,
		       earlier = u32_min(first, 2 * plan->dpl);

	level->first = first;
	if (first < points)
		fill_rows(cascade->block, number, first - earlier, earlier,
		          level->tile - earlier * TAU_ROW);
	while (level->first < points) {
		level->count = u32_min(TILE, points - level->first);
		fill_rows(cascade->block, number, level->first, level->count, level->tile);
		correlate_tile(cascade, number);
		if (level->count < TILE)
			break;
		advance(cascade, level);
	}
}

int
xpcs_tau_dense(const struct tau_plan *plan, const struct block *block, uint32_t split,
               enum cpu_level cpu, struct tau_sums *sums, struct error *err)
{
	struct cascade cascade = {
		.plan = plan,
		.kernels = xpcs_rows_kernels(cpu),
		.block = block,
		.sums = sums,
		.width = (block->pixels + ROWS_LANES - 1) / ROWS_LANES * ROWS_LANES,
		.history = u32_min(2 * plan->dpl, plan->frames) + ROWS_STEPS - 1,
	};
	const uint32_t levels = tau_level_count(plan);
	const size_t per_level = (size_t)(cascade.history + TILE) * TAU_ROW;
	float *rows = buffer_array(&sums->rows, (levels - split) * per_level + 16, sizeof *rows);

	if (rows == NULL)
		return error_memory(err);
	rows += -(uintptr_t)rows % 64 / sizeof *rows;
	for (uint32_t number = split; number < levels; number++) {
		memset(rows, 0, cascade.history * TAU_ROW * sizeof *rows);
		cascade.levels[number].tile = rows + cascade.history * TAU_ROW;
		if (plan->since > 0)
			resume_level(&cascade, number);
		else
			rows += per_level;
	}
	if (plan->since == 0)
		run_from_start(&cascade, split);
	return 0;
}
