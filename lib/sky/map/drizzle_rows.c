/* sky_drizzle(), in floats and a row of the grid at a time. */
#include "sky/map/drizzle.h"

#include "base/cpu.h"

#if CPU_X86
#include <xmmintrin.h>
#endif

enum { LANES = SKY_BLOCK, SPAN_MAX = 12, FEW = 3 };

/* In floats, an overlap below the first is 0, and drops below the second would be imprecise. */
static const double ROUNDING = 1e-6, SMALL_DROP = 0.03;

/* Differences of areas would be imprecise for grid pixels below this, in image pixels. */
static const double SMALL_PIXEL = 0.1;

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

/* `count` drops for each quadrilateral.  `variances` is read only if the image has some. */
ALWAYS_INLINE void
add_areas(struct sums *restrict sums, const struct sky_drizzle *drizzle, int count,
          float areas[restrict][LANES], float pixels[restrict][LANES], float variances[][LANES])
{
	const float least = (float)ROUNDING * lesser((float)drizzle->area, 1);

	for (int k = 0; k < count; k++) {
		for (int i = 0; i < LANES; i++) {
			const bool counts = (areas[k][i] > least) & !isnan(pixels[k][i]);

			areas[k][i] = counts ? areas[k][i] : 0;
			pixels[k][i] = counts ? pixels[k][i] : 0;
			sums->covered[i] += areas[k][i];
		}
		for (int i = 0; drizzle->variances != NULL && i < LANES; i++)
			areas[k][i] = areas[k][i] > 0 ? areas[k][i] / variances[k][i] : 0;
		for (int i = 0; i < LANES; i++) {
			sums->weights[i] += areas[k][i];
			sums->values[i] += areas[k][i] * pixels[k][i];
		}
	}
}

