#include "kde/spread/crowd.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

enum { LAYERS_MAX = 64, IMAGES = 8, RIM_STRANDS = 7 };

static const double HALF_CELL = 0.5 + 1e-6;

/* Times the radius, this outweighs the rounding that could lift a cell at the radius above 0. */
static const double ROUNDING = 1e-14;

/* A cell of the rim, at far >= near >= 0 from the middle. */
struct rim_cell {
	double far, near;
	double level;         /* radius^2 - far^2 - near^2 */
	double share;         /* a half on a line of symmetry, where images meet in pairs */
	int columns[2];       /* far and near again */
	ptrdiff_t offsets[2]; /* of as many rows, in the patch */
};

/*
 * One point of each cell, at (x, y) from its centre.  With `root` the square root of the weight's
 * size, root * (radius^2 - distance^2) = root * level + base + east * columns + south * rows.
 */
struct layer {
	__m256d root, base, east, south, sign;
};

static bool
is_within(double radius, double x, double y)
{
	return x * x + y * y < radius * radius;
}

int
kde_sure_reach(double radius, int rows)
{
	const double y = rows + HALF_CELL;
	int columns = (int)sqrt(fmax(radius * radius - y * y, 0));

	while (columns >= 0 && !is_within(radius, columns + HALF_CELL, y))
		columns--;
	return columns;
}

/* Whether a cell of the square, which starts at `start`, has a cell of the patch so far away. */
static bool
can_land(const struct kde_job *job, int distance, double start, int length)
{
	return (start + job->side + distance > 0 && start + distance < length) ||
	       (start + job->side - distance > 0 && start - distance < length);
}

static bool
is_in_sight(const struct kde_job *job, int columns, int rows)
{
	return can_land(job, columns, job->left, job->patch.width) &&
	       can_land(job, rows, job->top, job->patch.height);
}

int
kde_crowd_find_rim(const struct kde_job *job, struct kde_scratch *scratch, struct error *err)
{
	const double radius = job->metric.radius;
	const ptrdiff_t stride = (ptrdiff_t)job->patch.stride;
	int *sures = buffer_array(&scratch->inner, (size_t)radius + 2, sizeof *sures);

	if (sures == NULL)
		return error_memory(err);
	for (int rows = 0; rows <= radius + 1; rows++)
		sures[rows] = kde_sure_reach(radius, rows);
	scratch->rim.size = 0;
	/* Neighbours are kept apart in the list, as a load stalls on a store that it overlaps. */
	for (int strand = 0; strand < RIM_STRANDS; strand++)
		for (int near = strand; near < radius * M_SQRT1_2 + 1; near += RIM_STRANDS) {
			const int sure = sures[near];

			for (int far = sure < near ? near : sure + 1;
			     is_within(radius, far - HALF_CELL, fmax(near - HALF_CELL, 0)); far++) {
				const struct rim_cell cell = {
					far,
					near,
					radius * radius - ((double)far * far + (double)near * near),
					near == 0 || near == far ? 0.5 : 1,
					{far, near},
					{far * stride, near * stride}};

				if (is_in_sight(job, far, near) || is_in_sight(job, near, far))
					buffer_append(&scratch->rim, &cell, sizeof cell);
			}
		}
	return scratch->rim.failed ? error_memory(err)
	                           : (int)BUFFER_COUNT(&scratch->rim, struct rim_cell);
}

/* Fill layers from the `first` point of each cell on, and add to the moments. */
TARGET_AVX2 static void
stack(struct kde_crowd *crowd, const struct kde_job *job, uint32_t first, uint32_t count,
      struct layer *restrict layers)
{
	static const struct kde_point nothing;
	const double radius = job->metric.radius;
	const __m256d columns = (__m256d){0, 1, 2, 3} + (double)crowd->x,
		      minus = _mm256_set1_pd(-0.0);
	__m256d sums[KDE_MOMENTS];

#pragma GCC unroll 10
	for (int k = 0; k < KDE_MOMENTS; k++)
		sums[k] = first > 0 ? _mm256_loadu_pd(crowd->moments[k]) : _mm256_setzero_pd();
	for (uint32_t i = first; i < first + count; i++) {
		const struct kde_point *p[KDE_CROWD_CELLS];

		for (int k = 0; k < KDE_CROWD_CELLS; k++)
			p[k] = i < crowd->counts[k] ? crowd->points[k] + i : &nothing;
		const __m256d x = {p[0]->x, p[1]->x, p[2]->x, p[3]->x},
			      y = {p[0]->y, p[1]->y, p[2]->y, p[3]->y},
			      w = {p[0]->weight, p[1]->weight, p[2]->weight, p[3]->weight};
		const __m256d u = x - job->frame.x, v = y - job->frame.y,
			      e = radius * radius - (u * u + v * v);
		const __m256d wu = w * u, wv = w * v, we = w * e;
		const __m256d terms[KDE_MOMENTS] = {w,      wu,     wv,     we,     wu * u,
		                                    wu * v, wv * v, wu * e, wv * e, we * e};
		const __m256d dx = x - columns, dy = y - (double)crowd->y;
		const __m256d root = _mm256_sqrt_pd(_mm256_andnot_pd(minus, w));

		for (int k = 0; k < KDE_MOMENTS; k++)
			sums[k] += terms[k];
		*layers++ = (struct layer){root, root * (-ROUNDING * radius - dx * dx - dy * dy),
		                           2 * root * dx, 2 * root * dy, _mm256_and_pd(minus, w)};
	}
#pragma GCC unroll 10
	for (int k = 0; k < KDE_MOMENTS; k++)
		_mm256_storeu_pd(crowd->moments[k], sums[k]);
}

