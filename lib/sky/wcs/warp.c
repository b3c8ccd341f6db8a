#include "sky/wcs/warp.h"

#include "base/cpu.h"
#include "sky/wcs/outline.h"

enum { NODES = 4, CHECKS = 5, POINTS = NODES * NODES + CHECKS, CELL_MIN = 4, PROBES = 5 };

/* Nodes and checks, on a cell that runs from -1 to 1.  The checks are where a cubic errs most. */
static const double NODE_AT[NODES] = {-1, -0.5, 0.5, 1};
static const struct sky_point CHECK_AT[CHECKS] = {
	{0, 0}, {-0.8, -0.8}, {0.8, -0.8}, {-0.8, 0.8}, {0.8, 0.8}};

/* Row i takes the values at the nodes to the coefficient of t^i. */
static const double TO_POWERS[NODES][NODES] = {{-1.0 / 6, 2.0 / 3, 2.0 / 3, -1.0 / 6},
                                               {1.0 / 6, -4.0 / 3, 4.0 / 3, -1.0 / 6},
                                               {2.0 / 3, -2.0 / 3, -2.0 / 3, 2.0 / 3},
                                               {-2.0 / 3, 4.0 / 3, -4.0 / 3, 2.0 / 3}};

/* c[j][i] goes with t^j s^i, where s runs along x and t along y. */
struct bicubic {
	double c[NODES][NODES];
};

struct cell {
	struct sky_box box; /* a square, which may reach past the grid */
	bool is_exact;      /* no polynomial fits, as at the rim of a projection */
	struct bicubic x, y;
};

static struct sky_point
middle_of(const struct sky_image *image)
{
	return (struct sky_point){(double)(image->width - 1) / 2, (double)(image->height - 1) / 2};
}

/* Carry four points round `at` across, and return how many times larger their square became. */
static double
magnification(struct sky_wcs *from, struct sky_wcs *to, struct sky_point at)
{
	const double h = 0.05;
	struct sky_point p[4] = {
		{at.x - h, at.y}, {at.x + h, at.y}, {at.x, at.y - h}, {at.x, at.y + h}};

	sky_wcs_transfer(from, to, p, 4);
	return fabs((p[1].x - p[0].x) * (p[3].y - p[2].y) - (p[1].y - p[0].y) * (p[3].x - p[2].x)) /
	       (4 * h * h);
}

/* One of two nearby points may straddle the seam of the grid, so they must agree. */
static double
nominal_area(struct sky_warp *warp)
{
	const struct sky_point middle = middle_of(warp->image);
	const double here = magnification(warp->image_wcs, warp->grid_wcs, middle);
	const double nearby = magnification(warp->image_wcs, warp->grid_wcs,
	                                    (struct sky_point){middle.x + 0.3, middle.y + 0.2});

	if (here > 0 && fabs(nearby / here - 1) < 0.1)
		return 1 / here;
	const struct sky_point center = {(double)(warp->grid->width - 1) / 2,
	                                 (double)(warp->grid->height - 1) / 2};
	const double ratio = sky_wcs_scale(warp->grid_wcs, center) / warp->image->pixel_scale;
	return ratio > 0 ? ratio * ratio : 1;
}

static bool
is_aligned(struct sky_warp *warp)
{
	int aligned = 0;

	for (int i = 0; i < PROBES * PROBES; i++) {
		const int64_t x = (warp->image->width - 1) * (i % PROBES) / (PROBES - 1);
		const int64_t y = (warp->image->height - 1) * (i / PROBES) / (PROBES - 1);
		struct sky_point at = {(double)x, (double)y};

		sky_wcs_transfer(warp->image_wcs, warp->grid_wcs, &at, 1);
		if (hypot(at.x - round(at.x), at.y - round(at.y)) > 2 * SKY_WARP_TOLERANCE)
			return false;
		aligned += !isnan(at.x);
	}
	return aligned > PROBES && fabs(warp->area - 1) < 1e-4;
}

