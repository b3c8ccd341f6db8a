#include "xpcs/corr/kernel.h"

enum { LANES = 4 };

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));
typedef int64_t lane_mask __attribute__((vector_size(LANES * sizeof(double))));

static int
clear_sums(const struct tau_plan *plan, struct tau_sums *sums, struct error *err)
{
	const size_t lag_values = plan->lag_count * TAU_ROW,
		     gap_values = plan->gaps->size > 0 ? lag_values : 0,
		     cut_values = sums->by_strip == NULL ? plan->cut_count * TAU_ROW : 0;
	const size_t count = lag_values + 2 * gap_values + cut_values + TAU_ROW +
	                     plan->segment_count * plan->segment_lag_count;
	double *all = buffer_array(&sums->storage, count + 8, sizeof *all);

	if (all == NULL)
		return error_memory(err);
	sums->g2 = all + -(uintptr_t)all % 64 / sizeof *all;
	sums->first_row = sums->by_strip != NULL ? plan->lag_count : 0;
	memset(sums->g2 + sums->first_row * TAU_ROW, 0,
	       (count - sums->first_row * TAU_ROW) * sizeof *all);
	sums->past = sums->g2 + lag_values;
	sums->future = sums->past + gap_values;
	sums->before = sums->future + gap_values;
	sums->squares = sums->before + cut_values;
	sums->segment_g2 = sums->squares + TAU_ROW;
	return 0;
}

uint32_t
xpcs_tau_choose_split(const struct tau_plan *plan, const struct block *block, size_t events,
                      enum cpu_level cpu)
{
	/* The share of lit points at which the two kernels were measured to cost the same. */
	const double break_even = (cpu == CPU_PLAIN ? 0.25 : 0.07) / (block->beyond_bytes ? 1 : 2);
	const double points = (double)block->pixels * plan->frames;
	uint32_t split = 0;

	while (split < TAU_LEVELS_MAX - 1 && (double)events * (1U << split) < break_even * points)
		split++;
	return split;
}

ALWAYS_INLINE void
accumulate_cuts_loop(double *before, size_t cuts, size_t pixels)
{
	for (double *row = before + TAU_ROW; row < before + cuts * TAU_ROW; row += TAU_ROW)
		for (size_t slot = 0; slot < pixels; slot++)
			row[slot] += (row - TAU_ROW)[slot];
}

VECTORIZED(accumulate_cuts, (double *before, size_t cuts, size_t pixels), (before, cuts, pixels))

ALWAYS_INLINE void
add_assumed_loop(const struct tau_plan *plan, const double *restrict before, size_t pixels,
                 double *restrict past, double *restrict future)
{
	for (size_t i = 0; i < plan->lag_count; i++) {
		const struct tau_lag lag = plan->lags[i];

		for (size_t slot = 0; slot < pixels; slot++) {
			past[i * TAU_ROW + slot] += before[(size_t)lag.past_end * TAU_ROW + slot];
			future[i * TAU_ROW + slot] +=
				before[(size_t)lag.future_end * TAU_ROW + slot] -
				before[(size_t)lag.future_first * TAU_ROW + slot];
		}
	}
}

VECTORIZED(add_assumed,
           (const struct tau_plan *plan, const double *before, size_t pixels, double *past,
            double *future),
           (plan, before, pixels, past, future))

ALWAYS_INLINE void
add_by_strip_loop(const double *rows, size_t count, const struct block_strips *strips, double *sums)
{
	for (size_t strip = 0; strip < strips->count; strip++) {
		const size_t first = strips->starts[strip], end = strips->starts[strip + 1];

		for (size_t i = 0; i < count; i++) {
			const double *row = rows + i * TAU_ROW;
			double parts[8] = {0}, total = 0;
			size_t slot = first;

			for (; slot + 8 <= end; slot += 8)
				for (size_t part = 0; part < 8; part++)
					parts[part] += row[slot + part];
			for (; slot < end; slot++)
				total += row[slot];
			sums[i * XPCS_STRIPS + strips->first + strip] +=
				total + (((parts[0] + parts[4]) + (parts[1] + parts[5])) +
			                 ((parts[2] + parts[6]) + (parts[3] + parts[7])));
		}
	}
}

VECTORIZED(add_by_strip,
           (const double *rows, size_t count, const struct block_strips *strips, double *sums),
           (rows, count, strips, sums))

void
xpcs_tau_add_by_strip(const double *rows, size_t count, const struct block_strips *strips,
                      double *sums)
{
	add_by_strip(rows, count, strips, sums);
}

int
xpcs_tau_correlate(const struct tau_plan *plan, const struct block *block, uint32_t split,
                   enum cpu_level cpu, struct tau_carry *carry, struct tau_sums *sums,
                   struct error *err)
{
	if (clear_sums(plan, sums, err) < 0 ||
	    (split > 0 &&
	     xpcs_tau_pairs(plan, block, u32_min(split, tau_level_count(plan)), sums, err) < 0) ||
	    xpcs_tau_dense(plan, block, split, block->extreme ? CPU_PLAIN : cpu, carry, sums, err) <
	            0)
		return -1;
	if (sums->by_strip == NULL)
		accumulate_cuts(sums->before, plan->cut_count, block->pixels);
	else
		add_by_strip(sums->g2 + sums->first_row * TAU_ROW,
		             plan->lag_count - sums->first_row, &block->strips,
		             sums->by_strip + sums->first_row * XPCS_STRIPS);
	if (plan->gaps->size > 0 && tau_share_assumed(block) != 0)
		add_assumed(plan, sums->before, block->pixels, sums->past, sums->future);
	return 0;
}

