#include "xpcs/live.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/output.h"
#include "base/threads.h"
#include "xpcs/corr/running.h"
#include "xpcs/corr/strips.h"
#include "xpcs/norm/bins.h"
#include "xpcs/norm/tables.h"

/* Events are folded into the sums when so many wait, even if no table is due. */
enum { WAITING_EVENTS_PER_PIXEL = 16, WAITING_EVENTS_LEAST = 1 << 22 };

static const char COLUMNS[] = XPCS_G2_COLUMNS " frames " XPCS_MODE_COLUMNS;

/* One thread's scratch space. */
struct worker {
	struct tau_sums sums;
	struct buffer moments; /* of struct tau_moments: [strip of the block][lag] */
	struct strip_sums strips;
};

struct live {
	const struct xpcs_map_options *map;
	uint32_t dpl;
	const char *path;
	bool replaces; /* the output is a file that holds the latest table alone */
	struct result *out;

	struct kv_header *header;
	struct xpcs_event_tables tables;
	struct xpcs_layout layout;
	struct xpcs_run run;
	struct tau_plan plan;
	bool had_gaps;
	double period_s;
	uint32_t frames_done, frames_shown;

	struct buffer *waiting; /* per block: its records since the last update */
	size_t waiting_events;
	struct block *blocks;
	struct running_sums running;
	struct worker *workers;
	struct buffer moments;    /* of struct tau_moments: [group][lag] */
	struct buffer deviations; /* of double: [group][lag][strip] */
};

static int
expect_gaps(void *context, size_t block, int worker, struct error *err)
{
	const struct live *live = context;

	(void)worker;
	(void)err;
	xpcs_running_expect_gaps(&live->running, block, &live->blocks[block], &live->plan);
	return 0;
}

static int
update_block(const struct live *live, size_t block, struct worker *worker, struct error *err)
{
	struct tau_moments *moments =
		buffer_array(&worker->moments, XPCS_STRIPS * live->plan.lag_count, sizeof *moments);
	struct block *events = &live->blocks[block];
	struct kv_record record;

	if (moments == NULL)
		return error_memory(err);
	for (size_t at = 0; kv_records_next(&live->waiting[block], &at, &record);)
		if (xpcs_block_add(events, &record, &live->tables, err) < 0)
			return -1;
	live->waiting[block].size = 0;
	if (xpcs_running_update(&live->running, block, events, &live->plan, &worker->sums, moments,
	                        err) < 0)
		return -1;
	xpcs_strips_add(&worker->strips, events, moments);
	return 0;
}

static int
update_group(void *context, size_t index, int thread, struct error *err)
{
	const struct live *live = context;
	const struct xpcs_group *group = &live->layout.groups[index];
	const size_t lags = live->plan.lag_count;
	struct worker *worker = &live->workers[thread];

	if (xpcs_strips_start(&worker->strips, lags, err) < 0)
		return -1;
	for (size_t i = 0; i * XPCS_BLOCK < group->pixels; i++)
		if (update_block(live, group->first_block + i, worker, err) < 0)
			return -1;
	xpcs_strips_finish(&worker->strips, group,
	                   BUFFER_ITEMS(&live->moments, struct tau_moments) + index * lags,
	                   BUFFER_ITEMS(&live->deviations, double) + index * lags * XPCS_STRIPS);
	return 0;
}

static int
update(struct live *live, struct error *err)
{
	const size_t blocks = live->layout.block_count, groups = live->layout.group_count;
	const uint32_t since = live->plan.frames;

	xpcs_run_free(&live->run);
	if (kv_raise(live->header, "xpcs.frames", live->frames_done, err) < 0 ||
	    xpcs_run_read(&live->run, live->header, err) < 0)
		return -1;
	if (since > 0 && !live->had_gaps && live->run.gaps.size > 0 &&
	    (xpcs_running_prepare(&live->running, live->plan.lag_count, true, err) < 0 ||
	     threads_for(live->map->threads, blocks, expect_gaps, live, err) < 0))
		return -1;
	live->had_gaps = live->run.gaps.size > 0;
	live->waiting_events = 0;
	xpcs_tau_plan_free(&live->plan);
	if (xpcs_tau_plan_make(&live->plan, live->frames_done, live->dpl, 0, &live->run.gaps, err) <
	            0 ||
	    xpcs_running_prepare(&live->running, live->plan.lag_count, live->had_gaps, err) < 0)
		return -1;
	live->plan.since = since;
	if (buffer_array(&live->moments, groups * live->plan.lag_count,
	                 sizeof(struct tau_moments)) == NULL ||
	    buffer_zeros(&live->deviations, groups * live->plan.lag_count * XPCS_STRIPS,
	                 sizeof(double)) == NULL)
		return error_memory(err);
	return threads_for(live->map->threads, groups, update_group, live, err);
}

static int
write_table(struct live *live, const struct xpcs_products *products, struct error *err)
{
	if (live->out == NULL && (live->out = result_open(live->path, COLUMNS, err)) == NULL)
		return -1;
	if (xpcs_write_g2_rows(products, true, live->out, err) < 0)
		return -1;
	if (!live->replaces)
		return result_flush(live->out, err);
	struct result *finished = live->out;
	live->out = NULL;
	return result_close(finished, 0, err) < 0 ? -1 : output_publish(err);
}