int
sky_warp_start(struct sky_warp *warp, const struct sky_grid *grid, const struct sky_image *image,
               struct error *err)
{
	warp->grid = grid;
	warp->image = image;
	sky_wcs_close(warp->image_wcs);
	if ((warp->image_wcs = sky_wcs_open(image->wcs, image->width, image->height, err)) == NULL)
		return error_at(err, "%s", image->pixels.file);
	if (warp->grid_wcs == NULL &&
	    (warp->grid_wcs = sky_wcs_open(grid->wcs, grid->width, grid->height, err)) == NULL)
		return error_at(err, "the grid");
	warp->area = nominal_area(warp);
	warp->is_aligned = is_aligned(warp);
	return 0;
}

void
sky_warp_free(struct sky_warp *warp)
{
	sky_wcs_close(warp->grid_wcs);
	sky_wcs_close(warp->image_wcs);
	buffer_free(&warp->cells);
}

static struct sky_box
on_grid(const struct sky_warp *warp, struct sky_box box)
{
	return sky_box_meet(box, (struct sky_box){0, 0, warp->grid->width, warp->grid->height});
}

/* The point of a box at (s, t), which run from -1 to 1 between its outer edges. */
static struct sky_point
point_in(struct sky_box box, double s, double t)
{
	return (struct sky_point){
		(double)(box.x0 + box.x1 - 1) / 2 + s * (double)(box.x1 - box.x0) / 2,
		(double)(box.y0 + box.y1 - 1) / 2 + t * (double)(box.y1 - box.y0) / 2};
}

static struct sky_box
quarter(struct sky_box square, int which)
{
	const int64_t half = (square.x1 - square.x0) / 2;
	const int64_t x = square.x0 + which % 2 * half, y = square.y0 + which / 2 * half;

	return (struct sky_box){x, y, x + half, y + half};
}

/* Whether a sliver of sky enters a box that has none at its probes. */
static bool
has_sky_on_edge(struct sky_warp *warp, struct sky_box box)
{
	enum { STEPS = 32 };

	for (int i = 0; i < STEPS; i++) {
		const double t = 2.0 * i / STEPS - 1;
		const struct sky_point edge[4] = {point_in(box, t, -1), point_in(box, 1, t),
		                                  point_in(box, -t, 1), point_in(box, -1, -t)};
		struct sky_direction seen[4];

		sky_wcs_to_sky(warp->grid_wcs, edge, 4, seen);
		for (int side = 0; side < 4; side++)
			if (!isnan(seen[side].r[0]))
				return true;
	}
	return false;
}

/* Compare the image's cap with one round the box.  Seams and poles do not affect caps. */
static bool
may_see_image(struct sky_warp *warp, struct sky_box box)
{
	struct sky_point probes[PROBES * PROBES];
	struct sky_direction seen[PROBES * PROBES];
	size_t count = 0;
	double radius = 0;

	for (int row = 0; row < PROBES; row++)
		for (int column = 0; column < PROBES; column++)
			probes[row * PROBES + column] = point_in(
				box, 2.0 * column / (PROBES - 1) - 1, 2.0 * row / (PROBES - 1) - 1);
	sky_wcs_to_sky(warp->grid_wcs, probes, COUNT_OF(probes), seen);
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		if (!isnan(seen[i].r[0]))
			seen[count++] = seen[i];
	if (count < COUNT_OF(probes))
		return count > 0 || int_max(box.x1 - box.x0, box.y1 - box.y0) > SKY_PATCH ||
		       has_sky_on_edge(warp, box);
	const struct sky_direction center = sky_mean_direction(seen, count);
	for (size_t i = 0; i < count; i++)
		radius = fmax(radius, sky_separation(center, seen[i]));
	return radius > 1 || sky_separation(center, warp->image->cap.center) <=
	                             1.05 * radius + warp->image->cap.radius;
}

static void
find_patches(struct sky_warp *warp, struct sky_box square, struct buffer *patches)
{
	const struct sky_box box = on_grid(warp, square);

	if (sky_box_is_empty(box) || !may_see_image(warp, box))
		return;
	if (square.x1 - square.x0 == SKY_PATCH)
		buffer_append(patches, &box, sizeof box);
	else
		for (int which = 0; which < 4; which++)
			find_patches(warp, quarter(square, which), patches);
}

