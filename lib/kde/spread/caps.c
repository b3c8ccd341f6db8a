#include "kde/spread/caps.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "kde/spread/discs.h"
#include "kde/spread/lines.h"

bool
kde_caps_possible(const struct kde_job *job)
{
	return cpu_level() >= CPU_AVX2 && job->metric.step == 0 && job->metric.radius > 2 &&
	       job->kernel->power == KDE_QUARTIC_POWER && job->blocks.side == 0;
}

#if CPU_X86

enum { SINGLE_ARRAYS = 4, LUMP_ARRAYS = KDE_MOMENTS + 2, CROWDED = 3 };

/* Rough cycles: for a span, and for a cell of the rim with its images, in each layer and once. */
static const double SPAN_COST = 6, LAYER_COST = 11, RIM_COST = 14;

/* Single points and crowded cells, in the order of the square's rows or of its columns. */
struct items {
	struct kde_singles singles;
	struct kde_lumps lumps;
	uint32_t single_starts[KDE_SIDE_MAX + 2], lump_starts[KDE_SIDE_MAX + 2];
};

struct cutter {
	const struct kde_job *job;
	struct kde_scratch *scratch;
	int half;      /* cells from the middle of a disc's square to its edge; -1 for no square */
	int rim_cells; /* -1 until they are needed */
	struct items rows, columns;
	uint32_t singles, lumps; /* so far */
	struct kde_lumps strips; /* for each column, the rows whose squares cover the current one */
	double *edges;
};

static double *
take_array(double **room, size_t count)
{
	double *array = *room;

	*room += count + 4;
	memset(array + count, 0, 4 * sizeof *array);
	return array;
}

static struct kde_lumps
take_lumps(double **room, size_t count)
{
	struct kde_lumps lumps = {.cell = take_array(room, count)};

	lumps.count = take_array(room, count);
	for (int k = 0; k < KDE_MOMENTS; k++)
		lumps.moments[k] = take_array(room, count);
	return lumps;
}

static int
make_room(struct items *items, struct buffer *store, size_t singles, size_t lumps, struct error *err)
{
	double *room = buffer_array(store, SINGLE_ARRAYS * (singles + 4) + LUMP_ARRAYS * (lumps + 4),
	                            sizeof *room);

	if (room == NULL)
		return error_memory(err);
	items->singles.u = take_array(&room, singles);
	items->singles.v = take_array(&room, singles);
	items->singles.weight = take_array(&room, singles);
	items->singles.cell = take_array(&room, singles);
	items->lumps = take_lumps(&room, lumps);
	return 0;
}

/*
 * The crowd takes as many points from each cell as the second fullest has: a layer costs more than
 * one single point, and less than two.  Returns whether that beats leaving them all single.
 */
static bool
gather_crowd(const struct cutter *cutter, const struct kde_point *sorted, const uint32_t *starts,
             int cells, struct kde_crowd *crowd)
{
	const struct kde_job *job = cutter->job;
	uint32_t most = 0, second = 0;
	double spared = 0;

	for (int k = 0; k < KDE_CROWD_CELLS; k++) {
		const uint32_t count = crowd->counts[k] = k < cells ? starts[k + 1] - starts[k] : 0;
		const uint32_t lesser = count < most ? count : most;

		crowd->points[k] = sorted + starts[k < cells ? k : 0];
		second = lesser > second ? lesser : second;
		most = count > most ? count : most;
	}
	crowd->depth = second;
	for (int k = 0; k < KDE_CROWD_CELLS; k++) {
		crowd->counts[k] = crowd->counts[k] < second ? crowd->counts[k] : second;
		spared += crowd->counts[k] - (crowd->counts[k] > 0);
	}
	const double spans = cutter->half < 0 ? job->patch.height
	                                      : 4 * (job->metric.radius - cutter->half - 0.5);
	return spared * spans * SPAN_COST > cutter->rim_cells * (second * LAYER_COST + RIM_COST);
}

