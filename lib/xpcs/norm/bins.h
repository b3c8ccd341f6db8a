/* Sums per group of pixels, and the normalisation that turns them into g2 and I(q). */
#ifndef SLUICE_XPCS_NORM_BINS_H
#define SLUICE_XPCS_NORM_BINS_H

#include "xpcs/corr/kernel.h"
#include "xpcs/norm/products.h"

struct group_totals {
	int64_t masked;
	double sum, squares; /* of the values, over pixels and frames */
};

struct bin_sums {
	const struct xpcs_layout *layout;
	const struct tau_plan *plan;
	struct group_totals *totals; /* [group] */
	struct tau_moments *lags;    /* [group][lag] */
	double *deviations;          /* [qbin][lag][strip]: see strips.h; the sum over the groups */
	bool lacks_deviations;       /* as streams of version 1 do */
	double *segments;            /* [group][segment] */
	struct tau_moments *segment_lags; /* [group][segment][segment lag] */
	float *light; /* [sample of the layout]: mean intensities in any unit, or NaN */
};

/* All zero.  The layout and the plan must outlive the sums. */
MUST_CHECK int xpcs_bin_sums_init(struct bin_sums *sums, const struct xpcs_layout *layout,
                                  const struct tau_plan *plan, struct error *err);
void xpcs_bin_sums_free(struct bin_sums *sums);

static inline double *
bin_deviations(const struct bin_sums *sums, uint32_t qbin)
{
	return sums->deviations + (qbin - 1) * sums->plan->lag_count * XPCS_STRIPS;
}

/* The unmasked pixels of a group. */
double xpcs_bin_sums_pixels(const struct bin_sums *sums, size_t group);

/*
 * Fill in the run's shape and timing but for the period, and the bins, lags, g2, I(q), contrast and
 * their segments, which xpcs_products_free() frees.
 * Set products->pixel_errors first.  The modes of the segments take time, so they are optional.
 */
MUST_CHECK int xpcs_bin_sums_finish(const struct bin_sums *sums, const struct xpcs_run *run,
                                    bool segment_modes, int threads, struct xpcs_products *products,
                                    struct error *err);
void xpcs_products_free(struct xpcs_products *products);

#endif
