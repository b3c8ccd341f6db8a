#include "sky/plan/match.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "sky/map/bins.h"
#include "sky/map/input_stats.h"
#include "sky/map/map.h"
#include "sky/plan/planes.h"

enum { CLIP_ROUNDS_MAX = 20, OVERLAP_BINS_MIN = 4 };

static const double CLIP_RMS = 2.5;

/* A sky is expected to change across an image by no more than about this many times its noise. */
static const double SLOPE_NOISES = 100;

struct matcher {
	struct sky_plan *plan;
	const struct kv_header *header;
	struct sky_input_stats inputs;
	struct sky_binned *images;
	struct buffer *pairs; /* for each image, of struct sky_overlap: those with later images */
};

static int
start(struct matcher *matcher, struct error *err)
{
	const size_t count = sky_plan_count(matcher->plan);

	if ((matcher->images = memory_zeros(count, sizeof *matcher->images, err)) == NULL ||
	    (matcher->pairs = memory_zeros(count, sizeof *matcher->pairs, err)) == NULL)
		return -1;
	return 0;
}

static void
finish(struct matcher *matcher)
{
	for (size_t i = 0; matcher->pairs != NULL && i < sky_plan_count(matcher->plan); i++) {
		buffer_free(&matcher->images[i].bins);
		buffer_free(&matcher->pairs[i]);
	}
	free(matcher->images);
	free(matcher->pairs);
	sky_input_stats_free(&matcher->inputs);
}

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
	double squares = 0;

	overlap->fit = (struct sky_plane_fit){0};
	for (size_t i = 0; i < BUFFER_COUNT(differences, struct sky_bin); i++) {
		const double x = (bins[i].x + 0.5) * side - 0.5 - overlap->center[0];
		const double y = (bins[i].y + 0.5) * side - 0.5 - overlap->center[1];
		const double residual = bins[i].value - (plane[0] + plane[1] * x + plane[2] * y);

		if (fabs(residual) <= reach) {
			sky_plane_add(&overlap->fit, x, y, bins[i].value);
			squares += residual * residual;
		}
	}
	return sqrt(squares / overlap->fit.normal[0][0]);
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

static int
pair_image(void *context, size_t a, int worker, struct error *err)
{
	const struct matcher *matcher = context;
	const struct sky_entry *entries = matcher->inputs.entries;
	const struct sky_binned *images = matcher->images;
	const int64_t side = matcher->plan->job.bin;
	struct buffer differences = {0};

	(void)worker;
	for (size_t b = a + 1; entries[a].state == SKY_USED && b < matcher->inputs.count; b++) {
		struct sky_overlap overlap = {.a = a, .b = b};

		if (!sky_boxes_overlap(images[a].box, images[b].box) ||
		    entries[b].state != SKY_USED)
			continue;
		sky_binned_subtract(&images[a], &images[b], &differences);
		if (BUFFER_COUNT(&differences, struct sky_bin) < OVERLAP_BINS_MIN)
			continue;
		find_center(sky_box_meet(images[a].box, images[b].box), side, overlap.center);
		fit_overlap(&differences, (double)side, &overlap);
		const double weight =
			(double)(side * side) / (entries[a].variance + entries[b].variance);
		for (int i = 0; i < 3; i++) {
			overlap.fit.right[i] *= weight;
			for (int j = 0; j < 3; j++)
				overlap.fit.normal[i][j] *= weight;
		}
		if (overlap.fit.normal[0][0] > 0)
			buffer_append(&matcher->pairs[a], &overlap, sizeof overlap);
	}
	matcher->pairs[a].failed |= differences.failed;
	buffer_free(&differences);
	return buffer_check(&matcher->pairs[a], err);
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
solve(struct matcher *matcher, struct buffer *overlaps, double *stiffness, size_t *groups,
      struct error *err)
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
	if (buffer_check(overlaps, err) < 0 ||
	    sky_solve_planes(plan, BUFFER_ITEMS(overlaps, struct sky_overlap),
	                     BUFFER_COUNT(overlaps, struct sky_overlap), stiffness, groups,
	                     err) < 0)
		return -1;
	warn_of_islands(matcher, groups);
	plan->job.solved = true;
	return 0;
}

static int
match(struct matcher *matcher, int threads, struct error *err)
{
	const size_t count = sky_plan_count(matcher->plan);
	struct buffer overlaps = {0};

	for (size_t i = 0; i < count; i++)
		sky_binned_order(&matcher->images[i]);
	if (sky_input_stats_read(&matcher->inputs, matcher->header, &matcher->plan->job, err) < 0 ||
	    threads_for(threads, count, pair_image, matcher, err) < 0)
		return -1;
	double *stiffness = memory_zeros(count, sizeof *stiffness, err);
	size_t *groups = stiffness == NULL ? NULL : memory_zeros(count, sizeof *groups, err);
	const int status = groups == NULL ? -1 : solve(matcher, &overlaps, stiffness, groups, err);
	buffer_free(&overlaps);
	free(stiffness);
	free(groups);
	return status;
}

static int
keep_bins(void *context, struct buffer *records, struct error *err)
{
	const struct matcher *matcher = context;
	struct kv_record record;

	for (size_t at = 0; kv_records_next(records, &at, &record);)
		if (sky_binned_add(matcher->images, &matcher->plan->job, matcher->header, &record,
		                   err) < 0)
			return -1;
	records->size = 0;
	return 0;
}

int
sky_match_images(struct sky_plan *plan, int threads, size_t memory, struct error *err)
{
	struct kv_header header = {0};
	struct matcher matcher = {.plan = plan, .header = &header};
	struct sky_mapping mapping = {plan,    NULL,      sky_plan_count(plan),
	                              threads, keep_bins, &matcher};
	const bool failed = start(&matcher, err) < 0 || sky_map_header(plan, &header, err) < 0 ||
	                    sky_map_budget(plan, &mapping.threads, &memory, err) < 0 ||
	                    sky_map(&mapping, &header, err) < 0 ||
	                    match(&matcher, threads, err) < 0;

	finish(&matcher);
	kv_header_free(&header);
	return failed ? -1 : 0;
}

static int
read_bins(struct matcher *matcher, struct kv_reader *reader, struct error *err)
{
	const struct kv_demand everything = {.coverage = KV_EVERYTHING, .one_source = true};
	struct kv_header *header = kv_header_of(reader);
	struct kv_record record;
	int status;

	if (kv_need_kind(header, SKY_BINS_KIND, "run coadd-map with an --unsolved plan", err) < 0 ||
	    kv_need_table(header, SKY_BINS_TABLE, SKY_BINS_LAYOUT, err) == NULL)
		return error_at(err, "%s", kv_reader_name(reader));
	while ((status = kv_next(reader, &record, err)) > 0)
		if (sky_binned_add(matcher->images, &matcher->plan->job, header, &record, err) < 0)
			return error_at(err, "%s", kv_reader_name(reader));
	if (status < 0 || kv_tally_check(header, everything, err) < 0)
		return -1;
	if (BUFFER_ITEMS(&header->cells, struct kv_cell)->source != sky_plan_source(matcher->plan))
		return error_set(err, "%s: was made with another plan", kv_reader_name(reader));
	return 0;
}

int
sky_match_stream(struct sky_plan *plan, struct kv_reader *reader, int threads, struct error *err)
{
	struct matcher matcher = {.plan = plan, .header = kv_header_of(reader)};
	const bool failed = start(&matcher, err) < 0 || read_bins(&matcher, reader, err) < 0 ||
	                    match(&matcher, threads, err) < 0;

	finish(&matcher);
	return failed ? -1 : 0;
}
