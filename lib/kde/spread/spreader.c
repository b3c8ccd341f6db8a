#include "kde/spread/spreader.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "kde/spread/budget.h"

/*
 * Each batch pays once for all the cells that it reaches.  Larger ones also put more points in a
 * cell, where they share work unless the radius is small.
 */
enum { BATCH_BYTES_LEAST = 96 << 20, BATCH_BYTES_MAX = 264 << 20, BATCH_BYTES_PER_CELL = 8 << 20 };
enum { SLICE_POINTS = 1 << 18, PATCH_CELLS = 1 << 20 };

/* Rounding in the sweep grows by up to this factor; beyond it points are stamped. */
static const double SWEEP_GROWTH_MAX = 1e5;

/* Which points go where: a slice of a square, perhaps moved round the Earth, and a band of rows. */
struct task {
	const struct kde_square *square;
	uint32_t run, count; /* the slice's first run, and its points */
	int turn;            /* 0, 1 or 2: not moved, or moved east or west */
	double reach_across;
	struct kde_patch patch;
};

struct worker {
	struct kde_parcel parcel;
	struct task task;
	struct kde_job job;
	struct buffer points, reaches, cells, arcs, cosines;
	struct kde_scratch scratch;
};

struct kde_spreader {
	const struct kde_kernel *kernel;
	struct kde_sums *sums;
	int threads;
	size_t batch_bytes;
	struct kde_pool pool;
	struct kde_budget budget;
	struct worker *workers;

	size_t next_square;
	uint32_t next_run; /* of the slice after `task`'s */
	struct task task;  /* its patch is the rows that are not yet handed out */
};

static size_t
batch_bytes(const struct kde_spec *spec, size_t memory)
{
	const double wanted =
		fmax(BATCH_BYTES_PER_CELL * spec->radius / spec->grid.cell, BATCH_BYTES_LEAST);

	return (size_t)fmin(fmin(wanted, BATCH_BYTES_MAX), (double)memory);
}

struct kde_spreader *
kde_spreader_create(const struct kde_spec *spec, struct kde_sums *sums,
                    struct kde_resources resources, uint32_t parts, struct error *err)
{
	struct kde_spreader *spreader = memory_zeros(1, sizeof *spreader, err);
	struct worker *workers = memory_zeros((size_t)resources.threads, sizeof *workers, err);

	if (spreader == NULL || workers == NULL) {
		free(spreader);
		free(workers);
		return NULL;
	}
	*spreader = (struct kde_spreader){.kernel = spec->kernel,
	                                  .sums = sums,
	                                  .threads = resources.threads,
	                                  .batch_bytes = batch_bytes(spec, resources.memory),
	                                  .workers = workers};
	kde_pool_start(&spreader->pool, spec, spreader->batch_bytes);
	kde_budget_start(&spreader->budget, spec, &spreader->pool, spec->tolerance / parts);
	return spreader;
}

static void
free_worker(struct worker *worker)
{
	struct kde_scratch *scratch = &worker->scratch;
	struct buffer *const buffers[] = {&worker->points,  &worker->reaches, &worker->cells,
	                                  &worker->arcs,    &worker->cosines, &scratch->widths,
	                                  &scratch->sorted, &scratch->starts, &scratch->weights,
	                                  &scratch->lanes,  &scratch->cells,  &scratch->moments,
	                                  &scratch->edges,  &scratch->spans,  &scratch->inner,
	                                  &scratch->rim,    &scratch->keys};

	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_free(buffers[i]);
	kde_parcel_free(&worker->parcel);
}

void
kde_spreader_free(struct kde_spreader *spreader)
{
	if (spreader == NULL)
		return;
	for (int i = 0; i < spreader->threads; i++)
		free_worker(&spreader->workers[i]);
	free(spreader->workers);
	kde_pool_free(&spreader->pool);
	kde_budget_free(&spreader->budget);
	free(spreader);
}

static double
shift_of(const struct kde_pool *pool, int turn)
{
	return turn == 0 ? 0 : turn == 1 ? pool->metric.period : -pool->metric.period;
}

/* The cells that the square's points may reach, with a little to spare; perhaps none. */
static void
aim(struct task *task, const struct kde_pool *pool)
{
	const double side = 1 << pool->shift, top = (double)task->square->top;
	const double x = (double)task->square->left + (side - 1) / 2 + shift_of(pool, task->turn);
	const struct kde_metric metric = kde_metric_reaching(pool->metric, task->square->reach);

	task->reach_across = kde_reach_across(&metric, top - 0.5, top + side - 0.5);
	const struct kde_span columns =
		kde_span_within(x, side / 2 + task->reach_across + 1, (int)pool->grid.columns);
	const struct kde_span rows = kde_span_within(
		top + (side - 1) / 2, side / 2 + metric.reach + 1, (int)pool->grid.rows);
	task->patch = (struct kde_patch){.left = columns.first,
	                                 .top = rows.first,
	                                 .width = columns.end - columns.first,
	                                 .height = rows.end - rows.first,
	                                 .band = task->square->band};
}