/* Add the drop at (column, row) under each quadrilateral, whose area is `below` less `above`. */
ALWAYS_INLINE void
add_drops(struct sums *restrict sums, const struct sky_drizzle *drizzle, const struct axis *x,
          const struct axis *y, int column, int row, const float *below, const float *above)
{
	const struct sky_raster *raster = drizzle->pixels;
	const int32_t width = raster->width, height = raster->height, stride = raster->stride;
	float areas[LANES], pixels[LANES], variances[LANES];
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
	for (int i = 0; i < LANES; i++)
		areas[i] = fabsf(below[i] - above[i]);
	add_areas(sums, drizzle, 1, &areas, &pixels, &variances);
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

/* The part of an edge, from 0 to 1, that lies below a line along one axis. */
struct stretch {
	float from, to;
};

ALWAYS_INLINE struct stretch
stretch_below(float line, float start, float per_run)
{
	const float crossing = (line - start) * per_run;
	const float cut = lesser(greater(crossing, 0), 1);

	return (struct stretch){per_run < 0 ? cut : 0, per_run < 0 ? 1 : cut};
}

/*
 * Add what an edge gives to below[r][c], the area under x = c + 1 and y = r + 1; the last lines
 * are past all corners.  That is a triangle from where the two lines meet, since their own parts
 * of the outline then give nothing.
 */
ALWAYS_INLINE void
add_edge(float below[FEW][FEW], float x, float y, float dx, float dy)
{
	const float per_dx = 1 / (dx + 1e-30F), per_dy = 1 / (dy + 1e-30F);
	const float moment = x * dy - y * dx;
	struct stretch columns[FEW - 1], rows[FEW - 1];

	for (int i = 0; i < FEW - 1; i++) {
		columns[i] = stretch_below((float)(i + 1), x, per_dx);
		rows[i] = stretch_below((float)(i + 1), y, per_dy);
	}
	below[FEW - 1][FEW - 1] += moment;
	for (int r = 0; r < FEW - 1; r++) {
		const float line = (float)(r + 1), about_row = moment + line * dx;

		below[r][FEW - 1] += (rows[r].to - rows[r].from) * about_row;
		below[FEW - 1][r] += (columns[r].to - columns[r].from) * (moment - line * dy);
		for (int c = 0; c < FEW - 1; c++) {
			const float length = lesser(rows[r].to, columns[c].to) -
			                     greater(rows[r].from, columns[c].from);

			below[r][c] += greater(length, 0) * (about_row - (float)(c + 1) * dy);
		}
	}
}

ALWAYS_INLINE void
find_shares(float shares[restrict FEW][FEW][LANES], const struct axis *x, const struct axis *y)
{
	for (int i = 0; i < LANES; i++) {
		float below[FEW][FEW] = {{0}}; /* twice the areas, and signed */

#pragma GCC unroll 4
		for (int k = 0; k < 4; k++)
			add_edge(below, x->corners[k][i], y->corners[k][i],
			         x->corners[(k + 1) % 4][i] - x->corners[k][i],
			         y->corners[(k + 1) % 4][i] - y->corners[k][i]);
#pragma GCC unroll 9
		for (int n = 0; n < FEW * FEW; n++) {
			const int r = n / FEW, c = n % FEW;
			const float upper = below[r][c] - (c > 0 ? below[r][c - 1] : 0);
			const float lower =
				r > 0 ? below[r - 1][c] - (c > 0 ? below[r - 1][c - 1] : 0) : 0;

			shares[r][c][i] = fabsf(upper - lower) / 2;
		}
	}
}

/* The FEW pixels from each index on.  Compilers do not find this transposition themselves. */
ALWAYS_INLINE void
fetch_few(const float *pixels, const int32_t *at, float columns[restrict FEW][LANES])
{
#if CPU_X86
	for (int i = 0; i < LANES; i += 4) {
		__m128 v[4];

		for (int k = 0; k < 4; k++)
			v[k] = _mm_loadu_ps(pixels + at[i + k]);
		_MM_TRANSPOSE4_PS(v[0], v[1], v[2], v[3]);
		for (int c = 0; c < FEW; c++)
			_mm_storeu_ps(&columns[c][i], v[c]);
	}
#else
	for (int i = 0; i < LANES; i++)
		for (int c = 0; c < FEW; c++)
			columns[c][i] = pixels[at[i] + c];
#endif
}

/*
 * The usual case, of whole drops and at most FEW of them along each axis.  Those of a row are
 * fetched together; left of the image they are the padding of the row before.  False if there is
 * no such row.
 */
ALWAYS_INLINE bool
sum_few_drops(struct sums *restrict sums, const struct sky_drizzle *drizzle, const struct axis *x,
              const struct axis *y, int64_t ahead)
{
	const struct sky_raster *raster = drizzle->pixels;
	const int32_t width = raster->width, height = raster->height, stride = raster->stride;
	float shares[FEW][FEW][LANES], pixels[FEW][LANES], variances[FEW][LANES];
	int32_t at[FEW][LANES], lowest = INT32_MAX;

	for (int r = 0; r < FEW; r++) {
		for (int i = 0; i < LANES; i++) {
			const int32_t u = x->first[i], v = y->first[i] + r;
			const bool inside =
				((u + FEW) | v | (width - 1 - u) | (height - 1 - v)) >= 0;

			at[r][i] = (inside ? v : height) * stride + (inside ? u : 0);
			lowest = at[r][i] < lowest ? at[r][i] : lowest;
		}
	}
	if (lowest < 0 || lowest == height * stride)
		return lowest >= 0;
	for (int i = 0; i < LANES; i += 4)
		sky_prefetch(raster->pixels, at[1][i] + ahead);
	find_shares(shares, x, y);
	for (int r = 0; r < FEW; r++) {
		fetch_few(raster->pixels, at[r], pixels);
		if (drizzle->variances != NULL)
			fetch_few(drizzle->variances->pixels, at[r], variances);
		add_areas(sums, drizzle, FEW, shares[r], pixels, variances);
	}
	return true;
}

/* All the pixels of a row take the same steps, so that every loop runs along it. */
ALWAYS_INLINE void
drizzle_row_loop(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4],
                 int first, float *restrict values, float *restrict variances)
{
	const float drop = (float)(drizzle->pixfrac * drizzle->pixfrac);
	const float sliver = (float)sky_drizzle_sliver(drizzle);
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
		sky_drizzle_row_plain(drizzle, corners, first, values, variances);
		return;
	}
	const int64_t ahead =
		(int64_t)corners->ahead_y * drizzle->pixels->stride + corners->ahead_x;
	if (drop < 1 || x.span > FEW || y.span > FEW || drizzle->area < SMALL_PIXEL ||
	    !sum_few_drops(&sums, drizzle, &x, &y, ahead))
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
