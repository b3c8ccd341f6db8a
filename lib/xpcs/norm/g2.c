#include "xpcs/norm/g2.h"

/* With fewer groups than this, their scatter says too little about a segment's error. */
enum { GROUPS_FOR_SCATTER = 4 };

/* A wider window than this leaves too few independent sums. */
enum { WINDOW_MAX = XPCS_STRIPS / 4 };

/* Independent strips seldom show more growth of the variance than this. */
static const double GROWTH_MAX = 1.15;

_Static_assert((int)XPCS_STRIPS <= (int)XPCS_MODE_SOURCES_MAX, "each strip is a source of noise");

/* With so many coincidences, those seen and those of chance weigh the same in the error. */
static const double FEW_COINCIDENCES = 8;

/*
 * The scatter of a few coincidences rises and falls with their number, and is 0 for none.  So
 * their Poisson noise is taken out of it, and put back for a g2 that is drawn towards 1.  Values
 * other than counts need not be photons, and keep their scatter unless they have none.
 */
double
xpcs_g2_error(double g2, struct g2_variances variances, bool counts)
{
	const double prior = FEW_COINCIDENCES * variances.chance;

	if (isnan(variances.measured) || (!counts && g2 != 0))
		return sqrt(variances.measured);
	return sqrt(fmax(variances.measured - variances.seen, 0) +
	            (variances.seen + prior * variances.chance) / (1 + prior));
}

struct bin {
	const struct bin_sums *sums;
	const struct xpcs_run *run;
	uint32_t qbin;
	struct group_range groups;
	size_t window; /* so many neighbouring strips are taken together */
};

/* One lag's sums in the whole run or in a segment. */
struct lag_sums {
	size_t lag;
	double pairs;
	const struct tau_moments *moments; /* of the first group */
	size_t stride;                     /* to those of the next */
};

struct bin_mean {
	double g2;
	double lit; /* the groups that saw something */
	struct g2_variances variances;
};

static struct lag_sums
whole_run(const struct bin_sums *sums, size_t lag)
{
	return (struct lag_sums){lag, sums->plan->lags[lag].pairs, sums->lags + lag,
	                         sums->plan->lag_count};
}

static struct lag_sums
in_segment(const struct bin_sums *sums, uint32_t segment, size_t lag)
{
	const struct tau_plan *plan = sums->plan;
	const uint32_t level = plan->lags[lag].level;

	return (struct lag_sums){lag,
	                         xpcs_tau_count_pairs(plan, level, plan->lags[lag].step,
	                                              tau_segment_points(plan, segment, level)),
	                         sums->segment_lags + segment * plan->segment_lag_count + lag,
	                         plan->segment_count * plan->segment_lag_count};
}

/* What turns a group's sum of G2 into its g2; 0 if it saw nothing. */
static double
norm_of(const struct bin *bin, const struct lag_sums *at, size_t group)
{
	const struct tau_moments *sum = &at->moments[group * at->stride];

	return sum->past * sum->future != 0
	               ? xpcs_bin_sums_pixels(bin->sums, group) / (sum->past * sum->future)
	               : 0;
}

static double
g2_of(const struct bin *bin, const struct lag_sums *at, size_t group)
{
	const struct tau_moments *sum = &at->moments[group * at->stride];

	return xpcs_bin_sums_pixels(bin->sums, group) * sum->g2 / (sum->past * sum->future);
}

/* The plain mean of the groups' own g2, without those that saw nothing. */
static struct bin_mean
mean_of(const struct bin *bin, const struct lag_sums *at)
{
	const double photons = ldexp(bin->run->scale * (double)bin->run->average,
	                             (int)bin->sums->plan->lags[at->lag].level);
	double total = 0, lit = 0, seen = 0, chance = 0;

	for (size_t group = bin->groups.first; group < bin->groups.end; group++) {
		const double norm = norm_of(bin, at, group);

		if (norm != 0) {
			total += g2_of(bin, at, group);
			seen += norm * g2_of(bin, at, group);
			chance += norm;
			lit++;
		}
	}
	const double unit = at->pairs * pow(photons * lit, 2);
	return (struct bin_mean){total / lit, lit, {0, seen / unit, chance / unit}};
}

/* The standard error of the pixels' own g2, which APS files hold. */
static double
pixel_error(const struct bin *bin, const struct lag_sums *at)
{
	double z = 0, zz = 0, pixels = 0;

	for (size_t group = bin->groups.first; group < bin->groups.end; group++) {
		z += at->moments[group * at->stride].z;
		zz += at->moments[group * at->stride].zz;
		pixels += xpcs_bin_sums_pixels(bin->sums, group);
	}
	return sqrt(fmax(zz / pixels - (z / pixels) * (z / pixels), 0) / pixels);
}

/*
 * Set deviations[strip] to those of the bin's g2 in the whole run, times `factor`.  Each is a sum
 * over a window of strips, scaled so that independent strips keep their sum of squares.
 */
static void
take_deviations(const struct bin *bin, size_t lag, double factor, double *deviations)
{
	const double *sums = bin_deviations(bin->sums, bin->qbin) + lag * XPCS_STRIPS;

	factor *= sqrt((XPCS_STRIPS - 1.0) / (double)(bin->window * (XPCS_STRIPS - bin->window)));
	for (size_t strip = 0; strip < XPCS_STRIPS; strip++) {
		deviations[strip] = 0;
		for (size_t i = 0; i < bin->window; i++)
			deviations[strip] += sums[(strip + i) % XPCS_STRIPS] * factor;
	}
}

