#include "kde/spread/caps.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "kde/spread/lines.h"

bool
kde_caps_possible(const struct kde_job *job)
{
	return cpu_level() >= CPU_AVX2 && job->metric.step == 0 && job->metric.radius > 2 &&
	       job->kernel->power == KDE_QUARTIC_POWER && job->blocks.side == 0;
}

#if CPU_X86

/* The points that a cell needs to be tried as the first of a crowd. */
enum { CROWDED = 3 };

/* Rough cycles: for a span, and for a cell of the rim with its images, in each layer and once. */
static const double SPAN_COST = 7.5, LAYER_COST = 9, RIM_COST = 30;

/* Single points and crowded cells, in the order of the square's rows or of its columns. */
struct items {
	struct kde_singles singles;
	struct kde_lumps *lumps; /* those of each line begin a new four */
	uint32_t single_starts[KDE_SIDE_MAX + 1], lump_starts[KDE_SIDE_MAX + 1];
	uint32_t lump_counts[KDE_SIDE_MAX];
};

struct cutter {
	const struct kde_job *job;
	struct kde_scratch *scratch;
	/* Cells from the middle of a disc's square to its edges; -1 for no square. */
	int half_width, half_height;
	int rim_cells; /* -1 until they are needed */
	struct items rows, columns;
	struct kde_lumps
		*strips; /* for each column, the rows whose squares cover the current one */
	double *edges;
};

static int
make_room(struct items *items, struct buffer *store, size_t singles, size_t fours,
          struct error *err)
{
	const size_t length = singles + KDE_SINGLES_SLACK;
	struct kde_lumps *lumps =
		kde_aligned(store, fours * sizeof *lumps + 4 * length * sizeof(double), 1);

	if (lumps == NULL)
		return error_memory(err);
	double *arrays = (double *)(lumps + fours);
	items->lumps = lumps;
	items->singles = (struct kde_singles){arrays, arrays + length, arrays + 2 * length,
	                                      (int32_t *)(void *)(arrays + 3 * length)};
	return 0;
}

/* Add a lump to a line: the one in a lane of some moments, which are taken in the given order. */
ALWAYS_INLINE void
add_lump(struct items *items, int line, int cell, const double (*moments)[4], size_t lane,
         const enum kde_moment *order)
{
	const size_t i = items->lump_counts[line]++;
	struct kde_lumps *lumps = &items->lumps[items->lump_starts[line] + i / 4];

	for (size_t k = 0; k < KDE_MOMENTS; k++)
		lumps->moments[k][i % 4] = moments[order != NULL ? order[k] : k][lane];
	lumps->count[i % 4] = 1;
	lumps->cell[i % 4] = cell;
}

/* Make a crowd of up to four cells.  Returns whether that beats leaving their points single. */
static bool
gather_crowd(const struct cutter *cutter, const struct kde_point *sorted, const uint32_t *starts,
             int cells, struct kde_crowd *crowd)
{
	const struct kde_job *job = cutter->job;
	double spared = 0;

	crowd->depth = 0;
	for (int k = 0; k < KDE_CROWD_CELLS; k++) {
		const uint32_t count = crowd->counts[k] = k < cells ? starts[k + 1] - starts[k] : 0;

		crowd->points[k] = sorted + starts[k < cells ? k : 0];
		crowd->depth = count > crowd->depth ? count : crowd->depth;
		spared += count - (count > 0);
	}
	const double spans = cutter->half_height < 0
	                             ? job->patch.height
	                             : 4 * (job->metric.radius - cutter->half_width - 0.5);
	return spared * spans * SPAN_COST >
	       cutter->rim_cells * (crowd->depth * LAYER_COST + RIM_COST);
}

/* Append some points to the singles of row `y`. */
static void
add_singles(struct cutter *cutter, int y, const struct kde_point *from, const struct kde_point *to)
{
	const struct kde_job *job = cutter->job;
	const struct kde_singles singles = cutter->rows.singles;
	const struct kde_frame frame = job->frame;
	const double left = job->left;
	const int side = job->side;
	uint32_t i = cutter->rows.single_starts[y + 1];

	for (; from < to; from++, i++) {
		singles.u[i] = from->x - frame.x;
		singles.v[i] = from->y - frame.y;
		singles.weight[i] = from->weight;
		singles.cell[i] = kde_cell_in_square(from->x, left, side) - side / 2;
	}
	cutter->rows.single_starts[y + 1] = i;
}

