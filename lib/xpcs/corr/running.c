#include "xpcs/corr/running.h"

/* Room for every lag of the plan; new ones start at 0. */
static float *
rows_for(struct buffer *rows, const struct tau_plan *plan)
{
	const size_t more = plan->lag_count * XPCS_BLOCK * sizeof(float) - rows->size;
	void *room = buffer_extend(rows, more);

	if (room == NULL)
		return NULL;
	memset(room, 0, more);
	return BUFFER_ITEMS(rows, float);
}

ALWAYS_INLINE void
pool_rows(float *restrict kept, double *restrict fresh, size_t lags)
{
	for (size_t lag = 0; lag < lags; lag++, kept += XPCS_BLOCK, fresh += TAU_ROW) {
		for (size_t slot = 0; slot < XPCS_BLOCK; slot++) {
			fresh[slot] += kept[slot];
			kept[slot] = (float)fresh[slot];
		}
	}
}

TARGET_AVX2 static void
pool_rows_avx2(float *kept, double *fresh, size_t lags)
{
	pool_rows(kept, fresh, lags);
}

/* Leave the total of the kept and the fresh sums in both. */
static int
pool(struct buffer *rows, double *fresh, const struct block *block, const struct tau_plan *plan,
     struct error *err)
{
	float *kept = rows_for(rows, plan);

	if (kept == NULL)
		return error_memory(err);
	for (size_t slot = 0; block->masked_count > 0 && slot < block->pixels; slot++)
		for (size_t lag = 0; block->masked[slot] && lag < plan->lag_count; lag++)
			kept[lag * XPCS_BLOCK + slot] = 0;
	(cpu_level() >= CPU_AVX2 ? pool_rows_avx2 : pool_rows)(kept, fresh, plan->lag_count);
	return 0;
}

/*
 * Move each event to the start of its point on the lowest level where it is still
 * among the first or the last 2 dpl points, and join those that then coincide.
 */
static void
coarsen(struct block *block, const struct tau_plan *plan)
{
	struct burst *bursts = BUFFER_ITEMS(&block->bursts, struct burst);
	uint8_t *slots = BUFFER_ITEMS(&block->slots, uint8_t);
	float *values = BUFFER_ITEMS(&block->values, float);
	const size_t count = BUFFER_COUNT(&block->bursts, struct burst);
	const uint32_t span = 2 * plan->dpl;
	uint32_t after[XPCS_BLOCK] = {0}; /* one past the pixel's latest event */
	uint32_t early_level = 0, late_level = TAU_LEVELS_MAX - 1, events = 0;
	size_t kept = 0;

	for (size_t b = 0; b < count; b++) {
		const struct burst burst = bursts[b];

		while (burst.frame >> early_level >= span)
			early_level++;
		while (late_level > 0 &&
		       (burst.frame >> (late_level - 1)) + span >= plan->frames >> (late_level - 1))
			late_level--;
		const uint32_t level = early_level < late_level ? early_level : late_level,
			       frame = burst.frame >> level << level;

		if (kept == 0 || bursts[kept - 1].frame != frame)
			bursts[kept++] = (struct burst){frame, events, 0, 0};
		const uint32_t start = bursts[kept - 1].start;
		for (size_t i = burst.start; i < burst.start + burst.count; i++) {
			if (after[slots[i]] > start) {
				values[after[slots[i]] - 1] += values[i];
				continue;
			}
			values[events] = values[i];
			slots[events] = slots[i];
			after[slots[i]] = ++events;
		}
		bursts[kept - 1].count = events - start;
	}
	block->bursts.size = kept * sizeof *bursts;
	block->slots.size = events;
	block->values.size = events * sizeof *values;
}

int
running_update(struct running_block *running, const struct tau_plan *plan, struct tau_sums *sums,
               struct error *err)
{
	struct block *block = &running->block;

	if (block->extreme)
		return error_set(err,
		                 "running sums need values between 1e-18 and 1e10; use xpcs-corr");
	if (block_settle(block, plan->frames, plan->gaps, err) < 0 ||
	    tau_correlate(plan, block, tau_choose_split(plan, block, cpu_level()), cpu_level(),
	                  sums, err) < 0 ||
	    pool(&running->g2, sums->g2, block, plan, err) < 0)
		return -1;
	if (plan->gaps->size > 0 && (pool(&running->past, sums->past, block, plan, err) < 0 ||
	                             pool(&running->future, sums->future, block, plan, err) < 0))
		return -1;
	coarsen(block, plan);
	return 0;
}

/* Without gaps IP and IF follow from the kept events; with them they must be carried along. */
int
running_expect_gaps(struct running_block *running, const struct tau_plan *plan,
                    struct tau_sums *sums, struct error *err)
{
	float *past = rows_for(&running->past, plan), *future = rows_for(&running->future, plan);

	if (past == NULL || future == NULL)
		return error_memory(err);
	if (tau_correlate(plan, &running->block,
	                  tau_choose_split(plan, &running->block, cpu_level()), cpu_level(), sums,
	                  err) < 0)
		return -1;
	for (size_t lag = 0; lag < plan->lag_count; lag++) {
		const double frames = plan->lags[lag].pairs * (1U << plan->lags[lag].level);

		for (size_t slot = 0; slot < running->block.pixels; slot++) {
			double means[3];

			tau_pixel_means(plan, sums, lag, slot, means);
			past[lag * XPCS_BLOCK + slot] = (float)(means[1] * frames);
			future[lag * XPCS_BLOCK + slot] = (float)(means[2] * frames);
		}
	}
	return 0;
}

void
running_free(struct running_block *running)
{
	block_free(&running->block);
	buffer_free(&running->g2);
	buffer_free(&running->past);
	buffer_free(&running->future);
}
