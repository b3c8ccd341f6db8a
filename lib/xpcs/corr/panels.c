/*
 * A job spreads a few blocks over one or two tiles of frames into panels of
 * [frame][pixel], which stay in its thread's cache while it multiplies them.
 */
#include "xpcs/corr/panels.h"

#include <cblas.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/openblas.h"
#include "base/threads.h"
#include "xpcs/norm/products.h"

enum {
	TILE_MAX = 1024,  /* frames */
	PANEL_BLOCKS = 4, /* pixels enough that BLAS runs near its peak */
	SPARE_FLOATS = 16 /* at the end of a panel's row, to keep a column out of one cache set */
};

/* Which blocks, and which tile of the triangle. */
struct place {
	size_t first_block, down, across;
};

struct panel_job {
	struct place place;
	struct buffer early, late, products; /* of float */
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
	if (place.across + 1 < sweep->tile_count)
		sweep->next.across++;
	else if (place.down + 1 < sweep->tile_count)
		sweep->next = (struct place){place.first_block, place.down + 1, place.down + 1};
	else
		sweep->next = (struct place){place.first_block + PANEL_BLOCKS, 0, 0};
	return place.first_block < sweep->block_count;
}

/* NULL when out of memory. */
static const float *
fill(struct buffer *room, const struct block *const *blocks, size_t count, size_t stride,
     struct xpcs_span frames, const float *weights)
{
	float *panel = buffer_zeros(room, (frames.end - frames.first) * stride, sizeof *panel);

	for (size_t b = 0, column = 0; panel != NULL && b < count; column += blocks[b++]->pixels) {
		const uint8_t *slots = BUFFER_ITEMS(&blocks[b]->slots, uint8_t);
		const float *values = BUFFER_ITEMS(&blocks[b]->values, float);
		const struct burst *end = xpcs_block_bursts_from(blocks[b], frames.end);

		for (const struct burst *burst = xpcs_block_bursts_from(blocks[b], frames.first);
		     burst < end; burst++) {
			float *row = panel + (burst->frame - frames.first) * stride + column;
			const float weight = weights[burst->frame];

			for (size_t i = burst->start, last = i + burst->count; i < last; i++)
				row[slots[i]] += weight * values[i];
		}
	}
	return panel;
}

static int
multiply(void *context, int worker, struct error *err)
{
	const struct sweep *sweep = context;
	const struct panels *panels = sweep->panels;
	struct panel_job *job = &panels->jobs[worker];
	const struct block *const *blocks =
		BUFFER_ITEMS(&panels->blocks, const struct block *) + job->place.first_block;
	const size_t left = sweep->block_count - job->place.first_block,
		     count = left < PANEL_BLOCKS ? left : PANEL_BLOCKS;
	const struct xpcs_span down = tile_frames(sweep, job->place.down),
			       across = tile_frames(sweep, job->place.across);
	const size_t rows = down.end - down.first, cols = across.end - across.first;
	const bool on_diagonal = job->place.down == job->place.across;
	size_t width = 0;

	for (size_t b = 0; b < count; b++)
		width += blocks[b]->pixels;
	const size_t stride = width + SPARE_FLOATS;
	const float *early = fill(&job->early, blocks, count, stride, down, panels->weights);
	const float *late =
		on_diagonal ? early
			    : fill(&job->late, blocks, count, stride, across, panels->weights);
	float *products = buffer_array(&job->products, rows * cols, sizeof *products);
	if (early == NULL || late == NULL || products == NULL)
		return error_memory(err);
	if (on_diagonal)
		cblas_ssyrk(CblasRowMajor, CblasUpper, CblasNoTrans, (int)rows, (int)width, 1,
		            early, (int)stride, 0, products, (int)cols);
	else
		cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows, (int)cols,
		            (int)width, 1, early, (int)stride, late, (int)stride, 0, products,
		            (int)cols);
	return 0;
}

static int
add_to_triangle(void *context, int worker, struct error *err)
{
	const struct sweep *sweep = context;
	const struct panels *panels = sweep->panels;
	const struct panel_job *job = &panels->jobs[worker];
	const struct xpcs_span down = tile_frames(sweep, job->place.down),
			       across = tile_frames(sweep, job->place.across);
	const float *products = BUFFER_ITEMS(&job->products, float);

	(void)err;
	for (size_t row = down.first; row < down.end;
	     row++, products += across.end - across.first) {
		double *to = panels->triangle + xpcs_triangle_row(panels->frames, row) - row;

		for (size_t col = row > across.first ? row : across.first; col < across.end; col++)
			to[col] += products[col - across.first];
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
		buffer_free(&panels->jobs[i].early);
		buffer_free(&panels->jobs[i].late);
		buffer_free(&panels->jobs[i].products);
	}
	free(panels->jobs);
	buffer_free(&panels->blocks);
}
