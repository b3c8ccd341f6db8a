#include "xpcs/corr/two_time.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "xpcs/corr/panels.h"
#include "xpcs/corr/room.h"
#include "xpcs/norm/products.h"

enum {
	WAITING_BLOCKS_LEAST = 4, /* dense ones, before they are multiplied */
	WAITING_BLOCKS_MOST = 32,
	WAITING_BYTES = 16 << 20,
	WAITING_EVENTS = 4 << 20, /* of sparse blocks */
	BAND_ROWS = 32,
	EVENT_BYTES = 32, /* at most, of one that waits or is listed */
	PAIR_COST = 40,   /* of adding one pair's product, in multiply-adds by BLAS */
	PAIR_COST_IN_BYTES = 100
};

/* A hit, as the start of the rest of its pixel's list. */
struct tail {
	uint32_t start, end;
};

struct two_time {
	size_t frames;
	enum two_time_norm norm;
	enum two_time_method method;
	int threads;
	struct matrix_room triangle; /* of double */
	double *frame_sums;
	float *weights; /* per frame: y is the value times this */

	struct buffer blocks; /* of struct block; the first `waiting` hold events */
	size_t waiting, waiting_dense, waiting_events, waiting_bytes;
	size_t spare_bytes; /* of a triangle on disk, which is passed only when so much waits */

	struct panels panels; /* for dense blocks */

	/* Sparse blocks go into one list of hits by pixel, with an index by frame. */
	struct hit_lists lists;
	struct buffer hits, pixels, tails, frame_starts;
};

/* Many dense blocks at once keep the threads from waiting for each other often. */
static size_t
dense_capacity(size_t frames)
{
	const size_t blocks =
		frames > 0 ? WAITING_BYTES / (frames * XPCS_BLOCK * sizeof(float)) : 0;

	return blocks < WAITING_BLOCKS_LEAST ? WAITING_BLOCKS_LEAST
	       : blocks > WAITING_BLOCKS_MOST
	               ? WAITING_BLOCKS_MOST
	               : blocks / WAITING_BLOCKS_LEAST * WAITING_BLOCKS_LEAST;
}

static double
bytes_needed(size_t frames)
{
	return (double)xpcs_triangle_row(frames, frames) * sizeof(double) +
	       (double)(frames * dense_capacity(frames)) * XPCS_BLOCK * sizeof(float);
}

static int
open_triangle(struct matrix_room *room, const struct xpcs_run *run, size_t memory,
              struct error *err)
{
	const int64_t detector_frames = (run->frames + 1) * run->average - 1;
	const bool on_disk = bytes_needed(run->frames) > (double)memory;
	const int status = xpcs_room_open(
		room, xpcs_triangle_row(run->frames, run->frames) * sizeof(double), on_disk, err);
	int64_t average = run->average + 1;

	if (!on_disk)
		return status;
	while (average < detector_frames &&
	       bytes_needed((size_t)(detector_frames / average)) > (double)memory)
		average++;
	report_note("a two-time matrix of %" PRIu32
	            " frames goes to disk; to keep it in memory, give "
	            "-S %.0fM, or xpcs-map --average %" PRId64,
	            run->frames, ceil(bytes_needed(run->frames) / (1 << 20)), average);
	return status;
}

struct two_time *
xpcs_two_time_create(const struct xpcs_run *run, enum two_time_norm norm,
                     enum two_time_method method, size_t memory, int threads, struct error *err)
{
	const size_t frames = run->frames;
	struct two_time *sums = memory_zeros(1, sizeof *sums, err);

	if (sums == NULL)
		return NULL;
	*sums = (struct two_time){
		.frames = frames,
		.norm = norm,
		.method = method,
		.threads = threads,
		.frame_sums = memory_zeros(frames, sizeof(double), err),
		.weights = memory_zeros(frames, sizeof(float), err),
	};
	if (sums->frame_sums == NULL || sums->weights == NULL ||
	    open_triangle(&sums->triangle, run, memory, err) < 0) {
		xpcs_two_time_free(sums);
		return NULL;
	}
	sums->spare_bytes = sums->triangle.file.is_open ? size_min(memory, UINT32_MAX) : 0;
	for (size_t frame = 0; frame < frames; frame++)
		sums->weights[frame] = 1;
	sums->panels = (struct panels){frames, threads, sums->weights, sums->triangle.start};
	return sums;
}

