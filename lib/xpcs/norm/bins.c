#include "xpcs/norm/bins.h"

#include <stdlib.h>

#include "base/memory.h"

/* The groups of one dynamic bin. */
struct range {
	size_t first, end;
};

int
xpcs_bin_sums_init(struct bin_sums *sums, const struct xpcs_layout *layout,
                   const struct tau_plan *plan, struct error *err)
{
	const size_t groups = layout->group_count;

	*sums = (struct bin_sums){
		layout,
		plan,
		memory_zeros(groups, sizeof *sums->totals, err),
		memory_zeros(groups * plan->lag_count, sizeof *sums->lags, err),
		memory_zeros(groups * plan->segment_count, sizeof *sums->segments, err),
		memory_zeros(groups * plan->segment_count * plan->segment_lag_count,
	                     sizeof *sums->segment_lags, err),
	};
	return sums->totals == NULL || sums->lags == NULL || sums->segments == NULL ||
	                       sums->segment_lags == NULL
	               ? -1
	               : 0;
}

void
xpcs_bin_sums_free(struct bin_sums *sums)
{
	free(sums->totals);
	free(sums->lags);
	free(sums->segments);
	free(sums->segment_lags);
	*sums = (struct bin_sums){0};
}

double
xpcs_bin_sums_pixels(const struct bin_sums *sums, size_t group)
{
	return (double)(sums->layout->groups[group].pixels - sums->totals[group].masked);
}

/* The plain mean of the static bins' own g2, without those that saw nothing; `stride` leads to the
 * next group's. */
static double
g2_of(const struct bin_sums *sums, struct range groups, const struct tau_moments *moments,
      size_t stride)
{
	double total = 0, count = 0;

	for (size_t group = groups.first; group < groups.end; group++) {
		const struct tau_moments *sum = &moments[group * stride];

		if (sum->past * sum->future != 0) {
			total += xpcs_bin_sums_pixels(sums, group) * sum->g2 /
			         (sum->past * sum->future);
			count++;
		}
	}
	return total / count;
}

/* The standard error of the pixels' own g2. */
static double
error_of(const struct bin_sums *sums, struct range groups, size_t lag)
{
	double z = 0, zz = 0, pixels = 0;

	for (size_t group = groups.first; group < groups.end; group++) {
		z += sums->lags[group * sums->plan->lag_count + lag].z;
		zz += sums->lags[group * sums->plan->lag_count + lag].zz;
		pixels += xpcs_bin_sums_pixels(sums, group);
	}
	return sqrt(fmax(zz / pixels - (z / pixels) * (z / pixels), 0) / pixels);
}

static struct xpcs_contrast
contrast_from(double sum, double squares, double pixels, const struct xpcs_run *run)
{
	const double mean = sum / (pixels * run->good_frames),
		     variance = squares / (pixels * run->good_frames) - mean * mean;
	const double unit = run->scale * (double)run->average;
	/* Shot noise can be taken off only where the values are photon counts. */
	const double contrast = run->real ? NAN : (variance - mean) / (mean * mean);

	return (struct xpcs_contrast){(int64_t)pixels, mean * unit, variance * unit * unit,
	                              contrast, contrast};
}

static struct xpcs_contrast
contrast_of(const struct bin_sums *sums, struct range groups, const struct xpcs_run *run)
{
	double sum = 0, squares = 0, pixels = 0, contrasts = 0, lit = 0;

	for (size_t group = groups.first; group < groups.end; group++) {
		const struct group_totals *totals = &sums->totals[group];

		sum += totals->sum;
		squares += totals->squares;
		pixels += xpcs_bin_sums_pixels(sums, group);
		if (totals->sum != 0) {
			contrasts += contrast_from(totals->sum, totals->squares,
			                           xpcs_bin_sums_pixels(sums, group), run)
			                     .contrast;
			lit++;
		}
	}
	struct xpcs_contrast result = contrast_from(sum, squares, pixels, run);
	result.contrast = contrasts / lit;
	return result;
}

static void
finish_dynamic(const struct bin_sums *sums, const struct xpcs_run *run,
               struct xpcs_products *products)
{
	const struct xpcs_layout *layout = sums->layout;
	const size_t bins = products->qbin_count,
		     per_group = sums->plan->segment_count * sums->plan->segment_lag_count;
	struct range groups = {0, 0};

