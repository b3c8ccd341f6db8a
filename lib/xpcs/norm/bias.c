/*
 * A static bin's mean is taken from the very speckles that it normalises.  If it holds only n
 * independent ones, it follows their fluctuations, and g2 decays faster by about 2 parts in n.
 * That is 1.4 to 3 by the contrast and the third moment of the speckle, so it is not corrected.
 */
#include "xpcs/norm/bias.h"

#include "base/report.h"

/* A decay time that is too short by more than this share draws the warning. */
static const double BIAS_MAX = 0.05;

/* Only what g2 does beyond so many errors counts. */
static const double SIGMAS = 3;

/* tau_c in frames, from the last lag at which g2 is surely above half way; 0 if it does not fall.
 */
static double
decay_frames(const struct xpcs_products *products, size_t bin)
{
	const double *g2 = products->g2 + bin, *error = products->g2_err + bin;
	const size_t bins = products->qbin_count;
	double top = -INFINITY, bottom = INFINITY, half = 0;

	for (size_t lag = 0; lag < products->lag_count; lag++) {
		top = fmax(top, g2[lag * bins] - SIGMAS * error[lag * bins]);
		bottom = fmin(bottom, g2[lag * bins] + SIGMAS * error[lag * bins]);
	}
	for (size_t lag = 0; top > bottom && lag < products->lag_count; lag++) {
		if (g2[lag * bins] + SIGMAS * error[lag * bins] < (top + bottom) / 2)
			break;
		if (g2[lag * bins] > (top + bottom) / 2)
			half = (double)products->lags[lag];
	}
	return 2 * half / M_LN2;
}

void
xpcs_warn_of_bias(const struct bin_sums *sums, const struct xpcs_products *products,
                  enum xpcs_table table)
{
	const bool segments = table == XPCS_TABLE_G2_SEGMENTS;
	const struct xpcs_layout *layout = sums->layout;
	const double frames =
		(double)products->frames / (segments ? (double)products->segment_count : 1);
	size_t biased = 0, worst = 0, group = 0;
	double most = 0, its_pixels = 0;

	for (size_t bin = 0; bin < products->qbin_count; bin++) {
		double lit = 0, inverses = 0;

		for (; group < layout->group_count && layout->groups[group].qbin == bin + 1;
		     group++) {
			if (sums->totals[group].sum != 0) {
				inverses += 1 / xpcs_bin_sums_pixels(sums, group);
				lit++;
			}
		}
		const double pixels = lit / inverses, decay = decay_frames(products, bin);
		const double speckles = pixels * (frames + decay) / decay,
			     bias = 2 / (speckles + 2);

		biased += bias > BIAS_MAX;
		if (bias > most)
			most = bias, worst = bin, its_pixels = pixels;
	}
	if (biased > 0 && (segments || table == XPCS_TABLE_G2))
		report_warning(
			"decay times may be too short in %zu of %zu bins, by roughly %.0f%% in "
			"bin %zu: its static bins of %.0f pixels see too few speckles in %.0f "
			"frames; use fewer static bins%s",
			biased, products->qbin_count, 100 * most, worst + 1, its_pixels, frames,
			segments ? " or longer segments" : "");
}