int
sky_warp_patches(struct sky_warp *warp, struct buffer *patches, struct error *err)
{
	int64_t side = SKY_PATCH;

	while (side < int_max(warp->grid->width, warp->grid->height))
		side *= 2;
	patches->size = 0;
	find_patches(warp, (struct sky_box){0, 0, side, side}, patches);
	return buffer_check(patches, err);
}

static inline double
cubic_at(const double c[NODES], double s)
{
	return c[0] + s * (c[1] + s * (c[2] + s * c[3]));
}

static inline double
slope_at(const double c[NODES], double s)
{
	return c[1] + s * (2 * c[2] + s * 3 * c[3]);
}

/* The cubic in s that holds at t. */
static inline void
row_at(const struct bicubic *f, double t, double c[NODES])
{
	for (int i = 0; i < NODES; i++)
		c[i] = f->c[0][i] + t * (f->c[1][i] + t * (f->c[2][i] + t * f->c[3][i]));
}

static struct sky_point
cell_at(const struct cell *cell, struct sky_point at)
{
	double x[NODES], y[NODES];

	row_at(&cell->x, at.y, x);
	row_at(&cell->y, at.y, y);
	return (struct sky_point){cubic_at(x, at.x), cubic_at(y, at.x)};
}

/* The inverse of point_in(). */
static inline struct sky_point
place_in(struct sky_box box, double x, double y)
{
	const double per_pixel = 2 / (double)(box.x1 - box.x0);

	return (struct sky_point){(x - (double)(box.x0 + box.x1 - 1) / 2) * per_pixel,
	                          (y - (double)(box.y0 + box.y1 - 1) / 2) * per_pixel};
}

/* Fit the polynomials and return their worst error: NaN if a point is off the sky. */
static double
fit_cell(struct cell *cell, const struct sky_point *points)
{
	double worst = 0;

	for (int power = 0; power < NODES * NODES; power++) {
		const int j = power / NODES, i = power % NODES;

		for (int node = 0; node < NODES * NODES; node++) {
			const double weight =
				TO_POWERS[j][node / NODES] * TO_POWERS[i][node % NODES];

			cell->x.c[j][i] += weight * points[node].x;
			cell->y.c[j][i] += weight * points[node].y;
		}
	}
	for (int i = 0; i < CHECKS && !isnan(worst); i++) {
		const struct sky_point found = cell_at(cell, CHECK_AT[i]);
		const struct sky_point *wanted = &points[NODES * NODES + i];
		const double miss = hypot(found.x - wanted->x, found.y - wanted->y);

		worst = miss <= worst ? worst : miss;
	}
	return worst;
}

/* Whether all the points lie beyond one side of the image, by more than `margin`. */
static bool
lie_outside(const struct sky_image *image, const struct sky_point *points, int count, double margin)
{
	bool left = true, right = true, below = true, above = true;

	for (int i = 0; i < count; i++) {
		left &= points[i].x < -0.5 - margin;
		right &= points[i].x > (double)image->width - 0.5 + margin;
		below &= points[i].y < -0.5 - margin;
		above &= points[i].y > (double)image->height - 0.5 + margin;
	}
	return left || right || below || above;
}

static void
add_cells(struct sky_warp *warp, struct sky_box square)
{
	struct cell cell = {.box = square};
	struct sky_point points[POINTS];
	bool any_sky = false;

	if (sky_box_is_empty(on_grid(warp, square)))
		return;
	for (int i = 0; i < NODES * NODES; i++)
		points[i] = point_in(square, NODE_AT[i % NODES], NODE_AT[i / NODES]);
	for (int i = 0; i < CHECKS; i++)
		points[NODES * NODES + i] = point_in(square, CHECK_AT[i].x, CHECK_AT[i].y);
	sky_wcs_transfer(warp->grid_wcs, warp->image_wcs, points, POINTS);
	for (int i = 0; i < POINTS; i++)
		any_sky |= !isnan(points[i].x);
	const double error = fit_cell(&cell, points);
	const double tolerance =
		sky_wcs_has_tables(warp->image_wcs) ? SKY_TABLE_TOLERANCE : SKY_WARP_TOLERANCE;
	const bool fits = error <= tolerance * fmin(sqrt(warp->area), 1);

	if (!fits && !may_see_image(warp, on_grid(warp, square)))
		return;
	if (fits || (square.x1 - square.x0 == CELL_MIN && any_sky)) {
		cell.is_exact = !fits;
		buffer_append(&warp->cells, &cell, sizeof cell);
	} else if (square.x1 - square.x0 > CELL_MIN) {
		for (int which = 0; which < 4; which++)
			add_cells(warp, quarter(square, which));
	}
}

