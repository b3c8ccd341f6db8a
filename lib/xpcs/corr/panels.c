/*
 * A job spreads a few blocks over one or two tiles of frames into panels of
 * [frame][pixel], which stay in its thread's cache while it multiplies them.
 * A sweep finishes one strip of the triangle before the next, so it passes a disk once.
 */
#include "xpcs/corr/panels.h"

#include <cblas.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/openblas.h"
#include "base/threads.h"
#include "xpcs/corr/counts.h"
#include "xpcs/norm/products.h"

enum {
	TILE_MAX = 1024,                              /* frames */
	PANEL_BLOCKS = COUNTS_WIDTH_MAX / XPCS_BLOCK, /* enough that BLAS runs near its peak */
	SPARE_BYTES = 64 /* at the end of a panel's row, to keep a column out of one cache set */
};

/* Which blocks, and which tile of the triangle. */
struct place {
	size_t first_block, down, across;
};

struct panel_job {
	struct place place;
	const struct block *const *blocks;
	size_t block_count, width;  /* the pixels, rounded up to whole vectors */
	struct xpcs_span frames[2]; /* down and across */
	struct buffer rooms[2];
	struct buffer products; /* of float, in whole tiles of counts */
};

struct sweep {
	const struct panels *panels;
	size_t block_count, tile_count;
	struct place next;
};

static struct xpcs_span
tile_frames(const struct sweep *sweep, size_t tile)
{
	const size_t frames = sweep->panels->frames;

	return (struct xpcs_span){(uint32_t)(tile * frames / sweep->tile_count),
	                          (uint32_t)((tile + 1) * frames / sweep->tile_count)};
}

static int
take_place(void *context, int worker, struct error *err)
{
	struct sweep *sweep = context;
	const struct place place = sweep->panels->jobs[worker].place = sweep->next;

	(void)err;
	if (place.first_block + PANEL_BLOCKS < sweep->block_count)
		sweep->next.first_block += PANEL_BLOCKS;
	else if (place.across + 1 < sweep->tile_count)
		sweep->next = (struct place){0, place.down, place.across + 1};
	else
		sweep->next = (struct place){0, place.down + 1, place.down + 1};
	return place.down < sweep->tile_count;
}

static size_t
in_whole_tiles(struct xpcs_span frames)
{
	return (frames.end - frames.first + COUNTS_TILE - 1) / COUNTS_TILE * COUNTS_TILE;
}

static size_t
row_bytes(const struct panel_job *job, bool real)
{
	return job->width * (real ? sizeof(float) : 1) + SPARE_BYTES;
}

/* Returns 1, 0 if the values are not small counts and must be `real`, or -1. */
static int
fill(struct panel_job *job, bool real, void *panels[2], struct error *err)
{
	const size_t stride = row_bytes(job, real);

	for (size_t side = 0; side < (job->place.down == job->place.across ? 1 : 2); side++) {
		const struct xpcs_span frames = job->frames[side];
		uint8_t *panel =
			buffer_zeros(&job->rooms[side], in_whole_tiles(frames) + 1, stride);

		if (panel == NULL)
			return error_memory(err);
		panels[1] = panels[side] = panel += -(uintptr_t)panel % SPARE_BYTES;
		for (size_t b = 0, column = 0; b < job->block_count;
		     column += job->blocks[b++]->pixels) {
			if (real)
				xpcs_block_spread_reals(job->blocks[b], 0, frames,
				                        (float *)panels[side] + column,
				                        stride / sizeof(float));
			else if (!xpcs_block_spread_counts(job->blocks[b], 0, frames,
			                                   panel + column, stride))
				return 0;
		}
	}
	return 1;
}

static void
multiply_counts(const struct panel_job *job, const uint8_t *early, const uint8_t *late)
{
	const struct count_kernels *kernels = xpcs_count_kernels(cpu_level());
	const size_t rows = in_whole_tiles(job->frames[0]), cols = in_whole_tiles(job->frames[1]),
		     stride = row_bytes(job, false);

	for (size_t col = 0; col < cols; col += COUNTS_TILE)
		for (size_t row = 0; row < (early == late ? col + 1 : rows); row += COUNTS_TILE)
			kernels->cross(
				early + row * stride, late + col * stride, stride, job->width,
				BUFFER_ITEMS(&job->products, float) + row * cols + col, cols);
}