/* Turn the crowded cells of a row into lumps.  rest[x] becomes the first point that is left. */
static int
take_crowds(struct cutter *cutter, const struct kde_point *sorted, const uint32_t *starts, int y,
            uint32_t *rest, struct error *err)
{
	const struct kde_job *job = cutter->job;
	const struct kde_lumps *lumps = &cutter->rows.lumps;
	struct kde_crowd crowd;

	memcpy(rest, starts, (size_t)job->side * sizeof *rest);
	for (int x = 0; x < job->side; x++) {
		if (starts[x + 1] - starts[x] < CROWDED)
			continue;
		if (cutter->rim_cells < 0 &&
		    (cutter->rim_cells = kde_crowd_find_rim(job, cutter->scratch, err)) < 0)
			return -1;
		if (!gather_crowd(cutter, sorted, starts + x, job->side - x, &crowd))
			continue;
		crowd.x = (int)job->left + x;
		crowd.y = (int)job->top + y;
		kde_crowd_add(&crowd, job, cutter->scratch);
		for (int k = 0; k < KDE_CROWD_CELLS; k++) {
			if (crowd.counts[k] == 0)
				continue;
			const size_t i = cutter->lumps++;
			for (int m = 0; m < KDE_MOMENTS; m++)
				lumps->moments[m][i] = crowd.moments[m][k];
			lumps->cell[i] = crowd.x + k - job->frame.x;
			lumps->count[i] = 1;
			rest[x + k] += crowd.counts[k];
		}
		x += KDE_CROWD_CELLS - 1;
	}
	return 0;
}

static void
take_singles(struct cutter *cutter, const struct kde_point *sorted, const uint32_t *starts,
             const uint32_t *rest)
{
	const struct kde_job *job = cutter->job;
	const struct kde_singles singles = cutter->rows.singles;
	const struct kde_frame frame = job->frame;
	const double left = job->left;
	const int side = job->side;
	uint32_t count = cutter->singles;

	for (uint32_t i = starts[0]; i < starts[side]; i++) {
		const int x = kde_cell_in_square(sorted[i].x, left, side);

		singles.u[count] = sorted[i].x - frame.x;
		singles.v[count] = sorted[i].y - frame.y;
		singles.weight[count] = sorted[i].weight;
		singles.cell[count] = x - (side >> 1);
		count += i >= rest[x];
	}
	cutter->singles = count;
}

static int
list_by_rows(struct cutter *cutter, const struct kde_point *sorted, const uint32_t *starts,
             struct error *err)
{
	const struct kde_job *job = cutter->job;
	struct items *rows = &cutter->rows;
	uint32_t rest[KDE_SIDE_MAX];

	if (make_room(rows, &cutter->scratch->lanes, job->count,
	              size_min(job->count, (size_t)job->side * (size_t)job->side), err) < 0)
		return -1;
	for (int y = 0; y < job->side; y++, starts += job->side) {
		if (starts[0] < starts[job->side]) {
			if (take_crowds(cutter, sorted, starts, y, rest, err) < 0)
				return -1;
			take_singles(cutter, sorted, starts, rest);
		}
		rows->single_starts[y + 1] = cutter->singles;
		rows->lump_starts[y + 1] = cutter->lumps;
	}
	return 0;
}

/* Make starts[x + 1] the place of the first item of column x. */
static void
count_columns(const double *cells, size_t count, int side, uint32_t *starts)
{
	for (size_t i = 0; i < count; i++)
		starts[(int)cells[i] + side / 2 + 2]++;
	for (int x = 2; x <= side; x++)
		starts[x] += starts[x - 1];
}

