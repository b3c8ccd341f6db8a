#include "kde/input/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

enum { SAMPLE_POINTS = 1 << 18 };

/* A stray is beyond the box of the middle 90% by over FENCE times its longer side. */
static const double TAIL = 0.05, FENCE = 2;

/* A gap in longitude must be this many degrees wider than the antimeridian's to replace it. */
static const double BETTER_GAP = 20;

struct ranked {
	double value, weight;
};

struct surveyor {
	bool sphere;
	struct kde_site *sample;
	struct ranked *ranked;
	size_t size;
	uint64_t seen;
	struct random random;
	double cut; /* longitudes are taken from here to 360 degrees further east */
	struct kde_extent fence, box;
	double weight, count, narrowest, widest; /* inside the fence */
};

static double
east_of(double longitude, double cut)
{
	return longitude - 360 * floor((longitude - cut) / 360);
}

static bool
is_inside(struct kde_extent extent, double x, double y)
{
	return x >= extent.west && x <= extent.east && y >= extent.south && y <= extent.north;
}

/* Reservoir sampling, with a fixed seed. */
static int
sample_points(void *context, int worker, const struct kde_site *points, size_t count,
              struct error *err)
{
	struct surveyor *surveyor = context;

	(void)worker;
	(void)err;
	for (size_t i = 0; i < count; i++) {
		const uint64_t seen = surveyor->seen++;
		const uint64_t place =
			seen < surveyor->size ? seen : random_below(&surveyor->random, seen + 1);

		if (place < surveyor->size)
			surveyor->sample[place] = points[i];
	}
	return 0;
}

static int
compare_ranked(const void *first, const void *second)
{
	const struct ranked *a = first, *b = second;

	return (a->value > b->value) - (a->value < b->value);
}

static void
rank_coordinate(struct surveyor *surveyor, bool x)
{
	for (size_t i = 0; i < surveyor->size; i++)
		surveyor->ranked[i].value = x ? surveyor->sample[i].x : surveyor->sample[i].y;
	qsort(surveyor->ranked, surveyor->size, sizeof *surveyor->ranked, compare_ranked);
}

static void
wrap_sample(struct surveyor *surveyor, double cut)
{
	surveyor->cut = cut;
	for (size_t i = 0; i < surveyor->size; i++)
		surveyor->sample[i].x = east_of(surveyor->sample[i].x, cut);
}

static void
cut_at_widest_gap(struct surveyor *surveyor)
{
	const struct ranked *ranked = surveyor->ranked;
	double cut = -180;

	wrap_sample(surveyor, cut);
	rank_coordinate(surveyor, true);
	double widest = ranked[0].value + 360 - ranked[surveyor->size - 1].value + BETTER_GAP;
	for (size_t i = 1; i < surveyor->size; i++) {
		if (ranked[i].value - ranked[i - 1].value > widest) {
			widest = ranked[i].value - ranked[i - 1].value;
			cut = ranked[i].value - widest / 2;
		}
	}
	wrap_sample(surveyor, cut);
}

static void
set_fence(struct surveyor *surveyor)
{
	const size_t low = (size_t)(TAIL * (double)surveyor->size), high = surveyor->size - 1 - low;
	struct kde_extent core;

	rank_coordinate(surveyor, true);
	core.west = surveyor->ranked[low].value;
	core.east = surveyor->ranked[high].value;
	rank_coordinate(surveyor, false);
	core.south = surveyor->ranked[low].value;
	core.north = surveyor->ranked[high].value;
	const double size = fmax(core.east - core.west, core.north - core.south);
	const double margin = size > 0 ? FENCE * size : INFINITY;
	surveyor->fence = (struct kde_extent){core.west - margin, core.south - margin,
	                                      core.east + margin, core.north + margin};
}

static int
bound_points(void *context, int worker, const struct kde_site *points, size_t count,
             struct error *err)
{
	struct surveyor *surveyor = context;
	struct kde_extent *box = &surveyor->box;

	(void)worker;
	(void)err;
	for (size_t i = 0; i < count; i++) {
		const double x =
			surveyor->sphere ? east_of(points[i].x, surveyor->cut) : points[i].x;
		const double y = points[i].y;

		if (!is_inside(surveyor->fence, x, y))
			continue;
		if (!is_inside(*box, x, y))
			*box = (struct kde_extent){fmin(box->west, x), fmin(box->south, y),
			                           fmax(box->east, x), fmax(box->north, y)};
		surveyor->weight += fabs(points[i].weight);
		surveyor->narrowest = fmin(surveyor->narrowest, points[i].radius);
		surveyor->widest = fmax(surveyor->widest, points[i].radius);
		surveyor->count += points[i].weight != 0;
	}
	return 0;
}

struct vector {
	double x, y, z;
};

static struct vector
vector_of(struct kde_site point, bool sphere)
{
	const double longitude = point.x * KDE_RADIANS, latitude = point.y * KDE_RADIANS;

	if (!sphere)
		return (struct vector){point.x, point.y, 0};
	return (struct vector){cos(latitude) * cos(longitude), cos(latitude) * sin(longitude),
	                       sin(latitude)};
}