/* Move on to the next turn, slice or square; false at the end. */
static bool
advance(struct kde_spreader *spreader)
{
	const struct kde_pool *pool = &spreader->pool;
	const struct kde_run *runs = BUFFER_ITEMS(&pool->runs, struct kde_run);
	struct task *task = &spreader->task;

	if (task->square != NULL && pool->metric.step > 0 && task->turn < 2) {
		task->turn++;
		return true;
	}
	if (task->square == NULL || spreader->next_run == KDE_NO_PLACE) {
		if (spreader->next_square == BUFFER_COUNT(&pool->squares, struct kde_square))
			return false;
		task->square =
			&BUFFER_ITEMS(&pool->squares, struct kde_square)[spreader->next_square++];
		spreader->next_run = task->square->first;
	}
	task->run = spreader->next_run;
	task->turn = 0;
	task->count = task->square->count;
	spreader->next_run = KDE_NO_PLACE;
	if (task->count <= SLICE_POINTS)
		return true;
	/* Equal slices, or the worker with a short one would wait for its turn. */
	const uint32_t share = task->count / (task->count / SLICE_POINTS + 1) + 1;
	uint32_t run = task->run;
	for (task->count = 0; run != KDE_NO_PLACE && task->count < share; run = runs[run].next)
		task->count += runs[run].count;
	spreader->next_run = run;
	return true;
}

static int
take_task(void *context, int index, struct error *err)
{
	struct kde_spreader *spreader = context;
	struct kde_patch *rest = &spreader->task.patch;
	struct task *task = &spreader->workers[index].task;

	(void)err;
	while (rest->width <= 0 || rest->height <= 0) {
		if (!advance(spreader))
			return 0;
		aim(&spreader->task, &spreader->pool);
	}
	*task = spreader->task;
	if (task->patch.height > PATCH_CELLS / rest->width)
		task->patch.height = PATCH_CELLS / rest->width;
	rest->top += task->patch.height;
	rest->height -= task->patch.height;
	return 1;
}

/* Copy the task's points, as its patch sees them. */
static int
gather(struct worker *worker, const struct kde_pool *pool, struct error *err)
{
	const struct task *task = &worker->task;
	const struct kde_run *runs = BUFFER_ITEMS(&pool->runs, struct kde_run);
	const struct kde_point *all = BUFFER_ITEMS(&pool->points, struct kde_point);
	const double left = (double)task->patch.left - shift_of(pool, task->turn);
	const double top = (double)task->patch.top;
	struct kde_point *points = buffer_array(&worker->points, task->count, sizeof *points);
	const double scale = pool->varied ? 1 : kde_weight_scale(&pool->metric, worker->job.kernel);
	size_t count = 0;

	if (points == NULL)
		return error_memory(err);
	worker->reaches.size = 0;
	for (uint32_t run = task->run; count < task->count; run = runs[run].next) {
		const struct kde_point *from = all + runs[run].start;
		const struct kde_point *ahead =
			runs[run].next != KDE_NO_PLACE ? all + runs[runs[run].next].start : from;

		if (pool->varied)
			buffer_append(&worker->reaches,
			              BUFFER_ITEMS(&pool->reaches, double) + runs[run].start,
			              runs[run].count * sizeof(double));
		for (size_t i = 0; i < runs[run].count; i++) {
			__builtin_prefetch(ahead + i);
			points[count++] = (struct kde_point){from[i].x - left, from[i].y - top,
			                                     from[i].weight * scale};
		}
	}
	worker->job.points = points;
	worker->job.count = count;
	worker->job.left = (double)task->square->left - left;
	worker->job.top = (double)task->square->top - top;
	return buffer_check(&worker->reaches, err);
}

/* Clear the patch, and measure its rows and columns from the middle of the square. */
static int
lay_out(struct worker *worker, struct error *err)
{
	struct kde_job *job = &worker->job;
	const size_t stride = ((size_t)job->patch.width + KDE_PATCH_SLACK + 3) / 4 * 4;
	const size_t height = (size_t)job->patch.height;
	struct kde_arc *arcs = buffer_array(&worker->arcs, stride + height, sizeof *arcs);
	double *cosines = buffer_array(&worker->cosines, height, sizeof *cosines);

	job->patch.stride = stride;
	job->patch.cells = kde_aligned(&worker->cells, stride * height, sizeof(double));
	if (arcs == NULL || cosines == NULL || job->patch.cells == NULL)
		return error_memory(err);
	memset(job->patch.cells, 0, stride * height * sizeof(double));
	job->metric.latitude -= (double)job->patch.top * job->metric.step;
	job->frame =
		kde_frame_at(&job->metric, job->left + job->side / 2.0, job->top + job->side / 2.0);
	for (size_t x = 0; x < stride; x++)
		arcs[x] = kde_arc_of(&job->metric, (double)x - job->frame.x);
	for (size_t y = 0; y < height; y++) {
		arcs[stride + y] = kde_arc_of(&job->metric, (double)y - job->frame.y);
		cosines[y] = kde_cosine(&job->metric, &job->frame, arcs[stride + y]);
	}
	job->columns = arcs;
	job->rows = arcs + stride;
	job->cosines = cosines;
	return 0;
}

