/* Sort a square's points by cell and turn them into discs: alone, by crowded cell, or by block. */
#include "kde/spread/caps.h"
#include "kde/spread/discs.h"
#include "kde/spread/moments.h"
#include "kde/spread/rim.h"

/* From this many points on, a cell's rim is cheaper than a disc for each. */
enum { CROWD = 3 };

enum { AHEAD = 24 }; /* points, whose memory is asked for */

struct builder {
	struct kde_job *job;
	struct kde_scratch *scratch;
	size_t lanes;
	struct kde_point *sorted;
	uint32_t *starts;            /* of each cell's points, and the end of all */
	double *weights[KDE_LEVELS]; /* of each block of each size */
	struct kde_discs discs;
	bool rims;
	bool rim_found; /* for the current row */
	struct kde_rim rim;
};

ALWAYS_INLINE void
find_cells_loop(const struct kde_job *job, int32_t *restrict cells)
{
	const struct kde_point *points = job->points;
	const double left = job->left, top = job->top;
	const int side = job->side;

	for (size_t i = 0; i < job->count; i++)
		cells[i] = kde_cell_in_square(points[i].y, top, side) * side +
		           kde_cell_in_square(points[i].x, left, side);
}

VECTORIZED(find_cells, (const struct kde_job *job, int32_t *cells), (job, cells))

static int
sort_by_cell(struct builder *builder, struct error *err)
{
	const struct kde_job *job = builder->job;
	const size_t cells = (size_t)job->side * (size_t)job->side;
	uint32_t *starts = buffer_zeros(&builder->scratch->starts, cells + 2, sizeof *starts);
	struct kde_point *sorted =
		buffer_array(&builder->scratch->sorted, job->count, sizeof *sorted);
	int32_t *keys = buffer_array(&builder->scratch->keys, job->count, sizeof *keys);

	if (starts == NULL || sorted == NULL || keys == NULL)
		return error_memory(err);
	find_cells(job, keys);
	for (size_t i = 0; i < job->count; i++)
		starts[keys[i] + 2]++;
	for (size_t cell = 2; cell < cells + 2; cell++)
		starts[cell] += starts[cell - 1];
	for (size_t i = 0; i < job->count; i++) {
		if (i + AHEAD < job->count)
			__builtin_prefetch(&sorted[starts[keys[i + AHEAD] + 1]].y, 1);
		sorted[starts[keys[i] + 1]++] = job->points[i];
	}
	builder->starts = starts;
	builder->sorted = sorted;
	return 0;
}

static int
weigh_blocks(struct builder *builder, struct error *err)
{
	const struct kde_job *job = builder->job;
	const int shift = __builtin_ctz((unsigned)job->blocks.side);
	size_t across = (size_t)job->side >> shift;
	double *weights =
		buffer_zeros(&builder->scratch->weights, 2 * across * across, sizeof *weights);

	if (weights == NULL)
		return error_memory(err);
	for (size_t y = 0; y < (size_t)job->side; y++) {
		const uint32_t *starts = builder->starts + y * (size_t)job->side;

		for (size_t x = 0; x < across; x++)
			for (size_t i = starts[x << shift]; i < starts[(x + 1) << shift]; i++)
				weights[(y >> shift) * across + x] += builder->sorted[i].weight;
	}
	for (int level = 0; level < KDE_LEVELS; level++, across /= 2) {
		builder->weights[level] = weights;
		weights += across * across;
		for (size_t y = 0; level + 1 < KDE_LEVELS && y < across; y++)
			for (size_t x = 0; x < across; x++)
				weights[y / 2 * (across / 2) + x / 2] +=
					builder->weights[level][y * across + x];
	}
	return 0;
}

static int
make_room(struct builder *builder, struct error *err)
{
	const struct kde_job *job = builder->job;
	struct kde_scratch *scratch = builder->scratch;
	struct kde_discs *discs = &builder->discs;
	const size_t most = (job->count < KDE_DISCS_MAX ? job->count : KDE_DISCS_MAX) + 4;
	const size_t edges = ((size_t)job->patch.width + 1) * builder->lanes;

	discs->x = buffer_zeros(&scratch->lanes, 4 * most, sizeof(double));
	discs->first = buffer_array(&scratch->spans, 3 * most, sizeof(int32_t));
	discs->moments = kde_aligned(&scratch->moments, most * builder->lanes, sizeof(double));
	discs->cell_moments = kde_aligned(&scratch->cells, most * builder->lanes, sizeof(double));
	discs->edges = kde_aligned(&scratch->edges, edges, sizeof(double));
	discs->inner = buffer_array(&scratch->inner, (size_t)job->patch.height,
	                            sizeof(int32_t) * ((size_t)job->side + 1));
	if (discs->x == NULL || discs->first == NULL || discs->moments == NULL ||
	    discs->cell_moments == NULL || discs->edges == NULL || discs->inner == NULL)
		return error_memory(err);
	memset(discs->edges, 0, edges * sizeof(double));
	discs->chord = discs->x + most;
	discs->cosine = discs->x + 2 * most;
	discs->secant = discs->x + 3 * most;
	discs->end = discs->first + most;
	discs->cell_x = discs->first + 2 * most;
	return 0;
}

static void
close_row(struct kde_discs *discs)
{
	discs->start[discs->rows] = discs->count;
	discs->cell_start[discs->rows] = discs->cell_count;
}

/* Sweep the discs so far and forget them. */
static void
flush(struct builder *builder)
{
	struct kde_discs *discs = &builder->discs;

	close_row(discs);
	kde_discs_sweep(discs, builder->job);
	discs->count = discs->cell_count = 0;
	memset(discs->start, 0, sizeof discs->start);
	memset(discs->cell_start, 0, sizeof discs->cell_start);
}

