#include "sky/plan/match.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "sky/map/input_stats.h"
#include "sky/plan/planes.h"

enum { CLIP_ROUNDS_MAX = 20, OVERLAP_BINS_MIN = 4, PARTNERS = 24 };

static const double CLIP_RMS = 2.5;

/* A sky is expected to change across an image by no more than about this many times its noise. */
static const double SLOPE_NOISES = 100;

/* An image that is compared with its neighbours. */
struct member {
	struct sky_box box;
	size_t image;
	uint64_t seed;
	size_t neighbours; /* the other boxes that meet its own */
};

struct matcher {
	struct sky_plan *plan;
	struct sky_input_stats inputs;
	struct sky_binned *images;
	struct member *members; /* by their left edges */
	size_t count;
	struct buffer *pairs; /* for each member, of struct sky_overlap: those with later ones */
	size_t *groups;       /* for each image */
};

/* Of a box of bins, in grid pixels. */
static void
find_center(struct sky_box box, int64_t side, double center[2])
{
	center[0] = (double)((box.x0 + box.x1) * side - 1) / 2;
	center[1] = (double)((box.y0 + box.y1) * side - 1) / 2;
}

/* Refit the differences that lie within `reach` of `plane`.  Returns their rms about it. */
static double
fit_within(const struct buffer *differences, double side, const double plane[3], double reach,
           struct sky_overlap *overlap)
{
	const struct sky_bin *bins = BUFFER_ITEMS(differences, struct sky_bin);
	double n = 0, sx = 0, sy = 0, sxx = 0, sxy = 0, syy = 0, sv = 0, svx = 0, svy = 0,
	       squares = 0;

	/* The sums of sky_plane_add(), kept in registers: most of the time of matching goes here.
	 */
	for (size_t i = 0; i < BUFFER_COUNT(differences, struct sky_bin); i++) {
		const double x = (bins[i].x + 0.5) * side - 0.5 - overlap->center[0];
		const double y = (bins[i].y + 0.5) * side - 0.5 - overlap->center[1];
		const double value = bins[i].value;
		const double residual = value - (plane[0] + plane[1] * x + plane[2] * y);

		if (!(fabs(residual) <= reach))
			continue;
		n++;
		sx += x;
		sy += y;
		sxx += x * x;
		sxy += x * y;
		syy += y * y;
		sv += value;
		svx += value * x;
		svy += value * y;
		squares += residual * residual;
	}
	overlap->fit = (struct sky_plane_fit){{{n, sx, sy}, {sx, sxx, sxy}, {sy, sxy, syy}},
	                                      {sv, svx, svy}};
	return sqrt(squares / n);
}

/* Stars differ from image to image with the seeing, so clip them away. */
static void
fit_overlap(const struct buffer *differences, double side, struct sky_overlap *overlap)
{
	double plane[3] = {0}, reach = INFINITY, kept = 0;

	fit_within(differences, side, plane, reach, overlap);
	for (int round = 0; round < CLIP_ROUNDS_MAX; round++) {
		sky_plane_solve(&overlap->fit, plane);
		reach = CLIP_RMS * fit_within(differences, side, plane, reach, overlap);
		if (round > 1 && overlap->fit.normal[0][0] == kept)
			return;
		kept = overlap->fit.normal[0][0];
	}
}

/* Append the fit of two images' difference, unless they share too few bins. */
static bool
compare_images(const struct matcher *matcher, size_t a, size_t b, struct buffer *differences,
               struct buffer *overlaps)
{
	const struct sky_entry *entries = matcher->inputs.entries;
	const struct sky_binned *images = matcher->images;
	const int64_t side = matcher->plan->job.bin;
	struct sky_overlap overlap = {.a = size_min(a, b), .b = size_max(a, b)};

	sky_binned_subtract(&images[overlap.a], &images[overlap.b], differences);
	overlaps->failed |= differences->failed;
	if (BUFFER_COUNT(differences, struct sky_bin) < OVERLAP_BINS_MIN)
		return false;
	find_center(sky_box_meet(images[a].box, images[b].box), side, overlap.center);
	fit_overlap(differences, (double)side, &overlap);
	const double weight = (double)(side * side) / (entries[a].variance + entries[b].variance);
	for (int i = 0; i < 3; i++) {
		overlap.fit.right[i] *= weight;
		for (int j = 0; j < 3; j++)
			overlap.fit.normal[i][j] *= weight;
	}
	if (overlap.fit.normal[0][0] > 0)
		buffer_append(overlaps, &overlap, sizeof overlap);
	return overlap.fit.normal[0][0] > 0;
}

/* The next member after `other` whose box meets that of `member`, or NULL. */
static struct member *
next_neighbour(const struct matcher *matcher, const struct member *member, struct member *other)
{
	while (++other < matcher->members + matcher->count && other->box.x0 < member->box.x1)
		if (other->box.y0 < member->box.y1 && member->box.y0 < other->box.y1)
			return other;
	return NULL;
}

/* An image with few neighbours is compared with all; in a deep stack, with a random few. */
static bool
is_chosen(const struct member *a, const struct member *b)
{
	const uint64_t draw = (a->seed * b->seed) >> 40;

	return draw * size_min(a->neighbours, b->neighbours) < (uint64_t)PARTNERS << 24;
}

static int
pair_member(void *context, size_t index, int worker, struct error *err)
{
	const struct matcher *matcher = context;
	struct member *member = &matcher->members[index];
	struct buffer differences = {0};

	(void)worker;
	for (struct member *other = member;
	     (other = next_neighbour(matcher, member, other)) != NULL;)
		if (is_chosen(member, other))
			compare_images(matcher, member->image, other->image, &differences,
			               &matcher->pairs[index]);
	buffer_free(&differences);
	return buffer_check(&matcher->pairs[index], err);
}

