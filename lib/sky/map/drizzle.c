#include "sky/map/drizzle.h"

#include "base/cpu.h"

enum { LANES = SKY_BLOCK, SPAN_MAX = 12 };

/* A share of a grid pixel below this is taken for an error of rounding. */
static const double SLIVER = 1e-4;

/* In floats, an overlap below the first is 0, and drops below the second would be imprecise. */
static const double ROUNDING = 1e-6, SMALL_DROP = 0.03;

static inline double
clamp(double value, double low, double high)
{
	return value < low ? low : value > high ? high : value;
}

/* The integral from 0 to y of the value clamped to -half..half. */
static inline double
ramp_integral(double y, double half)
{
	const double inner = clamp(y, -half, half);

	return inner * (y - inner / 2);
}

/* The integral along an edge of y dx, with the edge pressed into the square. */
static inline double
area_under(struct sky_point a, struct sky_point b, double half)
{
	const double from = clamp(a.x, -half, half), to = clamp(b.x, -half, half);

	if (from == to)
		return 0;
	const double slope = (b.y - a.y) / (b.x - a.x);
	const double start = a.y + slope * (from - a.x), end = a.y + slope * (to - a.x);
	if (fabs(end - start) < 1e-7)
		return (to - from) * clamp((start + end) / 2, -half, half);
	return (to - from) * (ramp_integral(end, half) - ramp_integral(start, half)) /
	       (end - start);
}

double
sky_overlap(const struct sky_point *corners, int count, struct sky_point center, double side)
{
	double sum = 0;

	for (int i = 0, before = count - 1; i < count; before = i++)
		sum += area_under(
			(struct sky_point){corners[before].x - center.x,
		                           corners[before].y - center.y},
			(struct sky_point){corners[i].x - center.x, corners[i].y - center.y},
			side / 2);
	return fabs(sum);
}

/* Pixels from `first` to before `end`. */
struct range {
	int64_t first, end;
};

static struct range
drops_between(double low, double high, double half, double size)
{
	return (struct range){(int64_t)clamp(low - half + 1, 0, size),
	                      (int64_t)clamp(high + half + 1, 0, size)};
}

/* The drops of row y that a polygon may meet. */
static struct range
drops_in_row(const struct sky_drizzle *drizzle, const struct sky_point *corners, int count,
             double y)
{
	const double half = drizzle->pixfrac / 2;
	double low = INFINITY, high = -INFINITY;

	for (int i = 0, before = count - 1; i < count; before = i++) {
		const struct sky_point a = corners[before], b = corners[i];
		const double from = clamp(a.y, y - half, y + half),
			     to = clamp(b.y, y - half, y + half);

		if (from == to)
			continue;
		const double slope = (b.x - a.x) / (b.y - a.y);
		const double start = a.x + slope * (from - a.y), end = a.x + slope * (to - a.y);
		low = clamp(clamp(low, -INFINITY, start), -INFINITY, end);
		high = clamp(clamp(high, start, INFINITY), end, INFINITY);
	}
	return drops_between(low, high, half, drizzle->pixels->width);
}

void
sky_drizzle_polygon(const struct sky_drizzle *drizzle, const struct sky_point *corners, int count,
                    float *value, float *variance)
{
	const double drop = drizzle->pixfrac * drizzle->pixfrac;
	double low = INFINITY, high = -INFINITY, covered = 0, weights = 0, sum = 0;
	bool is_on_sky = true;

	for (int i = 0; i < count; i++) {
		is_on_sky &= !isnan(corners[i].x + corners[i].y);
		low = clamp(low, -INFINITY, corners[i].y);
		high = clamp(high, corners[i].y, INFINITY);
	}
	const struct range rows =
		drops_between(low, high, drizzle->pixfrac / 2, drizzle->pixels->height);
	for (int64_t y = rows.first; is_on_sky && y < rows.end; y++) {
		const struct range columns = drops_in_row(drizzle, corners, count, (double)y);

		for (int64_t x = columns.first; x < columns.end; x++) {
			const float pixel = sky_row(drizzle->pixels, y)[x];

			if (isnan(pixel))
				continue;
			const double area = sky_overlap(corners, count,
			                                (struct sky_point){(double)x, (double)y},
			                                drizzle->pixfrac);
			const double weight = drizzle->variances != NULL
			                              ? area / sky_row(drizzle->variances, y)[x]
			                              : area;
			covered += area;
			weights += weight;
			sum += weight * pixel;
		}
	}
	*value = covered > SLIVER * clamp(drizzle->area, 0, drop) ? (float)(sum / weights) : NAN;
	*variance = (float)(drop / weights);
}