static int
list_by_columns(struct cutter *cutter, struct error *err)
{
	static const enum kde_moment turned[KDE_MOMENTS] = {KDE_W,   KDE_WV,  KDE_WU,  KDE_WE,  KDE_WVV,
	                                                    KDE_WUV, KDE_WUU, KDE_WVE, KDE_WUE, KDE_WEE};
	const int side = cutter->job->side, middle = side / 2;
	const struct items *from = &cutter->rows;
	struct items *to = &cutter->columns;

	if (make_room(to, &cutter->scratch->moments, cutter->singles, cutter->lumps, err) < 0)
		return -1;
	count_columns(from->singles.cell, cutter->singles, side, to->single_starts);
	count_columns(from->lumps.cell, cutter->lumps, side, to->lump_starts);
	for (int y = 0; y < side; y++) {
		for (size_t i = from->single_starts[y]; i < from->single_starts[y + 1]; i++) {
			const size_t j = to->single_starts[(int)from->singles.cell[i] + middle + 1]++;

			to->singles.u[j] = from->singles.v[i];
			to->singles.v[j] = from->singles.u[i];
			to->singles.weight[j] = from->singles.weight[i];
			to->singles.cell[j] = y - middle;
		}
		for (size_t i = from->lump_starts[y]; i < from->lump_starts[y + 1]; i++) {
			const size_t j = to->lump_starts[(int)from->lumps.cell[i] + middle + 1]++;

			for (int k = 0; k < KDE_MOMENTS; k++)
				to->lumps.moments[k][j] = from->lumps.moments[turned[k]][i];
			to->lumps.cell[j] = y - middle;
			to->lumps.count[j] = 1;
		}
	}
	return 0;
}

ALWAYS_INLINE void
add_to_strip(const struct kde_lumps *strips, int x, const double *moments, double sign)
{
	const bool emptied = (strips->count[x] += sign) == 0;

	for (int k = 0; k < KDE_MOMENTS; k++)
		strips->moments[k][x] = emptied ? 0 : strips->moments[k][x] + sign * moments[k];
}

/* Let a row of the square enter the strips, with a sign of 1, or leave them. */
static void
move_strips(const struct cutter *cutter, int y, double sign)
{
	const struct items *rows = &cutter->rows;
	const struct kde_lumps strips = cutter->strips;
	const double radius = cutter->job->metric.radius;
	const int middle = cutter->job->side / 2;

	for (size_t i = rows->single_starts[y]; i < rows->single_starts[y + 1]; i++) {
		const double u = rows->singles.u[i], v = rows->singles.v[i],
			     w = rows->singles.weight[i], e = radius * radius - (u * u + v * v);
		const double moments[] = {w,         w * u,     w * v,     w * e,     w * u * u,
		                          w * u * v, w * v * v, w * u * e, w * v * e, w * e * e};

		add_to_strip(&strips, (int)rows->singles.cell[i] + middle, moments, sign);
	}
	for (size_t i = rows->lump_starts[y]; i < rows->lump_starts[y + 1]; i++) {
		double moments[KDE_MOMENTS];

		for (int k = 0; k < KDE_MOMENTS; k++)
			moments[k] = rows->lumps.moments[k][i];
		add_to_strip(&strips, (int)rows->lumps.cell[i] + middle, moments, sign);
	}
}

/*
 * Mark the caps that cross a line, which is number `at` as the square counts them, and at most
 * `reach` to each side of their cells.  Returns whether there are any.
 */
static bool
mark_caps(const struct cutter *cutter, const struct items *items, const struct kde_line *line, int at,
          int reach)
{
	const int far = (int)(line->radius + 0.501), half = cutter->half;
	const struct kde_span caps[] = {{at - far, half < 0 ? at : at - half},
	                                {at + half + 1, at + far + 1}};
	bool any = false;

	for (size_t k = 0; k < COUNT_OF(caps); k++) {
		const int first = (int)int_max(caps[k].first, 0),
			  end = (int)int_min(caps[k].end, cutter->job->side);

		if (first >= end)
			continue;
		kde_line_mark_singles(line, &items->singles, items->single_starts[first],
		                      items->single_starts[end], reach);
		any |= items->single_starts[first] < items->single_starts[end] ||
		       items->lump_starts[first] < items->lump_starts[end];
		for (int i = first; i < end; i++) {
			const uint32_t from = items->lump_starts[i], to = items->lump_starts[i + 1];
			const int sure = from < to ? kde_sure_reach(line->radius, abs(i - at)) : -1;

			if (sure >= 0)
				kde_line_mark_lumps(line, &items->lumps, from, to,
				                    sure < reach ? sure : reach);
		}
	}
	return any;
}

