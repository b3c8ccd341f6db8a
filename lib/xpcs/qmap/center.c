/*
 * The image is averaged into cells.  A search on coarse cells finds the place from which the
 * pattern looks most like rings.  Then each step fits, to every ring that lies on a slope of
 * the profile, the shift that would make it evenly bright.  Shadows, gaps and hot pixels lie far
 * from their ring's median, and get no weight.  Inner and outer rings must agree on the place.
 */
#include "xpcs/qmap/center.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/report.h"

/* Cells along the longer side, at most. */
enum { COARSE_CELLS = 48, FINE_CELLS = 384 };

enum { RING_CELLS_MIN = 12, SLOPE_REACH = 16, STEPS_MAX = 30, GROUPS = 8, ELLIPSE_CHI2 = 16 };

/* In pixels.  Half a pixel is then three standard errors. */
static const double ERROR_MAX = 0.5 / 3;

/* The brightness of a real image may well change by this share from one side to the other. */
static const double TILT = 0.1;

/* Two sets of rings disagree if they are so many standard errors apart. */
static const double DRIFT_SIGMAS = 2.5;

/* Outer rings are given up in steps of this ratio, while the rest span this ratio of radii. */
static const double REACH_STEP = 1.4, SPAN_MIN = 4;

/* What is fitted: a shift along x and y, and two terms that stretch the rings into ellipses. */
enum { SHIFTS = 2, TERMS = 4 };

struct cell {
	double x, y, value;
	double radius;
};

/* Normal equations, with the right-hand side as the last column. */
struct normal {
	double rows[TERMS][TERMS + 1];
};

struct ring {
	const struct cell *cells;
	size_t count;
	double radius, level; /* means and medians of its cells */
	double spread, slope;
	struct normal equations;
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
	double reach;           /* rings beyond it are not used */
	double inmost, outmost; /* the radii of those that the last step used */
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
		/* Where cells hold a few photons each, many are equal, and medians mislead. */
		size_t ties = 0;
		for (size_t i = start; i < end; i++)
			ties += cells[i].value == ring->level;
		if (ties > 2 + ring->count / 10)
			ring->spread = INFINITY;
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
	for (size_t i = 0; i < TERMS; i++)
		for (size_t j = 0; j <= TERMS; j++)
			sum->rows[i][j] += times * more->rows[i][j];
}

/* How much each term would change a cell's value, and then the cell's residual. */
static void
effects_on(const struct finder *finder, const struct ring *ring, const struct cell *cell,
           double effects[TERMS + 1])
{
	const double x = cell->x - finder->x, y = cell->y - finder->y;
	const double outward[TERMS] = {x, y, x * x - y * y, 2 * x * y};

	for (size_t i = 0; i < TERMS; i++)
		effects[i] = -ring->slope * outward[i] / fmax(cell->radius, 1);
	effects[TERMS] = residual(ring, cell);
}

