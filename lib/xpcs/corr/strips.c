#include "xpcs/corr/strips.h"

int
xpcs_strips_lengthen(struct strip_sums *sums, size_t lag_count, struct error *err)
{
	return buffer_pad(&sums->lags, lag_count, sizeof(struct strip_moments)) ? 0
	                                                                        : error_memory(err);
}

void
xpcs_strips_add(struct strip_sums *sums, const struct block *block,
                const struct tau_moments *moments, struct tau_moments *totals)
{
	const struct block_strips *strips = &block->strips;

	for (size_t i = 0, strip = strips->first; i < strips->count; i++, strip++) {
		for (size_t lag = 0; lag < BUFFER_COUNT(&sums->lags, struct strip_moments); lag++)
			strips_add_moments(sums, lag, strip, moments++, &totals[lag]);
		for (size_t slot = strips->starts[i];
		     block->masked_count > 0 && slot < strips->starts[i + 1]; slot++)
			sums->masked[strip] += block->masked[slot];
	}
}

void
xpcs_strips_deviate(const struct strip_sums *sums, const struct xpcs_group *group,
                    const struct tau_moments *totals, double *deviations)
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
	for (size_t lag = 0; lag < BUFFER_COUNT(&sums->lags, struct strip_moments); lag++) {
		const struct strip_moments *own =
			BUFFER_ITEMS(&sums->lags, struct strip_moments) + lag;
		const struct tau_moments all = totals[lag];

		if (all.past * all.future == 0 || all.g2 == 0)
			continue;
		const double g2 = pixels * all.g2 / (all.past * all.future);
		const double by_g2 = g2 / strips_total(own->g2),
			     by_past = g2 / strips_total(own->past),
			     by_future = g2 / strips_total(own->future);
		for (size_t strip = 0; strip < XPCS_STRIPS; strip++)
			deviations[lag * XPCS_STRIPS + strip] +=
				gains[strip] *
				(own->g2[strip] * by_g2 + g2 * shares[strip] -
			         own->past[strip] * by_past - own->future[strip] * by_future);
	}
}
