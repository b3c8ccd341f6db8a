#include "sky/map/map.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "sky/map/bins.h"
#include "sky/map/fill.h"
#include "sky/map/resample.h"
#include "sky/map/stars.h"

enum {
	TASK_PATCHES_MIN = 160,
	TASK_PIXELS_FACTOR = 3, /* patches are found generously, so most images are one task */
	FREE_MEMORY = 200 << 20 /* for images, beyond what the user allows */
};

static const double LOST_SHARE_MAX = 0.05; /* of an image, round its bad pixels */

/* Carries a task: some patches of one image, usually all. */
struct worker {
	struct sky_resampler resampler;
	struct sky_layer layer;
	struct kv_batch rows; /* of bins or stars */
	size_t loaded;        /* the index of the resampler's image, plus 1 */
	bool is_bad;
	struct error failure;

	size_t image;
	struct buffer patches;
	bool is_last; /* of the image's tasks */
	struct buffer records;
	struct sky_box covered;
};

struct mapper {
	const struct sky_mapping *mapping;
	const struct sky_job *job;
	struct kv_header *header;
	uint64_t source;
	struct sky_layer_tables tables;
	const struct kv_table *draft_table;
	bool *wanted; /* for each tile */
	struct worker **workers;

	/* For taking tasks. */
	struct sky_warp warp;
	struct buffer patches;
	size_t next_image, next_patch, image;

	/* For handing them in. */
	struct sky_box covered;
	size_t images_done;
	bool warned_of_losses, warned_of_map, noted_stretch;
};

int
sky_map_header(const struct sky_plan *plan, struct kv_header *header, struct error *err)
{
	const struct sky_job *job = &plan->job;
	struct sky_layer_tables tables;

	if (sky_job_needs_stars(job))
		return kv_declare(header, SKY_STARS_TABLE, SKY_STARS_LAYOUT, err) == NULL
		               ? -1
		               : sky_job_to_facts(job, SKY_STARS_KIND, header, err);
	if (!job->solved)
		return kv_declare(header, SKY_BINS_TABLE, SKY_BINS_LAYOUT, err) == NULL
		               ? -1
		               : sky_job_to_facts(job, SKY_BINS_KIND, header, err);
	if (sky_layer_declare(header, &tables, err) < 0 ||
	    (sky_grid_is_tiled(&job->grid) &&
	     kv_set_int(header, KV_SPLIT_SHIFT_FACT, sky_key_shift(&job->grid), err) < 0))
		return -1;
	return sky_job_to_facts(job, SKY_PIXELS_KIND, header, err);
}

static size_t
patches_per_task(const struct sky_image *image)
{
	return (size_t)int_max(TASK_PATCHES_MIN, TASK_PIXELS_FACTOR * image->width * image->height /
	                                                 SKY_PATCH / SKY_PATCH);
}

/* The bytes of the image, and of the records of one task. */
static double
memory_needed(const struct sky_job *job, const struct sky_image *image, double area)
{
	const double pixels = (double)(image->width * image->height);
	const double planes = image->weight_type != SKY_NO_MAP ? 3 : 1;
	const double sent =
		fmin(pixels / area, (double)patches_per_task(image) * SKY_PATCH * SKY_PATCH);

	return sizeof(float) *
	       (pixels * planes + sent * fmax(job->kernel == SKY_AREA ? 2 : 1, planes));
}

int
sky_map_budget(const struct sky_plan *plan, int *threads, size_t *memory, struct error *err)
{
	const struct sky_image *first = sky_plan_image(plan, 0);
	struct sky_warp warp = {.area = 1};
	const int status = sky_job_needs_stars(&plan->job)
	                           ? 0
	                           : sky_warp_start(&warp, &plan->job.grid, first, err);
	double need = 0;

	for (size_t i = 0; status == 0 && i < sky_plan_count(plan); i++) {
		const struct sky_image *image = sky_plan_image(plan, i);
		const double ratio = first->pixel_scale / image->pixel_scale;

		need = fmax(need, memory_needed(&plan->job, image, warp.area * ratio * ratio));
	}
	sky_warp_free(&warp);
	need += sizeof(struct worker);
	const double spare = 0.75 * (double)*memory;
	*threads = (int)fmax(fmin(*threads, (FREE_MEMORY + spare) / need), 1);
	*memory -= (size_t)fmin(fmax(*threads * need - FREE_MEMORY, 0), spare);
	return status;
}

