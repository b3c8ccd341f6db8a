#include "xpcs/live/engine.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"

/*
 * A window ends when so much waits.  Each window costs a visit to every pixel's last points, so
 * they grow with the run, up to a limit.
 */
enum {
	WINDOW_EVENTS_PER_PIXEL = 32,
	WINDOW_GROWTH_MAX = 4,
	WINDOW_EVENTS_LEAST = 1 << 22,
	WINDOW_FRAMES = 8192
};

/* One thread's scratch space. */
struct live_worker {
	size_t group;
	struct running_window window;
	struct buffer intensity; /* of double: the group's total in each frame of the window */
};

int
xpcs_engine_start(struct live_engine *engine, const struct live_engine *earlier, struct error *err)
{
	struct xpcs_layout *layout = &engine->layout;

	/* From here on that fact counts the frames so far. */
	kv_unset(engine->header, "xpcs.frames");
	if (xpcs_need_events(engine->header, &engine->tables, err) < 0 ||
	    xpcs_layout_read(layout, engine->header, err) < 0 ||
	    (engine->waiting = memory_zeros(layout->block_count, sizeof *engine->waiting, err)) ==
	            NULL ||
	    (engine->blocks = memory_zeros(layout->block_count, sizeof *engine->blocks, err)) ==
	            NULL ||
	    (engine->groups = memory_zeros(layout->group_count, sizeof *engine->groups, err)) ==
	            NULL ||
	    (engine->workers =
	             memory_zeros((size_t)engine->threads, sizeof *engine->workers, err)) == NULL)
		return -1;
	for (size_t block = 0; block < layout->block_count; block++) {
		struct block *tail = &engine->blocks[block].tail;
		struct xpcs_block_id id;

		if (xpcs_block_of(layout, xpcs_key_of(layout, block), &id, err) < 0)
			return -1;
		xpcs_block_start(tail, id.pixels);
		xpcs_block_place(tail, layout, id);
		if (block > layout->groups[id.group].first_block)
			engine->blocks[block - 1].next = &engine->blocks[block];
		if (earlier != NULL) {
			memcpy(tail->masked, earlier->blocks[block].tail.masked,
			       sizeof tail->masked);
			tail->masked_count = earlier->blocks[block].tail.masked_count;
		}
	}
	engine->run.frames = engine->length;
	if (engine->length > 0)
		return xpcs_sums_plan(&engine->whole, &engine->settings, &engine->run, err);
	engine->whole.length = UINT32_MAX;
	return 0;
}

void
xpcs_engine_free(struct live_engine *engine)
{
	for (size_t i = 0; engine->blocks != NULL && i < engine->layout.block_count; i++) {
		buffer_free(&engine->waiting[i]);
		xpcs_running_block_free(&engine->blocks[i]);
	}
	for (size_t i = 0; engine->groups != NULL && i < engine->layout.group_count; i++)
		xpcs_running_group_free(&engine->groups[i]);
	for (int i = 0; engine->workers != NULL && i < engine->threads; i++) {
		xpcs_running_window_free(&engine->workers[i].window);
		buffer_free(&engine->workers[i].intensity);
	}
	for (size_t i = 0; i < BUFFER_COUNT(&engine->held, struct buffer); i++)
		buffer_free(BUFFER_ITEMS(&engine->held, struct buffer) + i);
	buffer_free(&engine->held);
	free(engine->waiting);
	free(engine->blocks);
	free(engine->groups);
	free(engine->workers);
	buffer_free(&engine->intensity);
	xpcs_tau_plan_free(&engine->whole);
	xpcs_tau_plan_free(&engine->window);
	xpcs_run_free(&engine->run);
	xpcs_layout_free(&engine->layout);
}

static int
take_group(void *context, int worker, struct error *err)
{
	struct live_engine *engine = context;

	(void)err;
	engine->workers[worker].group = engine->next_group;
	return engine->next_group++ < engine->layout.group_count;
}

static int
correlate_group(void *context, int thread, struct error *err)
{
	const struct live_engine *engine = context;
	const struct tau_plan *plan = &engine->window;
	struct live_worker *worker = &engine->workers[thread];
	const struct xpcs_group *group = &engine->layout.groups[worker->group];
	double *intensity =
		buffer_zeros(&worker->intensity, plan->frames - plan->since, sizeof *intensity);

	if (intensity == NULL)
		return error_memory(err);
	if (xpcs_running_start(&worker->window, plan, &engine->groups[worker->group], intensity,
	                       err) < 0)
		return -1;
	for (size_t i = 0; i * XPCS_BLOCK < group->pixels; i++) {
		struct buffer *records = &engine->waiting[group->first_block + i];

		if (xpcs_running_add(&worker->window, &engine->blocks[group->first_block + i],
		                     records, &engine->tables, err) < 0)
			return -1;
		records->size = 0;
	}
	xpcs_running_end(&worker->window);
	return 0;
}

static int
give_group(void *context, int thread, struct error *err)
{
	struct live_engine *engine = context;
	const struct live_worker *worker = &engine->workers[thread];
	double *intensity = BUFFER_ITEMS(&engine->intensity, double) + engine->window.since;

	(void)err;
	for (size_t i = 0; i < BUFFER_COUNT(&worker->intensity, double); i++)
		intensity[i] += BUFFER_ITEMS(&worker->intensity, double)[i];
	engine->masked_late += worker->window.masked_late;
	return 0;
}