/* On the sphere, in degrees between two directions. */
static double
distance(struct vector a, struct vector b, bool sphere)
{
	if (!sphere)
		return hypot(a.x - b.x, a.y - b.y);
	const double cross =
		hypot(hypot(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z), a.x * b.y - a.y * b.x);
	return atan2(cross, a.x * b.x + a.y * b.y + a.z * b.z) / KDE_RADIANS;
}

/* Rank the sample's points by their distance from its mean centre; returns their weight. */
static double
rank_distances(struct surveyor *surveyor)
{
	struct vector centre = {0};
	double total = 0;

	for (size_t i = 0; i < surveyor->size; i++) {
		const struct kde_site point = surveyor->sample[i];
		const struct vector place = vector_of(point, surveyor->sphere);
		const double weight =
			is_inside(surveyor->fence, point.x, point.y) ? fabs(point.weight) : 0;

		total += surveyor->ranked[i].weight = weight;
		if (weight > 0) {
			centre.x += (place.x - centre.x) * (weight / total);
			centre.y += (place.y - centre.y) * (weight / total);
			centre.z += (place.z - centre.z) * (weight / total);
		}
	}
	for (size_t i = 0; i < surveyor->size; i++)
		surveyor->ranked[i].value = distance(
			vector_of(surveyor->sample[i], surveyor->sphere), centre, surveyor->sphere);
	qsort(surveyor->ranked, surveyor->size, sizeof *surveyor->ranked, compare_ranked);
	return total;
}

static double
rule_of_thumb(struct surveyor *surveyor)
{
	const double total = rank_distances(surveyor);
	double squares = 0, below = 0, median = 0;

	for (const struct ranked *at = surveyor->ranked; at < surveyor->ranked + surveyor->size;
	     at++) {
		median = below < total / 2 ? at->value : median;
		below += at->weight;
		squares += at->weight > 0 ? at->weight * at->value * at->value : 0;
	}
	if (total == 0)
		return 0;
	const double standard = sqrt(squares / total);
	const double spread = median > 0 ? fmin(standard, median / sqrt(M_LN2)) : standard;
	return 0.9 * spread * pow(surveyor->weight, -0.2);
}

static int
run_survey(struct surveyor *surveyor, struct kde_spool *spool, struct kde_survey *survey,
           struct error *err)
{
	if (surveyor->sample == NULL || surveyor->ranked == NULL)
		return error_memory(err);
	if (kde_spool_replay(spool, PART_WHOLE, (struct kde_sink){sample_points, NULL, surveyor},
	                     err) < 0)
		return -1;
	if (surveyor->sphere)
		cut_at_widest_gap(surveyor);
	set_fence(surveyor);
	if (kde_spool_replay(spool, PART_WHOLE, (struct kde_sink){bound_points, NULL, surveyor},
	                     err) < 0)
		return -1;
	survey->box = surveyor->box;

	survey->weight = surveyor->weight;
	survey->count = surveyor->count;
	survey->narrowest = surveyor->narrowest;
	survey->widest = surveyor->widest;
	const bool one_place =
		survey->box.west == survey->box.east && survey->box.south == survey->box.north;
	survey->radius = one_place ? 0 : rule_of_thumb(surveyor);
	return 0;
}

int
kde_survey(struct kde_spool *spool, bool sphere, struct kde_survey *survey, struct error *err)
{
	const uint64_t count = kde_spool_count(spool);
	struct surveyor surveyor = {.sphere = sphere,
	                            .size = count < SAMPLE_POINTS ? (size_t)count : SAMPLE_POINTS,
	                            .narrowest = INFINITY,
	                            .box = {INFINITY, INFINITY, -INFINITY, -INFINITY}};

	surveyor.sample = calloc(surveyor.size, sizeof *surveyor.sample);
	surveyor.ranked = calloc(surveyor.size, sizeof *surveyor.ranked);
	const int status = run_survey(&surveyor, spool, survey, err);
	survey->sample = surveyor.sample;
	survey->sample_size = surveyor.size;
	free(surveyor.ranked);
	return status;
}

struct census {
	struct kde_extent extent;
	bool sphere;
	int64_t outside;
};

static int
count_outside(void *context, int worker, const struct kde_site *points, size_t count,
              struct error *err)
{
	struct census *census = context;

	(void)worker;
	(void)err;
	for (size_t i = 0; i < count; i++) {
		const double x =
			census->sphere ? east_of(points[i].x, census->extent.west) : points[i].x;

		census->outside += !is_inside(census->extent, x, points[i].y);
	}
	return 0;
}

int64_t
kde_count_outside(struct kde_spool *spool, const struct kde_spec *spec, struct error *err)
{
	const struct raster_grid *grid = &spec->grid;
	/* On the sphere the last row and column may end up to half a cell short of the extent. */
	const double spare = kde_on_sphere(spec) ? grid->cell / 2 : 0;
	struct census census = {{grid->west, grid->south,
	                         grid->west + (double)grid->columns * grid->cell + spare,
	                         raster_north(grid) + spare},
	                        kde_on_sphere(spec),
	                        0};

	if (kde_spool_replay(spool, PART_WHOLE, (struct kde_sink){count_outside, NULL, &census},
	                     err) < 0)
		return -1;
	return census.outside;
}
