/*
 * Hot and dead pixels.  They are judged by the square root of their mean, on which
 * scale shot noise is the same at every brightness and speckle has no long tail.
 */
#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/qmap/coordinates.h"
#include "xpcs/qmap/mask.h"

/* A ring is one pixel wide, or as much wider as it takes to hold so many. */
enum { RING_PIXELS_MIN = 64 };

/* So many of the lowest different means show what one photon adds. */
enum { LEVELS = 64 };

struct member {
	float radius;
	uint32_t pixel;
};

struct search {
	struct xpcs_qmap *qmap;
	const float *mean;
	double limit;
	double faintest;        /* the least mean above 0: one photon, in a dim image */
	double photon;          /* what one photon adds to a mean, or more */
	struct member *members; /* the sound pixels, from the beam outwards */
	size_t count;
	double *roots, *scratch;
};

static int
compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	if (a->radius != b->radius)
		return a->radius < b->radius ? -1 : 1;
	return (a->pixel > b->pixel) - (a->pixel < b->pixel);
}

static void
list_members(struct search *search)
{
	const struct xpcs_qmap *qmap = search->qmap;

	for (uint32_t p = 0; p < qmap->rows * qmap->cols; p++) {
		if (!qmap->mask[p])
			continue;
		search->members[search->count++] =
			(struct member){(float)xpcs_radius_of(qmap, p), p};
		if (search->mean[p] > 0)
			search->faintest = fmin(search->faintest, search->mean[p]);
	}
	qsort(search->members, search->count, sizeof *search->members, compare_members);
}

/* The lowest means above 0, in order and without repeats.  Returns how many. */
static size_t
list_levels(const struct search *search, double levels[LEVELS + 1])
{
	size_t count = 0;

	for (size_t i = 0; i < search->count; i++) {
		const double value = search->mean[search->members[i].pixel];
		size_t at = count;

		while (value > 0 && at > 0 && levels[at - 1] >= value)
			at--;
		if (value <= 0 || (at < count && levels[at] == value))
			continue;
		memmove(levels + at + 1, levels + at, (count - at) * sizeof *levels);
		levels[at] = value;
		count += count < LEVELS;
	}
	return count;
}

/* The means of counts lie on even steps, even where no pixel saw as little as one photon. */
static double
find_photon(const struct search *search)
{
	double levels[LEVELS + 1], step = search->faintest;
	const size_t count = list_levels(search, levels);

	for (size_t i = 1; i < count; i++)
		step = fmin(step, levels[i] - levels[i - 1]);
	for (size_t i = 1; i < count; i++)
		if (step < 1e-5 * levels[i] ||
		    fabs(remainder(levels[i] - levels[i - 1], step)) > step / 4)
			return search->faintest;
	return step;
}

/* The median of the sound pixels that touch one; 0 if they are too few. */
static double
neighbours_of(const struct search *search, uint32_t pixel)
{
	const struct xpcs_qmap *qmap = search->qmap;
	const uint32_t row = pixel / qmap->cols, col = pixel % qmap->cols;
	double values[8];
	size_t count = 0;

	for (uint32_t r = row - (row > 0); r <= row + 1 && r < qmap->rows; r++)
		for (uint32_t c = col - (col > 0); c <= col + 1 && c < qmap->cols; c++)
			if ((r != row || c != col) && qmap->mask[r * qmap->cols + c])
				values[count++] = search->mean[r * qmap->cols + c];
	return count < 3 ? 0 : gsl_stats_median(values, 1, count);
}

/*
 * Speckle spreads a ring so widely that 0 is few deviations away, but it seldom comes near 0.
 * With so many `modes` its counts are negative binomial, whose lower tail is bounded here.
 */
static bool
is_dead(const struct search *search, uint32_t pixel, double modes)
{
	const double seen = fmax(search->mean[pixel], 0) / search->photon;
	const double due = neighbours_of(search, pixel) / search->photon;

	if (due < search->limit * search->limit || seen > due / 100)
		return false;
	const double log_chance = lgamma(seen + modes + 1) - lgamma(seen + 1) - lgamma(modes + 1) -
	                          modes * log1p(due / modes);
	return log_chance < -2 * search->limit;
}

static size_t
ring_end(const struct search *search, size_t start)
{
	size_t end = start;

	while (end < search->count &&
	       (end - start < RING_PIXELS_MIN ||
	        search->members[end].radius < search->members[start].radius + 1))
		end++;
	return search->count - end < RING_PIXELS_MIN ? search->count : end;
}

static double
signed_root(double value)
{
	return copysign(sqrt(fabs(value)), value);
}

static void
judge_ring(struct search *search, const struct member *ring, size_t count,
           struct xpcs_outliers *found)
{
	for (size_t i = 0; i < count; i++)
		search->roots[i] = signed_root(search->mean[ring[i].pixel]);
	double spread = gsl_stats_mad(search->roots, 1, count, search->scratch);
	const double middle = gsl_stats_median(search->roots, 1, count);

	/* Where most pixels saw nothing, one photon is no outlier: allow for shot noise. */
	if (spread == 0)
		spread = sqrt(search->faintest) / 2;
	const double modes = fmax(pow(middle / (2 * spread), 2), 1);
	for (size_t i = 0; i < count; i++) {
		const double excess = signed_root(search->mean[ring[i].pixel]) - middle;

		if (fabs(excess) > search->limit * spread ||
		    (excess < -middle / 2 && is_dead(search, ring[i].pixel, modes))) {
			search->qmap->mask[ring[i].pixel] = 0;
			++*(excess > 0 ? &found->hot : &found->dead);
		}
	}
}

int
xpcs_mask_outliers(struct xpcs_qmap *qmap, const float *mean, double limit,
                   struct xpcs_outliers *found, struct error *err)
{
	const size_t pixels = (size_t)qmap->rows * qmap->cols;
	struct search search = {.qmap = qmap,
	                        .mean = mean,
	                        .limit = limit,
	                        .faintest = INFINITY,
	                        .members = memory_zeros(pixels, sizeof *search.members, err),
	                        .roots = memory_zeros(pixels, sizeof *search.roots, err),
	                        .scratch = memory_zeros(pixels, sizeof *search.scratch, err)};
	const bool made = search.members != NULL && search.roots != NULL && search.scratch != NULL;

	*found = (struct xpcs_outliers){0};
	if (made)
		list_members(&search);
	search.photon = find_photon(&search);
	for (size_t start = 0, end; start < search.count; start = end) {
		end = ring_end(&search, start);
		judge_ring(&search, search.members + start, end - start, found);
	}
	free(search.members);
	free(search.roots);
	free(search.scratch);
	return made ? 0 : -1;
}
