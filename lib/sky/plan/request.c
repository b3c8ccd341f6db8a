#include "sky/plan/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "sky/plan/align.h"
#include "sky/wcs/warp.h"
#include "table/result.h"

enum { BINS_ACROSS = 24, TILE_LIST_BYTES_MAX = 1 << 27 };

struct sky_request
sky_request_defaults(void)
{
	return (struct sky_request){
		.job = {.pixfrac = 1, .mesh = 128, .filter = 3, .blank = {NAN, NAN}, .bin = 1},
		.grid = {.projection = SKY_AUTOMATIC, .system = SKY_AUTOMATIC},
		.only = "",
		.history = "",
		.weight_type = SKY_AUTOMATIC,
		.zero_point = NAN,
		.zero_point_basis = SKY_AUTOMATIC,
		.multiplier = 1,
		.conserved = SKY_BY_UNIT,
		.threads = 1};
}

/* For one thread: what it takes to find the tiles under an image. */
struct finder {
	struct sky_warp warp;
	struct buffer patches;
	struct buffer tiles; /* of int64_t */
};

static void
finder_free(struct finder *finder)
{
	sky_warp_free(&finder->warp);
	buffer_free(&finder->patches);
	buffer_free(&finder->tiles);
}

static bool
has_found(const struct finder *finder, int64_t tile)
{
	for (size_t i = BUFFER_COUNT(&finder->tiles, int64_t); i > 0; i--)
		if (BUFFER_ITEMS(&finder->tiles, int64_t)[i - 1] == tile)
			return true;
	return false;
}

static int
find_in_patch(struct finder *finder, struct sky_box patch, struct error *err)
{
	const struct sky_grid *grid = finder->warp.grid;
	const struct sky_box under = sky_tiles_under(grid, patch);
	bool entered = false;

	for (int64_t row = under.y0; row < under.y1; row++) {
		for (int64_t column = under.x0; column < under.x1; column++) {
			const int64_t tile = row * sky_tile_columns(grid) + column;

			if (has_found(finder, tile))
				continue;
			if (!entered && sky_warp_enter(&finder->warp, patch, err) < 0)
				return -1;
			entered = true;
			if (sky_warp_touches(&finder->warp,
			                     sky_box_meet(patch, sky_tile_box(grid, tile))))
				buffer_append(&finder->tiles, &tile, sizeof tile);
		}
	}
	return buffer_check(&finder->tiles, err);
}

static int
find_tiles(struct finder *finder, const struct sky_plan *plan, size_t image, struct error *err)
{
	finder->tiles.size = 0;
	if (sky_warp_start(&finder->warp, &plan->job.grid, sky_plan_image(plan, image), err) < 0 ||
	    sky_warp_patches(&finder->warp, &finder->patches, err) < 0)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&finder->patches, struct sky_box); i++)
		if (find_in_patch(finder, BUFFER_ITEMS(&finder->patches, struct sky_box)[i], err) <
		    0)
			return -1;
	return 0;
}

/* The search for images that touch none of the wanted tiles. */
struct selection {
	const struct sky_plan *plan;
	struct finder *finders;
	bool *wanted, *dropped;
	double *sides; /* of each image, in grid pixels */
	double *areas; /* of a grid pixel, in those of each image */
};

static int
select_image(void *context, size_t index, int worker, struct error *err)
{
	const struct selection *selection = context;
	const struct sky_image *image = sky_plan_image(selection->plan, index);
	struct finder *finder = &selection->finders[worker];

	if (find_tiles(finder, selection->plan, index, err) < 0)
		return -1;
	selection->sides[index] =
		(double)int_min(image->width, image->height) / sqrt(finder->warp.area);
	selection->areas[index] = finder->warp.area;
	selection->dropped[index] = true;
	for (size_t i = 0; i < BUFFER_COUNT(&finder->tiles, int64_t); i++)
		if (selection->wanted[BUFFER_ITEMS(&finder->tiles, int64_t)[i]])
			selection->dropped[index] = false;
	return 0;
}