int
xpcs_engine_update(struct live_engine *engine, struct error *err)
{
	static const struct conveyor steps = {take_group, correlate_group, give_group};
	struct tau_plan *plan = &engine->window;
	const uint32_t since = plan->frames;

	if (engine->frames == since)
		return 0;
	xpcs_run_free(&engine->run);
	xpcs_tau_plan_free(plan);
	if (kv_raise(engine->header, "xpcs.frames", engine->frames, err) < 0 ||
	    xpcs_run_read(&engine->run, engine->header, err) < 0 ||
	    xpcs_tau_plan_make(plan, engine->frames, (uint32_t)engine->settings.dpl, 0,
	                       &engine->run.gaps, err) < 0 ||
	    xpcs_tau_plan_window(plan, since, &engine->whole, err) < 0)
		return -1;
	if (!buffer_pad(&engine->intensity, engine->frames, sizeof(double)))
		return error_memory(err);
	engine->windows++;
	engine->waiting_events = engine->held_count = engine->next_group = 0;
	return threads_convey(engine->threads, &steps, engine, err);
}

int
xpcs_engine_receive(struct live_engine *engine, const struct xpcs_delivery *delivery,
                    struct error *err)
{
	struct kv_record record;
	struct xpcs_block_id id;

	if (engine->held_count == BUFFER_COUNT(&engine->held, struct buffer))
		buffer_append(&engine->held, &(struct buffer){0}, sizeof(struct buffer));
	if (buffer_check(&engine->held, err) < 0)
		return -1;
	struct buffer *held = BUFFER_ITEMS(&engine->held, struct buffer) + engine->held_count++;
	const struct buffer spare = {held->data, 0, held->capacity};

	*held = *delivery->records;
	*delivery->records = spare;
	for (size_t at = 0; kv_records_next(held, &at, &record);) {
		if (xpcs_block_of(&engine->layout, record.key, &id, err) < 0)
			return -1;
		buffer_append(&engine->waiting[id.block], &record, sizeof record);
		if (engine->waiting[id.block].failed)
			return error_memory(err);
		engine->waiting_events += record.rows;
	}
	engine->frames = delivery->frames_done;
	if (engine->frames - engine->window.frames >= WINDOW_FRAMES ||
	    engine->waiting_events >
	            WINDOW_EVENTS_LEAST +
	                    WINDOW_EVENTS_PER_PIXEL * XPCS_BLOCK *
	                            size_clamp(engine->windows / 2, 1, WINDOW_GROWTH_MAX) *
	                            engine->layout.block_count)
		return xpcs_engine_update(engine, err);
	return 0;
}

struct summing {
	const struct live_engine *engine;
	struct bin_sums *sums;
};

static int
sum_bin(void *context, size_t bin, int thread, struct error *err)
{
	const struct live_engine *engine = ((const struct summing *)context)->engine;
	const struct bin_sums *sums = ((const struct summing *)context)->sums;
	const struct tau_plan *plan = sums->plan;

	(void)thread;
	(void)err;
	for (size_t i = 0; i < engine->layout.group_count; i++) {
		const struct running_group *group = &engine->groups[i];

		if (engine->layout.groups[i].qbin != bin + 1)
			continue;
		xpcs_running_means(group, plan, sums->lags + i * plan->lag_count,
		                   sums->segment_lags +
		                           i * plan->segment_count * plan->segment_lag_count);
		xpcs_strips_deviate(&group->strips, &engine->layout.groups[i],
		                    sums->lags + i * plan->lag_count,
		                    bin_deviations(sums, (uint32_t)bin + 1));
		sums->totals[i] =
			(struct group_totals){0, xpcs_running_total(group, plan), group->squares};
		for (size_t strip = 0; strip < XPCS_STRIPS; strip++)
			sums->totals[i].masked += group->strips.masked[strip];
		memcpy(sums->segments + i * plan->segment_count, group->segments.data,
		       plan->segment_count * sizeof *sums->segments);
	}
	return 0;
}

int
xpcs_engine_sums(const struct live_engine *engine, struct bin_sums *sums, struct error *err)
{
	for (size_t i = 0; i < BUFFER_COUNT(&engine->layout.samples, struct xpcs_sample); i++) {
		const uint32_t place =
			BUFFER_ITEMS(&engine->layout.samples, struct xpcs_sample)[i].place;
		const size_t block = place / XPCS_BLOCK, slot = place % XPCS_BLOCK;

		sums->light[i] = engine->blocks[block].tail.masked[slot]
		                         ? NAN
		                         : (float)engine->blocks[block].totals[slot];
	}
	return threads_for(engine->threads, engine->layout.qbin_count, sum_bin,
	                   &(struct summing){engine, sums}, err);
}

int
xpcs_engine_side_products(const struct live_engine *engine, struct xpcs_products *products,
                          struct error *err)
{
	const struct xpcs_run *run = &engine->run;
	const size_t count = (size_t)engine->layout.rows * engine->layout.cols;
	double pixels = 0;

	if ((products->intensity = memory_zeros(run->frames, sizeof(double), err)) == NULL ||
	    (products->mean_image = memory_zeros(count, sizeof(float), err)) == NULL)
		return -1;
	for (size_t pixel = 0; pixel < count; pixel++) {
		const uint32_t place = engine->layout.places[pixel], slot = place % XPCS_BLOCK;
		const bool used = place != XPCS_NO_PLACE &&
		                  !engine->blocks[place / XPCS_BLOCK].tail.masked[slot];

		products->mean_image[pixel] =
			used ? (float)(engine->blocks[place / XPCS_BLOCK].totals[slot] /
		                       run->good_frames * run->scale)
			     : NAN;
		pixels += used;
	}
	for (size_t frame = 0; frame < run->frames; frame++)
		products->intensity[frame] =
			xpcs_spans_touch(&run->gaps, frame, frame + 1)
				? NAN
				: BUFFER_ITEMS(&engine->intensity, double)[frame] * run->scale /
					  pixels;
	return 0;
}