static double *
clear_moments(double *moments, size_t lanes)
{
	for (size_t k = 0; k < lanes; k += 4)
		memset(moments + k, 0, 4 * sizeof *moments);
	moments[lanes - 1] = 1;
	return moments;
}

/* The moments of a new disc, to be added to. */
static double *
new_disc(struct builder *builder, double x, double y)
{
	const struct kde_job *job = builder->job;
	const struct kde_arc down = kde_arc_of(&job->metric, y - job->frame.y);
	struct kde_discs *discs = &builder->discs;

	if (discs->count == KDE_DISCS_MAX)
		flush(builder);
	const size_t i = discs->count++;
	discs->x[i] = x;
	discs->chord[i] = down.chord;
	discs->cosine[i] = down.cosine;
	discs->secant[i] = 1 / kde_cosine(&job->metric, &job->frame, down);
	return clear_moments(discs->moments + i * builder->lanes, builder->lanes);
}

static void
add_moments(const struct builder *builder, double *restrict moments, size_t from, size_t to)
{
	const struct kde_job *job = builder->job;

	for (size_t i = from; i < to; i++) {
		const struct kde_point point = builder->sorted[i];
		const struct kde_place place =
			kde_locate(&job->metric, &job->frame, point.x, point.y);

		if (job->kernel->power == KDE_QUARTIC_POWER)
			kde_moments_add(moments, KDE_QUARTIC_POWER, point.weight, place);
		else
			kde_moments_add(moments, job->kernel->power, point.weight, place);
	}
}

static int
add_crowded_cell(struct builder *builder, int x, int y, size_t from, size_t to, struct error *err)
{
	const struct kde_job *job = builder->job;
	struct kde_discs *discs = &builder->discs;
	const int column = (int)job->left + x;

	if (!builder->rim_found && kde_rim_find(&builder->rim, job, job->top + y,
	                                        discs->inner + (ptrdiff_t)y * job->patch.height,
	                                        &builder->scratch->rim, err) < 0)
		return -1;
	builder->rim_found = true;
	if (discs->cell_count == KDE_DISCS_MAX)
		flush(builder);
	const size_t i = discs->cell_count++;
	discs->cell_x[i] = column;
	add_moments(builder,
	            clear_moments(discs->cell_moments + i * builder->lanes, builder->lanes), from,
	            to);
	kde_rim_add(&builder->rim, job, column, builder->sorted + from, to - from);
	return 0;
}

static int
add_cell(struct builder *builder, int x, int y, struct error *err)
{
	const uint32_t *starts = builder->starts + (ptrdiff_t)y * builder->job->side + x;

	if (builder->rims && starts[1] - starts[0] >= CROWD)
		return add_crowded_cell(builder, x, y, starts[0], starts[1], err);
	for (size_t i = starts[0]; i < starts[1]; i++)
		add_moments(builder, new_disc(builder, builder->sorted[i].x, builder->sorted[i].y),
		            i, i + 1);
	return 0;
}

/*
 * If the cell lies in a block that is light enough, return the side of the largest such.
 * At its first cell the block's points become one disc, which errs only at its edge.
 */
static int
add_block(struct builder *builder, int x, int y)
{
	struct kde_job *job = builder->job;

	for (int level = KDE_LEVELS - 1; level >= 0; level--) {
		const int shift = __builtin_ctz((unsigned)job->blocks.side) + level,
			  side = 1 << shift;
		const double weight =
			builder->weights[level][(y >> shift) * (job->side >> shift) + (x >> shift)];

		if (weight > job->blocks.allowed[level])
			continue;
		if (weight == 0 || (y & (side - 1)) != 0)
			return side;
		if (weight > job->blocks.heaviest[level])
			job->blocks.heaviest[level] = weight;
		double *moments = new_disc(builder, job->left + x + (side - 1) / 2.0,
		                           job->top + y + (side - 1) / 2.0);
		for (int row = y; row < y + side; row++) {
			const uint32_t *starts = builder->starts + (ptrdiff_t)row * job->side + x;

			add_moments(builder, moments, starts[0], starts[side]);
		}
		return side;
	}
	return 0;
}

static int
add_row(struct builder *builder, int y, struct error *err)
{
	close_row(&builder->discs);
	builder->discs.rows = y + 1;
	builder->rim_found = false;
	for (int x = 0; x < builder->job->side;) {
		const int side = builder->job->blocks.side > 0 ? add_block(builder, x, y) : 0;

		if (side == 0 && add_cell(builder, x, y, err) < 0)
			return -1;
		x += side > 0 ? side : 1;
	}
	return 0;
}

int
kde_sweep(struct kde_job *job, struct kde_scratch *scratch, struct error *err)
{
	struct builder builder = {.job = job,
	                          .scratch = scratch,
	                          .lanes = kde_lanes(job->kernel->power),
	                          .discs = {.slack = job->blocks.side << (KDE_LEVELS - 2)},
	                          .rims = kde_rim_possible(job)};

	if (sort_by_cell(&builder, err) < 0)
		return -1;
#if CPU_X86
	if (kde_caps_possible(job))
		return kde_caps_sweep(job, builder.sorted, builder.starts, scratch, err);
#endif
	if (make_room(&builder, err) < 0 ||
	    (job->blocks.side > 0 && weigh_blocks(&builder, err) < 0))
		return -1;
	for (int y = 0; y < job->side; y++)
		if (add_row(&builder, y, err) < 0)
			return -1;
	flush(&builder);
	return 0;
}
