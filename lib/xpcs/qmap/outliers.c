/*
 * Hot and dead pixels.  They are judged by the square root of their mean, on which
 * scale shot noise is the same at every brightness and speckle has no long tail.
 */
#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/qmap/mask.h"

/* A ring is one pixel wide, or as much wider as it takes to hold so many. */
enum { RING_PIXELS_MIN = 64 };

struct member {
	float radius;
	uint32_t pixel;
};

struct search {
	struct xpcs_qmap *qmap;
	const float *mean;
	double limit;
	double faintest;        /* the least mean above 0: one photon, in a dim image */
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
		const uint32_t row = p / qmap->cols, col = p % qmap->cols;

		if (!qmap->mask[p])
			continue;
		search->members[search->count++] = (struct member){
			(float)hypot(col - qmap->geometry.center_x, row - qmap->geometry.center_y),
			p};
		if (search->mean[p] > 0)
			search->faintest = fmin(search->faintest, search->mean[p]);
	}
	qsort(search->members, search->count, sizeof *search->members, compare_members);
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
	for (size_t i = 0; i < count; i++) {
		const double excess = signed_root(search->mean[ring[i].pixel]) - middle;

		if (fabs(excess) > search->limit * spread) {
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
	for (size_t start = 0, end; start < search.count; start = end) {
		end = ring_end(&search, start);
		judge_ring(&search, search.members + start, end - start, found);
	}
	free(search.members);
	free(search.roots);
	free(search.scratch);
	return made ? 0 : -1;
}
