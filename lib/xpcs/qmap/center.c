/*
 * The image is averaged into cells.  A search on coarse cells finds the place from which the
 * pattern looks most like rings.  Then each step fits, to every ring that lies on a slope of
 * the profile, the shift that would make it evenly bright.  Shadows, gaps and hot pixels lie far
 * from their ring's median, and get no weight.
 */
#include "xpcs/qmap/center.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"

/* Cells along the longer side, at most. */
enum { COARSE_CELLS = 48, FINE_CELLS = 384 };

enum { RING_CELLS_MIN = 12, SLOPE_REACH = 16, STEPS_MAX = 30, GROUPS = 8 };

/* In pixels.  Half a pixel is then two and a half standard errors. */
static const double ERROR_MAX = 0.2;

struct cell {
	double x, y, value;
	double radius;
};

struct ring {
	const struct cell *cells;
	size_t count;
	double radius, level; /* means and medians of its cells */
	double spread, slope;
};

/* The normal equations of a shift. */
struct normal {
	double xx, xy, yy, x, y;
};

struct finder {
	const struct xpcs_qmap *qmap;
	const float *mean;
	uint32_t side; /* of a cell, in pixels */
	struct cell *cells;
	struct ring *rings;
	size_t cell_count, ring_count;
	double *values, *scratch;
	double x, y;
	/* The last step's equations in parts: by distance, and by pairs of opposite sectors. */
	struct normal bands[GROUPS], sectors[GROUPS];
};

/* A cell leaves out its brightest pixel if that alone would triple it.  Dark cells are gaps. */
static void
add_cell(struct finder *finder, uint32_t top, uint32_t left)
{
	const struct xpcs_qmap *qmap = finder->qmap;
	double count = 0, sum = 0, most = 0, x = 0, y = 0, lit = 0;

	for (uint32_t row = top; row < u32_min(top + finder->side, qmap->rows); row++) {
		for (uint32_t col = left; col < u32_min(left + finder->side, qmap->cols); col++) {
			const size_t p = (size_t)row * qmap->cols + col;

			if (!qmap->mask[p] || finder->mean[p] < 0)
				continue;
			count++;
			lit += finder->mean[p] > 0;
			sum += finder->mean[p];
			most = fmax(most, finder->mean[p]);
			x += col;
			y += row;
		}
	}
	const double value =
		lit > 8 && most > 2 * sum / 3 ? (sum - most) / (count - 1) : sum / count;
	if (sum > 0 && 2 * count > finder->side * finder->side)
		finder->cells[finder->cell_count++] =
			(struct cell){x / count, y / count, sqrt(sqrt(value))};
}

static void
make_cells(struct finder *finder, uint32_t side)
{
	finder->side = side;
	finder->cell_count = 0;
	for (uint32_t top = 0; top < finder->qmap->rows; top += side)
		for (uint32_t left = 0; left < finder->qmap->cols; left += side)
			add_cell(finder, top, left);
}

static double
distance(const struct cell *cell, double x, double y)
{
	return sqrt((cell->x - x) * (cell->x - x) + (cell->y - y) * (cell->y - y));
}

/* The sum of squares that rings about a place account for; the greater, the rounder. */
static double
roundness(const struct finder *finder, double x, double y)
{
	double sums[3 * COARSE_CELLS] = {0}, counts[3 * COARSE_CELLS] = {0}, total = 0;

	for (size_t i = 0; i < finder->cell_count; i++) {
		const size_t ring = (size_t)(distance(&finder->cells[i], x, y) / finder->side);

		sums[ring] += finder->cells[i].value;
		counts[ring]++;
	}
	for (size_t ring = 0; ring < COUNT_OF(sums); ring++)
		total += counts[ring] > 0 ? sums[ring] * sums[ring] / counts[ring] : 0;
	return total;
}

/* The beam may lie beyond an edge, by a quarter of the image. */
static void
search_coarsely(struct finder *finder)
{
	const int side = (int)finder->side, margin = COARSE_CELLS / 4 * side;
	double best = -1;

	for (int y = -margin; y < (int)finder->qmap->rows + margin; y += side) {
		for (int x = -margin; x < (int)finder->qmap->cols + margin; x += side) {
			const double score = roundness(finder, x, y);

			if (score > best)
				best = score, finder->x = x, finder->y = y;
		}
	}
}

static int
compare_cells(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;

	return (a->radius > b->radius) - (a->radius < b->radius);
}

