#include "xpcs/corr/corr.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "kv/kv.h"
#include "xpcs/corr/segments.h"
#include "xpcs/corr/strips.h"
#include "xpcs/corr/two_time.h"

/* One thread's block, from its records to its share of the sums. */
struct job {
	uint64_t key;
	struct xpcs_block_id id;
	struct buffer input, output;
	struct block block;
	struct tau_sums sums;
	struct buffer moments; /* of struct tau_moments: [strip of the block][lag] */
	double sum, squares;
	struct kv_batch rows;
};

/* The sums of the group whose blocks are arriving. */
struct open_group {
	const struct xpcs_group *group; /* NULL before the first */
	size_t masked;
	double sum, squares;
	struct strip_sums strips;
	struct tau_moments *moments;
	double *deviations; /* [lag][strip], of the whole dynamic bin so far */
	double *series, *segment_g2;
	float *scratch;
};

struct reducer {
	const struct xpcs_corr_options *options;
	struct kv_reader *reader;
	struct xpcs_event_tables input_tables;
	struct xpcs_layout layout;
	struct xpcs_run run;
	struct tau_plan plan;

	struct kv_header header;
	const struct kv_table *tables[SUMS_TABLE_COUNT];
	struct kv_writer *writer;
	struct kv_batch rows[2];

	struct job *jobs;
	struct open_group open;
	double *intensity;
	struct two_time *two_time;
};

static int
take_block(void *context, int worker, struct error *err)
{
	struct reducer *reducer = context;
	struct job *job = &reducer->jobs[worker];
	const int status = kv_next_group(reducer->reader, &job->key, &job->input, err);

	if (status > 0 && xpcs_block_of(&reducer->layout, job->key, &job->id, err) < 0)
		return error_at(err, "%s", kv_reader_name(reducer->reader));
	return status;
}

static int
unpack_block(const struct reducer *reducer, struct job *job, struct error *err)
{
	struct kv_record record;
	int status = 0;

	xpcs_block_start(&job->block, job->id.pixels);
	xpcs_block_place(&job->block, &reducer->layout, job->id);
	for (size_t at = 0; status == 0 && kv_records_next(&job->input, &at, &record);)
		status = xpcs_block_add(&job->block, &record, &reducer->input_tables, err);
	if (status < 0 ||
	    xpcs_block_settle(&job->block, reducer->run.frames, &reducer->run.gaps, err) < 0)
		return error_at(err, "key %" PRIu64, job->key);
	return 0;
}

static const double *
pixel_totals(const struct reducer *reducer, const struct job *job)
{
	return job->sums.before + (reducer->plan.cut_count - 1) * TAU_ROW;
}

static int
encode_means(const struct reducer *reducer, struct job *job, struct error *err)
{
	const double *totals = pixel_totals(reducer, job);
	const size_t pixels = job->id.pixels, start = kv_begin(&job->output);
	float means[XPCS_BLOCK];

	job->sum = job->squares = 0;
	for (size_t slot = 0; slot < pixels; slot++) {
		means[slot] = job->block.masked[slot]
		                      ? NAN
		                      : (float)(totals[slot] / reducer->run.good_frames);
		job->sum += totals[slot];
		job->squares += job->sums.squares[slot];
	}
	kv_put_runs(&job->output, &(int64_t){0}, &(int64_t){(int64_t)pixels}, 1, 1);
	kv_put_floats(&job->output, means, pixels);
	return kv_end(&job->output, start, job->key, reducer->tables[SUMS_MEANS], pixels, err);
}

/* Lag 0 holds the mean square and the mean.  Pixels that saw nothing have no rows. */
static int
encode_pixels(const struct reducer *reducer, struct job *job, struct error *err)
{
	const struct tau_plan *plan = &reducer->plan;
	const double *totals = pixel_totals(reducer, job), frames = reducer->run.good_frames;

	if (kv_batch_start(&job->rows, reducer->tables[SUMS_PIXELS], err) < 0)
		return -1;
	for (size_t slot = 0; slot < job->id.pixels; slot++) {
		double means[3] = {job->sums.squares[slot] / frames, totals[slot] / frames,
		                   totals[slot] / frames};

		for (size_t lag = 0; job->sums.squares[slot] != 0 && lag <= plan->lag_count;
		     lag++) {
			if (lag > 0)
				xpcs_tau_pixel_means(plan, &job->sums, lag - 1, slot, means);
			kv_add_int(&job->rows, (int64_t)(job->id.block * XPCS_BLOCK + slot));
			kv_add_int(&job->rows, lag > 0 ? plan->lags[lag - 1].delay : 0);
			for (size_t i = 0; i < 3; i++)
				kv_add_real(&job->rows, means[i]);
		}
		if (job->rows.rows > 1 << 16 &&
		    kv_encode(&job->rows, job->key, &job->output, err) < 0)
			return -1;
	}
	return kv_encode(&job->rows, job->key, &job->output, err);
}