static double
squares_of(const double *deviations)
{
	double squares = 0;

	for (size_t strip = 0; strip < XPCS_STRIPS; strip++)
		squares += deviations[strip] * deviations[strip];
	return squares;
}

/* The mean over the lags of the factor by which twice the window raises the variance. */
static double
growth_of_variance(struct bin bin)
{
	struct bin wider = bin;
	double deviations[XPCS_STRIPS], sum = 0, count = 0;

	wider.window *= 2;
	for (size_t lag = 0; lag < bin.sums->plan->lag_count; lag++) {
		take_deviations(&bin, lag, 1, deviations);
		const double narrow = squares_of(deviations);

		take_deviations(&wider, lag, 1, deviations);
		if (narrow > 0) {
			sum += squares_of(deviations) / narrow;
			count++;
		}
	}
	return sum / count;
}

/* Speckles that are wider than a strip make neighbours move together.  The window takes them in. */
static size_t
choose_window(struct bin bin)
{
	for (bin.window = 1; bin.window < WINDOW_MAX / 2 && growth_of_variance(bin) > GROWTH_MAX;)
		bin.window *= 2;
	return bin.window == 1 ? 1 : 2 * bin.window;
}

/*
 * A segment has no strips.  Its noise is that of the whole run, and that of its difference from
 * the whole run, of which each group gives a sample.  What all groups share in one segment, such
 * as ageing, drops out, and so does what one group has in all segments, such as its own q.
 */
static void
find_segment_deviations(const struct bin *bin, const struct lag_sums *at, double lit,
                        double *deviations)
{
	const struct lag_sums whole = whole_run(bin->sums, at->lag);
	const double widening = lit < GROUPS_FOR_SCATTER ? sqrt(whole.pairs / at->pairs) : 1;
	const size_t first = bin->groups.first, end = bin->groups.end;
	double mean = 0;

	take_deviations(bin, at->lag, widening / mean_of(bin, &whole).lit, deviations);
	if (lit < GROUPS_FOR_SCATTER)
		return;
	for (size_t group = first; group < end; group++)
		if (norm_of(bin, at, group) != 0)
			mean += (g2_of(bin, at, group) - g2_of(bin, &whole, group)) / lit;
	for (size_t group = first; group < end; group++)
		if (norm_of(bin, at, group) != 0)
			deviations[(group - first) * XPCS_STRIPS / (end - first)] +=
				(g2_of(bin, at, group) - g2_of(bin, &whole, group) - mean) /
				sqrt(lit * (lit - 1));
}

/* The error that the deviations give, which are left in units of it. */
static double
error_of(const struct bin *bin, struct bin_mean mean, double *deviations)
{
	const double squares = squares_of(deviations);

	mean.variances.measured = isnan(mean.g2) || bin->sums->lacks_deviations ? NAN : squares;
	const double error = xpcs_g2_error(mean.g2, mean.variances, !bin->run->real);
	for (size_t strip = 0; strip < XPCS_STRIPS; strip++)
		deviations[strip] /= fmax(error, sqrt(squares));
	return error;
}

static void
finish_whole_run(const struct bin *bin, double *deviations, struct xpcs_products *products)
{
	const size_t bins = products->qbin_count, first = bin->qbin - 1;

	for (size_t lag = 0; lag < products->lag_count; lag++) {
		const struct lag_sums at = whole_run(bin->sums, lag);
		const struct bin_mean mean = mean_of(bin, &at);
		double *own = deviations + lag * XPCS_STRIPS;

		take_deviations(bin, lag, 1 / mean.lit, own);
		products->g2[first + lag * bins] = mean.g2;
		products->g2_err[first + lag * bins] = products->pixel_errors && mean.lit > 0
		                                               ? pixel_error(bin, &at)
		                                               : error_of(bin, mean, own);
	}
	if (!products->pixel_errors)
		xpcs_find_modes(deviations, products->lag_count, XPCS_STRIPS, false,
		                products->modes + first, bins);
}

static void
finish_segment(const struct bin *bin, uint32_t segment, double *deviations,
               struct xpcs_products *products)
{
	const size_t bins = products->qbin_count, lags = products->segment_lag_count;
	const size_t first = segment * lags * bins + bin->qbin - 1;

	for (size_t lag = 0; lag < lags; lag++) {
		const struct lag_sums at = in_segment(bin->sums, segment, lag);
		const struct bin_mean mean = mean_of(bin, &at);
		double *own = deviations + lag * XPCS_STRIPS;

		find_segment_deviations(bin, &at, mean.lit, own);
		products->segment_g2[first + lag * bins] = mean.g2;
		products->segment_g2_err[first + lag * bins] = error_of(bin, mean, own);
	}
	if (products->segment_modes != NULL)
		xpcs_find_modes(deviations, lags, XPCS_STRIPS, false,
		                products->segment_modes + first, bins);
}

void
xpcs_finish_g2(const struct bin_sums *sums, const struct xpcs_run *run, uint32_t qbin,
               struct group_range groups, double *scratch, struct xpcs_products *products)
{
	struct bin bin = {sums, run, qbin, groups, 1};

	bin.window = choose_window(bin);
	finish_whole_run(&bin, scratch, products);
	for (uint32_t segment = 0; segment < sums->plan->segment_count; segment++)
		finish_segment(&bin, segment, scratch, products);
}