static void
multiply_reals(const struct panel_job *job, const float *early, const float *late)
{
	const int rows = (int)(job->frames[0].end - job->frames[0].first),
		  cols = (int)(job->frames[1].end - job->frames[1].first),
		  stride = (int)(row_bytes(job, true) / sizeof(float)),
		  products_stride = (int)in_whole_tiles(job->frames[1]);
	float *products = BUFFER_ITEMS(&job->products, float);

	if (early == late)
		cblas_ssyrk(CblasRowMajor, CblasUpper, CblasNoTrans, rows, (int)job->width, 1,
		            early, stride, 0, products, products_stride);
	else
		cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, cols, (int)job->width, 1,
		            early, stride, late, stride, 0, products, products_stride);
}

static int
multiply(void *context, int worker, struct error *err)
{
	const struct sweep *sweep = context;
	struct panel_job *job = &sweep->panels->jobs[worker];
	size_t pixels = 0;
	void *panels[2];

	job->blocks =
		BUFFER_ITEMS(&sweep->panels->blocks, const struct block *) + job->place.first_block;
	job->block_count = size_min(sweep->block_count - job->place.first_block, PANEL_BLOCKS);
	job->frames[0] = tile_frames(sweep, job->place.down);
	job->frames[1] = tile_frames(sweep, job->place.across);
	for (size_t b = 0; b < job->block_count; b++)
		pixels += job->blocks[b]->pixels;
	job->width = (pixels + COUNTS_LANES - 1) / COUNTS_LANES * COUNTS_LANES;
	if (buffer_array(&job->products,
	                 in_whole_tiles(job->frames[0]) * in_whole_tiles(job->frames[1]),
	                 sizeof(float)) == NULL)
		return error_memory(err);
	int status = fill(job, false, panels, err);
	if (status > 0)
		multiply_counts(job, panels[0], panels[1]);
	else if (status == 0 && (status = fill(job, true, panels, err)) > 0)
		multiply_reals(job, panels[0], panels[1]);
	return status < 0 ? -1 : 0;
}

ALWAYS_INLINE void
add_weighted_loop(const float *products, const float *weights, double weight, size_t count,
                  double *restrict sums)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += weight * weights[i] * products[i];
}

VECTORIZED(add_weighted,
           (const float *products, const float *weights, double weight, size_t count, double *sums),
           (products, weights, weight, count, sums))

static int
add_to_triangle(void *context, int worker, struct error *err)
{
	const struct panels *panels = ((const struct sweep *)context)->panels;
	const struct panel_job *job = &panels->jobs[worker];
	const struct xpcs_span down = job->frames[0], across = job->frames[1];
	const float *products = BUFFER_ITEMS(&job->products, float);

	(void)err;
	for (size_t row = down.first; row < down.end; row++, products += in_whole_tiles(across)) {
		const size_t col = size_max(row, across.first);

		add_weighted(products + col - across.first, panels->weights + col,
		             panels->weights[row], across.end - col,
		             panels->triangle + xpcs_triangle_row(panels->frames, row) + col - row);
	}
	return 0;
}

void
xpcs_panels_add(struct panels *panels, const struct block *block)
{
	buffer_append(&panels->blocks, &block, sizeof(const struct block *));
}

int
xpcs_panels_multiply(struct panels *panels, struct error *err)
{
	static const struct conveyor steps = {take_place, multiply, add_to_triangle};
	struct sweep sweep = {panels, BUFFER_COUNT(&panels->blocks, const struct block *),
	                      (panels->frames + TILE_MAX - 1) / TILE_MAX};

	if (sweep.block_count == 0 || panels->blocks.failed)
		return buffer_check(&panels->blocks, err);
	if (panels->jobs == NULL &&
	    (panels->jobs = memory_zeros((size_t)panels->threads, sizeof *panels->jobs, err)) ==
	            NULL)
		return -1;
	const int threads = openblas_prepare(panels->threads, err);
	const int status = threads < 0 ? -1 : threads_convey(threads, &steps, &sweep, err);
	panels->blocks.size = 0;
	return status;
}

void
xpcs_panels_free(struct panels *panels)
{
	for (int i = 0; panels->jobs != NULL && i < panels->threads; i++) {
		buffer_free(&panels->jobs[i].rooms[0]);
		buffer_free(&panels->jobs[i].rooms[1]);
		buffer_free(&panels->jobs[i].products);
	}
	free(panels->jobs);
	buffer_free(&panels->blocks);
}
