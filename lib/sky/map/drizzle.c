#include "sky/map/drizzle.h"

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
	*value = covered > sky_drizzle_sliver(drizzle) ? (float)(sum / weights) : NAN;
	*variance = (float)(drop / weights);
}

void
sky_drizzle_row_plain(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4],
                      int first, float *values, float *variances)
{
	for (int i = first; i < first + SKY_BLOCK; i++) {
		struct sky_point quadrilateral[4];

		for (int k = 0; k < 4; k++)
			quadrilateral[k] =
				(struct sky_point){(double)corners[k].x[i] + corners[k].origin_x,
			                           (double)corners[k].y[i] + corners[k].origin_y};
		sky_drizzle_polygon(drizzle, quadrilateral, 4, &values[i], &variances[i]);
	}
}
