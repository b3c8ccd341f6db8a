#include "xpcs/norm/gather.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "kv/kv.h"
#include "xpcs/experiment.h"

/* A two-time baseline that the slope of I(q) lifts above this draws a warning. */
static const double LIFT_MAX = 1.02;

static int
out_of_range(const struct kv_batch *batch, uint64_t key, struct error *err)
{
	return error_set(err, "key %" PRIu64 ": a row of table %s does not fit the run", key,
	                 batch->table->name);
}

/* The index of a delay among the first `count` lags, or `count`. */
static size_t
find_lag(const struct tau_plan *plan, size_t count, int64_t delay)
{
	uint32_t level = 0;

	while (delay > 0 && plan->dpl > 0 && delay >> level > 2 * plan->dpl)
		level++;
	const size_t index = delay > 0 && delay < plan->frames
	                             ? tau_index(plan, level, (uint32_t)(delay >> level))
	                             : count;
	return index < count && plan->lags[index].delay == delay ? index : count;
}

static bool
add_totals(struct gathering *all, size_t group, const struct kv_batch *batch, size_t row)
{
	const int64_t masked = kv_ints(batch, 0)[row];
	struct group_totals *totals = &all->sums.totals[group];

	if (masked < 0 || masked > all->layout.groups[group].pixels -
	                                   (all->layout.binned ? totals->masked : all->masked))
		return false;
	all->masked += masked;
	if (all->layout.binned)
		*totals = (struct group_totals){totals->masked + masked,
		                                totals->sum + kv_doubles(batch, 1)[row],
		                                totals->squares + kv_doubles(batch, 2)[row]};
	return true;
}

static bool
add_lag(struct gathering *all, size_t group, const struct kv_batch *batch, size_t row)
{
	const size_t count = all->plan.lag_count,
		     lag = find_lag(&all->plan, count, kv_ints(batch, 0)[row]);
	const struct tau_moments moments = {kv_doubles(batch, 1)[row], kv_doubles(batch, 2)[row],
	                                    kv_doubles(batch, 3)[row], kv_doubles(batch, 4)[row],
	                                    kv_doubles(batch, 5)[row]};

	if (lag < count)
		tau_add_moments(&all->sums.lags[group * count + lag], &moments);
	return lag < count;
}

static bool
add_deviation(struct gathering *all, size_t bin, const struct kv_batch *batch, size_t row)
{
	const size_t lag = find_lag(&all->plan, all->plan.lag_count, kv_ints(batch, 0)[row]);
	const uint64_t strip = (uint64_t)kv_ints(batch, 1)[row] - 1;

	if (lag == all->plan.lag_count || strip >= XPCS_STRIPS)
		return false;
	bin_deviations(&all->sums, (uint32_t)bin + 1)[lag * XPCS_STRIPS + strip] +=
		kv_doubles(batch, 2)[row];
	return true;
}

static bool
add_segment(struct gathering *all, size_t group, const struct kv_batch *batch, size_t row)
{
	const uint64_t segment = (uint64_t)kv_ints(batch, 0)[row] - 1;

	if (segment < all->plan.segment_count)
		all->sums.segments[group * all->plan.segment_count + segment] +=
			kv_doubles(batch, 1)[row];
	return segment < all->plan.segment_count;
}

static bool
add_segment_lag(struct gathering *all, size_t group, const struct kv_batch *batch, size_t row)
{
	const uint64_t segment = (uint64_t)kv_ints(batch, 0)[row] - 1;
	const size_t count = all->plan.segment_lag_count,
		     lag = find_lag(&all->plan, count, kv_ints(batch, 1)[row]);

	if (segment >= all->plan.segment_count || lag == count)
		return false;
	tau_add_moments(
		&all->sums.segment_lags[(group * all->plan.segment_count + segment) * count + lag],
		&(struct tau_moments){kv_doubles(batch, 2)[row], kv_doubles(batch, 3)[row],
	                              kv_doubles(batch, 4)[row], 0, 0});
	return true;
}

static bool
add_intensity(struct gathering *all, size_t unused, const struct kv_batch *batch, size_t row)
{
	const uint64_t frame = (uint64_t)kv_ints(batch, 0)[row];

	(void)unused;
	if (frame < all->run.frames)
		all->products.intensity[frame] += kv_doubles(batch, 1)[row];
	return frame < all->run.frames;
}