int
sky_warp_enter(struct sky_warp *warp, struct sky_box patch, struct error *err)
{
	warp->cells.size = 0;
	add_cells(warp,
	          (struct sky_box){patch.x0, patch.y0, patch.x0 + SKY_PATCH, patch.y0 + SKY_PATCH});
	return buffer_check(&warp->cells, err);
}

static bool
cell_touches(const struct sky_warp *warp, const struct cell *cell, struct sky_box box)
{
	struct sky_point points[5];

	for (int i = 0; i < 5; i++) {
		const struct sky_point at = i == 4 ? point_in(box, 0, 0)
		                                   : point_in(box, i & 1 ? 1 : -1, i & 2 ? 1 : -1);

		points[i] = cell_at(cell, place_in(cell->box, at.x, at.y));
	}
	const double side = hypot(points[3].x - points[0].x, points[3].y - points[0].y);
	const double bulge =
		hypot(points[0].x + points[1].x + points[2].x + points[3].x - 4 * points[4].x,
	              points[0].y + points[1].y + points[2].y + points[3].y - 4 * points[4].y);
	return !lie_outside(warp->image, points, 5, bulge + 0.02 * side);
}

bool
sky_warp_touches(const struct sky_warp *warp, struct sky_box box)
{
	for (size_t i = 0; i < BUFFER_COUNT(&warp->cells, struct cell); i++) {
		const struct cell *cell = &BUFFER_ITEMS(&warp->cells, struct cell)[i];
		const struct sky_box part = sky_box_meet(box, cell->box);

		if (!sky_box_is_empty(part) && (cell->is_exact || cell_touches(warp, cell, part)))
			return true;
	}
	return false;
}

ALWAYS_INLINE void
evaluate_row(const float c[NODES], int count, float *out)
{
	for (int i = 0; i < count; i++)
		out[i] = c[0] + (float)i * (c[1] + (float)i * (c[2] + (float)i * c[3]));
}

/* One coordinate over a square of `side` pixels, which starts at `start` and moves by `step`. */
ALWAYS_INLINE void
evaluate_loop(const struct bicubic *f, struct sky_point start, double step, int side, double origin,
              float *out)
{
	float terms[NODES][SKY_BLOCK];

	/* Expanded about the first pixel of a row, the terms are small enough for floats. */
	for (int row = 0; row < side; row++) {
		double c[NODES];

		row_at(f, start.y + row * step, c);
		terms[0][row] = (float)(cubic_at(c, start.x) - origin);
		terms[1][row] = (float)(slope_at(c, start.x) * step);
		terms[2][row] = (float)((c[2] + 3 * c[3] * start.x) * step * step);
		terms[3][row] = (float)(c[3] * step * step * step);
	}
	for (int row = 0; row < side; row++, out += SKY_BLOCK) {
		const float c[NODES] = {terms[0][row], terms[1][row], terms[2][row], terms[3][row]};

		if (side == SKY_BLOCK) /* as a constant, so that the loop unrolls */
			evaluate_row(c, SKY_BLOCK, out);
		else
			evaluate_row(c, side, out);
	}
}

VECTORIZED(evaluate,
           (const struct bicubic *f, struct sky_point start, double step, int side, double origin,
            float *out),
           (f, start, step, side, origin, out))

/* The part of the block at (x, y) that a cell covers, and its index there; false for none. */
static bool
part_of_block(const struct cell *cell, int64_t x, int64_t y, struct sky_box *part, int64_t *first)
{
	*part = sky_box_meet(cell->box, (struct sky_box){x, y, x + SKY_BLOCK, y + SKY_BLOCK});
	*first = (part->y0 - y) * SKY_BLOCK + part->x0 - x;
	return !sky_box_is_empty(*part);
}