static int
start_image(struct mapper *mapper, struct error *err)
{
	const struct sky_mapping *mapping = mapper->mapping;

	mapper->image =
		mapping->images != NULL ? mapping->images[mapper->next_image] : mapper->next_image;
	mapper->next_image++;
	mapper->next_patch = 0;
	if (sky_job_needs_stars(mapper->job))
		return 0;
	if (sky_warp_start(&mapper->warp, &mapper->job->grid,
	                   sky_plan_image(mapping->plan, mapper->image), err) < 0)
		return -1;
	return sky_warp_patches(&mapper->warp, &mapper->patches, err);
}

static int
take_task(void *context, int number, struct error *err)
{
	struct mapper *mapper = context;
	struct worker *worker = mapper->workers[number];

	if (mapper->next_patch == BUFFER_COUNT(&mapper->patches, struct sky_box)) {
		if (mapper->next_image == mapper->mapping->count)
			return 0;
		if (start_image(mapper, err) < 0)
			return -1;
	}
	const size_t left = BUFFER_COUNT(&mapper->patches, struct sky_box) - mapper->next_patch;
	const size_t count = size_min(
		left, patches_per_task(sky_plan_image(mapper->mapping->plan, mapper->image)));
	worker->image = mapper->image;
	worker->is_last = count == left;
	worker->patches.size = 0;
	if (count > 0)
		buffer_append(&worker->patches,
		              BUFFER_ITEMS(&mapper->patches, struct sky_box) + mapper->next_patch,
		              count * sizeof(struct sky_box));
	mapper->next_patch += count;
	return buffer_check(&worker->patches, err) < 0 ? -1 : 1;
}

static bool
is_wanted(const struct mapper *mapper, struct sky_box box)
{
	const struct sky_grid *grid = &mapper->job->grid;
	const struct sky_box under = sky_tiles_under(grid, box);

	for (int64_t row = under.y0; row < under.y1; row++)
		for (int64_t column = under.x0; column < under.x1; column++)
			if (mapper->wanted[row * sky_tile_columns(grid) + column])
				return true;
	return false;
}

/* Once for each wanted tile that the block is in. */
static int
encode_block(const struct mapper *mapper, struct worker *worker, struct sky_box block,
             struct error *err)
{
	const struct sky_grid *grid = &mapper->job->grid;
	const struct sky_box under = sky_tiles_under(grid, block);

	for (int64_t row = under.y0; row < under.y1; row++) {
		for (int64_t column = under.x0; column < under.x1; column++) {
			const struct sky_place place = {row * sky_tile_columns(grid) + column,
			                                block.x0, block.y0};

			if (!mapper->wanted[place.tile])
				continue;
			const int status = sky_layer_encode(&worker->layer, worker->image,
			                                    sky_key_of(grid, place),
			                                    &mapper->tables, &worker->records, err);
			if (status <= 0)
				return status;
			worker->covered = sky_box_join(worker->covered, block);
		}
	}
	return 0;
}

static int
map_patch(const struct mapper *mapper, struct worker *worker, struct sky_box patch,
          struct error *err)
{
	struct sky_resampler *resampler = &worker->resampler;