static bool
add_mean(struct gathering *all, size_t block, const struct kv_batch *batch, size_t row)
{
	const uint64_t slot = (uint64_t)kv_ints(batch, 0)[row];

	if (slot < XPCS_BLOCK && all->means != NULL)
		all->means[block * XPCS_BLOCK + slot] = kv_floats(batch, 1)[row];
	return slot < XPCS_BLOCK;
}

/* The strip of a place in the layout that a stream of pixels is binned by. */
static uint32_t
strip_of(const struct gathering *all, uint32_t place)
{
	const struct xpcs_group *group =
		&all->rebinned.groups[all->group_of_block[place / XPCS_BLOCK]];

	return xpcs_strip_of(group, place - group->first_block * XPCS_BLOCK);
}

static bool
add_pixel(struct gathering *all, size_t unused, const struct kv_batch *batch, size_t row)
{
	const uint64_t pixel = (uint64_t)kv_ints(batch, 0)[row];
	const int64_t delay = kv_ints(batch, 1)[row];
	const size_t count = all->plan.lag_count, lag = find_lag(&all->plan, count, delay);
	const double g2 = kv_floats(batch, 2)[row], past = kv_floats(batch, 3)[row],
		     future = kv_floats(batch, 4)[row];

	(void)unused;
	if (all->layout.binned || pixel >= all->layout.groups->pixels ||
	    (delay != 0 && lag == count))
		return false;
	for (size_t i = 0; all->per_pixel != NULL && delay != 0 && i < 3; i++)
		all->per_pixel[(3 * lag + i) * all->layout.groups->pixels + pixel] +=
			kv_floats(batch, 2 + i)[row];
	const uint32_t place = all->rebinned.places[pixel];
	if (place == XPCS_NO_PLACE)
		return true;
	const size_t group = all->group_of_block[place / XPCS_BLOCK];
	const double z = past * future != 0 ? g2 / (past * future) : 0;
	if (delay != 0) {
		strips_add_moments(&all->strips[group], lag, strip_of(all, place),
		                   &(struct tau_moments){g2, past, future, z, z * z},
		                   &all->sums.lags[group * count + lag]);
	} else {
		all->sums.totals[group].sum += past * all->run.good_frames;
		all->sums.totals[group].squares += g2 * all->run.good_frames;
	}
	return true;
}

static int
add_record(struct gathering *all, const struct kv_record *record, struct error *err)
{
	typedef bool adder(struct gathering * all, size_t place, const struct kv_batch *batch,
	                   size_t row);
	static adder *const adders[SUMS_TABLE_COUNT] = {
		[SUMS_TOTALS] = add_totals,       [SUMS_LAGS] = add_lag,
		[SUMS_SEGMENTS] = add_segment,    [SUMS_SEGMENT_LAGS] = add_segment_lag,
		[SUMS_INTENSITY] = add_intensity, [SUMS_MEANS] = add_mean,
		[SUMS_PIXELS] = add_pixel,        [SUMS_STRIPS] = add_deviation};
	struct xpcs_block_id id = {.block = record->key - 1};
	size_t table = 0;

	while (table < SUMS_TABLE_COUNT &&
	       (all->tables[table] == NULL || all->tables[table]->index != record->table))
		table++;
	if (table == SUMS_C2 || table == SUMS_C2_FRAMES)
		return all->products.matrices == NULL
		               ? 0
		               : xpcs_matrices_add(all->products.matrices, record, err);
	if (table == SUMS_TABLE_COUNT || (table == SUMS_MEANS && all->means == NULL))
		return 0;
	const bool by_block = table == SUMS_MEANS || table == SUMS_PIXELS;
	const size_t last_key =
		table == SUMS_STRIPS ? all->layout.qbin_count : all->layout.group_count;
	if (kv_decode(&all->batch, all->header, record, err) < 0 ||
	    (by_block && xpcs_block_of(&all->layout, record->key, &id, err) < 0))
		return -1;
	for (size_t row = 0; row < all->batch.rows; row++)
		if ((!by_block && record->key > last_key) ||
		    !adders[table](all, id.block, &all->batch, row))
			return out_of_range(&all->batch, record->key, err);
	return 0;
}