static struct kde_line
line_of(const struct cutter *cutter, int length, double middle, double v)
{
	const struct kde_job *job = cutter->job;

	return (struct kde_line){
		length, middle, v, job->metric.radius, job->negative ? -INFINITY : 0, cutter->edges};
}

static void
sweep_rows(const struct cutter *cutter)
{
	const struct kde_job *job = cutter->job;
	const int half = cutter->half;
	int entered = 0, left = 0; /* rows of the square, into and out of the strips */

	for (int row = 0; row < job->patch.height; row++) {
		const struct kde_line line =
			line_of(cutter, job->patch.width, job->frame.x, row - job->frame.y);
		const int at = row - (int)job->top;

		for (; half >= 0 && entered < job->side && entered <= at + half; entered++)
			move_strips(cutter, entered, 1);
		for (; left < entered && left < at - half; left++)
			move_strips(cutter, left, -1);
		if (left < entered)
			kde_line_mark_lumps(&line, &cutter->strips, 0, (size_t)job->side, half);
		if (mark_caps(cutter, &cutter->rows, &line, at, INT32_MAX) || left < entered)
			kde_line_add(&line, job->patch.cells + (size_t)row * job->patch.stride, 1);
	}
}

/* The caps beside a square are no higher than it is. */
static void
sweep_columns(const struct cutter *cutter)
{
	const struct kde_job *job = cutter->job;
	const int first = (int)int_max((int)job->top - cutter->half, 0),
		  end = (int)int_min((int)job->top + job->side + cutter->half, job->patch.height);

	for (int x = 0; first < end && x < job->patch.width; x++) {
		const struct kde_line line =
			line_of(cutter, end - first, job->frame.y - first, x - job->frame.x);

		if (mark_caps(cutter, &cutter->columns, &line, x - (int)job->left, cutter->half))
			kde_line_add(&line, job->patch.cells + (size_t)first * job->patch.stride + x,
			             job->patch.stride);
	}
}

/* A patch of few rows is swept by rows alone. */
static int
half_side(const struct kde_job *job)
{
	const double radius = job->metric.radius;
	int half = (int)(radius * M_SQRT1_2);

	while (kde_sure_reach(radius, half) < half)
		half--;
	return job->patch.height > radius ? half : -1;
}

int
kde_caps_sweep(const struct kde_job *job, const struct kde_point *sorted, const uint32_t *starts,
               struct kde_scratch *scratch, struct error *err)
{
	const size_t side = (size_t)job->side,
		     edges = kde_line_edges((int)int_max(job->patch.width, job->patch.height));
	double *strips = buffer_zeros(&scratch->cells, LUMP_ARRAYS * (side + 4), sizeof *strips);
	struct cutter cutter = {job, scratch, half_side(job), .rim_cells = -1,
	                        .edges = kde_aligned(&scratch->edges, edges, sizeof(double))};

	if (strips == NULL || cutter.edges == NULL)
		return error_memory(err);
	memset(cutter.edges, 0, edges * sizeof(double));
	cutter.strips = take_lumps(&strips, side);
	for (int x = 0; x < job->side; x++)
		cutter.strips.cell[x] = x - (job->side >> 1);
	if (list_by_rows(&cutter, sorted, starts, err) < 0)
		return -1;
	sweep_rows(&cutter);
	if (cutter.half < 0)
		return 0;
	if (list_by_columns(&cutter, err) < 0)
		return -1;
	sweep_columns(&cutter);
	return 0;
}

#endif