/* Compare rough counts of cycles for one row of a disc. */
static bool
is_worth_sweeping(const struct kde_job *job)
{
	const double radius = job->metric.radius, count = (double)job->count;
	const double rows = fmin(2 * job->metric.reach, job->patch.height);
	const double stamping = 4 + 0.4 * fmin(2 * job->reach_across, job->patch.width);
	const double sweeping = 12 + 16.0 * job->patch.width * job->patch.height / (count * rows);

	return job->kernel->power != KDE_NO_POWER && sweeping < stamping &&
	       pow(M_SQRT2 * job->side / radius + 1, 2 * job->kernel->power) <= SWEEP_GROWTH_MAX;
}

/* Points with radii of their own share no work, so each is a job. */
static int
stamp_each(struct worker *worker, struct error *err)
{
	struct kde_job job = worker->job;
	struct kde_point point;

	job.points = &point;
	job.count = 1;
	for (size_t i = 0; i < worker->job.count; i++) {
		point = worker->job.points[i];
		job.metric =
			kde_metric_reaching(job.metric, BUFFER_ITEMS(&worker->reaches, double)[i]);
		job.reach_across = kde_reach_across(&job.metric, point.y, point.y);
		point.weight *= kde_weight_scale(&job.metric, job.kernel);
		if (kde_stamp(&job, &worker->scratch, err) < 0)
			return -1;
	}
	return 0;
}

static int
do_task(void *context, int index, struct error *err)
{
	const struct kde_spreader *spreader = context;
	const struct kde_pool *pool = &spreader->pool;
	struct worker *worker = &spreader->workers[index];
	const struct task *task = &worker->task;
	struct kde_job *job = &worker->job;

	*job = (struct kde_job){.metric = pool->metric,
	                        .kernel = spreader->kernel,
	                        .patch = task->patch,
	                        .negative = pool->negative,
	                        .side = 1 << pool->shift,
	                        .reach_across = task->reach_across,
	                        .polar = task->reach_across + 2 * KDE_PATCH_SLACK >
	                                 pool->metric.period / 4,
	                        .copy = task->turn > 0};
	if (gather(worker, pool, err) < 0 || lay_out(worker, err) < 0)
		return -1;
	if (pool->varied)
		return stamp_each(worker, err);
	if (!job->polar && !job->copy)
		job->blocks = kde_budget_allow(&spreader->budget, &job->patch,
		                               task->square->count / SLICE_POINTS + 1);
	return is_worth_sweeping(job) ? kde_sweep(job, &worker->scratch, err)
	                              : kde_stamp(job, &worker->scratch, err);
}

static int
give_task(void *context, int index, struct error *err)
{
	struct kde_spreader *spreader = context;
	const struct kde_job *job = &spreader->workers[index].job;

	kde_budget_charge(&spreader->budget, &job->blocks);
	return kde_sums_add(spreader->sums, &job->patch, err);
}

/* Fullest first: results are added in order, so jobs in a row should take equally long. */
static int
compare_squares(const void *first, const void *second)
{
	const struct kde_square *a = first, *b = second;

	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	if (a->band != b->band)
		return a->band < b->band ? -1 : 1;
	if (a->top != b->top)
		return a->top < b->top ? -1 : 1;
	return (a->left > b->left) - (a->left < b->left);
}

int
kde_spreader_flush(struct kde_spreader *spreader, struct error *err)
{
	static const struct conveyor steps = {take_task, do_task, give_task};
	struct kde_pool *pool = &spreader->pool;

	if (pool->squares.size == 0)
		return 0;
	kde_pool_close(pool);
	qsort(pool->squares.data, BUFFER_COUNT(&pool->squares, struct kde_square),
	      sizeof(struct kde_square), compare_squares);
	spreader->task = (struct task){0};
	spreader->next_square = 0;
	if (kde_budget_open(&spreader->budget, pool, spreader->sums, spreader->threads, err) < 0 ||
	    threads_convey(spreader->threads, &steps, spreader, err) < 0)
		return -1;
	kde_budget_close(&spreader->budget);
	kde_pool_clear(pool);
	return 0;
}

int
kde_spreader_prepare(struct kde_spreader *spreader, int worker, const struct kde_site *sites,
                     size_t count, struct error *err)
{
	return kde_parcel_fill(&spreader->workers[worker].parcel, &spreader->pool, sites, count,
	                       err);
}

int
kde_spreader_accept(struct kde_spreader *spreader, int worker, struct error *err)
{
	const struct kde_parcel *parcel = &spreader->workers[worker].parcel;

	if (kde_pool_bytes(&spreader->pool) + parcel->points.size > spreader->batch_bytes &&
	    kde_spreader_flush(spreader, err) < 0)
		return -1;
	return kde_pool_add(&spreader->pool, parcel, err);
}

double
kde_spreader_error(const struct kde_spreader *spreader)
{
	return spreader->budget.spent;
}