	if (!is_wanted(mapper, patch))
		return 0;
	if (sky_warp_enter(&resampler->warp, patch, err) < 0)
		return -1;
	for (int64_t y = patch.y0; y < patch.y1; y += SKY_BLOCK) {
		for (int64_t x = patch.x0; x < patch.x1; x += SKY_BLOCK) {
			const struct sky_box block = sky_box_meet(
				patch, (struct sky_box){x, y, x + SKY_BLOCK, y + SKY_BLOCK});

			if (!is_wanted(mapper, block) || !sky_warp_touches(&resampler->warp, block))
				continue;
			sky_resample(resampler, x, y, &worker->layer);
			if (!mapper->job->solved)
				sky_bins_add(&worker->rows, worker->layer.values, x, y,
				             mapper->job->bin);
			else if (encode_block(mapper, worker, block, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int
do_task(void *context, int number, struct error *err)
{
	const struct mapper *mapper = context;
	struct worker *worker = mapper->workers[number];

	if (worker->loaded != worker->image + 1)
		worker->is_bad =
			sky_resampler_load(&worker->resampler, mapper->job,
		                           sky_plan_image(mapper->mapping->plan, worker->image),
		                           &worker->failure) < 0;
	worker->loaded = worker->image + 1;
	worker->covered = (struct sky_box){0};
	if (worker->is_bad && !mapper->job->skip_bad) {
		*err = worker->failure;
		return -1;
	}
	if (worker->is_bad || worker->resampler.entry.state == SKY_EMPTY)
		return 0;
	if (!mapper->job->solved && kv_batch_start(&worker->rows, mapper->draft_table, err) < 0)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&worker->patches, struct sky_box); i++)
		if (map_patch(mapper, worker, BUFFER_ITEMS(&worker->patches, struct sky_box)[i],
		              err) < 0)
			return -1;
	return mapper->job->solved
	               ? 0
	               : kv_encode(&worker->rows, worker->image + 1, &worker->records, err);
}

/* An image that cannot be read has no stars, if the job skips bad ones. */
static int
find_stars(void *context, int number, struct error *err)
{
	const struct mapper *mapper = context;
	struct worker *worker = mapper->workers[number];
	const struct sky_image *image = sky_plan_image(mapper->mapping->plan, worker->image);
	struct sky_exposure *exposure = &worker->resampler.exposure;
	struct sky_job job = *mapper->job;

	job.method = SKY_MESH;
	if (sky_exposure_load(exposure, &job, image, NULL, err) < 0) {
		if (job.skip_bad)
			report_warning("%s", err->text);
		return job.skip_bad ? 0 : -1;
	}
	if (kv_batch_start(&worker->rows, mapper->draft_table, err) < 0 ||
	    sky_find_stars(exposure, image, &worker->rows, err) < 0)
		return -1;
	return kv_encode(&worker->rows, worker->image + 1, &worker->records, err);
}

static int
give_stars(void *context, int number, struct error *err)
{
	struct mapper *mapper = context;
	const struct sky_mapping *mapping = mapper->mapping;
	struct worker *worker = mapper->workers[number];
	const struct part part = {(uint32_t)worker->image + 1, (uint32_t)mapper->job->images};

	report_progress("images", ++mapper->images_done, mapping->count);
	return mapping->sink(mapping->context, &worker->records, err) < 0
	               ? -1
	               : kv_tally_add(mapper->header, mapper->source, part, err);
}

/* Each bad pixel spoils all the values whose kernel covers it.  Only the first image is named. */
static void
warn_of_losses(struct mapper *mapper, const struct sky_resampler *resampler)
{
	const int taps = resampler->taps.count;

	if (taps == 1 || resampler->samples > 1 || mapper->job->interpolate ||
	    mapper->warned_of_losses)
		return;
	const double share = sky_isolated_share(&resampler->exposure.pixels);
	const double lost = 1 - pow(1 - share, taps * taps);
	mapper->warned_of_losses = lost > LOST_SHARE_MAX;
	if (mapper->warned_of_losses)
		report_warning(
			"%s: %.2g%% of its pixels are isolated bad ones, and with this kernel up "
			"to %.0f%% of it is lost; use --interpolate or --kernel area",
			resampler->entry.file, 100 * share, 100 * lost);
}

static void
warn_of_inverted_map(struct mapper *mapper, const struct sky_resampler *resampler)
{
	if (!resampler->exposure.favours_sources || mapper->warned_of_map)
		return;
	mapper->warned_of_map = true;
	report_warning("%s: its weights are highest on the sources, which falsifies their flux; if "
	               "its map holds variances or errors, say so with --weights",
	               resampler->entry.file);
}

static void
note_stretch(struct mapper *mapper, const struct sky_resampler *resampler)
{
	if (!resampler->is_stretched || mapper->noted_stretch)
		return;
	mapper->noted_stretch = true;
	report_note("%s: reaches the rim of the projection, a pole or very long pixels; to keep "
	            "their flux, such images get --kernel area",
	            resampler->entry.file);
}

static int
give_task(void *context, int number, struct error *err)
{
	struct mapper *mapper = context;
	const struct sky_mapping *mapping = mapper->mapping;
	struct worker *worker = mapper->workers[number];
	struct sky_entry entry = worker->resampler.entry;

	if (mapping->sink(mapping->context, &worker->records, err) < 0)
		return -1;
	mapper->covered = sky_box_join(mapper->covered, worker->covered);
	if (!worker->is_last)
		return 0;
	if (worker->is_bad) {
		report_warning("skipped: %s", worker->failure.text);
	} else if (mapper->job->solved) {
		warn_of_losses(mapper, &worker->resampler);
		warn_of_inverted_map(mapper, &worker->resampler);
		note_stretch(mapper, &worker->resampler);
		if (worker->resampler.exposure.has_data_off_sky)
			report_warning("%s: has data in pixels that its WCS puts off the sky; "
			               "these are left out",
			               entry.file);
	}
	if (!worker->is_bad && worker->resampler.exposure.has_source_noise &&
	    kv_raise(mapper->header, SKY_SOURCE_NOISE_FACT, 1, err) < 0)
		return -1;
	entry.box = mapper->covered;
	mapper->covered = (struct sky_box){0};
	report_progress("images", ++mapper->images_done, mapping->count);
	return sky_input_stats_add(mapper->header, mapper->source, mapper->job, worker->image,
	                           &entry, err);
}

static int
prepare(struct mapper *mapper, int threads, struct error *err)
{
	const struct sky_job *job = mapper->job;

	if ((mapper->wanted = sky_tiles_named(&job->grid, job->solved ? job->only : "", err)) ==
	    NULL)
		return -1;
	for (int i = 0; i < threads; i++) {
		if ((mapper->workers[i] = memory_aligned(sizeof(struct worker), err)) == NULL)
			return -1;
		memset(mapper->workers[i], 0, sizeof(struct worker));
	}
	mapper->source = sky_plan_source(mapper->mapping->plan);
	mapper->draft_table = kv_find_table(
		mapper->header, sky_job_needs_stars(job) ? SKY_STARS_TABLE : SKY_BINS_TABLE);
	return job->solved ? sky_layer_find(mapper->header, &mapper->tables, err) : 0;
}

int
sky_map(const struct sky_mapping *mapping, struct kv_header *header, struct error *err)
{
	static const struct conveyor for_pixels = {take_task, do_task, give_task};
	static const struct conveyor for_stars = {take_task, find_stars, give_stars};
	struct worker *workers[THREADS_MAX] = {0};
	struct mapper mapper = {.mapping = mapping,
	                        .job = &mapping->plan->job,
	                        .header = header,
	                        .workers = workers};
	const int status =
		prepare(&mapper, mapping->threads, err) < 0
			? -1
			: threads_convey(mapping->threads,
	                                 sky_job_needs_stars(mapper.job) ? &for_stars : &for_pixels,
	                                 &mapper, err);

	kv_tally_compact(&header->cells);
	for (int i = 0; i < mapping->threads && workers[i] != NULL; i++) {
		sky_resampler_free(&workers[i]->resampler);
		kv_batch_free(&workers[i]->rows);
		buffer_free(&workers[i]->patches);
		buffer_free(&workers[i]->records);
		free(workers[i]);
	}
	sky_warp_free(&mapper.warp);
	buffer_free(&mapper.patches);
	free(mapper.wanted);
	return status;
}