static double
residual(const struct ring *ring, const struct cell *cell)
{
	return cell->value - ring->level - ring->slope * (cell->radius - ring->radius);
}

static void
measure_ring(struct finder *finder, struct ring *ring)
{
	for (size_t i = 0; i < ring->count; i++)
		finder->values[i] = residual(ring, &ring->cells[i]);
	ring->spread = gsl_stats_mad(finder->values, 1, ring->count, finder->scratch);
	ring->level += gsl_stats_median(finder->values, 1, ring->count);
}

static void
make_rings(struct finder *finder)
{
	struct cell *cells = finder->cells;

	for (size_t i = 0; i < finder->cell_count; i++)
		cells[i].radius = distance(&cells[i], finder->x, finder->y);
	qsort(cells, finder->cell_count, sizeof *cells, compare_cells);
	finder->ring_count = 0;
	for (size_t start = 0, end = 0; start + RING_CELLS_MIN <= finder->cell_count; start = end) {
		struct ring *ring = &finder->rings[finder->ring_count++];
		double radii = 0;

		while (end < finder->cell_count &&
		       (end - start < RING_CELLS_MIN ||
		        cells[end].radius < cells[start].radius + finder->side))
			radii += cells[end++].radius;
		*ring = (struct ring){cells + start, end - start, radii / (double)(end - start)};
		measure_ring(finder, ring);
	}
}

/* From the nearest pair of rings on either side that differ by more than noise; else 0. */
static double
slope_at(const struct finder *finder, size_t index)
{
	for (size_t reach = 1; reach <= SLOPE_REACH; reach *= 2) {
		const struct ring *in = &finder->rings[index - size_min(reach, index)];
		const struct ring *out =
			&finder->rings[size_min(index + reach, finder->ring_count - 1)];
		const double noise = hypot(in->spread / sqrt((double)in->count),
		                           out->spread / sqrt((double)out->count));

		if (fabs(out->level - in->level) > 5 * noise)
			return (out->level - in->level) / (out->radius - in->radius);
	}
	return 0;
}

/* Tukey's biweight. */
static double
weight_of(const struct ring *ring, const struct cell *cell)
{
	const double z = residual(ring, cell) / (4 * ring->spread);

	return fabs(z) < 1 ? (1 - z * z) * (1 - z * z) / (ring->spread * ring->spread) : 0;
}

static void
add(struct normal *sum, double times, const struct normal *more)
{
	*sum = (struct normal){sum->xx + times * more->xx, sum->xy + times * more->xy,
	                       sum->yy + times * more->yy, sum->x + times * more->x,
	                       sum->y + times * more->y};
}

/* The ring's own level is free, so directions count from their mean. */
static void
add_ring(struct finder *finder, const struct ring *ring, struct normal *band)
{
	const struct cell *end = ring->cells + ring->count;
	double weights = 0, mean_x = 0, mean_y = 0;

	for (const struct cell *cell = ring->cells; cell < end; cell++) {
		const double weight = weight_of(ring, cell);

		weights += weight;
		mean_x += weight * (cell->x - finder->x) / cell->radius;
		mean_y += weight * (cell->y - finder->y) / cell->radius;
	}
	for (const struct cell *cell = ring->cells; weights > 0 && cell < end; cell++) {
		const double dx = cell->x - finder->x, dy = cell->y - finder->y;
		const double x = -ring->slope * (dx / cell->radius - mean_x / weights);
		const double y = -ring->slope * (dy / cell->radius - mean_y / weights);
		const double r = residual(ring, cell), weight = weight_of(ring, cell);
		const struct normal one = {x * x, x * y, y * y, x * r, y * r};

		add(band, weight, &one);
		add(&finder->sectors[(size_t)((atan2(dy, dx) / M_PI + 1) * GROUPS) % GROUPS],
		    weight, &one);
	}
}

/*
 * The edge of a beam stop is round too, but seldom about the beam.  So the rings that are used
 * start past the first peak of the profile that is near the greatest.
 */
static size_t
first_ring(const struct finder *finder)
{
	const struct ring *rings = finder->rings;
	double highest = 0;
	size_t first = 0;

	for (size_t i = 0; i < finder->ring_count; i++)
		highest = fmax(highest, rings[i].level);
	while (first + 1 < finder->ring_count &&
	       (rings[first].level < 0.7 * highest || rings[first + 1].level > rings[first].level))
		first++;
	return first + 2;
}

