#include "xpcs/norm/bins.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "xpcs/norm/g2.h"
#include "xpcs/qmap/means.h"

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
		memory_zeros(layout->qbin_count * plan->lag_count * XPCS_STRIPS, sizeof(double),
	                     err),
		false,
		memory_zeros(groups * plan->segment_count, sizeof *sums->segments, err),
		memory_zeros(groups * plan->segment_count * plan->segment_lag_count,
	                     sizeof *sums->segment_lags, err),
		memory_zeros(BUFFER_COUNT(&layout->samples, struct xpcs_sample),
	                     sizeof *sums->light, err),
	};
	return sums->totals == NULL || sums->lags == NULL || sums->deviations == NULL ||
	                       sums->segments == NULL || sums->segment_lags == NULL ||
	                       sums->light == NULL
	               ? -1
	               : 0;
}

void
xpcs_bin_sums_free(struct bin_sums *sums)
{
	free(sums->totals);
	free(sums->lags);
	free(sums->deviations);
	free(sums->segments);
	free(sums->segment_lags);
	free(sums->light);
	*sums = (struct bin_sums){0};
}

double
xpcs_bin_sums_pixels(const struct bin_sums *sums, size_t group)
{
	return (double)(sums->layout->groups[group].pixels - sums->totals[group].masked);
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
	                              contrast,        contrast,    1};
}

static struct xpcs_contrast
contrast_of(const struct bin_sums *sums, struct group_range groups, const struct xpcs_run *run)
{
	double spread = 0, sum = 0, squares = 0, pixels = 0, contrasts = 0, lit = 0;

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
			/* Without the squares, shot noise does not count as a slope. */
			spread += (totals->sum * totals->sum - totals->squares) /
			          xpcs_bin_sums_pixels(sums, group);
		}
	}
	struct xpcs_contrast result = contrast_from(sum, squares, pixels, run);
	result.contrast = contrasts / lit;
	result.lift = fmax(spread * pixels / (sum * sum - squares), 1);
	return result;
}

/* A static bin that reaches into another dynamic bin does not have the q of its part in either. */
static bool
is_nested(const struct bin_sums *sums, const struct xpcs_products *products)
{
	for (size_t group = 0; group < sums->layout->group_count; group++)
		if ((double)products->sbin_pixels[sums->layout->groups[group].sbin - 1] !=
		    xpcs_bin_sums_pixels(sums, group))
			return false;
	return true;
}

static struct xpcs_spreads
spreads_of(const struct bin_sums *sums, const struct xpcs_bin *bin, struct group_range groups)
{
	const double q = xpcs_diffusion_q(bin, sums->layout->axes);
	const struct xpcs_spread none = {.phi_sd = bin->spread.phi_sd};
	struct xpcs_spreads spreads = {none, none, none};
	double lit = 0, all_pixels = 0, light = 0;

	for (size_t group = groups.first; group < groups.end; group++) {
		struct xpcs_spread part;
		const double lift = xpcs_samples_spread(sums->layout, group, sums->light, &part);
		const double pixels = xpcs_bin_sums_pixels(sums, group),
			     sum = sums->totals[group].sum;

		if (sum == 0)
			continue;
		part.mean /= q;
		part.deviation /= q;
		xpcs_spread_add(&spreads.alike, &lit, part, lift);
		xpcs_spread_add(&spreads.by_pixels, &all_pixels, part, lift * pixels);
		xpcs_spread_add(&spreads.by_light, &light, part, lift * sum * sum / pixels);
	}
	return spreads;
}

struct finishing {
	const struct bin_sums *sums;
	const struct xpcs_run *run;
	struct xpcs_products *products;
	bool nested;
};

