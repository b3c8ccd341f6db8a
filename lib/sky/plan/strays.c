#include "sky/plan/strays.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

/* A stray lies this many times farther out than all nearer images reach, or is so much wider. */
enum { GAP_FACTOR = 5, WIDTH_FACTOR = 30 };

/* A stray that stretches the grid to fewer pixels than this from its middle does no harm. */
enum { HARMLESS_REACH = 1000 };

struct neighbour {
	double distance;
	size_t image;
};

struct search {
	struct sky_plan *plan;
	size_t count;
	double *values;
	struct neighbour *order;
	bool *strays;
};

static double
median_of(const struct search *search, size_t offset)
{
	for (size_t i = 0; i < search->count; i++)
		memcpy(&search->values[i], (char *)sky_plan_image(search->plan, i) + offset,
		       sizeof(double));
	return sky_median(search->values, search->count);
}

static int
compare_neighbours(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	if (a->distance != b->distance)
		return a->distance < b->distance ? -1 : 1;
	return (a->image > b->image) - (a->image < b->image);
}

static void
order_by_distance(struct search *search, struct sky_direction from)
{
	for (size_t i = 0; i < search->count; i++)
		search->order[i] = (struct neighbour){
			sky_separation(from, sky_plan_image(search->plan, i)->cap.center), i};
	qsort(search->order, search->count, sizeof *search->order, compare_neighbours);
}

/* The image nearest to the median position, which a minority cannot pull away. */
static const struct sky_image *
most_central(struct search *search)
{
	struct sky_direction median;

	if (search->count <= 2)
		return sky_plan_image(search->plan, 0);
	for (size_t axis = 0; axis < 3; axis++)
		median.r[axis] = median_of(search, offsetof(struct sky_image, cap.center) +
		                                           axis * sizeof(double));
	order_by_distance(search, median);
	return sky_plan_image(search->plan, search->order[0].image);
}

static int
find_strays(struct search *search, struct error *err)
{
	const struct sky_image *central = most_central(search);
	const double width = median_of(search, offsetof(struct sky_image, cap.radius));
	const double harmless =
		HARMLESS_REACH * median_of(search, offsetof(struct sky_image, pixel_scale));
	double reach = fmin(central->cap.radius, width);

	order_by_distance(search, central->cap.center);
	for (const struct neighbour *at = search->order; at < search->order + search->count; at++) {
		const struct sky_image *image = sky_plan_image(search->plan, at->image);
		const double radius = image->cap.radius;
		const bool is_far = at->distance - radius > GAP_FACTOR * reach;

		if (at->distance + radius < harmless ||
		    (!is_far && radius <= WIDTH_FACTOR * width)) {
			reach = fmax(reach, at->distance + radius);
			continue;
		}
		if (is_far)
			error_set(err, "lies %.3g degrees from %s", at->distance / SKY_DEGREE,
			          central->pixels.file);
		else
			error_set(err, "is %.0f times as wide as most images", radius / width);
		const struct error found = *err;
		if (!search->plan->job.skip_bad)
			return error_set(
				err,
				"%s: %.1000s, and would blow the grid up; leave it out, or set "
				"the grid with --grid, or --center and --size",
				image->pixels.file, found.text);
		report_warning("skipped: %s: %s", image->pixels.file, found.text);
		search->strays[at->image] = true;
	}
	return sky_plan_drop(search->plan, search->strays, err);
}

int
sky_refuse_strays(struct sky_plan *plan, struct error *err)
{
	const size_t count = sky_plan_count(plan);
	struct search search = {plan, count, memory_zeros(count, sizeof *search.values, err),
	                        memory_zeros(count, sizeof *search.order, err),
	                        memory_zeros(count, sizeof *search.strays, err)};
	const int status = search.values == NULL || search.order == NULL || search.strays == NULL
	                           ? -1
	                           : find_strays(&search, err);

	free(search.values);
	free(search.order);
	free(search.strays);
	return status;
}