void
xpcs_tau_carry_blank(struct tau_carry *carry, size_t slot)
{
	for (const struct tile_rows *rows = carry->levels; rows < carry->levels + TAU_LEVELS_MAX;
	     rows++) {
		const size_t size = rows->real ? sizeof(float) : 1,
			     stride = rows->real ? TAU_ROW : XPCS_BLOCK;

		for (size_t at = slot * size; at < rows->bytes.size; at += stride * size)
			memset(rows->bytes.data + at, 0, size);
	}
}

void
xpcs_tau_carry_free(struct tau_carry *carry)
{
	for (size_t level = 0; level < TAU_LEVELS_MAX; level++)
		buffer_free(&carry->levels[level].bytes);
}

void
xpcs_tau_sums_free(struct tau_sums *sums)
{
	buffer_free(&sums->storage);
	buffer_free(&sums->rows);
	buffer_free(&sums->links);
	buffer_free(&sums->pairs);
}

/* A lag's sums in rows of TAU_ROW; those of the later factors are `future` minus `early`. */
struct tau_rows {
	const double *g2, *past, *future, *early;
};

static inline struct tau_rows
rows_of(const struct tau_plan *plan, const struct tau_sums *sums, size_t index)
{
	const struct tau_lag *lag = &plan->lags[index];
	const size_t row = index * TAU_ROW;

	if (plan->gaps->size > 0) /* nothing lies before the first cut */
		return (struct tau_rows){sums->g2 + row, sums->past + row, sums->future + row,
		                         sums->before};
	return (struct tau_rows){sums->g2 + row, sums->before + lag->past_end * TAU_ROW,
	                         sums->before + lag->future_end * TAU_ROW,
	                         sums->before + lag->future_first * TAU_ROW};
}

/* What turns a sum of points into a mean per frame; 0 for a lag whose pairs are all bad. */
static inline double
mean_factor(const struct tau_lag *lag)
{
	return lag->pairs > 0 ? 1 / (lag->pairs * (1U << lag->level)) : 0;
}

void
xpcs_tau_pixel_means(const struct tau_plan *plan, const struct tau_sums *sums, size_t lag,
                     size_t slot, double means[3])
{
	const struct tau_rows rows = rows_of(plan, sums, lag);
	const double factor = mean_factor(&plan->lags[lag]);

	means[0] = rows.g2[slot] * factor / (1U << plan->lags[lag].level);
	means[1] = rows.past[slot] * factor;
	means[2] = (rows.future[slot] - rows.early[slot]) * factor;
}

#define LANES_AT(address) (*(const lanes *)(address))
#define LANE_TOTAL(x) (((x)[0] + (x)[1]) + ((x)[2] + (x)[3]))

/* Sums over pixels, lane by lane. */
struct lane_moments {
	lanes g2, past, future, z, zz;
};

/* Add the pixels from `slot` on that are `wanted`. */
ALWAYS_INLINE void
add_lanes(struct lane_moments *sums, const struct tau_rows *rows, size_t slot,
          const lane_mask *wanted)
{
	const lanes g2 = (lanes)((lane_mask)LANES_AT(rows->g2 + slot) & *wanted);
	const lanes past = (lanes)((lane_mask)LANES_AT(rows->past + slot) & *wanted);
	const lanes future =
		(lanes)((lane_mask)(LANES_AT(rows->future + slot) - LANES_AT(rows->early + slot)) &
	                *wanted);
	const lanes both = past * future;
	const lanes z = (lanes)((lane_mask)(g2 / both) & (both != 0));

	sums->g2 += g2;
	sums->past += past;
	sums->future += future;
	sums->z += z;
	sums->zz += z * z;
}

ALWAYS_INLINE void
moments_of_loop(const struct tau_lag *lag, const struct tau_rows *rows,
                const struct block_strips *strips, struct tau_moments *moments, size_t stride)
{
	static const lane_mask first_lanes[LANES + 1] = {
		{0}, {-1}, {-1, -1}, {-1, -1, -1}, {-1, -1, -1, -1}};
	const double factor = mean_factor(lag), g2_factor = factor / (1U << lag->level),
		     pairs = lag->pairs;

	for (size_t strip = 0; strip < strips->count; strip++) {
		const size_t end = strips->starts[strip + 1];
		size_t slot = strips->starts[strip];
		struct lane_moments sums = {0};

		for (; slot + LANES <= end; slot += LANES)
			add_lanes(&sums, rows, slot, &first_lanes[LANES]);
		if (slot < end)
			add_lanes(&sums, rows, slot, &first_lanes[end - slot]);
		moments[strip * stride] = (struct tau_moments){
			LANE_TOTAL(sums.g2) * g2_factor, LANE_TOTAL(sums.past) * factor,
			LANE_TOTAL(sums.future) * factor, LANE_TOTAL(sums.z) * pairs,
			LANE_TOTAL(sums.zz) * pairs * pairs};
	}
}

VECTORIZED(moments_of,
           (const struct tau_lag *lag, const struct tau_rows *rows,
            const struct block_strips *strips, struct tau_moments *moments, size_t stride),
           (lag, rows, strips, moments, stride))

void
xpcs_tau_take_moments(const struct tau_plan *plan, const struct tau_sums *sums,
                      const struct block *block, struct tau_moments *moments)
{
	for (size_t lag = 0; lag < plan->lag_count; lag++) {
		const struct tau_rows rows = rows_of(plan, sums, lag);

		moments_of(&plan->lags[lag], &rows, &block->strips, moments + lag, plan->lag_count);
	}
}