static int
compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return a->box.x0 != b->box.x0 ? (a->box.x0 < b->box.x0 ? -1 : 1)
	                              : (a->image > b->image) - (a->image < b->image);
}

static void
list_members(struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->inputs.count; i++) {
		sky_binned_order(&matcher->images[i]);
		matcher->groups[i] = i;
		if (matcher->inputs.entries[i].state == SKY_USED &&
		    matcher->images[i].bins.size > 0)
			matcher->members[matcher->count++] = (struct member){
				matcher->images[i].box, i, hash_int(0, (int64_t)i) | 1, 0};
	}
	qsort(matcher->members, matcher->count, sizeof *matcher->members, compare_members);
	for (struct member *member = matcher->members; member < matcher->members + matcher->count;
	     member++) {
		for (struct member *other = member;
		     (other = next_neighbour(matcher, member, other)) != NULL;) {
			member->neighbours++;
			other->neighbours++;
		}
	}
}

static size_t
root_of(size_t *groups, size_t image)
{
	while (groups[image] != image)
		image = groups[image] = groups[groups[image]];
	return image;
}

/* Whether the two were in different groups. */
static bool
join_groups(size_t *groups, size_t a, size_t b)
{
	const size_t root = root_of(groups, a), other = root_of(groups, b);

	groups[other] = root;
	return root != other;
}

/* Find the groups that overlaps connect.  Where chance has left two apart, try the other pairs. */
static void
connect_groups(struct matcher *matcher, struct buffer *overlaps)
{
	size_t *groups = matcher->groups, apart = matcher->count;
	struct buffer differences = {0};

	for (size_t i = 0; i < BUFFER_COUNT(overlaps, struct sky_overlap); i++) {
		const struct sky_overlap *overlap = &BUFFER_ITEMS(overlaps, struct sky_overlap)[i];

		apart -= join_groups(groups, overlap->a, overlap->b);
	}
	for (struct member *member = matcher->members;
	     apart > 1 && member < matcher->members + matcher->count; member++)
		for (struct member *other = member;
		     (other = next_neighbour(matcher, member, other)) != NULL;)
			if (!is_chosen(member, other) &&
			    root_of(groups, member->image) != root_of(groups, other->image) &&
			    compare_images(matcher, member->image, other->image, &differences,
			                   overlaps))
				apart -= join_groups(groups, member->image, other->image);
	for (size_t i = 0; i < matcher->inputs.count; i++)
		groups[i] = root_of(groups, i);
	buffer_free(&differences);
}

static void
warn_of_islands(const struct matcher *matcher, const size_t *groups)
{
	const struct sky_entry *entries = matcher->inputs.entries, *roots[2] = {0};
	size_t count = 0;

	for (size_t i = 0; i < matcher->inputs.count; i++)
		if (entries[i].state == SKY_USED && groups[i] == i && count++ < COUNT_OF(roots))
			roots[count - 1] = &entries[i];
	if (roots[1] != NULL)
		report_warning(
			"the images form %zu groups that overlap too little to match their skies, "
			"such as those of %s and of %s",
			count, roots[0]->file, roots[1]->file);
}

static int
solve(struct matcher *matcher, struct buffer *overlaps, double *stiffness, struct error *err)
{
	struct sky_plan *plan = matcher->plan;

	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		const struct sky_box box = matcher->images[i].box;
		const double width =
			(double)(int_max(box.x1 - box.x0, box.y1 - box.y0) * plan->job.bin);
		const struct sky_entry *entry = &matcher->inputs.entries[i];

		find_center(box, plan->job.bin, sky_plan_image(plan, i)->origin);
		stiffness[i] = entry->state == SKY_USED
		                       ? pow(width / SLOPE_NOISES, 2) / entry->variance
		                       : 0;
		buffer_append(overlaps, matcher->pairs[i].data, matcher->pairs[i].size);
		buffer_free(&matcher->pairs[i]);
	}
	connect_groups(matcher, overlaps);
	if (buffer_check(overlaps, err) < 0 ||
	    sky_solve_planes(plan, BUFFER_ITEMS(overlaps, struct sky_overlap),
	                     BUFFER_COUNT(overlaps, struct sky_overlap), stiffness, matcher->groups,
	                     err) < 0)
		return -1;
	warn_of_islands(matcher, matcher->groups);
	plan->job.solved = true;
	return 0;
}

int
sky_match_skies(struct sky_plan *plan, struct sky_binned *images, const struct kv_header *header,
                int threads, struct error *err)
{
	const size_t count = sky_plan_count(plan);
	struct matcher matcher = {.plan = plan,
	                          .images = images,
	                          .members = memory_zeros(count, sizeof *matcher.members, err),
	                          .pairs = memory_zeros(count, sizeof *matcher.pairs, err),
	                          .groups = memory_zeros(count, sizeof *matcher.groups, err)};
	double *stiffness = memory_zeros(count, sizeof *stiffness, err);
	struct buffer overlaps = {0};
	int status = -1;

	if (matcher.members != NULL && matcher.pairs != NULL && matcher.groups != NULL &&
	    stiffness != NULL &&
	    sky_input_stats_read(&matcher.inputs, header, &plan->job, err) == 0) {
		list_members(&matcher);
		if (threads_for(threads, matcher.count, pair_member, &matcher, err) == 0)
			status = solve(&matcher, &overlaps, stiffness, err);
	}
	for (size_t i = 0; i < matcher.count; i++)
		buffer_free(&matcher.pairs[i]);
	sky_input_stats_free(&matcher.inputs);
	buffer_free(&overlaps);
	free(matcher.members);
	free(matcher.pairs);
	free(matcher.groups);
	free(stiffness);
	return status;
}