/* Where brightness is kept, the total of a source changes with the area of a pixel. */
static void
move_zero_point(struct sky_plan *plan, const struct selection *selection)
{
	double low = NAN, high = NAN;

	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		if (selection->dropped[i])
			continue;
		const double shift = sky_plan_image(plan, i)->conserved == SKY_BRIGHTNESS
		                             ? -2.5 * log10(selection->areas[i])
		                             : 0;
		low = fmin(low, shift);
		high = fmax(high, shift);
	}
	plan->job.zero_point += high - low < 1e-3 ? (low + high) / 2 : NAN;
}

static int
keep_useful(struct sky_plan *plan, struct selection *selection, int threads, struct error *err)
{
	const size_t count = sky_plan_count(plan);
	size_t dropped = 0, first = 0;

	if (threads_for(threads, count, select_image, selection, err) < 0)
		return -1;
	const double side = sky_median(selection->sides, count);
	while (plan->job.method == SKY_MATCH && plan->job.bin < SKY_BLOCK &&
	       (double)(2 * plan->job.bin * BINS_ACROSS) <= side)
		plan->job.bin *= 2;
	for (size_t i = 0; i < count; i++)
		if (selection->dropped[i] && dropped++ == 0)
			first = i;
	const char *name = sky_plan_image(plan, first)->pixels.file;
	if (dropped == count)
		return error_set(err, "%s: lies outside the %s, as do all the images", name,
		                 plan->job.only[0] != '\0' ? "tiles asked for" : "grid");
	if (dropped > 0 && plan->job.only[0] == '\0')
		report_warning("%zu of %zu images lie outside the grid, the first being %s",
		               dropped, count, name);
	move_zero_point(plan, selection);
	return sky_plan_drop(plan, selection->dropped, err);
}

/* Planes must be solved over the whole grid, whichever tiles are made. */
static int
drop_useless(struct sky_plan *plan, int threads, struct error *err)
{
	const size_t count = sky_plan_count(plan);
	struct selection selection = {plan,
	                              memory_zeros((size_t)threads, sizeof *selection.finders, err),
	                              sky_tiles_named(&plan->job.grid, plan->job.only, err),
	                              memory_zeros(count, sizeof *selection.dropped, err),
	                              memory_zeros(count, sizeof *selection.sides, err),
	                              memory_zeros(count, sizeof *selection.areas, err)};
	int status = -1;

	if (selection.finders != NULL && selection.wanted != NULL && selection.dropped != NULL &&
	    selection.sides != NULL && selection.areas != NULL) {
		if (plan->job.method == SKY_MATCH)
			memset(selection.wanted, true, (size_t)sky_tile_count(&plan->job.grid));
		status = keep_useful(plan, &selection, threads, err);
	}
	for (int i = 0; selection.finders != NULL && i < threads; i++)
		finder_free(&selection.finders[i]);
	free(selection.finders);
	free(selection.wanted);
	free(selection.dropped);
	free(selection.sides);
	free(selection.areas);
	return status;
}

/* The names as typed; or those in @FILE, joined by commas. */
static int
read_tile_names(const char *text, char **names, struct error *err)
{
	struct buffer list = {0}, joined = {0};
	int status = text[0] == '@' ? io_slurp(text + 1, TILE_LIST_BYTES_MAX, &list, err) : 0;

	for (const char *at = text[0] == '@' ? buffer_string(&list) : text; *at != '\0';) {
		const size_t size = strcspn(at, ", \t\r\n");

		if (size > 0 && joined.size > 0)
			buffer_char(&joined, ',');
		buffer_append(&joined, at, size);
		at += size > 0 ? size : 1;
	}
	if (status == 0 && text[0] != '\0' && joined.size == 0)
		status = error_misuse(err, "--only '%s': names no tile", text);
	buffer_string(&joined);
	*names = joined.data;
	buffer_free(&list);
	return status < 0 ? -1 : buffer_check(&joined, err);
}

