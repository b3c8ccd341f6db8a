#include "xpcs/corr/running.h"

#include <stdlib.h>

#include "base/memory.h"

/* Sums never move, and new ones are first touched by the threads that fill them. */
static int
extend(struct buffer *chunks, size_t block_count, size_t lag_count, struct error *err)
{
	const size_t count = BUFFER_COUNT(chunks, struct running_chunk);
	const size_t first =
		count > 0 ? BUFFER_ITEMS(chunks, struct running_chunk)[count - 1].end_lag : 0;

	if (first >= lag_count)
		return 0;
	struct running_chunk *chunk = buffer_extend(chunks, sizeof *chunk);
	if (chunk == NULL)
		return error_memory(err);
	*chunk = (struct running_chunk){
		first, lag_count,
		memory_zeros(block_count * (lag_count - first) * XPCS_BLOCK, sizeof(float), err)};
	return chunk->rows == NULL ? -1 : 0;
}

int
running_prepare(struct running_sums *running, size_t lag_count, bool gaps, struct error *err)
{
	if (gaps && (extend(&running->past, running->block_count, lag_count, err) < 0 ||
	             extend(&running->future, running->block_count, lag_count, err) < 0))
		return -1;
	return extend(&running->g2, running->block_count, lag_count, err);
}

static float *
row_of(const struct buffer *chunks, size_t lag, size_t index)
{
	const struct running_chunk *chunk = BUFFER_ITEMS(chunks, struct running_chunk);

	while (lag >= chunk->end_lag)
		chunk++;
	return chunk->rows +
	       (index * (chunk->end_lag - chunk->first_lag) + lag - chunk->first_lag) * XPCS_BLOCK;
}

ALWAYS_INLINE void
pool_row(float *restrict kept, double *restrict fresh)
{
	for (size_t slot = 0; slot < XPCS_BLOCK; slot++) {
		fresh[slot] += kept[slot];
		kept[slot] = (float)fresh[slot];
	}
}

TARGET_AVX2 static void
pool_row_avx2(float *kept, double *fresh)
{
	pool_row(kept, fresh);
}

/* Leave the total of the kept and the fresh sums in both. */
static void
pool(const struct buffer *rows, size_t index, const struct block *block, size_t lags, double *fresh)
{
	void (*const add)(float *, double *) = cpu_level() >= CPU_AVX2 ? pool_row_avx2 : pool_row;

	for (size_t lag = 0; lag < lags; lag++) {
		float *kept = row_of(rows, lag, index);

		for (size_t slot = 0; block->masked_count > 0 && slot < block->pixels; slot++)
			kept[slot] = block->masked[slot] ? 0 : kept[slot];
		add(kept, fresh + lag * TAU_ROW);
	}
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
running_update(const struct running_sums *running, size_t index, struct block *block,
               const struct tau_plan *plan, struct tau_sums *sums, struct error *err)
{
	if (block->extreme)
		return error_set(err,
		                 "running sums need values between 1e-18 and 1e10; use xpcs-corr");
	if (block_settle(block, plan->frames, plan->gaps, err) < 0 ||
	    tau_correlate(plan, block, tau_choose_split(plan, block, cpu_level()), cpu_level(),
	                  sums, err) < 0)
		return -1;
	pool(&running->g2, index, block, plan->lag_count, sums->g2);
	if (plan->gaps->size > 0) {
		pool(&running->past, index, block, plan->lag_count, sums->past);
		pool(&running->future, index, block, plan->lag_count, sums->future);
	}
	coarsen(block, plan);
	return 0;
}

/* Without gaps IP and IF follow from the kept events; with them they must be carried along. */
int
running_expect_gaps(const struct running_sums *running, size_t index, const struct block *block,
                    const struct tau_plan *plan, struct tau_sums *sums, struct error *err)
{
	if (tau_correlate(plan, block, tau_choose_split(plan, block, cpu_level()), cpu_level(),
	                  sums, err) < 0)
		return -1;
	for (size_t lag = 0; lag < plan->lag_count; lag++) {
		const double frames = plan->lags[lag].pairs * (1U << plan->lags[lag].level);

		for (size_t slot = 0; slot < block->pixels; slot++) {
			double means[3];

			tau_pixel_means(plan, sums, lag, slot, means);
			row_of(&running->past, lag, index)[slot] = (float)(means[1] * frames);
			row_of(&running->future, lag, index)[slot] = (float)(means[2] * frames);
		}
	}
	return 0;
}

static void
free_chunks(struct buffer *chunks)
{
	for (size_t i = 0; i < BUFFER_COUNT(chunks, struct running_chunk); i++)
		free(BUFFER_ITEMS(chunks, struct running_chunk)[i].rows);
	buffer_free(chunks);
}

void
running_free(struct running_sums *running)
{
	free_chunks(&running->g2);
	free_chunks(&running->past);
	free_chunks(&running->future);
}
