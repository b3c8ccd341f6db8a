#include "xpcs/corr/segments.h"

static double
sum_of(const double *series, uint32_t first, uint32_t end)
{
	double sums[4] = {0};

	for (; first + 4 <= end; first += 4)
		for (uint32_t lane = 0; lane < 4; lane++)
			sums[lane] += series[first + lane];
	for (; first < end; first++)
		sums[0] += series[first];
	return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The sums of the earlier and of the later points of the pairs; `core` is the sum of `shared`. */
static void
sum_factors(uint32_t step, const double *series, const float *good, struct xpcs_span earlier,
            struct xpcs_span shared, double core, double factors[2])
{
	factors[0] = factors[1] = 0;
	if (good != NULL || shared.end <= shared.first) {
		for (uint32_t i = earlier.first; i < earlier.end; i++) {
			factors[0] += good == NULL ? series[i] : series[i] * good[i + step];
			factors[1] += good == NULL ? series[i + step] : series[i + step] * good[i];
		}
		return;
	}
	for (uint32_t side = 0; side < 2; side++)
		factors[side] = sum_of(series, earlier.first + side * step, shared.first) + core +
		                sum_of(series, shared.end, earlier.end + side * step);
}

static void
tabulate_level(const struct tau_plan *plan, uint32_t level, const double *series, const float *good,
               const double *products, struct kv_batch *rows)
{
	const size_t first_lag = tau_index(plan, level, tau_first_step(plan, level));
	const uint32_t margin = 2 * plan->dpl;

	for (uint32_t segment = 0; segment < plan->segment_count;
	     segment++, products += plan->segment_lag_count) {
		const struct xpcs_span points = tau_segment_points(plan, segment, level);
		/* These points are both factors at every lag. */
		const struct xpcs_span shared = {
			points.first + margin, tau_earlier_points(plan, level, margin, points).end};
		const double core = sum_of(series, shared.first, shared.end);

		for (size_t i = first_lag;
		     i < plan->segment_lag_count && plan->lags[i].level == level; i++) {
			const struct tau_lag *lag = &plan->lags[i];
			const double frames = xpcs_tau_count_pairs(plan, level, lag->step, points) *
			                      (1U << level);
			double factors[2];

			if (frames == 0)
				continue;
			sum_factors(lag->step, series, good,
			            tau_earlier_points(plan, level, lag->step, points), shared,
			            core, factors);
			kv_add_int(rows, segment + 1);
			kv_add_int(rows, lag->delay);
			kv_add_real(rows, products[i] / frames / (1U << level));
			kv_add_real(rows, factors[0] / frames);
			kv_add_real(rows, factors[1] / frames);
		}
	}
}

void
xpcs_segments_tabulate(const struct tau_plan *plan, double *series, float *good,
                       const double *products, struct kv_batch *sums, struct kv_batch *lags)
{
	for (uint32_t segment = 0; segment < plan->segment_count; segment++) {
		kv_add_int(sums, segment + 1);
		kv_add_real(sums, sum_of(series, tau_segment_start(plan, segment),
		                         tau_segment_start(plan, segment + 1)));
	}
	if (plan->gaps->size == 0)
		good = NULL;
	for (uint32_t level = 0;
	     tau_index(plan, level, tau_first_step(plan, level)) < plan->segment_lag_count;
	     level++) {
		const uint32_t points = plan->frames >> level;

		for (uint32_t i = 0; level > 0 && i < points; i++)
			series[i] = series[2 * i] + series[2 * i + 1];
		for (uint32_t i = 0; good != NULL && i < points; i++)
			good[i] = xpcs_tau_good_share(plan, level, i);
		tabulate_level(plan, level, series, good, products, lags);
	}
}