/* Turn the crowded cells of a row into lumps, and its other points into singles. */
static int
list_row(struct cutter *cutter, const struct kde_point *sorted, const uint32_t *starts, int y,
         struct error *err)
{
	const struct kde_job *job = cutter->job;
	const struct kde_point *rest = sorted + starts[0];
	struct kde_crowd crowd;

	for (int x = 0; x < job->side; x++) {
		if (starts[x + 1] - starts[x] < CROWDED)
			continue;
		if (cutter->rim_cells < 0 &&
		    (cutter->rim_cells = kde_crowd_find_rim(job, cutter->scratch, err)) < 0)
			return -1;
		if (!gather_crowd(cutter, sorted, starts + x, job->side - x, &crowd))
			continue;
		add_singles(cutter, y, rest, crowd.points[0]);
		rest = crowd.points[0];
		crowd.x = (int)job->left + x;
		crowd.y = (int)job->top + y;
		kde_crowd_add(&crowd, job, cutter->scratch);
		for (int k = 0; k < KDE_CROWD_CELLS; rest += crowd.counts[k++])
			if (crowd.counts[k] > 0)
				add_lump(&cutter->rows, y, x + k - job->side / 2, crowd.moments,
				         (size_t)k, NULL);
		x += KDE_CROWD_CELLS - 1;
	}
	add_singles(cutter, y, rest, sorted + starts[job->side]);
	return 0;
}

static int
list_by_rows(struct cutter *cutter, const struct kde_point *sorted, const uint32_t *starts,
             struct error *err)
{
	const struct kde_job *job = cutter->job;
	const size_t side = (size_t)job->side;
	struct items *rows = &cutter->rows;

	if (make_room(rows, &cutter->scratch->lanes, job->count,
	              size_min(job->count, side * side) / 4 + side, err) < 0)
		return -1;
	for (int y = 0; y < job->side; y++, starts += side) {
		rows->single_starts[y + 1] = rows->single_starts[y];
		if (starts[0] < starts[side] && list_row(cutter, sorted, starts, y, err) < 0)
			return -1;
		rows->lump_starts[y + 1] = rows->lump_starts[y] + (rows->lump_counts[y] + 3) / 4;
	}
	return 0;
}

/* Find where each column's items start. */
static void
count_columns(const struct items *rows, int side, struct items *columns)
{
	const int middle = side / 2;

	for (size_t i = 0; i < rows->single_starts[side]; i++)
		columns->single_starts[rows->singles.cell[i] + middle + 1]++;
	for (int y = 0; y < side; y++)
		for (size_t i = 0; i < rows->lump_counts[y]; i++)
			columns->lump_starts[rows->lumps[rows->lump_starts[y] + i / 4].cell[i % 4] +
			                     middle + 1]++;
	for (int x = 0; x < side; x++) {
		columns->single_starts[x + 1] += columns->single_starts[x];
		columns->lump_starts[x + 1] =
			columns->lump_starts[x] + (columns->lump_starts[x + 1] + 3) / 4;
	}
}

static int
list_by_columns(struct cutter *cutter, struct error *err)
{
	static const enum kde_moment turned[KDE_MOMENTS] = {KDE_W,   KDE_WV,  KDE_WU,  KDE_WE,
	                                                    KDE_WVV, KDE_WUV, KDE_WUU, KDE_WVE,
	                                                    KDE_WUE, KDE_WEE};
	const int side = cutter->job->side, middle = side / 2;
	const struct items *from = &cutter->rows;
	struct items *to = &cutter->columns;
	uint32_t next[KDE_SIDE_MAX];

	count_columns(from, side, to);
	if (make_room(to, &cutter->scratch->moments, to->single_starts[side], to->lump_starts[side],
	              err) < 0)
		return -1;
	memcpy(next, to->single_starts, sizeof next);
	for (int y = 0; y < side; y++) {
		for (size_t i = from->single_starts[y]; i < from->single_starts[y + 1]; i++) {
			const size_t j = next[from->singles.cell[i] + middle]++;

			to->singles.u[j] = from->singles.v[i];
			to->singles.v[j] = from->singles.u[i];
			to->singles.weight[j] = from->singles.weight[i];
			to->singles.cell[j] = y - middle;
		}
		for (size_t i = 0; i < from->lump_counts[y]; i++) {
			const struct kde_lumps *lumps = &from->lumps[from->lump_starts[y] + i / 4];

			add_lump(to, lumps->cell[i % 4] + middle, y - middle, lumps->moments, i % 4,
			         turned);
		}
	}
	return 0;
}