static int
correlate_block(void *context, int worker, struct error *err)
{
	const struct reducer *reducer = context;
	struct job *job = &reducer->jobs[worker];
	struct tau_moments *moments =
		buffer_array(&job->moments, XPCS_STRIPS * reducer->plan.lag_count, sizeof *moments);

	if (moments == NULL)
		return error_memory(err);
	if (unpack_block(reducer, job, err) < 0 ||
	    xpcs_tau_correlate(&reducer->plan, &job->block,
	                       xpcs_tau_choose_split(&reducer->plan, &job->block,
	                                             block_events(&job->block), cpu_level()),
	                       cpu_level(), NULL, &job->sums, err) < 0 ||
	    encode_means(reducer, job, err) < 0)
		return -1;
	if (!reducer->layout.binned)
		return encode_pixels(reducer, job, err);
	xpcs_tau_take_moments(&reducer->plan, &job->sums, &job->block, moments);
	return 0;
}

static bool
wants_two_time(const struct reducer *reducer, const struct xpcs_group *group)
{
	return xpcs_spans_touch(&reducer->options->settings.bins, group->qbin, group->qbin + 1);
}

/* Without bins, the pixels keep their own sums. */
static size_t
binned_lags(const struct reducer *reducer)
{
	return reducer->layout.binned ? reducer->plan.lag_count : 0;
}

static int
write_group(struct reducer *reducer, struct error *err)
{
	const struct open_group *open = &reducer->open;
	const uint64_t key = (uint64_t)(open->group - reducer->layout.groups) + 1;
	struct kv_batch *rows = reducer->rows;

	if (kv_batch_start(&rows[0], reducer->tables[SUMS_TOTALS], err) < 0 ||
	    kv_batch_start(&rows[1], reducer->tables[SUMS_LAGS], err) < 0)
		return -1;
	xpcs_strips_deviate(&open->strips, open->group, open->moments, open->deviations);
	kv_add_int(&rows[0], (int64_t)open->masked);
	kv_add_real(&rows[0], open->sum);
	kv_add_real(&rows[0], open->squares);
	for (size_t i = 0; i < binned_lags(reducer); i++) {
		const struct tau_moments *moments = &open->moments[i];

		kv_add_int(&rows[1], reducer->plan.lags[i].delay);
		kv_add_real(&rows[1], moments->g2);
		kv_add_real(&rows[1], moments->past);
		kv_add_real(&rows[1], moments->future);
		kv_add_real(&rows[1], moments->z);
		kv_add_real(&rows[1], moments->zz);
	}
	if (kv_write_batch(reducer->writer, key, &rows[0], err) < 0 ||
	    kv_write_batch(reducer->writer, key, &rows[1], err) < 0 ||
	    kv_batch_start(&rows[0], reducer->tables[SUMS_SEGMENTS], err) < 0 ||
	    kv_batch_start(&rows[1], reducer->tables[SUMS_SEGMENT_LAGS], err) < 0)
		return -1;
	xpcs_segments_tabulate(&reducer->plan, open->series, open->scratch, open->segment_g2,
	                       &rows[0], &rows[1]);
	return kv_write_batch(reducer->writer, key, &rows[0], err) < 0
	               ? -1
	               : kv_write_batch(reducer->writer, key, &rows[1], err);
}

static int
write_deviations(struct reducer *reducer, uint32_t qbin, struct error *err)
{
	struct kv_batch *rows = reducer->rows;
	double *deviations = reducer->open.deviations;

	if (kv_batch_start(rows, reducer->tables[SUMS_STRIPS], err) < 0)
		return -1;
	for (size_t i = 0; i < binned_lags(reducer) * XPCS_STRIPS; i++) {
		kv_add_int(rows, reducer->plan.lags[i / XPCS_STRIPS].delay);
		kv_add_int(rows, (int64_t)(i % XPCS_STRIPS) + 1);
		kv_add_real(rows, deviations[i]);
		deviations[i] = 0;
	}
	return kv_write_batch(reducer->writer, qbin, rows, err);
}