static void
map_exactly(struct sky_warp *warp, struct sky_box part, int64_t first, struct sky_point shift,
            struct sky_block_map *map)
{
	for (int64_t y = 0; y < CELL_MIN; y++) {
		for (int64_t x = 0; x < CELL_MIN; x++) {
			struct sky_point at = {(double)(part.x0 + x) + shift.x,
			                       (double)(part.y0 + y) + shift.y};

			sky_wcs_transfer(warp->grid_wcs, warp->image_wcs, &at, 1);
			map->x[first + y * SKY_BLOCK + x] = (float)(at.x - map->origin_x);
			map->y[first + y * SKY_BLOCK + x] = (float)(at.y - map->origin_y);
		}
	}
}

static void
fill_nan(float *block)
{
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
		block[i] = NAN;
}

/* The cell that covers the whole block, or NULL. */
static const struct cell *
cell_over(const struct sky_warp *warp, int64_t x, int64_t y)
{
	for (size_t i = 0; i < BUFFER_COUNT(&warp->cells, struct cell); i++) {
		const struct cell *cell = &BUFFER_ITEMS(&warp->cells, struct cell)[i];
		struct sky_box part;
		int64_t first;

		if (part_of_block(cell, x, y, &part, &first))
			return part.x1 - part.x0 == SKY_BLOCK ? cell : NULL;
	}
	return NULL;
}

/* Blocks are taken row by row within a patch, and the next patch is often to its right. */
static void
guess_ahead(const struct cell *cell, int64_t x, int64_t y, struct sky_point here,
            struct sky_block_map *map)
{
	const bool ends_row = (x + SKY_BLOCK) % SKY_PATCH == 0;
	const bool ends_patch = ends_row && (y + SKY_BLOCK) % SKY_PATCH == 0;
	const int64_t next_x = x + SKY_BLOCK - (ends_row && !ends_patch ? SKY_PATCH : 0);
	const int64_t next_y = y + (ends_row ? SKY_BLOCK : 0) - (ends_patch ? SKY_PATCH : 0);
	const struct sky_point next =
		cell == NULL ? here
			     : cell_at(cell, place_in(cell->box, (double)next_x, (double)next_y));
	const bool is_near = fabs(next.x - here.x) + fabs(next.y - here.y) < INT16_MAX;

	map->ahead_x = is_near ? (int32_t)(next.x - here.x) : 0;
	map->ahead_y = is_near ? (int32_t)(next.y - here.y) : 0;
}

void
sky_warp_block(struct sky_warp *warp, int64_t x, int64_t y, struct sky_point shift,
               struct sky_block_map *map)
{
	const struct cell *whole = cell_over(warp, x, y);
	const struct sky_point origin =
		whole != NULL ? cell_at(whole, place_in(whole->box, (double)x, (double)y))
			      : middle_of(warp->image);

	map->origin_x = (int32_t)fmin(fmax(origin.x, 0), (double)warp->image->width);
	map->origin_y = (int32_t)fmin(fmax(origin.y, 0), (double)warp->image->height);
	guess_ahead(whole, x, y, origin, map);
	if (whole == NULL) {
		fill_nan(map->x);
		fill_nan(map->y);
	}
	for (size_t i = 0; i < BUFFER_COUNT(&warp->cells, struct cell); i++) {
		const struct cell *cell = &BUFFER_ITEMS(&warp->cells, struct cell)[i];
		struct sky_box part;
		int64_t first;

		if (!part_of_block(cell, x, y, &part, &first))
			continue;
		if (cell->is_exact) {
			map_exactly(warp, part, first, shift, map);
			continue;
		}
		const struct sky_point start =
			place_in(cell->box, (double)part.x0 + shift.x, (double)part.y0 + shift.y);
		const double step = 2 / (double)(cell->box.x1 - cell->box.x0);
		const int side = (int)(part.x1 - part.x0);
		evaluate(&cell->x, start, step, side, map->origin_x, map->x + first);
		evaluate(&cell->y, start, step, side, map->origin_y, map->y + first);
	}
}