/* The ring's own level is free, so the effects count from their means. */
static void
add_ring(struct finder *finder, struct ring *ring)
{
	const struct cell *end = ring->cells + ring->count;
	double weights = 0, sums[TERMS + 1] = {0}, effects[TERMS + 1];

	for (const struct cell *cell = ring->cells; cell < end; cell++) {
		effects_on(finder, ring, cell, effects);
		weights += weight_of(ring, cell);
		for (size_t i = 0; i <= TERMS; i++)
			sums[i] += weight_of(ring, cell) * effects[i];
	}
	for (const struct cell *cell = ring->cells; weights > 0 && cell < end; cell++) {
		const double half_turns = atan2(cell->y - finder->y, cell->x - finder->x) / M_PI;
		struct normal one;

		effects_on(finder, ring, cell, effects);
		for (size_t i = 0; i < TERMS; i++)
			for (size_t j = 0; j <= TERMS; j++)
				one.rows[i][j] = (effects[i] - sums[i] / weights) *
				                 (effects[j] - sums[j] / weights);
		add(&ring->equations, weight_of(ring, cell), &one);
		add(&finder->sectors[(size_t)((half_turns + 1) * GROUPS) % GROUPS],
		    weight_of(ring, cell), &one);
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

struct solution {
	double x, y;
	double error;     /* of the shift, if all cells are independent; for SHIFTS terms only */
	double explained; /* the fall in chi-squared */
};

/* The sum of the groups, without the one numbered `but`. */
static struct normal
sum_of(const struct normal *groups, size_t but)
{
	struct normal sum = {0};

	for (size_t i = 0; i < GROUPS; i++)
		add(&sum, i != but, &groups[i]);
	return sum;
}

/* Solve for the first `terms`. */
static struct solution
solve(struct normal sum, size_t terms)
{
	double(*a)[TERMS + 1] = sum.rows, explained = 0;
	const double error = sqrt((a[0][0] + a[1][1]) / (a[0][0] * a[1][1] - a[0][1] * a[0][1]));
	/* The matrix is positive definite, so elimination needs no pivots. */
	for (size_t i = 0; i < terms; i++) {
		explained += a[i][TERMS] * a[i][TERMS] / a[i][i];
		for (size_t row = 0; row < terms; row++) {
			const double times = a[row][i] / a[i][i];

			for (size_t j = 0; row != i && j <= TERMS; j++)
				a[row][j] -= times * a[i][j];
		}
	}
	return (struct solution){a[0][TERMS] / a[0][0], a[1][TERMS] / a[1][1], error, explained};
}

/* Returns the length of the step in pixels, or NaN if no ring lies on a slope. */
static double
take_step(struct finder *finder)
{
	size_t used = 0;

	make_rings(finder);
	const size_t first = first_ring(finder);
	for (size_t i = first; i < finder->ring_count; i++)
		if (isfinite(finder->rings[i].spread) && finder->rings[i].radius < finder->reach)
			finder->rings[i].slope = slope_at(finder, i);
	memset(finder->bands, 0, sizeof finder->bands);
	memset(finder->sectors, 0, sizeof finder->sectors);
	for (struct ring *ring = finder->rings; ring < finder->rings + finder->ring_count; ring++) {
		if (ring->slope != 0)
			measure_ring(finder, ring);
		if (ring->slope == 0 || !(ring->spread > 0))
			continue;
		add_ring(finder, ring);
		finder->inmost = used == 0 ? ring->radius : finder->inmost;
		finder->outmost = ring->radius;
		add(&finder->bands[used++ / 2 % GROUPS], 1, &ring->equations);
	}
	const struct solution shift = solve(sum_of(finder->bands, GROUPS), SHIFTS);
	const double length = hypot(shift.x, shift.y), share = fmin(1, finder->side / length);
	if (!isfinite(length))
		return NAN;
	finder->x += share * shift.x;
	finder->y += share * shift.y;
	return length;
}

/* The standard error of the place, by leaving out each group in turn. */
static double
jackknife(const struct normal *groups)
{
	const struct solution whole = solve(sum_of(groups, GROUPS), SHIFTS);
	double squares = 0;

	for (size_t i = 0; i < GROUPS; i++) {
		const struct solution part = solve(sum_of(groups, i), SHIFTS);

		squares += pow(hypot(part.x - whole.x, part.y - whole.y), 2);
	}
	return isfinite(squares) ? sqrt(squares * (GROUPS - 1) / GROUPS) : INFINITY;
}

/*
 * The greatest of three estimates.  If the rings are clearly ellipses, it also counts how far
 * that would move the beam: not at all when the detector surrounds it evenly.
 */
static double
standard_error(const struct finder *finder)
{
	const struct solution circles = solve(sum_of(finder->bands, GROUPS), SHIFTS);
	const struct solution ellipses = solve(sum_of(finder->bands, GROUPS), TERMS);
	const double random =
		fmax(circles.error, fmax(jackknife(finder->bands), jackknife(finder->sectors)));
	const double bias = hypot(ellipses.x - circles.x, ellipses.y - circles.y);

	return ellipses.explained - circles.explained > ELLIPSE_CHI2 ? hypot(random, bias / 2)
	                                                             : random;
}

/*
 * By how much more than noise the rings inside some radius and those outside it disagree.  A flare
 * beside the beam stop, a slope of the background and modules of unequal gain all show so.
 */
static double
drift(const struct finder *finder)
{
	struct normal inner = {0}, outer = sum_of(finder->bands, GROUPS);
	/* Wide speckles make the errors too small; but drift itself raises the jackknife. */
	const double wider =
		fmin(fmax(jackknife(finder->bands) / solve(outer, SHIFTS).error, 1), 2);
	double most = 0;

	for (const struct ring *ring = finder->rings;
	     ring < finder->rings + finder->ring_count && ring->radius < finder->outmost; ring++) {
		add(&inner, 1, &ring->equations);
		add(&outer, -1, &ring->equations);
		const struct solution in = solve(inner, SHIFTS), out = solve(outer, SHIFTS);

		most = fmax(most, hypot(in.x - out.x, in.y - out.y) -
		                          DRIFT_SIGMAS * wider * hypot(in.error, out.error));
	}
	return most;
}

/* How far TILT would move the place.  No check sees that, as a tilted Gaussian is a shifted one. */
static double
shift_by_tilt(const struct finder *finder)
{
	/* The levels are fourth roots. */
	const double tilt = TILT / 4 / u32_max(finder->qmap->rows, finder->qmap->cols);
	double sum = 0, weights = 0;

	for (const struct ring *ring = finder->rings; ring < finder->rings + finder->ring_count;
	     ring++) {
		const double weight = ring->equations.rows[0][0] + ring->equations.rows[1][1];

		if (weight > 0)
			sum += weight * tilt * ring->level * ring->radius / ring->slope;
		weights += weight;
	}
	return fabs(sum / weights);
}

struct finding {
	double x, y;
	double error; /* not finite if there is no pattern */
	double shift_by_tilt, drift;
};

/* Fine cells suit sharp rings and coarse ones dim images, so the best size is kept. */
static struct finding
find_within_reach(struct finder *finder, uint32_t coarsest, uint32_t finest)
{
	struct finding best = {NAN, NAN, INFINITY};

	for (uint32_t side = coarsest;; side = u32_max(side / 2, finest)) {
		double length = INFINITY;

		make_cells(finder, side);
		for (int step = 0; step < STEPS_MAX && length > 0.02; step++)
			length = take_step(finder);
		const double error = hypot(length, standard_error(finder));
		if (error < best.error)
			best = (struct finding){finder->x, finder->y, error, shift_by_tilt(finder)};
		best.drift = fmax(best.drift, drift(finder));
		if (side == finest)
			return best;
	}
}

/*
 * A little unevenness moves a flat outer ring far, so those are given up if they disagree.  Inner
 * ones are not: a flare fades outwards, and would sink below the noise before it did no harm.
 */
static struct finding
find(struct finder *finder)
{
	const uint32_t longer = u32_max(finder->qmap->rows, finder->qmap->cols);
	const uint32_t coarsest = (longer + COARSE_CELLS - 1) / COARSE_CELLS,
		       finest = (longer + FINE_CELLS - 1) / FINE_CELLS;

	make_cells(finder, coarsest);
	search_coarsely(finder);
	const struct finding whole = find_within_reach(finder, coarsest, finest);
	struct finding found = whole;
	while (found.drift > 0 && (finder->reach = fmin(finder->reach, finder->outmost) /
	                                           REACH_STEP) > SPAN_MIN * finder->inmost)
		found = find_within_reach(finder, u32_max(coarsest / 4, finest), finest);
	return found.drift > 0 ? whole : found;
}

int
xpcs_find_center(struct xpcs_qmap *qmap, const float *mean, double *error, struct error *err)
{
	const size_t most = (size_t)FINE_CELLS * FINE_CELLS;
	struct finder finder = {
		.qmap = qmap,
		.mean = mean,
		.reach = INFINITY,
		.cells = memory_zeros(most, sizeof *finder.cells, err),
		.rings = memory_zeros(most / RING_CELLS_MIN, sizeof *finder.rings, err),
		.values = memory_zeros(2 * most, sizeof *finder.values, err)};
	const bool made = finder.cells != NULL && finder.rings != NULL && finder.values != NULL;
	struct finding found = {0};

	if (made) {
		finder.scratch = finder.values + most;
		found = find(&finder);
	}
	free(finder.cells);
	free(finder.rings);
	free(finder.values);
	if (!made)
		return -1;
	*error = hypot(found.error, found.drift);
	if (!isfinite(*error))
		return error_set(err, "cannot find the beam: the image shows no round pattern; "
		                      "give --center X,Y");
	if (*error > ERROR_MAX)
		return error_set(
			err,
			"cannot find the beam to half a pixel: the best guess is %.1f,%.1f, "
			"with a standard error of %.2g or more; mask flares, shadows and streaks, "
			"or give --center X,Y",
			found.x, found.y, *error);
	if (found.shift_by_tilt > 3 * ERROR_MAX)
		report_warning(
			"the pattern is broad: if the brightness slopes by %g%% across the image, "
			"the beam is %.1f pixels from the place that was found",
			100 * TILT, found.shift_by_tilt);
	qmap->geometry.center_x = found.x;
	qmap->geometry.center_y = found.y;
	return 0;
}