static int
write_two_time(struct reducer *reducer, uint32_t qbin, struct error *err)
{
	if (xpcs_sums_write_triangle(reducer->writer, qbin, reducer->tables[SUMS_C2],
	                             xpcs_two_time_triangle(reducer->two_time), reducer->run.frames,
	                             reducer->options->threads, err) < 0)
		return -1;
	return xpcs_sums_write_series(reducer->writer, qbin, reducer->tables[SUMS_C2_FRAMES],
	                              xpcs_two_time_frame_sums(reducer->two_time),
	                              reducer->run.frames, err);
}

/* Finish the open group, and its dynamic bin unless `next`, which may be NULL, lies in that too. */
static int
open_group(struct reducer *reducer, const struct xpcs_group *next, struct error *err)
{
	struct open_group *open = &reducer->open;
	const struct xpcs_group *group = open->group;
	const struct tau_plan *plan = &reducer->plan;

	if (group != NULL) {
		const bool ends_bin = next == NULL || next->qbin != group->qbin;

		for (size_t frame = 0; frame < plan->frames; frame++)
			reducer->intensity[frame] += open->series[frame];
		if (wants_two_time(reducer, group) &&
		    (xpcs_two_time_end_group(reducer->two_time, open->series,
		                             group->pixels - open->masked, ends_bin, err) < 0 ||
		     (ends_bin && write_two_time(reducer, group->qbin, err) < 0)))
			return -1;
		if (write_group(reducer, err) < 0 ||
		    (ends_bin && reducer->layout.binned &&
		     write_deviations(reducer, group->qbin, err) < 0))
			return -1;
	}
	open->group = next;
	open->masked = 0;
	open->sum = open->squares = 0;
	memset(open->series, 0, plan->frames * sizeof *open->series);
	memset(open->segment_g2, 0,
	       plan->segment_count * plan->segment_lag_count * sizeof *open->segment_g2);
	memset(open->moments, 0, plan->lag_count * sizeof *open->moments);
	memset(open->strips.masked, 0, sizeof open->strips.masked);
	open->strips.lags.size = 0;
	return xpcs_strips_lengthen(&open->strips, binned_lags(reducer), err);
}

static int
give_block(void *context, int worker, struct error *err)
{
	struct reducer *reducer = context;
	struct job *job = &reducer->jobs[worker];
	struct open_group *open = &reducer->open;
	const struct xpcs_group *group = &reducer->layout.groups[job->id.group];

	if (group != open->group && open_group(reducer, group, err) < 0)
		return -1;
	open->masked += job->block.masked_count;
	open->sum += job->sum;
	open->squares += job->squares;
	xpcs_strips_add(&open->strips, &job->block, BUFFER_ITEMS(&job->moments, struct tau_moments),
	                open->moments);
	for (size_t i = 0; i < reducer->plan.segment_count * reducer->plan.segment_lag_count; i++)
		open->segment_g2[i] += job->sums.segment_g2[i];
	xpcs_block_add_series(&job->block, 0, open->series);
	if (wants_two_time(reducer, group) &&
	    xpcs_two_time_add_block(reducer->two_time, &job->block, err) < 0)
		return -1;
	report_progress("blocks", job->id.block + 1, reducer->layout.block_count);
	return kv_write_all(reducer->writer, &job->output, err);
}

static int
read_header(struct reducer *reducer, struct error *err)
{
	struct kv_header *input = kv_header_of(reducer->reader);
	const struct kv_demand demand = {KV_WHOLE_SHARDS, true, 0, reducer->options->incomplete};

	if (xpcs_need_events(input, &reducer->input_tables, err) < 0)
		return -1;
	/* A mapper names its part last, and only a sort brings that to the front. */
	if (input->cells.size == 0)
		return error_set(
			err,
			"the events are not sorted, or the program writing them may have failed; "
			"sort the input with xpcs-sort");
	if (kv_inherit(&reducer->header, input, err) < 0 ||
	    kv_tally_check(&reducer->header, demand, err) < 0 ||
	    xpcs_layout_read(&reducer->layout, input, err) < 0 ||
	    xpcs_write_missing_parts(&reducer->header, err) < 0 ||
	    (demand.incomplete && xpcs_write_reducer(&reducer->header, err) < 0) ||
	    xpcs_run_read(&reducer->run, &reducer->header, err) < 0)
		return -1;
	return reducer->run.good_frames > 0 ? 0 : error_set(err, "every frame is bad or lost");
}

static int
settle_options(const struct xpcs_layout *layout, struct xpcs_corr_options *options,
               struct error *err)
{
	struct buffer *bins = &options->settings.bins;