int
sky_plan_complete(struct sky_plan *plan, const struct sky_grid_request *request, int threads,
                  struct error *err)
{
	plan->job.align = plan->job.match_flux = false;
	plan->job.solved = plan->job.method != SKY_MATCH;
	return sky_lay_out(plan, request, err) < 0 ? -1 : drop_useless(plan, threads, err);
}

/* Until the stars have shown where the images lie, the grid is one pixel. */
static int
put_off_grid(struct sky_plan *plan, const struct sky_grid_request *request, struct error *err)
{
	struct sky_grid_request *kept = &plan->layout;

	*kept = *request;
	kept->template = strdup(request->template != NULL ? request->template : "");
	kept->center = strdup(request->center != NULL ? request->center : "");
	plan->job.grid.width = plan->job.grid.height = 1;
	if (kept->template == NULL || kept->center == NULL)
		return error_memory(err);
	if (sky_lend_wcs(plan, err) < 0)
		return -1;
	if (!plan->job.pixel_axes)
		return 0;
	if (request->template != NULL || request->center != NULL ||
	    request->projection != SKY_AUTOMATIC || request->system != SKY_AUTOMATIC)
		return error_misuse(err,
		                    "%s: has no WCS, so a grid can have only --size and --scale; "
		                    "put an image with a WCS first",
		                    sky_plan_image(plan, 0)->pixels.file);
	kept->scale = SKY_MADE_UP_ARCSECONDS * (request->scale > 0 ? request->scale : 1);
	report_note("%s has no WCS, so the result has none", sky_plan_image(plan, 0)->pixels.file);
	return 0;
}

int
sky_plan_make(struct sky_plan *plan, struct paths operands, const struct sky_request *request,
              struct error *err)
{
	plan->job = request->job;
	if ((plan->job.history = strdup(request->history)) == NULL)
		return error_memory(err);
	if (read_tile_names(request->only, &plan->job.only, err) < 0 ||
	    sky_survey(plan, operands, request, err) < 0)
		return -1;
	return sky_job_needs_stars(&plan->job)
	               ? put_off_grid(plan, &request->grid, err)
	               : sky_plan_complete(plan, &request->grid, request->threads, err);
}

/* In nanoseconds, of the image or its maps. */
static int64_t
last_change(const struct sky_image *image)
{
	const char *const files[] = {image->pixels.file, image->weights.file, image->mask.file};
	int64_t latest = 0;

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		struct stat status;

		if (stat(files[i], &status) == 0)
			latest = int_max(latest, status.st_mtim.tv_sec * 1000000000 +
			                                 status.st_mtim.tv_nsec);
	}
	return latest;
}

static int
list_image(const struct sky_plan *plan, const struct finder *finder, const bool *wanted,
           struct result *table, struct error *err)
{
	const struct sky_image *image = finder->warp.image;
	char hash[SKY_TILE_NAME_MAX], name[SKY_TILE_NAME_MAX];

	snprintf(hash, sizeof hash, "%016" PRIx64, sky_image_hash(&plan->job, image));
	for (size_t i = 0; i < BUFFER_COUNT(&finder->tiles, int64_t); i++) {
		const int64_t tile = BUFFER_ITEMS(&finder->tiles, int64_t)[i];

		if (!wanted[tile])
			continue;
		sky_tile_name(&plan->job.grid, tile, name);
		result_text(table, name);
		result_text(table, image->pixels.file);
		result_int(table, image->pixels.hdu);
		result_text(table, hash);
		result_int(table, last_change(image));
		if (result_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

int
sky_plan_list(const struct sky_plan *plan, const char *path, struct error *err)
{
	bool *wanted = sky_tiles_named(&plan->job.grid, plan->job.only, err);
	struct result *table =
		wanted == NULL ? NULL : result_open(path, "tile file hdu hash modified", err);
	struct finder finder = {0};
	int status = table == NULL ? -1 : 0;

	for (size_t i = 0; status == 0 && i < sky_plan_count(plan); i++)
		status = find_tiles(&finder, plan, i, err) < 0
		                 ? -1
		                 : list_image(plan, &finder, wanted, table, err);
	finder_free(&finder);
	free(wanted);
	return result_close(table, status, err);
}