void
xpcs_two_time_free(struct two_time *sums)
{
	if (sums == NULL)
		return;
	for (size_t i = 0; i < BUFFER_COUNT(&sums->blocks, struct block); i++)
		xpcs_block_free(BUFFER_ITEMS(&sums->blocks, struct block) + i);
	struct buffer *buffers[] = {&sums->blocks, &sums->lists.hits, &sums->hits,
	                            &sums->pixels, &sums->tails,      &sums->frame_starts};
	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_free(buffers[i]);
	xpcs_panels_free(&sums->panels);
	xpcs_room_close(&sums->triangle);
	free(sums->frame_sums);
	free(sums->weights);
	free(sums);
}

/* A row of the triangle, indexed by column. */
static double *
row_of(const struct two_time *sums, size_t row)
{
	return (double *)sums->triangle.start + xpcs_triangle_row(sums->frames, row) - row;
}

static size_t
band_count(const struct two_time *sums)
{
	return (sums->frames + BAND_ROWS - 1) / BAND_ROWS;
}

static int
add_band_pairs(void *context, size_t band, int worker, struct error *err)
{
	const struct two_time *sums = context;
	const struct hit *hits = BUFFER_ITEMS(&sums->hits, struct hit);
	const struct tail *tails = BUFFER_ITEMS(&sums->tails, struct tail);
	const uint32_t *starts = BUFFER_ITEMS(&sums->frame_starts, uint32_t);

	(void)worker;
	(void)err;
	for (size_t frame = band * BAND_ROWS;
	     frame < (band + 1) * BAND_ROWS && frame < sums->frames; frame++) {
		double *row = row_of(sums, frame);

		for (const struct tail *tail = tails + starts[frame];
		     tail < tails + starts[frame + 1]; tail++) {
			const double value = hits[tail->start].value;

			for (size_t i = tail->start; i < tail->end; i++)
				row[hits[i].frame] += value * hits[i].value;
		}
	}
	return 0;
}

/* By the earlier frame of each pair, so that one row of the triangle at a time is in the cache. */
static int
multiply_pairs(struct two_time *sums, struct error *err)
{
	const struct hit *hits = BUFFER_ITEMS(&sums->hits, struct hit);
	const size_t count = BUFFER_COUNT(&sums->hits, struct hit);

	if (count == 0)
		return buffer_check(&sums->hits, err);
	struct tail *tails = buffer_array(&sums->tails, count, sizeof *tails);
	uint32_t *starts = buffer_zeros(&sums->frame_starts, sums->frames + 2, sizeof *starts);
	if (tails == NULL || starts == NULL || sums->hits.failed || sums->pixels.failed)
		return error_memory(err);
	for (size_t i = 0; i < count; i++)
		starts[hits[i].frame + 2]++;
	for (size_t frame = 0; frame < sums->frames; frame++)
		starts[frame + 2] += starts[frame + 1];
	for (size_t p = 0; p < BUFFER_COUNT(&sums->pixels, struct tail); p++)
		for (struct tail tail = BUFFER_ITEMS(&sums->pixels, struct tail)[p];
		     tail.start < tail.end; tail.start++)
			tails[starts[hits[tail.start].frame + 1]++] = tail;
	const int status = threads_for(sums->threads, band_count(sums), add_band_pairs, sums, err);
	sums->hits.size = sums->pixels.size = 0;
	return status;
}