	for (size_t bin = 0; bin < bins; bin++, groups.first = groups.end) {
		while (groups.end < layout->group_count &&
		       layout->groups[groups.end].qbin == bin + 1)
			groups.end++;
		for (size_t lag = 0; lag < products->lag_count; lag++) {
			const double g2 =
				g2_of(sums, groups, sums->lags + lag, products->lag_count);

			products->g2[lag * bins + bin] = g2;
			products->g2_err[lag * bins + bin] =
				isnan(g2) ? NAN : error_of(sums, groups, lag);
		}
		for (size_t i = 0; i < per_group; i++)
			products->segment_g2[i * bins + bin] =
				g2_of(sums, groups, sums->segment_lags + i, per_group);
		products->contrast[bin] = contrast_of(sums, groups, run);
	}
}

static void
finish_static(const struct bin_sums *sums, const struct xpcs_run *run,
              struct xpcs_products *products)
{
	const struct tau_plan *plan = sums->plan;
	const size_t bins = products->sbin_count;

	for (size_t group = 0; group < sums->layout->group_count; group++) {
		const size_t bin = sums->layout->groups[group].sbin - 1;

		products->sbin_pixels[bin] += (int64_t)xpcs_bin_sums_pixels(sums, group);
		products->iq[bin] += sums->totals[group].sum;
		for (size_t segment = 0; segment < plan->segment_count; segment++)
			products->segment_iq[segment * bins + bin] +=
				sums->segments[group * plan->segment_count + segment];
	}
	for (size_t bin = 0; bin < bins; bin++)
		products->iq[bin] *=
			run->scale / ((double)products->sbin_pixels[bin] * run->good_frames);
	if (plan->segment_count == 0)
		memcpy(products->segment_iq, products->iq, bins * sizeof *products->iq);
	for (uint32_t segment = 0; segment < plan->segment_count; segment++) {
		const double frames =
			xpcs_tau_count_pairs(plan, 0, 0, tau_segment_points(plan, segment, 0));

		for (size_t bin = 0; bin < bins; bin++)
			products->segment_iq[segment * bins + bin] *=
				run->scale / ((double)products->sbin_pixels[bin] * frames);
	}
}

int
xpcs_bin_sums_finish(const struct bin_sums *sums, const struct xpcs_run *run,
                     struct xpcs_products *products, struct error *err)
{
	const struct xpcs_layout *layout = sums->layout;
	const struct tau_plan *plan = sums->plan;
	const size_t qbins = layout->qbin_count, sbins = layout->sbin_count;

	products->qbin_count = qbins;
	products->sbin_count = sbins;
	products->qbins = layout->qbins;
	products->sbins = layout->sbins;
	products->lag_count = plan->lag_count;
	products->segment_count = plan->segment_count > 0 ? plan->segment_count : 1;
	products->segment_lag_count = plan->segment_lag_count;
	if ((products->sbin_pixels = memory_zeros(sbins, sizeof(int64_t), err)) == NULL ||
	    (products->iq = memory_zeros(sbins, sizeof(double), err)) == NULL ||
	    (products->contrast = memory_zeros(qbins, sizeof *products->contrast, err)) == NULL ||
	    (products->lags = memory_zeros(plan->lag_count, sizeof(int64_t), err)) == NULL ||
	    (products->g2 = memory_zeros(plan->lag_count * qbins, sizeof(double), err)) == NULL ||
	    (products->g2_err = memory_zeros(plan->lag_count * qbins, sizeof(double), err)) ==
	            NULL ||
	    (products->segment_iq =
	             memory_zeros(products->segment_count * sbins, sizeof(double), err)) == NULL ||
	    (products->segment_g2 =
	             memory_zeros(plan->segment_count * plan->segment_lag_count * qbins,
	                          sizeof(double), err)) == NULL)
		return -1;
	for (size_t lag = 0; lag < plan->lag_count; lag++)
		products->lags[lag] = plan->lags[lag].delay;
	finish_dynamic(sums, run, products);
	finish_static(sums, run, products);
	return 0;
}

void
xpcs_products_free(struct xpcs_products *products)
{
	void *const arrays[] = {products->sbin_pixels, products->iq,           products->contrast,
	                        products->lags,        products->g2,           products->g2_err,
	                        products->segment_iq,  products->segment_g2,   products->intensity,
	                        products->mean_image,  products->two_time_bins};

	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		free(arrays[i]);
	*products = (struct xpcs_products){0};
}