/* An empty strip restarts from 0, without the rounding that is left in it. */
ALWAYS_INLINE void
add_to_strip(struct kde_lumps *strips, size_t x, const double *moments, double sign)
{
	struct kde_lumps *four = &strips[x / 4];
	const double count = four->count[x % 4] += sign;

	for (int k = 0; k < KDE_MOMENTS; k++)
		four->moments[k][x % 4] += moments[k];
	for (int k = 0; count == 0 && k < KDE_MOMENTS; k++)
		four->moments[k][x % 4] = 0;
}

/* Let a row of the square enter the strips, with a sign of 1, or leave them. */
TARGET_AVX2 static void
move_strips(const struct cutter *cutter, int y, double sign)
{
	const struct items *rows = &cutter->rows;
	const double radius = cutter->job->metric.radius;
	const int middle = cutter->job->side / 2;

	for (size_t i = rows->single_starts[y]; i < rows->single_starts[y + 1]; i++) {
		const double u = rows->singles.u[i], v = rows->singles.v[i],
			     w = sign * rows->singles.weight[i],
			     e = radius * radius - (u * u + v * v);
		const double moments[] = {w,         w * u,     w * v,     w * e,     w * u * u,
		                          w * u * v, w * v * v, w * u * e, w * v * e, w * e * e};

		add_to_strip(cutter->strips, (size_t)rows->singles.cell[i] + (size_t)middle,
		             moments, sign);
	}
	for (size_t i = 0; i < rows->lump_counts[y]; i++) {
		const struct kde_lumps *lumps = &rows->lumps[rows->lump_starts[y] + i / 4];
		double moments[KDE_MOMENTS];

		for (int k = 0; k < KDE_MOMENTS; k++)
			moments[k] = sign * lumps->moments[k][i % 4];
		add_to_strip(cutter->strips, (size_t)lumps->cell[i % 4] + (size_t)middle, moments,
		             sign);
	}
}

/* From how many lines away no span can pass an end of the line, or `reach` from its cell. */
static int
uncut_distance(const struct kde_line *line, int side, int reach)
{
	const int64_t margin = int_min(line->middle, line->length - line->middle) - side / 2;
	const double room = (double)int_min(margin, reach);

	return room < 0 ? KDE_RADIUS_CELLS_MAX + 2
	                : (int)(sqrt(fmax(line->radius * line->radius - room * room, 0)) + 0.501) +
	                          1;
}

/*
 * Mark the caps that cross a line, which is number `at` as the job's square counts them: those of
 * cells more than `half` lines away, at most `reach` to each side.  Returns whether there are any.
 */
static bool
mark_caps(const struct cutter *cutter, const struct items *items, const struct kde_line *line,
          int at, int half, int reach)
{
	const int far = (int)(line->radius + 0.501);
	const struct kde_span caps[] = {{at - far, half < 0 ? at : at - half},
	                                {at + half + 1, at + far + 1}};
	const int uncut = uncut_distance(line, cutter->job->side, reach);
	const struct kde_singles *singles = &items->singles;
	const uint32_t *starts = items->single_starts;
	const int *sures = BUFFER_ITEMS(&cutter->scratch->inner, int);
	bool any = false;

	for (size_t k = 0; k < COUNT_OF(caps); k++) {
		const int first = (int)int_max(caps[k].first, 0),
			  end = (int)int_min(caps[k].end, cutter->job->side);

		if (first >= end)
			continue;
		/* Only the nearest caps may need to be cut short. */
		const int whole_first =
				  k == 0 ? first : (int)int_min(int_max(at + uncut, first), end),
			  whole_end =
				  k == 1 ? end : (int)int_max(int_min(at - uncut + 1, end), first);
		kde_line_mark_singles(*line, singles, starts[first], starts[whole_first], reach);
		kde_line_mark_singles(*line, singles, starts[whole_first], starts[whole_end],
		                      KDE_ANY_REACH);
		kde_line_mark_singles(*line, singles, starts[whole_end], starts[end], reach);
		any |= starts[first] < starts[end] ||
		       items->lump_starts[first] < items->lump_starts[end];
		for (int i = first; i < end; i++) {
			const size_t count = items->lump_counts[i];
			const int sure = count > 0 ? sures[abs(i - at)] : -1;

			if (sure >= 0)
				kde_line_mark_lumps(*line, items->lumps + items->lump_starts[i],
				                    count, sure < reach ? sure : reach);
		}
	}
	return any;
}