/* Add to the sums of the cells that lie `south` below and above a row where the room is `room`. */
TARGET_AVX2 ALWAYS_INLINE void
add_pair(__m256d *sums, __m256d room, __m256d south, const struct layer *layer, bool negative)
{
	for (int k = 0; k < 2; k++) {
		const __m256d kept =
			_mm256_max_pd(k == 0 ? room + south : room - south, _mm256_setzero_pd());

		sums[k] = _mm256_fmadd_pd(negative ? _mm256_xor_pd(kept, layer->sign) : kept, kept,
		                          sums[k]);
	}
}

TARGET_AVX2 ALWAYS_INLINE void
add_four(double *cells, __m256d sums, double share)
{
	_mm256_storeu_pd(cells,
	                 _mm256_fmadd_pd(sums, _mm256_set1_pd(share), _mm256_loadu_pd(cells)));
}

TARGET_AVX2 ALWAYS_INLINE void
add_clipped(struct kde_patch patch, int x, int y, __m256d sums, double share)
{
	if (y < 0 || y >= patch.height || x >= patch.width)
		return;
	double *const row = patch.cells + (size_t)y * patch.stride;
	if (x >= 0)
		add_four(row + x, sums, share);
	for (int k = 1; x < 0 && k < KDE_CROWD_CELLS; k++)
		if (x + k >= 0)
			row[x + k] += sums[k] * share;
}

TARGET_AVX2 ALWAYS_INLINE void
add_rim(const struct kde_crowd *crowd, struct kde_patch patch, const struct buffer *rim,
        const struct layer *layers, uint32_t count, bool negative, bool clipped)
{
	const struct rim_cell *cell = BUFFER_ITEMS(rim, struct rim_cell),
			      *const end = cell + BUFFER_COUNT(rim, struct rim_cell);
	const int x = crowd->x, y = crowd->y;
	const ptrdiff_t middle = y * (ptrdiff_t)patch.stride + x;

	for (; cell < end; cell++) {
		const __m256d far = _mm256_set1_pd(cell->far), near = _mm256_set1_pd(cell->near),
			      level = _mm256_set1_pd(cell->level);
		__m256d sums[IMAGES] = {0};

		for (const struct layer *layer = layers; layer < layers + count; layer++) {
			const __m256d room = _mm256_fmadd_pd(level, layer->root, layer->base),
				      east = layer->east;
			__m256d south = near * layer->south;

			add_pair(sums, _mm256_fmadd_pd(far, east, room), south, layer, negative);
			add_pair(sums + 2, _mm256_fnmadd_pd(far, east, room), south, layer,
			         negative);
			south = far * layer->south;
			add_pair(sums + 4, _mm256_fmadd_pd(near, east, room), south, layer,
			         negative);
			add_pair(sums + 6, _mm256_fnmadd_pd(near, east, room), south, layer,
			         negative);
		}
		const struct rim_cell at = *cell;
#pragma GCC unroll 8
		for (int k = 0; k < IMAGES; k++) {
			const int east = k & 2 ? -1 : 1, south = k & 1 ? -1 : 1;
			const int dx = east * at.columns[k / 4];

			if (clipped)
				add_clipped(patch, x + dx, y + south * at.columns[1 - k / 4],
				            sums[k], at.share);
			else
				add_four(patch.cells +
				                 (middle + dx + south * at.offsets[1 - k / 4]),
				         sums[k], at.share);
		}
	}
}

TARGET_AVX2 void
kde_crowd_add(struct kde_crowd *crowd, const struct kde_job *job, const struct kde_scratch *scratch)
{
	const struct kde_patch patch = job->patch;
	const double reach = job->metric.radius + 1;
	const bool clipped = crowd->x < reach || crowd->x + reach > patch.width ||
	                     crowd->y < reach || crowd->y + reach > patch.height;
	struct layer layers[LAYERS_MAX];

	for (uint32_t first = 0; first < crowd->depth; first += LAYERS_MAX) {
		const uint32_t left = crowd->depth - first,
			       count = left < LAYERS_MAX ? left : LAYERS_MAX;

		stack(crowd, job, first, count, layers);
		if (job->negative)
			add_rim(crowd, patch, &scratch->rim, layers, count, true, true);
		else if (clipped)
			add_rim(crowd, patch, &scratch->rim, layers, count, false, true);
		else
			add_rim(crowd, patch, &scratch->rim, layers, count, false, false);
	}
}

#endif