static int
finish_dynamic(void *context, size_t bin, int worker, struct error *err)
{
	const struct finishing *job = context;
	const struct xpcs_layout *layout = job->sums->layout;
	struct xpcs_products *products = job->products;
	double *scratch = memory_zeros(products->lag_count * XPCS_STRIPS, sizeof *scratch, err);
	struct group_range groups = {0, 0};

	(void)worker;
	if (scratch == NULL)
		return -1;
	for (; groups.end < layout->group_count && layout->groups[groups.end].qbin <= bin + 1;
	     groups.end++)
		groups.first += layout->groups[groups.end].qbin <= bin;
	xpcs_finish_g2(job->sums, job->run, (uint32_t)bin + 1, groups, scratch, products);
	products->contrast[bin] = contrast_of(job->sums, groups, job->run);
	if (job->nested)
		products->spreads[bin] = spreads_of(job->sums, &layout->qbins[bin], groups);
	free(scratch);
	return 0;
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
xpcs_bin_sums_finish(const struct bin_sums *sums, const struct xpcs_run *run, bool segment_modes,
                     int threads, struct xpcs_products *products, struct error *err)
{
	const struct xpcs_layout *layout = sums->layout;
	const struct tau_plan *plan = sums->plan;
	const size_t qbins = layout->qbin_count, sbins = layout->sbin_count;
	const size_t points = plan->lag_count * qbins,
		     segment_points = plan->segment_count * plan->segment_lag_count * qbins;

	products->rows = layout->rows;
	products->cols = layout->cols;
	products->frames = run->frames;
	products->stride = run->stride;
	products->average = run->average;
	products->exposure_s = run->exposure_s;
	products->geometry = run->geometry;
	products->counts = !run->real;
	products->qbin_count = qbins;
	products->sbin_count = sbins;
	products->qbins = layout->qbins;
	products->sbins = layout->sbins;
	memcpy(products->axes, layout->axes, sizeof products->axes);
	products->lag_count = plan->lag_count;
	products->segment_count = plan->segment_count > 0 ? plan->segment_count : 1;
	products->segment_lag_count = plan->segment_lag_count;
	if ((products->sbin_pixels = memory_zeros(sbins, sizeof(int64_t), err)) == NULL ||
	    (products->iq = memory_zeros(sbins, sizeof(double), err)) == NULL ||
	    (products->contrast = memory_zeros(qbins, sizeof *products->contrast, err)) == NULL ||
	    (products->spreads = memory_zeros(qbins, sizeof *products->spreads, err)) == NULL ||
	    (products->lags = memory_zeros(plan->lag_count, sizeof(int64_t), err)) == NULL ||
	    (products->g2 = memory_zeros(points, sizeof(double), err)) == NULL ||
	    (products->g2_err = memory_zeros(points, sizeof(double), err)) == NULL ||
	    (products->modes = memory_zeros(points, sizeof(struct xpcs_modes), err)) == NULL ||
	    (products->segment_iq =
	             memory_zeros(products->segment_count * sbins, sizeof(double), err)) == NULL ||
	    (products->segment_g2 = memory_zeros(segment_points, sizeof(double), err)) == NULL ||
	    (products->segment_g2_err = memory_zeros(segment_points, sizeof(double), err)) ==
	            NULL ||
	    (segment_modes && (products->segment_modes = memory_zeros(
				       segment_points, sizeof(struct xpcs_modes), err)) == NULL))
		return -1;
	for (size_t lag = 0; lag < plan->lag_count; lag++)
		products->lags[lag] = plan->lags[lag].delay;
	finish_static(sums, run, products);
	return threads_for(threads, qbins, finish_dynamic,
	                   &(struct finishing){sums, run, products, is_nested(sums, products)},
	                   err);
}

void
xpcs_products_free(struct xpcs_products *products)
{
	void *const arrays[] = {products->sbin_pixels,  products->iq,
	                        products->contrast,     products->spreads,
	                        products->lags,         products->g2,
	                        products->g2_err,       products->segment_iq,
	                        products->segment_g2,   products->intensity,
	                        products->mean_image,   products->two_time_bins,
	                        products->modes,        products->segment_g2_err,
	                        products->segment_modes};

	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		free(arrays[i]);
	*products = (struct xpcs_products){0};
}