static int
prepare_qmap(struct gathering *all, const char *path, struct error *err)
{
	struct xpcs_layout *layout = &all->layout;

	if (path == NULL)
		return layout->binned ? 0
		                      : error_misuse(err, "the sums are per pixel, as xpcs-map had "
		                                          "no q-map; give one with --qmap");
	if (xpcs_qmap_read(&all->qmap, path, err) < 0 ||
	    xpcs_layout_place(layout, &all->qmap, path, err) < 0)
		return -1;
	all->products.qmap = &all->qmap;
	if (layout->binned)
		return 0;
	if (xpcs_layout_make(&all->rebinned, layout->rows, layout->cols, &all->qmap, path, err) <
	            0 ||
	    (all->group_of_block = memory_zeros(all->rebinned.block_count,
	                                        sizeof *all->group_of_block, err)) == NULL)
		return -1;
	for (size_t block = 0; block < all->rebinned.block_count; block++)
		all->group_of_block[block] = (uint32_t)xpcs_group_of_block(&all->rebinned, block);
	return 0;
}

/* A stream of pixels has no strips, so they are made here. */
static int
start_strips(struct gathering *all, struct error *err)
{
	if ((all->strips = memory_zeros(all->rebinned.group_count, sizeof *all->strips, err)) ==
	    NULL)
		return -1;
	for (size_t group = 0; group < all->rebinned.group_count; group++)
		if (xpcs_strips_lengthen(&all->strips[group], all->plan.lag_count, err) < 0)
			return -1;
	return 0;
}

static void
finish_strips(struct gathering *all)
{
	for (size_t i = 0; i < all->rebinned.group_count; i++) {
		const struct xpcs_group *group = &all->rebinned.groups[i];

		xpcs_strips_deviate(&all->strips[i], group,
		                    all->sums.lags + i * all->plan.lag_count,
		                    bin_deviations(&all->sums, group->qbin));
	}
}

static int
start_per_pixel(struct gathering *all, struct error *err)
{
	if (all->layout.binned || all->plan.lag_count == 0)
		return error_misuse(err, "--per-pixel needs multi-tau sums of each pixel; run "
		                         "xpcs-map without --qmap");
	all->per_pixel = memory_zeros(3 * all->plan.lag_count,
	                              all->layout.groups->pixels * sizeof(float), err);
	return all->per_pixel == NULL ? -1 : 0;
}

static void
finish_per_pixel(const struct gathering *all)
{
	const size_t pixels = all->layout.groups->pixels;

	for (size_t image = 0; all->run.scale != 1 && image < 3 * all->plan.lag_count; image++) {
		const float factor = (float)pow(all->run.scale, image % 3 == 0 ? 2 : 1);

		for (size_t pixel = 0; pixel < pixels; pixel++)
			all->per_pixel[image * pixels + pixel] *= factor;
	}
}

/* Every reducer has seen all parts, so the first header already tells the whole run. */
static int
prepare(struct gathering *all, struct kv_reader *reader, const struct gather_options *options,
        struct error *err)
{
	const struct sums_settings *settings = &all->settings;

