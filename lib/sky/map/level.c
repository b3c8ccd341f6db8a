#include "sky/map/level.h"

#include <string.h>

#include "base/cpu.h"

enum {
	BINS = 2048,
	OUT_OF_RANGE = BINS,
	BLANK = BINS + 1,
	RUN = 256,
	ROUNDS_MAX = 100,
	ZOOMS_MAX = 5,
	SD_BINS_MIN = 16, /* a histogram that resolves the noise worse than this is made again */
	SAMPLE_MIN = 1024
};

/* Mean and sd of the pixels within `reach` of `center`, on every step-th row. */
static struct sky_level
moments(const struct sky_raster *raster, struct sky_box box, int64_t step, double center,
        double reach)
{
	double sum = 0, squares = 0;
	int64_t count = 0;

	for (int64_t y = box.y0; y < box.y1; y += step) {
		for (const float *at = sky_row(raster, y) + box.x0, *end = at + (box.x1 - box.x0);
		     at < end; at++) {
			if (!(fabs(*at - center) <= reach))
				continue;
			if (count++ == 0 && isinf(reach))
				center = *at;
			sum += *at - center;
			squares += (*at - center) * (*at - center);
		}
	}
	const double mean = sum / (double)count, variance = squares / (double)count - mean * mean;
	return (struct sky_level){center + mean, variance < 0 ? 0 : sqrt(variance), count};
}

struct sky_level
sky_plain_level(const struct sky_raster *raster, struct sky_box box)
{
	return moments(raster, box, 1, 0, INFINITY);
}

/* Only the range of the histogram depends on this, so some of the rows will do. */
static struct sky_level
first_guess(const struct sky_raster *raster, struct sky_box box)
{
	int64_t step = int_max((box.x1 - box.x0) * (box.y1 - box.y0) / SAMPLE_MIN, 1);
	struct sky_level all = moments(raster, box, step, 0, INFINITY);

	if (step > 1 && (all.count < SAMPLE_MIN / 2 || all.noise == 0))
		all = moments(raster, box, step = 1, 0, INFINITY);
	if (!(all.noise > 0))
		return all;
	const struct sky_level inner = moments(raster, box, step, all.level, 2 * all.noise);
	return inner.noise > 0 ? inner : all;
}

/* Totals over the bins before each one, so that a round of clipping takes no time. */
struct histogram {
	float center, per_unit; /* bin = (value - center) * per_unit + BINS / 2 */
	uint32_t counts[BINS + 2];
	int64_t before[BINS + 1], sums[BINS + 1], squares[BINS + 1];
};

ALWAYS_INLINE void
find_bins_loop(const float *pixels, int count, float center, float per_unit, int32_t *bins)
{
	for (int i = 0; i < count; i++) {
		const float at = (pixels[i] - center) * per_unit + (BINS + 1) / 2.0F;
		const float outside = isnan(at) ? BLANK : OUT_OF_RANGE;

		bins[i] = (int32_t)(((at >= 0) & (at < BINS)) ? at : outside);
	}
}

VECTORIZED(find_bins, (const float *pixels, int count, float center, float per_unit, int32_t *bins),
           (pixels, count, center, per_unit, bins))

static void
fill_histogram(struct histogram *h, const struct sky_raster *raster, struct sky_box box)
{
	int32_t bins[RUN];
	int64_t before = 0, sum = 0, squares = 0;

	memset(h->counts, 0, sizeof h->counts);
	for (int64_t y = box.y0; y < box.y1; y++) {
		for (int64_t x = box.x0; x < box.x1; x += RUN) {
			const int count = (int)int_min(box.x1 - x, RUN);

			find_bins(sky_row(raster, y) + x, count, h->center, h->per_unit, bins);
#pragma GCC unroll 8
			for (int i = 0; i < count; i++)
				h->counts[bins[i]]++;
		}
	}
	for (int64_t bin = 0; bin <= BINS; bin++) {
		h->before[bin] = before;
		h->sums[bin] = sum;
		h->squares[bin] = squares;
		before += h->counts[bin];
		sum += h->counts[bin] * bin;
		squares += h->counts[bin] * bin * bin;
	}
}

/*
 * The median of bins first..last.  A bin is taken to reach halfway to the next occupied ones,
 * so that whole-number pixels do not give a whole-number median.
 */
static double
median_bin(const struct histogram *h, int first, int last)
{
	const double half = (double)(h->before[first] + h->before[last + 1]) / 2;
	int bin = first;

	for (int end = last; bin < end;) {
		const int middle = (bin + end) / 2;

		if ((double)h->before[middle + 1] < half)
			bin = middle + 1;
		else
			end = middle;
	}
	int below = bin - 1, above = bin + 1;
	while (below >= first && h->counts[below] == 0)
		below--;
	while (above <= last && h->counts[above] == 0)
		above++;
	const int gap_below = below >= first ? bin - below : 0;
	const int gap_above = above <= last ? above - bin : 0;
	const double width = gap_below < gap_above ? gap_below : gap_above;
	return bin + width * ((half - (double)h->before[bin]) / h->counts[bin] - 0.5);
}

/* The level and the noise in bins. */
static struct sky_level
clip(const struct histogram *h)
{
	double mean = BINS / 2.0, median = mean, sd = 0;
	int first = 0, last = BINS - 1;

	for (int round = 0; round < ROUNDS_MAX && h->before[last + 1] > h->before[first]; round++) {
		const double count = (double)(h->before[last + 1] - h->before[first]), old_sd = sd;

		mean = (double)(h->sums[last + 1] - h->sums[first]) / count;
		sd = sqrt(fmax((double)(h->squares[last + 1] - h->squares[first]) / count -
		                       mean * mean,
		               0));
		median = median_bin(h, first, last);
		if (fabs(sd - old_sd) <= 1e-4 * sd)
			break;
		first = (int)fmax(median - 3 * sd + 0.5, 0);
		last = (int)fmin(median + 3 * sd + 0.5, BINS - 1);
	}
	return (struct sky_level){
		fabs(mean - median) < 0.3 * sd ? 2.5 * median - 1.5 * mean : median, sd, 0};
}

struct sky_level
sky_clipped_level(const struct sky_raster *raster, struct sky_box box)
{
	struct sky_level found = first_guess(raster, box);
	double reach = 5 * found.noise;
	struct histogram h;

	for (int zoom = 0; zoom < ZOOMS_MAX && reach > 1e-34; zoom++) {
		h.center = (float)found.level;
		h.per_unit = (float)(BINS / 2.0 / reach);
		fill_histogram(&h, raster, box);
		const struct sky_level bins = clip(&h);
		found.level = h.center + (bins.level - BINS / 2.0) / h.per_unit;
		found.count = (box.x1 - box.x0) * (box.y1 - box.y0) - h.counts[BLANK];
		found.noise = bins.noise >= SD_BINS_MIN ? bins.noise / h.per_unit : 0;
		if (found.noise > 0)
			break;
		reach = fmax(5 * bins.noise, 2) / h.per_unit;
	}
	return found;
}