static struct kde_line
line_of(const struct cutter *cutter, int length, double middle, double v)
{
	const struct kde_job *job = cutter->job;

	return (struct kde_line){
		length,       (int)middle, v, job->metric.radius, job->negative ? -INFINITY : 0,
		cutter->edges};
}

static void
sweep_rows(const struct cutter *cutter)
{
	const struct kde_job *job = cutter->job;
	const int half = cutter->half_height;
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
			kde_line_mark_lumps(line, cutter->strips, (size_t)job->side,
			                    cutter->half_width);
		if (mark_caps(cutter, &cutter->rows, &line, at, half, KDE_RADIUS_CELLS_MAX + 1) ||
		    left < entered)
			kde_line_add(line, job->patch.cells + (size_t)row * job->patch.stride, 1);
	}
}

/* The caps beside a square are no higher than it is. */
static void
sweep_columns(const struct cutter *cutter)
{
	const struct kde_job *job = cutter->job;
	const int first = (int)int_max((int)job->top - cutter->half_height, 0),
		  end = (int)int_min((int)job->top + job->side + cutter->half_height,
	                             job->patch.height);

	for (int x = 0; first < end && x < job->patch.width; x++) {
		const struct kde_line line =
			line_of(cutter, end - first, job->frame.y - first, x - job->frame.x);

		if (mark_caps(cutter, &cutter->columns, &line, x - (int)job->left,
		              cutter->half_width, cutter->half_height))
			kde_line_add(line, job->patch.cells + (size_t)first * job->patch.stride + x,
			             job->patch.stride);
	}
}

/* The square may be a little higher than wide.  A patch of few rows is swept without. */
static void
fit_square(struct cutter *cutter)
{
	const double radius = cutter->job->metric.radius;
	int half = (int)(radius * M_SQRT1_2);

	while (kde_sure_reach(radius, half) < half)
		half--;
	cutter->half_width = half;
	cutter->half_height =
		cutter->job->patch.height > radius ? kde_sure_reach(radius, half) : -1;
}

int
kde_caps_sweep(const struct kde_job *job, const struct kde_point *sorted, const uint32_t *starts,
               struct kde_scratch *scratch, struct error *err)
{
	const size_t edges =
		KDE_EDGE_DOUBLES * ((size_t)int_max(job->patch.width, job->patch.height) + 4);
	struct kde_lumps strips[KDE_SIDE_MAX / 4];
	struct cutter cutter = {job, scratch,

	                        .rim_cells = -1, .strips = strips,
	                        .edges = kde_aligned(&scratch->edges, edges, sizeof(double))};

	if (cutter.edges == NULL)
		return error_memory(err);
	memset(cutter.edges, 0, edges * sizeof(double));
	memset(strips, 0, (size_t)job->side / 4 * sizeof *strips);
	for (int x = 0; x < job->side; x++)
		strips[x / 4].cell[x % 4] = x - job->side / 2;
	fit_square(&cutter);
	if (list_by_rows(&cutter, sorted, starts, err) < 0)
		return -1;
	sweep_rows(&cutter);
	if (cutter.half_height < 0)
		return 0;
	if (list_by_columns(&cutter, err) < 0)
		return -1;
	sweep_columns(&cutter);
	return 0;
}

#endif