	all->header = kv_header_of(reader);
	if (xpcs_sums_recognise(all->header, &all->settings, all->tables, err) < 0 ||
	    xpcs_layout_read(&all->layout, all->header, err) < 0 ||
	    xpcs_run_read(&all->run, all->header, err) < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	if (prepare_qmap(all, options->qmap, err) < 0 ||
	    ((options->qmap != NULL || all->layout.samples.size > 0) &&
	     (all->means = memory_zeros(all->layout.block_count * XPCS_BLOCK, sizeof *all->means,
	                                err)) == NULL) ||
	    xpcs_sums_plan(&all->plan, settings, &all->run, err) < 0 ||
	    xpcs_bin_sums_init(&all->sums, all->layout.binned ? &all->layout : &all->rebinned,
	                       &all->plan, err) < 0 ||
	    start_strips(all, err) < 0 || (options->per_pixel && start_per_pixel(all, err) < 0) ||
	    (all->products.intensity = memory_zeros(all->run.frames, sizeof(double), err)) == NULL)
		return -1;
	if (options->two_time && settings->bins.size > 0 &&
	    (all->products.matrices = xpcs_matrices_create(all->header, all->tables,
	                                                   (enum two_time_norm)settings->norm,
	                                                   options->memory, err)) == NULL)
		return -1;
	return 0;
}

/* Under --incomplete, missing data must not be counted as a fainter signal. */
static int
allow_for_missing(struct gathering *all, struct error *err)
{
	const struct xpcs_layout *layout = &all->layout;

	if (!xpcs_shards_are_alike(all->header)) {
		report_warning("incomplete: the shards lack different parts, so intensities and "
		               "contrasts are nan");
		all->run.scale = NAN;
		all->run.real = true;
	}
	for (size_t block = 0; block < layout->block_count; block++) {
		struct xpcs_block_id id;

		if (!xpcs_block_is_missing(layout, all->header, block))
			continue;
		if (xpcs_block_of(layout, xpcs_key_of(layout, block), &id, err) < 0)
			return -1;
		all->masked += (int64_t)id.pixels;
		if (layout->binned)
			all->sums.totals[id.group].masked += (int64_t)id.pixels;
		for (size_t slot = 0; all->means != NULL && slot < id.pixels; slot++)
			all->means[block * XPCS_BLOCK + slot] = NAN;
	}
	return 0;
}

static int
finish_image(struct gathering *all, struct error *err)
{
	const size_t pixels = (size_t)all->layout.rows * all->layout.cols;
	float *image = all->products.mean_image = memory_zeros(pixels, sizeof *image, err);

	for (size_t pixel = 0; image != NULL && pixel < pixels; pixel++) {
		const uint32_t place = all->layout.places[pixel];
		const uint32_t rebinned = all->layout.binned ? place : all->rebinned.places[pixel];

		image[pixel] = rebinned == XPCS_NO_PLACE
		                       ? NAN
		                       : (float)(all->means[place] * all->run.scale);
		if (!all->layout.binned && rebinned != XPCS_NO_PLACE && isnan(all->means[place])) {
			const size_t group = all->group_of_block[rebinned / XPCS_BLOCK];

			all->sums.totals[group].masked++;
			all->strips[group].masked[strip_of(all, rebinned)]++;
		}
	}
	return image == NULL ? -1 : 0;
}

static void
take_light(struct gathering *all)
{
	const struct buffer *list = &all->sums.layout->samples;
	const struct xpcs_sample *samples = BUFFER_ITEMS(list, struct xpcs_sample);

	for (size_t i = 0; i < BUFFER_COUNT(list, struct xpcs_sample); i++)
		all->sums.light[i] =
			all->means[all->layout.binned ? samples[i].place : samples[i].pixel];
}

static void
finish_intensity(struct gathering *all)
{
	double *intensity = all->products.intensity, pixels = (double)-all->masked;

	for (size_t group = 0; group < all->layout.group_count; group++)
		pixels += all->layout.groups[group].pixels;
	for (size_t frame = 0; frame < all->run.frames; frame++)
		intensity[frame] = xpcs_spans_touch(&all->run.gaps, frame, frame + 1)
		                           ? NAN
		                           : intensity[frame] * all->run.scale / pixels;
}

/* Only --norm static takes the slope of I(q) out of a two-time matrix. */
static void
warn_of_lift(const struct gathering *all)
{
	const struct xpcs_products *products = &all->products;
	uint32_t worst = 0;
	double most = LIFT_MAX;

	for (size_t i = 0; all->settings.norm != NORM_STATIC && i < products->two_time_count; i++) {
		const uint32_t qbin = products->two_time_bins[i];

		if (products->contrast[qbin - 1].lift > most) {
			most = products->contrast[qbin - 1].lift;
			worst = qbin;
		}
	}
	if (worst > 0)
		report_warning(
			"the slope of I(q) lifts the two-time baseline to %.2f in bin %" PRIu32
			"; give xpcs-corr --norm static, or use narrower bins",
			most, worst);
}

static int
list_matrices(struct gathering *all, struct error *err)
{
	struct xpcs_products *products = &all->products;

	if ((products->two_time_bins = memory_zeros(products->qbin_count, sizeof(uint32_t), err)) ==
	    NULL)
		return -1;
	for (uint32_t qbin = 1; qbin <= products->qbin_count; qbin++)
		if (xpcs_spans_touch(&all->settings.bins, qbin, qbin + 1))
			products->two_time_bins[products->two_time_count++] = qbin;
	warn_of_lift(all);
	xpcs_matrices_settle(products->matrices, &all->run);
	return 0;
}

static void
check_period(const struct gathering *all)
{
	double stated_s;

	if (kv_get_double(all->header, XPCS_STATED_PERIOD, &stated_s, &(struct error){0}) == 0 &&
	    fabs(all->run.period_s - stated_s) > 0.1 * stated_s)
		report_warning("a period of %g s is used, but the metadata file gives %g s; choose "
		               "with --period",
		               all->run.period_s, stated_s);
}

static int
finish(struct gathering *all, const struct gather_options *options, struct error *err)
{
	struct xpcs_products *products = &all->products;

	if (options->metadata != NULL &&
	    xpcs_experiment_replace(options->metadata, all->header, err) < 0)
		return -1;
	const char *start_time = kv_get(all->header, "xpcs.start_time");
	if (start_time == NULL)
		start_time = kv_get(all->header, XPCS_STATED_START);
	/* Again, for the facts that are sums over the shards. */
	xpcs_run_free(&all->run);
	if (xpcs_run_read(&all->run, all->header, err) < 0)
		return -1;
	if (all->run.frames != all->plan.frames)
		return error_set(err, "the reducers disagree on the number of frames");
	if (options->incomplete && allow_for_missing(all, err) < 0)
		return -1;
	xpcs_history(all->header, &all->history);
	buffer_printf(&all->history, "%s\n", options->command);
	products->history = buffer_string(&all->history);
	products->start_time = start_time != NULL ? start_time : "";
	products->period_s = options->period_s > 0 ? options->period_s : all->run.period_s;
	products->static_norm = all->settings.norm == NORM_STATIC;
	all->sums.lacks_deviations = all->layout.binned && all->tables[SUMS_STRIPS] == NULL;
	products->pixel_errors = options->pixel_errors || all->sums.lacks_deviations;
	if (all->sums.lacks_deviations && !options->pixel_errors)
		report_note("these sums are of version 1, so g2_err is that of --errors pixel; run "
		            "xpcs-corr again for standard errors");
	if (options->period_s == 0)
		check_period(all);
	if (all->per_pixel != NULL)
		finish_per_pixel(all);
	all->contents = (struct xpcs_result_contents){products, all->header, &all->sums, &all->run,
	                                              all->per_pixel};
	finish_intensity(all);
	if (products->qmap != NULL && finish_image(all, err) < 0)
		return -1;
	take_light(all);
	finish_strips(all);
	if (xpcs_bin_sums_finish(&all->sums, &all->run, options->segment_modes, 1, products, err) <
	    0)
		return -1;
	return products->matrices == NULL ? 0 : list_matrices(all, err);
}

int
xpcs_gather(struct gathering *gathering, struct kv_reader *reader,
            const struct gather_options *options, struct error *err)
{
	struct kv_record record;
	int status = prepare(gathering, reader, options, err);

	while (status == 0 && (status = kv_next(reader, &record, err)) > 0)
		status = add_record(gathering, &record, err) < 0
		                 ? error_at(err, "%s", kv_reader_name(reader))
		                 : 0;
	if (status < 0 || xpcs_check_reducers(gathering->header, err) < 0 ||
	    kv_tally_check(gathering->header,
	                   (struct kv_demand){KV_EVERYTHING, true, 0, options->incomplete},
	                   err) < 0)
		return -1;
	return finish(gathering, options, err);
}

void
xpcs_gathering_free(struct gathering *gathering)
{
	xpcs_matrices_free(gathering->products.matrices);
	xpcs_products_free(&gathering->products);
	buffer_free(&gathering->settings.bins);
	xpcs_run_free(&gathering->run);
	xpcs_tau_plan_free(&gathering->plan);
	xpcs_qmap_free(&gathering->qmap);
	xpcs_layout_free(&gathering->layout);
	for (size_t i = 0; gathering->strips != NULL && i < gathering->rebinned.group_count; i++)
		buffer_free(&gathering->strips[i].lags);
	free(gathering->strips);
	xpcs_layout_free(&gathering->rebinned);
	free(gathering->group_of_block);
	xpcs_bin_sums_free(&gathering->sums);
	free(gathering->means);
	free(gathering->per_pixel);
	kv_batch_free(&gathering->batch);
	buffer_free(&gathering->history);
}
