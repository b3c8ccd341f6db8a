#include "kde/spread/budget.h"

#include "base/threads.h"

enum {
	RADIUS_LEAST = 12,    /* in cells; below it exact sums are as fast */
	SQUARE_LEAST = 256,   /* points; a square with fewer is always exact */
	CANDIDATES = 24,      /* cells tried as the peak */
	SAMPLE_POINTS = 20000 /* by which they are compared */
};

static const double WANTED = -1;

struct survey {
	struct kde_budget *budget;
	const struct kde_pool *pool;
};

void
kde_budget_start(struct kde_budget *budget, const struct kde_spec *spec,
                 const struct kde_pool *pool, double tolerance)
{
	const double radius = pool->metric.radius;

	*budget = (struct kde_budget){.side = 1};
	if (spec->kernel->power == KDE_QUARTIC_POWER && radius >= RADIUS_LEAST)
		budget->tolerance = tolerance;
	while (budget->side << KDE_LEVELS <= 1 << pool->shift &&
	       2 * budget->side <= radius * cbrt(tolerance) / 4)
		budget->side *= 2;
}

void
kde_budget_free(struct kde_budget *budget)
{
	buffer_free(&budget->risks);
}

/* The density at a cell from every `stride`-th point of the batch; a lower bound. */
static double
density_at(const struct kde_pool *pool, size_t column, size_t row, size_t stride)
{
	const struct kde_metric *metric = &pool->metric;
	const struct kde_frame frame = kde_frame_at(metric, (double)column, (double)row);
	const struct kde_point *points = BUFFER_ITEMS(&pool->points, struct kde_point);
	const double reach_across = kde_reach_across(metric, frame.y, frame.y);
	double total = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&pool->points, struct kde_point); i += stride) {
		if (fabs(points[i].y - frame.y) >= metric->reach ||
		    fabs(points[i].x - frame.x) >= reach_across)
			continue;
		const double room = metric->radius * metric->radius -
		                    kde_locate(metric, &frame, points[i].x, points[i].y).at[3];
		total += room > 0 ? points[i].weight * room * room : 0;
	}
	return total * 3 / (M_PI * pow(metric->radius, 6));
}

static size_t
nearest(double coordinate, size_t count)
{
	return (size_t)fmin(fmax(coordinate + 0.5, 0), (double)count - 1);
}

/* A lower bound of the peak: the highest density among the cells of a few points. */
static double
high_value(struct kde_budget *budget, const struct kde_pool *pool, const struct kde_sums *sums)
{
	const struct kde_point *points = BUFFER_ITEMS(&pool->points, struct kde_point);
	const size_t count = BUFFER_COUNT(&pool->points, struct kde_point);
	const size_t stride = count / SAMPLE_POINTS + 1;
	size_t column = budget->best_column, row = budget->best_row;
	double best = -1;

	for (size_t i = 0; i <= CANDIDATES; i++) {
		const double guess = kde_sums_peek(sums, column, row) +
		                     density_at(pool, column, row, stride) * (double)stride;
		const struct kde_point *next =
			&points[(size_t)(fmod((double)i * M_SQRT2, 1) * (double)count)];

		if (guess > best) {
			best = guess;
			budget->best_column = column;
			budget->best_row = row;
		}
		column = nearest(next->x, pool->grid.columns);
		row = nearest(next->y, pool->grid.rows);
	}
	return kde_sums_peek(sums, budget->best_column, budget->best_row) - budget->spent +
	       density_at(pool, budget->best_column, budget->best_row, 1);
}

/*
 * Add the worst errors that one row of blocks, with their middles at `y`, can cause in the
 * frame's row.  They are kept apart by the cell's place in a block, and by their sign.
 */
static void
add_risks(const struct kde_metric *metric, const struct kde_frame *frame, double y, int side,
          double (*risks)[2])
{
	const struct kde_arc down = kde_arc_of(metric, y - frame->y);
	const double cosine = kde_cosine(metric, frame, down), squeeze = cosine * frame->cosine;
	const double radius = metric->radius, spread = kde_block_spread(metric, side, cosine);
	const double above = down.chord * down.chord, offset = side % 2 == 0 ? 0.5 : 0;
	const double outer = pow(radius + spread, 2) - above;
	const double inner = pow(fmax(radius - spread, 0), 2) - above;

	if (outer <= 0)
		return;
	const double last = kde_cells_of_chord(metric, outer / squeeze);
	if (!(last < 64 * radius)) {
		risks[0][0] = INFINITY;
		return;
	}
	const double first = inner > 0 ? kde_cells_of_chord(metric, inner / squeeze) : 0;
	for (int64_t k = (int64_t)fmax(first - offset, 0); (double)k + offset <= last; k++) {
		const double dx = kde_arc_of(metric, (double)k + offset).chord;
		const double distance = sqrt(above + squeeze * dx * dx);
		const double gain = fmax(pow(distance + spread, 2) - radius * radius, 0);
		const double loss = fmax(radius * radius - pow(fmax(distance - spread, 0), 2), 0);
		double *east = risks[k % side], *west = risks[side - 1 - k % side];

		/* A middle that is on the circle may round to either side. */
		for (int sign = 0; sign < 2; sign++) {
			if ((sign == 0 ? distance - radius : radius - distance) > 1e-6)
				continue;
			east[sign] += sign == 0 ? gain * gain : loss * loss;
			west[sign] += sign == 0 ? gain * gain : loss * loss;
		}
	}
}

