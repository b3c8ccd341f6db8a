#include "xpcs/corr/running.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

enum { LINE_FLOATS = 16 };

/* The bits of a double that a float lacks. */
static const uint64_t LOST_BITS = (1U << 29) - 1;

/* Sums never move, and new ones are cleared by the threads that fill them. */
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
		memory_aligned(block_count * (lag_count - first) * XPCS_BLOCK * sizeof(float),
	                       err)};
	return chunk->rows == NULL ? -1 : 0;
}

int
xpcs_running_prepare(struct running_sums *running, size_t lag_count, bool gaps, struct error *err)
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

/*
 * Rounding to the nearest float would drop every small addition to a large sum.  With a
 * `dither` that is spread evenly over LOST_BITS, the errors of many updates cancel.
 */
ALWAYS_INLINE void
pool_row_loop(float *restrict kept, double *restrict fresh, uint64_t dither)
{
	for (size_t slot = 0; slot < XPCS_BLOCK; slot++) {
		double total = fresh[slot] += kept[slot];
		uint64_t bits;

		memcpy(&bits, &total, sizeof bits);
		bits = (bits + dither) & ~LOST_BITS;
		memcpy(&total, &bits, sizeof total);
		kept[slot] = (float)total;
	}
}

VECTORIZED(pool_row, (float *kept, double *fresh, uint64_t dither), (kept, fresh, dither))

/* Leave the total of a lag's kept and fresh sums in both. */
static const double *
pool(const struct buffer *chunks, size_t index, const struct block *block,
     const struct tau_plan *plan, size_t lag, double *fresh)
{
	float *kept = row_of(chunks, lag, index);
	const float *next = row_of(chunks, lag > 0 ? lag - 1 : 0, index);
	const bool is_new = plan->lags[lag].step >= plan->since >> plan->lags[lag].level;

	for (size_t slot = 0; slot < XPCS_BLOCK; slot += LINE_FLOATS)
		__builtin_prefetch(next + slot, 1);
	if (is_new)
		memset(kept, 0, XPCS_BLOCK * sizeof *kept);
	for (size_t slot = 0; block->masked_count > 0 && slot < block->pixels; slot++)
		kept[slot] = block->masked[slot] ? 0 : kept[slot];
	pool_row(kept, fresh + lag * TAU_ROW, hash_int(0, plan->frames) & LOST_BITS);
	return fresh + lag * TAU_ROW;
}

/* Without gaps, a lag's factors are those of the next longer lag and a few more. */
struct factors {
	double past[TAU_ROW], future[TAU_ROW];
	size_t past_end, future_first, future_end; /* the bursts that are in the sums */
};

/* Call for each lag, from the last to the first, on a zeroed struct. */
static void
widen(struct factors *sums, const struct block *block, const struct tau_plan *plan, size_t index)
{
	const struct tau_lag *lag = &plan->lags[index];
	const struct burst *bursts = BUFFER_ITEMS(&block->bursts, struct burst);
	const size_t count = BUFFER_COUNT(&block->bursts, struct burst);
	const uint32_t end = plan->frames >> lag->level << lag->level;

	if (index + 1 == plan->lag_count && count > 0)
		sums->future_first = sums->future_end =
			(size_t)(xpcs_block_bursts_from(block, lag->delay) - bursts);
	while (sums->past_end < count && bursts[sums->past_end].frame < end - lag->delay)
		block_add_burst(block, &bursts[sums->past_end++], sums->past);
	while (sums->future_first > 0 && bursts[sums->future_first - 1].frame >= lag->delay)
		block_add_burst(block, &bursts[--sums->future_first], sums->future);
	while (sums->future_end < count && bursts[sums->future_end].frame < end)
		block_add_burst(block, &bursts[sums->future_end++], sums->future);
}

static void
take_moments(const struct running_sums *running, size_t index, const struct block *block,
             const struct tau_plan *plan, const struct tau_sums *fresh, struct tau_moments *moments)
{
	static const double zeros[TAU_ROW];
	struct factors factors = {0};

	for (size_t lag = plan->lag_count; lag-- > 0;) {
		struct tau_rows rows = {pool(&running->g2, index, block, plan, lag, fresh->g2),
		                        factors.past, factors.future, zeros};

		if (plan->gaps->size > 0) {
			rows.past = pool(&running->past, index, block, plan, lag, fresh->past);
			rows.future =
				pool(&running->future, index, block, plan, lag, fresh->future);
		} else {
			widen(&factors, block, plan, lag);
		}
		xpcs_tau_moments_of(plan, lag, rows, block, moments);
	}
}

/*
 * Move each event to the first good frame of its point on the lowest level where it is
 * still among the first or the last 2 dpl points, and join those that then coincide.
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
			       aligned = burst.frame >> level << level;
		const struct xpcs_span gap = xpcs_spans_next(plan->gaps, aligned);
		const uint32_t frame = gap.first <= aligned ? gap.end : aligned;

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
xpcs_running_update(const struct running_sums *running, size_t index, struct block *block,
                    const struct tau_plan *plan, struct tau_sums *scratch,
                    struct tau_moments *moments, struct error *err)
{
	struct tau_plan uncut = *plan;

	uncut.cut_count = 0;
	if (block->extreme)
		return error_set(err,
		                 "running sums need values between 1e-18 and 1e10; use xpcs-corr");
	if (xpcs_block_settle(block, plan->frames, plan->gaps, err) < 0 ||
	    xpcs_tau_correlate(&uncut, block, xpcs_tau_choose_split(plan, block, cpu_level()),
	                       cpu_level(), scratch, err) < 0)
		return -1;
	take_moments(running, index, block, plan, scratch, moments);
	coarsen(block, plan);
	return 0;
}

/* Without gaps IP and IF follow from the kept events; with them they must be carried along. */
void
xpcs_running_expect_gaps(const struct running_sums *running, size_t index,
                         const struct block *block, const struct tau_plan *plan)
{
	struct factors factors = {0};

	for (size_t lag = plan->lag_count; lag-- > 0;) {
		float *past = row_of(&running->past, lag, index),
		      *future = row_of(&running->future, lag, index);

		widen(&factors, block, plan, lag);
		for (size_t slot = 0; slot < XPCS_BLOCK; slot++) {
			past[slot] = (float)factors.past[slot];
			future[slot] = (float)factors.future[slot];
		}
	}
}

static void
free_chunks(struct buffer *chunks)
{
	for (size_t i = 0; i < BUFFER_COUNT(chunks, struct running_chunk); i++)
		free(BUFFER_ITEMS(chunks, struct running_chunk)[i].rows);
	buffer_free(chunks);
}

void
xpcs_running_free(struct running_sums *running)
{
	free_chunks(&running->g2);
	free_chunks(&running->past);
	free_chunks(&running->future);
}