static void
drizzle_row_plainly(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4],
                    int first, float *values, float *variances)
{
	for (int i = first; i < first + LANES; i++) {
		struct sky_point quadrilateral[4];

		for (int k = 0; k < 4; k++)
			quadrilateral[k] =
				(struct sky_point){(double)corners[k].x[i] + corners[k].origin_x,
			                           (double)corners[k].y[i] + corners[k].origin_y};
		sky_drizzle_polygon(drizzle, quadrilateral, 4, &values[i], &variances[i]);
	}
}

void
sky_drizzle_plain(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4],
                  float *values, float *variances)
{
	for (int first = 0; first < SKY_BLOCK_PIXELS; first += LANES)
		drizzle_row_plainly(drizzle, corners, first, values, variances);
}

ALWAYS_INLINE float
lesser(float a, float b)
{
	return a < b ? a : b;
}

ALWAYS_INLINE float
greater(float a, float b)
{
	return a > b ? a : b;
}

/* One coordinate of a row of quadrilaterals, from the lower edge of the first pixel under each. */
struct axis {
	float corners[4][LANES];
	int32_t first[LANES];
	int span; /* the most pixels that one of them meets */
};

/* False if a corner is off the sky, or a quadrilateral meets too many pixels. */
ALWAYS_INLINE bool
place_axis(struct axis *restrict axis, const float *const from[4], const int32_t origins[4])
{
	const float limit = 0x1p20F;
	int32_t span = 0;

	for (int k = 0; k < 4; k++) {
		const float *const row = from[k], shift = (float)(origins[k] - origins[0]) + 0.5F;

		for (int i = 0; i < LANES; i++)
			axis->corners[k][i] = row[i] + shift;
	}
	for (int i = 0; i < LANES; i++) {
		const float a = axis->corners[0][i], b = axis->corners[1][i],
			    c = axis->corners[2][i], d = axis->corners[3][i];
		const float first =
			floorf(lesser(greater(lesser(lesser(a, b), lesser(c, d)), -limit), limit));
		const float reach = greater(greater(a, b), greater(c, d)) - first +
		                    0 * (a + b + c + d); /* NaN if any is */
		const int32_t own = (int32_t)lesser(greater(0, reach), SPAN_MAX) + 1;

		axis->first[i] = (int32_t)first + origins[0];
		for (int k = 0; k < 4; k++)
			axis->corners[k][i] -= first;
		span = own > span ? own : span;
	}
	axis->span = span;
	return span <= SPAN_MAX;
}

/* The parts of the four edges that lie over one column of drops: signed widths, and heights. */
struct strip {
	float width[4][LANES], low[4][LANES], high[4][LANES], bend[4][LANES];
};

ALWAYS_INLINE void
cut_strip(struct strip *restrict strip, const struct axis *x, const struct axis *y,
          const float *slopes, float left, float right)
{
	for (int k = 0; k < 4; k++) {
		for (int i = 0; i < LANES; i++) {
			const float x0 = x->corners[k][i], y0 = y->corners[k][i];
			const float from = lesser(greater(x0, left), right);
			const float to = lesser(greater(x->corners[(k + 1) % 4][i], left), right);
			const float start = y0 + slopes[k * LANES + i] * (from - x0);
			const float end = y0 + slopes[k * LANES + i] * (to - x0);

			strip->width[k][i] = to - from;
			strip->low[k][i] = lesser(start, end);
			strip->high[k][i] = greater(start, end);
			strip->bend[k][i] = 0.5F / greater(fabsf(end - start), 1e-20F);
		}
	}
}

/* The signed area of each quadrilateral that lies in the strip and above `level`. */
ALWAYS_INLINE void
area_above(const struct strip *strip, float level, float *restrict areas)
{
	for (int i = 0; i < LANES; i++) {
		float sum = 0;

		for (int k = 0; k < 4; k++) {
			const float low = strip->low[k][i];
			const float rise = greater(strip->high[k][i] - greater(level, low), 0);

			sum += strip->width[k][i] *
			       (rise * rise * strip->bend[k][i] + greater(low - level, 0));
		}
		areas[i] = sum;
	}
}

struct sums {
	float covered[LANES], weights[LANES], values[LANES];
};