static double
row_risk(const struct kde_metric *metric, size_t row, int side)
{
	const struct kde_frame frame = kde_frame_at(metric, 0, (double)row);
	const double top = floor((frame.y - metric->reach) / side - 2) * side + (side - 1) / 2.0;
	double risks[512][2], worst = 0;

	if (kde_reach_across(metric, frame.y - 3 * side, frame.y + 3 * side) > metric->period / 4)
		return INFINITY;
	memset(risks, 0, (size_t)side * sizeof *risks);
	for (int i = 0; top + i * side < frame.y + metric->reach + 2 * side; i++)
		add_risks(metric, &frame, top + i * side, side, risks);
	for (int i = 0; i < side; i++)
		worst = fmax(worst, fmax(risks[i][0], risks[i][1]));
	return worst;
}

/* In the plane, risks repeat with the largest block. */
static size_t
distinct_rows(const struct kde_budget *budget, const struct kde_pool *pool)
{
	return pool->metric.step == 0 ? (size_t)budget->side << (KDE_LEVELS - 1) : pool->grid.rows;
}

static int
find_row_risks(void *context, size_t row, int worker, struct error *err)
{
	const struct survey *survey = context;
	double *risks = BUFFER_ITEMS(&survey->budget->risks, double) + row * KDE_LEVELS;

	(void)worker;
	(void)err;
	for (int level = KDE_LEVELS - 1; risks[0] == WANTED; level--)
		risks[level] = row_risk(&survey->pool->metric, row, survey->budget->side << level);
	return 0;
}

static int
find_risks(struct kde_budget *budget, const struct kde_pool *pool, int threads, struct error *err)
{
	const struct kde_square *squares = BUFFER_ITEMS(&pool->squares, struct kde_square);
	const size_t rows = distinct_rows(budget, pool);
	const double side = 1 << pool->shift;
	struct survey survey = {budget, pool};

	if (budget->risks.size == 0 &&
	    !buffer_zeros(&budget->risks, rows * KDE_LEVELS, sizeof(double)))
		return error_memory(err);
	double *risks = BUFFER_ITEMS(&budget->risks, double);
	for (size_t i = 0; i < BUFFER_COUNT(&pool->squares, struct kde_square); i++) {
		const struct kde_span near =
			kde_span_within((double)squares[i].top + side / 2,
		                        side / 2 + pool->metric.reach + 2, (int)pool->grid.rows);

		for (int row = near.first; squares[i].count >= SQUARE_LEAST && row < near.end;
		     row++)
			if (risks[(size_t)row % rows * KDE_LEVELS] == 0)
				risks[(size_t)row % rows * KDE_LEVELS] = WANTED;
	}
	return threads_for(threads, rows, find_row_risks, &survey, err);
}

int
kde_budget_open(struct kde_budget *budget, const struct kde_pool *pool, const struct kde_sums *sums,
                int threads, struct error *err)
{
	budget->share = 0;
	if (budget->tolerance == 0 || pool->negative || pool->points.size == 0)
		return 0;
	/* The margin lets a finisher prove the bound from a peak that is itself off by it. */
	const double allowed =
		high_value(budget, pool, sums) * budget->tolerance / (1 + 3 * budget->tolerance);
	budget->share = (allowed - budget->spent) / KDE_LEVELS;
	return budget->share > 0 ? find_risks(budget, pool, threads, err) : 0;
}

void
kde_budget_close(struct kde_budget *budget)
{
	for (int level = 0; level < KDE_LEVELS; level++) {
		budget->spent += budget->used[level];
		budget->used[level] = 0;
	}
}

struct kde_blocks
kde_budget_allow(const struct kde_budget *budget, const struct kde_patch *patch, uint32_t slices)
{
	const size_t rows = BUFFER_COUNT(&budget->risks, double) / KDE_LEVELS;
	struct kde_blocks blocks = {.side = budget->side};
	double worst[KDE_LEVELS] = {0};

	if (!(budget->share > 0) || rows == 0)
		return (struct kde_blocks){0};
	for (size_t row = (size_t)patch->top; row < (size_t)(patch->top + patch->height); row++) {
		const double *risks =
			BUFFER_ITEMS(&budget->risks, double) + row % rows * KDE_LEVELS;

		if (risks[0] == 0)
			return (struct kde_blocks){0};
		for (int level = 0; level < KDE_LEVELS; level++)
			worst[level] = fmax(worst[level], risks[level]);
	}
	for (int level = 0; level < KDE_LEVELS; level++)
		blocks.allowed[level] = budget->share / worst[level] / slices;
	return blocks;
}

/* A row's risk already covers the blocks of all squares, so take the largest use and not the sum.
 */
void
kde_budget_charge(struct kde_budget *budget, const struct kde_blocks *blocks)
{
	for (int level = 0; level < KDE_LEVELS; level++)
		if (blocks->heaviest[level] > 0)
			budget->used[level] =
				fmax(budget->used[level], budget->share * blocks->heaviest[level] /
			                                          blocks->allowed[level]);
}