static int
list_sparse(struct two_time *sums, const struct block *block, struct error *err)
{
	if (xpcs_block_list_hits(block, &sums->lists, err) < 0)
		return -1;
	for (size_t slot = 0; slot < block->pixels; slot++) {
		const struct hit *from =
			BUFFER_ITEMS(&sums->lists.hits, struct hit) + sums->lists.start[slot];
		const uint32_t start = (uint32_t)BUFFER_COUNT(&sums->hits, struct hit),
			       count = sums->lists.end[slot] - sums->lists.start[slot];
		struct hit *to = buffer_extend(&sums->hits, count * sizeof *to);

		for (size_t i = 0; to != NULL && i < count; i++)
			to[i] = (struct hit){from[i].frame,
			                     from[i].value * sums->weights[from[i].frame]};
		buffer_append(&sums->pixels, &(struct tail){start, start + count},
		              sizeof(struct tail));
	}
	return BUFFER_COUNT(&sums->hits, struct hit) >
	                       size_max(WAITING_EVENTS, sums->spare_bytes / EVENT_BYTES)
	               ? multiply_pairs(sums, err)
	               : 0;
}

static bool
is_dense(const struct two_time *sums, const struct block *block)
{
	const double occupancy =
		(double)block_events(block) / (double)(block->pixels * sums->frames);

	return !block->extreme &&
	       (sums->method == TWO_TIME_BY_OCCUPANCY
	                ? (block->beyond_bytes ? PAIR_COST : PAIR_COST_IN_BYTES) * occupancy *
	                                  occupancy >
	                          1
	                : sums->method == TWO_TIME_BLAS);
}

static int
multiply_waiting(struct two_time *sums, struct error *err)
{
	const struct block *blocks = BUFFER_ITEMS(&sums->blocks, struct block);
	int status = 0;

	for (size_t i = 0; status == 0 && i < sums->waiting; i++) {
		if (is_dense(sums, &blocks[i]))
			xpcs_panels_add(&sums->panels, &blocks[i]);
		else
			status = list_sparse(sums, &blocks[i], err);
	}
	sums->waiting = sums->waiting_dense = sums->waiting_events = sums->waiting_bytes = 0;
	return status < 0 || xpcs_panels_multiply(&sums->panels, err) < 0
	               ? -1
	               : multiply_pairs(sums, err);
}

int
xpcs_two_time_add_block(struct two_time *sums, struct block *block, struct error *err)
{
	if (sums->waiting == BUFFER_COUNT(&sums->blocks, struct block))
		buffer_append(&sums->blocks, &(struct block){0}, sizeof *block);
	if (sums->blocks.failed)
		return error_memory(err);
	struct block *held = BUFFER_ITEMS(&sums->blocks, struct block) + sums->waiting++;
	const struct block spare = *held;

	*held = *block;
	*block = spare;
	if (is_dense(sums, held))
		sums->waiting_dense++;
	else
		sums->waiting_events += block_events(held);
	sums->waiting_bytes += block_events(held) * EVENT_BYTES;
	/* The static normalisation must wait for the totals of the whole group. */
	if (sums->norm != NORM_STATIC && sums->waiting_bytes >= sums->spare_bytes &&
	    ((sums->waiting_dense > 0 && sums->waiting_dense % dense_capacity(sums->frames) == 0) ||
	     sums->waiting_events > WAITING_EVENTS))
		return multiply_waiting(sums, err);
	return 0;
}

int
xpcs_two_time_end_group(struct two_time *sums, const double *series, size_t pixels, bool ends_bin,
                        struct error *err)
{
	for (size_t frame = 0; frame < sums->frames; frame++) {
		const double weight = sums->norm != NORM_STATIC ? 1
		                      : series[frame] != 0      ? (double)pixels / series[frame]
		                                                : 0;

		sums->weights[frame] = (float)weight;
		sums->frame_sums[frame] += weight * series[frame];
	}
	return ends_bin || sums->norm == NORM_STATIC ? multiply_waiting(sums, err) : 0;
}

double *
xpcs_two_time_triangle(struct two_time *sums)
{
	return sums->triangle.start;
}

double *
xpcs_two_time_frame_sums(struct two_time *sums)
{
	return sums->frame_sums;
}