/* Solve the sum of the groups, without the one numbered `but`. */
static void
solve(const struct normal *groups, size_t but, double shift[2])
{
	struct normal sum = {0};

	for (size_t i = 0; i < GROUPS; i++)
		add(&sum, i != but, &groups[i]);
	const double determinant = sum.xx * sum.yy - sum.xy * sum.xy;
	shift[0] = (sum.yy * sum.x - sum.xy * sum.y) / determinant;
	shift[1] = (sum.xx * sum.y - sum.xy * sum.x) / determinant;
}

/* Returns the length of the step in pixels, or NaN if no ring lies on a slope. */
static double
take_step(struct finder *finder)
{
	size_t used = 0;
	double shift[2];

	make_rings(finder);
	const size_t first = first_ring(finder);
	for (size_t i = first; i < finder->ring_count; i++)
		finder->rings[i].slope = slope_at(finder, i);
	memset(finder->bands, 0, sizeof finder->bands);
	memset(finder->sectors, 0, sizeof finder->sectors);
	for (struct ring *ring = finder->rings; ring < finder->rings + finder->ring_count; ring++) {
		if (ring->slope != 0)
			measure_ring(finder, ring);
		if (ring->slope != 0 && ring->spread > 0)
			add_ring(finder, ring, &finder->bands[used++ / 2 % GROUPS]);
	}
	solve(finder->bands, GROUPS, shift);
	const double length = hypot(shift[0], shift[1]), share = fmin(1, finder->side / length);
	if (!isfinite(length))
		return NAN;
	finder->x += share * shift[0];
	finder->y += share * shift[1];
	return length;
}

/* The standard error of the place, by leaving out each group in turn. */
static double
jackknife(const struct normal *groups)
{
	double whole[2], part[2], squares = 0;

	solve(groups, GROUPS, whole);
	for (size_t i = 0; i < GROUPS; i++) {
		solve(groups, i, part);
		squares += pow(hypot(part[0] - whole[0], part[1] - whole[1]), 2);
	}
	return isfinite(squares) ? sqrt(squares * (GROUPS - 1) / GROUPS) : INFINITY;
}

/* Returns the standard error, which is not finite if there is no pattern. */
static double
find(struct finder *finder)
{
	const uint32_t longer = u32_max(finder->qmap->rows, finder->qmap->cols);
	const uint32_t finest = (longer + FINE_CELLS - 1) / FINE_CELLS;
	double best = INFINITY, x = NAN, y = NAN;

	make_cells(finder, (longer + COARSE_CELLS - 1) / COARSE_CELLS);
	search_coarsely(finder);
	/* Fine cells suit sharp rings and coarse ones dim images, so the best level is kept. */
	for (uint32_t side = finder->side;; side = u32_max(side / 2, finest)) {
		double length = INFINITY;

		make_cells(finder, side);
		for (int step = 0; step < STEPS_MAX && length > 0.02; step++)
			length = take_step(finder);
		const double error =
			hypot(length, fmax(jackknife(finder->bands), jackknife(finder->sectors)));
		if (error < best)
			best = error, x = finder->x, y = finder->y;
		if (side == finest)
			break;
	}
	finder->x = x;
	finder->y = y;
	return best;
}

int
xpcs_find_center(struct xpcs_qmap *qmap, const float *mean, double *error, struct error *err)
{
	const size_t most = (size_t)FINE_CELLS * FINE_CELLS;
	struct finder finder = {
		.qmap = qmap,
		.mean = mean,
		.cells = memory_zeros(most, sizeof *finder.cells, err),
		.rings = memory_zeros(most / RING_CELLS_MIN, sizeof *finder.rings, err),
		.values = memory_zeros(2 * most, sizeof *finder.values, err)};
	const bool made = finder.cells != NULL && finder.rings != NULL && finder.values != NULL;

	if (made) {
		finder.scratch = finder.values + most;
		*error = find(&finder);
	}
	free(finder.cells);
	free(finder.rings);
	free(finder.values);
	if (!made)
		return -1;
	if (!isfinite(*error))
		return error_set(err, "cannot find the beam: the image shows no round pattern; "
		                      "give --center X,Y");
	if (*error > ERROR_MAX)
		return error_set(
			err,
			"cannot find the beam to half a pixel: the best guess is %.1f,%.1f, "
			"with a standard error of %.2g or more; mask shadows and streaks, "
			"or give --center X,Y",
			finder.x, finder.y, *error);
	qmap->geometry.center_x = finder.x;
	qmap->geometry.center_y = finder.y;
	return 0;
}