bool
sky_warp_mark_bent(const struct sky_warp *warp, int64_t x, int64_t y, bool *marks)
{
	bool any = false;

	for (size_t i = 0; i < BUFFER_COUNT(&warp->cells, struct cell); i++) {
		const struct cell *cell = &BUFFER_ITEMS(&warp->cells, struct cell)[i];
		struct sky_box part;
		int64_t first;

		if (!cell->is_exact || !part_of_block(cell, x, y, &part, &first))
			continue;
		if (!any)
			memset(marks, 0, SKY_BLOCK_PIXELS * sizeof *marks);
		any = true;
		for (int64_t row = 0; row < CELL_MIN; row++)
			memset(marks + first + row * SKY_BLOCK, true, CELL_MIN * sizeof *marks);
	}
	return any;
}

static double
jacobian_at(const struct cell *cell, double x, double y)
{
	const struct sky_point at = place_in(cell->box, x, y);
	const double step = 2 / (double)(cell->box.x1 - cell->box.x0);
	double along[2][NODES], across[2][NODES];

	for (int j = 0; j < NODES; j++) {
		along[0][j] = slope_at(cell->x.c[j], at.x);
		along[1][j] = slope_at(cell->y.c[j], at.x);
		across[0][j] = cubic_at(cell->x.c[j], at.x);
		across[1][j] = cubic_at(cell->y.c[j], at.x);
	}
	return step * step *
	       fabs(cubic_at(along[0], at.y) * slope_at(across[1], at.y) -
	            cubic_at(along[1], at.y) * slope_at(across[0], at.y));
}

/* The parabola through three values at t = 0, 1/2 and 1. */
ALWAYS_INLINE float
parabola(float first, float middle, float last, float t)
{
	return first + t * ((last - first) + (t - 1) * (2 * (first + last) - 4 * middle));
}

/* Between the values at 3 x 3 nodes, by rows, of which the outer ones are the corner pixels. */
ALWAYS_INLINE void
spread_loop(const float nodes[9], int side, float *restrict out)
{
	const float step = 1 / (float)(side - 1);

	for (int row = 0; row < side; row++, out += SKY_BLOCK) {
		float at[3];

		for (int k = 0; k < 3; k++)
			at[k] = parabola(nodes[k], nodes[3 + k], nodes[6 + k], step * (float)row);
		for (int i = 0; i < side; i++)
			out[i] = parabola(at[0], at[1], at[2], step * (float)i);
	}
}

VECTORIZED(spread, (const float nodes[9], int side, float *restrict out), (nodes, side, out))

/* A pixel very near a seam gets the nominal area, not the width of the sky. */
static void
measure_exactly(struct sky_warp *warp, struct sky_box part, float *areas)
{
	const double side = (double)int_max(warp->image->width, warp->image->height);
	const double limit = fmin(1000 * warp->area, 3 * side * sqrt(warp->area));

	for (int64_t y = 0; y < CELL_MIN; y++) {
		for (int64_t x = 0; x < CELL_MIN; x++) {
			const struct sky_point at = {(double)(part.x0 + x), (double)(part.y0 + y)};
			const double area = magnification(warp->grid_wcs, warp->image_wcs, at);

			areas[y * SKY_BLOCK + x] = (float)(area < limit ? area : warp->area);
		}
	}
}

void
sky_warp_areas(struct sky_warp *warp, int64_t x, int64_t y, float *areas)
{
	if (cell_over(warp, x, y) == NULL)
		fill_nan(areas);
	for (size_t i = 0; i < BUFFER_COUNT(&warp->cells, struct cell); i++) {
		const struct cell *cell = &BUFFER_ITEMS(&warp->cells, struct cell)[i];
		struct sky_box part;
		int64_t first;
		float nodes[9];

		if (!part_of_block(cell, x, y, &part, &first))
			continue;
		if (cell->is_exact) {
			measure_exactly(warp, part, areas + first);
			continue;
		}
		const double half = (double)(part.x1 - part.x0 - 1) / 2;
		for (int row = 0; row < 3; row++)
			for (int column = 0; column < 3; column++)
				nodes[3 * row + column] =
					(float)jacobian_at(cell, (double)part.x0 + column * half,
				                           (double)part.y0 + row * half);
		spread(nodes, (int)(part.x1 - part.x0), areas + first);
	}
}