	if (options->two_time && !layout->binned)
		return error_misuse(
			err, "--two-time needs the bins from the start; give xpcs-map --qmap");
	if (options->settings.aged && !layout->binned)
		return error_misuse(err,
		                    "--ages needs the bins from the start; give xpcs-map --qmap");
	if (xpcs_spans_touch(bins, 0, 1) ||
	    xpcs_spans_touch(bins, layout->qbin_count + 1, UINT32_MAX))
		return error_misuse(err, "--bins: the q-map's dynamic bins are 1 to %zu",
		                    layout->qbin_count);
	if (options->two_time && bins->size == 0)
		buffer_append(bins, &(struct xpcs_span){1, (uint32_t)layout->qbin_count + 1},
		              sizeof(struct xpcs_span));
	if (!layout->binned)
		options->settings.segments = 0;
	return buffer_check(bins, err);
}

static int
prepare(struct reducer *reducer, struct error *err)
{
	const struct xpcs_corr_options *options = reducer->options;
	const struct sums_settings *settings = &options->settings;
	const struct tau_plan *plan = &reducer->plan;
	struct open_group *open = &reducer->open;

	if (options->two_time &&
	    (reducer->two_time = xpcs_two_time_create(
		     &reducer->run, (enum two_time_norm)settings->norm, TWO_TIME_BY_OCCUPANCY,
		     options->memory, options->threads, err)) == NULL)
		return -1;
	if (xpcs_sums_plan(&reducer->plan, settings, &reducer->run, err) < 0 ||
	    (reducer->jobs = memory_zeros((size_t)options->threads, sizeof *reducer->jobs, err)) ==
	            NULL ||
	    (reducer->intensity = memory_zeros(plan->frames, sizeof(double), err)) == NULL ||
	    (open->moments = memory_zeros(plan->lag_count, sizeof *open->moments, err)) == NULL ||
	    (open->deviations = memory_zeros(plan->lag_count * XPCS_STRIPS, sizeof(double), err)) ==
	            NULL ||
	    (open->series = memory_zeros(plan->frames, sizeof(double), err)) == NULL ||
	    (open->scratch = memory_zeros(plan->frames, sizeof(float), err)) == NULL ||
	    (open->segment_g2 = memory_zeros(plan->segment_count * plan->segment_lag_count,
	                                     sizeof(double), err)) == NULL ||
	    xpcs_sums_declare(&reducer->header, settings, reducer->tables, err) < 0 ||
	    xpcs_write_history(&reducer->header, 2, options->command, err) < 0)
		return -1;
	reducer->writer = kv_create(options->output, options->text, &reducer->header, err);
	return reducer->writer == NULL ? -1 : 0;
}

static void
release(struct reducer *reducer)
{
	for (int i = 0; reducer->jobs != NULL && i < reducer->options->threads; i++) {
		struct job *job = &reducer->jobs[i];

		buffer_free(&job->input);
		buffer_free(&job->output);
		xpcs_block_free(&job->block);
		xpcs_tau_sums_free(&job->sums);
		buffer_free(&job->moments);
		kv_batch_free(&job->rows);
	}
	free(reducer->jobs);
	free(reducer->intensity);
	buffer_free(&reducer->open.strips.lags);
	free(reducer->open.moments);
	free(reducer->open.deviations);
	free(reducer->open.series);
	free(reducer->open.scratch);
	free(reducer->open.segment_g2);
	xpcs_two_time_free(reducer->two_time);
	kv_batch_free(&reducer->rows[0]);
	kv_batch_free(&reducer->rows[1]);
	kv_header_free(&reducer->header);
	xpcs_tau_plan_free(&reducer->plan);
	xpcs_run_free(&reducer->run);
	xpcs_layout_free(&reducer->layout);
}

int
xpcs_corr(struct kv_reader *reader, struct xpcs_corr_options *options, struct error *err)
{
	static const struct conveyor steps = {take_block, correlate_block, give_block};
	struct reducer reducer = {.options = options, .reader = reader};
	int status =
		read_header(&reducer, err) < 0 ? error_at(err, "%s", kv_reader_name(reader)) : 0;

	if (status < 0 || settle_options(&reducer.layout, options, err) < 0 ||
	    prepare(&reducer, err) < 0 ||
	    threads_convey(options->threads, &steps, &reducer, err) < 0 ||
	    open_group(&reducer, NULL, err) < 0 ||
	    xpcs_sums_write_series(reducer.writer, 1, reducer.tables[SUMS_INTENSITY],
	                           reducer.intensity, reducer.run.frames, err) < 0)
		status = -1;
	status = kv_finish(reducer.writer, status, err);
	release(&reducer);
	return status;
}
