#include "xpcs/corr/strips.h"

int
xpcs_strips_start(struct strip_sums *sums, size_t lag_count, struct error *err)
{
	sums->lag_count = lag_count;
	memset(sums->masked, 0, sizeof sums->masked);
	return buffer_zeros(&sums->moments, XPCS_STRIPS * lag_count, sizeof(struct tau_moments)) ==
	                       NULL
	               ? error_memory(err)
	               : 0;
}

void
xpcs_strips_free(struct strip_sums *sums)
{
	buffer_free(&sums->moments);
}

void
xpcs_strips_add(struct strip_sums *sums, const struct block *block,
                const struct tau_moments *moments)
{
	const struct block_strips *strips = &block->strips;

	for (size_t i = 0; i < strips->count * sums->lag_count; i++)
		tau_add_moments(strip_moments(sums, strips->first) + i, &moments[i]);
	for (size_t i = 0; block->masked_count > 0 && i < strips->count; i++)
		for (size_t slot = strips->starts[i]; slot < strips->starts[i + 1]; slot++)
			sums->masked[strips->first + i] += block->masked[slot];
}

void
xpcs_strips_finish(const struct strip_sums *sums, const struct xpcs_group *group,
                   struct tau_moments *totals, double *deviations)
{
	double pixels = 0, shares[XPCS_STRIPS], gains[XPCS_STRIPS];

	for (uint32_t strip = 0; strip < XPCS_STRIPS; strip++) {
		shares[strip] = xpcs_strip_start(group, strip + 1) -
		                xpcs_strip_start(group, strip) - sums->masked[strip];
		pixels += shares[strip];
	}
	/* A strip pulls the mean towards itself, and so hides that share of its variance. */
	for (size_t strip = 0; strip < XPCS_STRIPS; strip++) {
		shares[strip] /= pixels;
		gains[strip] = shares[strip] < 1 ? 1 / sqrt(1 - shares[strip]) : 0;
	}
	for (size_t lag = 0; lag < sums->lag_count; lag++) {
		struct tau_moments all = {0};

		for (size_t strip = 0; strip < XPCS_STRIPS; strip++)
			tau_add_moments(&all, strip_moments(sums, strip) + lag);
		totals[lag] = all;
		if (all.past * all.future == 0)
			continue;
		const double by_g2 = pixels / (all.past * all.future), g2 = all.g2 * by_g2;
		const double by_past = g2 / all.past, by_future = g2 / all.future;
		for (size_t strip = 0; strip < XPCS_STRIPS; strip++) {
			const struct tau_moments *own = strip_moments(sums, strip) + lag;

			deviations[lag * XPCS_STRIPS + strip] +=
				gains[strip] * (own->g2 * by_g2 + g2 * shares[strip] -
			                        own->past * by_past - own->future * by_future);
		}
	}
}