/* Add the drop at (column, row) under each quadrilateral, whose area is `below` less `above`. */
ALWAYS_INLINE void
add_drops(struct sums *restrict sums, const struct sky_drizzle *drizzle, const struct axis *x,
          const struct axis *y, int column, int row, const float *below, const float *above)
{
	const struct sky_raster *raster = drizzle->pixels;
	const int32_t width = raster->width, height = raster->height, stride = raster->stride;
	const float least = (float)(ROUNDING * clamp(drizzle->area, 0, 1));
	float pixels[LANES], variances[LANES];
	int32_t at[LANES];

	for (int i = 0; i < LANES; i++) {
		const int32_t u = x->first[i] + column, v = y->first[i] + row;
		const bool inside = (u | v | (width - 1 - u) | (height - 1 - v)) >= 0;

		at[i] = (inside ? v : height) * stride + (inside ? u : 0);
	}
	for (int i = 0; i < LANES; i++)
		pixels[i] = raster->pixels[at[i]];
	for (int i = 0; drizzle->variances != NULL && i < LANES; i++)
		variances[i] = drizzle->variances->pixels[at[i]];
	for (int i = 0; i < LANES; i++) {
		const float area = fabsf(below[i] - above[i]);
		const bool counts = (area > least) & !isnan(pixels[i]);
		const float weight = drizzle->variances != NULL ? area / variances[i] : area;

		sums->covered[i] += counts ? area : 0;
		sums->weights[i] += counts ? weight : 0;
		sums->values[i] += counts ? weight * pixels[i] : 0;
	}
}

/* Whole drops touch, so that the top of one is the bottom of the next. */
ALWAYS_INLINE void
sum_drops(struct sums *restrict sums, const struct sky_drizzle *drizzle, const struct axis *x,
          const struct axis *y)
{
	const float gap = (float)(1 - drizzle->pixfrac) / 2;
	float slopes[4 * LANES], areas[2][LANES];
	struct strip strip;

	for (int k = 0; k < 4; k++) {
		for (int i = 0; i < LANES; i++) {
			const float run = x->corners[(k + 1) % 4][i] - x->corners[k][i];
			const float slope = (y->corners[(k + 1) % 4][i] - y->corners[k][i]) / run;

			slopes[k * LANES + i] = fabsf(run) > 1e-9F ? slope : 0;
		}
	}
	for (int column = 0; column < x->span; column++) {
		cut_strip(&strip, x, y, slopes, (float)column + gap, (float)column + 1 - gap);
		for (int row = 0; row < y->span; row++) {
			float *below = areas[row % 2], *above = areas[1 - row % 2];

			if (row == 0 || gap > 0)
				area_above(&strip, (float)row + gap, below);
			if (row < y->span - 1 || gap > 0)
				area_above(&strip, (float)row + 1 - gap, above);
			else
				memset(above, 0, sizeof *areas);
			add_drops(sums, drizzle, x, y, column, row, below, above);
		}
	}
}

/* All the pixels of a row take the same steps, so that every loop runs along it. */
ALWAYS_INLINE void
drizzle_row_loop(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4],
                 int first, float *restrict values, float *restrict variances)
{
	const float drop = (float)(drizzle->pixfrac * drizzle->pixfrac);
	const float sliver = (float)(SLIVER * clamp(drizzle->area, 0, drop));
	const float *xs[4], *ys[4];
	int32_t origins_x[4], origins_y[4];
	struct sums sums = {0};
	struct axis x, y;

	for (int k = 0; k < 4; k++) {
		xs[k] = corners[k].x + first;
		ys[k] = corners[k].y + first;
		origins_x[k] = corners[k].origin_x;
		origins_y[k] = corners[k].origin_y;
	}
	if (drop < SMALL_DROP || !place_axis(&x, xs, origins_x) || !place_axis(&y, ys, origins_y)) {
		drizzle_row_plainly(drizzle, corners, first, values, variances);
		return;
	}
	sum_drops(&sums, drizzle, &x, &y);
	for (int i = 0; i < LANES; i++) {
		values[first + i] =
			sums.covered[i] > sliver ? sums.values[i] / sums.weights[i] : NAN;
		variances[first + i] = drop / sums.weights[i];
	}
}

VECTORIZED(drizzle_row,
           (const struct sky_drizzle *drizzle, const struct sky_block_map corners[4], int first,
            float *restrict values, float *restrict variances),
           (drizzle, corners, first, values, variances))

void
sky_drizzle(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4], float *values,
            float *variances)
{
	for (int first = 0; first < SKY_BLOCK_PIXELS; first += LANES)
		drizzle_row(drizzle, corners, first, values, variances);
}