static void
gather_sums(const struct live *live, struct bin_sums *sums)
{
	const struct xpcs_layout *layout = &live->layout;
	const size_t lags = live->plan.lag_count;
	const double *deviations = BUFFER_ITEMS(&live->deviations, double);

	for (size_t block = 0; block < layout->block_count; block++)
		sums->totals[xpcs_group_of_block(layout, block)].masked +=
			(int64_t)live->blocks[block].masked_count;
	memcpy(sums->lags, live->moments.data, layout->group_count * lags * sizeof *sums->lags);
	for (size_t group = 0; group < layout->group_count; group++)
		for (size_t i = 0; i < lags * XPCS_STRIPS; i++)
			bin_deviations(sums, layout->groups[group].qbin)[i] += *deviations++;
}

static int
show(struct live *live, struct error *err)
{
	struct xpcs_products products = {.frames = live->frames_done,
	                                 .stride = live->run.stride,
	                                 .average = live->run.average,
	                                 .period_s = live->period_s};
	struct bin_sums sums;
	int status = xpcs_bin_sums_init(&sums, &live->layout, &live->plan, err);

	if (status == 0)
		gather_sums(live, &sums);
	if (status < 0 || xpcs_bin_sums_finish(&sums, &live->run, false, &products, err) < 0 ||
	    write_table(live, &products, err) < 0)
		status = -1;
	live->frames_shown = live->frames_done;
	xpcs_products_free(&products);
	xpcs_bin_sums_free(&sums);
	return status;
}

static int
catch_up_and_show(struct live *live, struct error *err)
{
	if (live->frames_done == live->frames_shown)
		return 0;
	return live->plan.frames < live->frames_done && update(live, err) < 0 ? -1
	                                                                      : show(live, err);
}

static int
receive(void *context, const struct xpcs_delivery *delivery, struct error *err)
{
	struct live *live = context;
	struct kv_record record;
	struct xpcs_block_id id;

	for (size_t at = 0; kv_records_next(delivery->records, &at, &record);) {
		if (xpcs_block_of(&live->layout, record.key, &id, err) < 0)
			return -1;
		buffer_append(&live->waiting[id.block], record.bytes, record.size);
		if (live->waiting[id.block].failed)
			return error_memory(err);
		live->waiting_events += record.rows;
	}
	live->frames_done = delivery->frames_done;
	live->period_s = delivery->period_s;
	if (live->frames_done % live->map->pause_every == 0)
		return catch_up_and_show(live, err);
	if (live->frames_done > live->plan.frames &&
	    live->waiting_events > WAITING_EVENTS_LEAST + WAITING_EVENTS_PER_PIXEL * XPCS_BLOCK *
	                                                          live->layout.block_count)
		return update(live, err);
	return 0;
}

static int
prepare(struct live *live, struct error *err)
{
	struct xpcs_layout *layout = &live->layout;
	struct stat status;

	live->replaces = live->path != NULL && strcmp(live->path, "-") != 0 &&
	                 strcmp(live->path, "/dev/stdout") != 0 &&
	                 (stat(live->path, &status) < 0 || S_ISREG(status.st_mode));
	if ((live->out = result_open(live->path, COLUMNS, err)) == NULL ||
	    xpcs_need_events(live->header, &live->tables, err) < 0 ||
	    xpcs_layout_read(layout, live->header, err) < 0 ||
	    (live->waiting = memory_zeros(layout->block_count, sizeof *live->waiting, err)) ==
	            NULL ||
	    (live->blocks = memory_zeros(layout->block_count, sizeof *live->blocks, err)) == NULL ||
	    (live->workers =
	             memory_zeros((size_t)live->map->threads, sizeof *live->workers, err)) == NULL)
		return -1;
	live->running.block_count = layout->block_count;
	for (size_t block = 0; block < layout->block_count; block++) {
		struct xpcs_block_id id;

		if (xpcs_block_of(layout, xpcs_key_of(layout, block), &id, err) < 0)
			return -1;
		xpcs_block_start(&live->blocks[block], id.pixels);
		xpcs_block_place(&live->blocks[block], layout, id);
	}
	return 0;
}

static void
release(struct live *live)
{
	for (size_t block = 0; live->blocks != NULL && block < live->layout.block_count; block++) {
		buffer_free(&live->waiting[block]);
		xpcs_block_free(&live->blocks[block]);
	}
	for (int thread = 0; live->workers != NULL && thread < live->map->threads; thread++) {
		xpcs_tau_sums_free(&live->workers[thread].sums);
		buffer_free(&live->workers[thread].moments);
		xpcs_strips_free(&live->workers[thread].strips);
	}
	free(live->waiting);
	free(live->blocks);
	free(live->workers);
	xpcs_running_free(&live->running);
	buffer_free(&live->moments);
	buffer_free(&live->deviations);
	xpcs_tau_plan_free(&live->plan);
	xpcs_run_free(&live->run);
	xpcs_layout_free(&live->layout);
}

int
xpcs_live(struct paths paths, const struct xpcs_map_options *map, uint32_t dpl, const char *path,
          struct error *err)
{
	struct xpcs_mapper *mapper = xpcs_mapper_open(paths, map, err);

	if (mapper == NULL)
		return -1;
	struct live live = {
		.map = map, .dpl = dpl, .path = path, .header = xpcs_mapper_header(mapper)};
	int status = prepare(&live, err) < 0 || xpcs_mapper_run(mapper, receive, &live, err) < 0
	                     ? -1
	                     : catch_up_and_show(&live, err);

	if (live.out != NULL)
		status = result_close(live.out, status, err);
	release(&live);
	xpcs_mapper_close(mapper);
	return status;
}
