#include "sky/map/drizzle.h"

/* A share of a grid pixel below this is taken for an error of rounding. */
static const double SLIVER = 1e-4;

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
sky_overlap(const struct sky_point corners[4], double side)
{
	double sum = 0;

	for (int i = 0; i < 4; i++)
		sum += area_under(corners[i], corners[(i + 1) % 4], side / 2);
	return fabs(sum);
}

/* The image pixels whose drops a quadrilateral may meet; none if it spans the seam of a map. */
static struct sky_box
drops_under(const struct sky_drizzle *drizzle, const struct sky_point corners[4])
{
	const double width = drizzle->pixels->width, height = drizzle->pixels->height;
	const double half = drizzle->pixfrac / 2;
	struct sky_point low = corners[0], high = corners[0];

	for (int i = 0; i < 4; i++) {
		if (isnan(corners[i].x))
			return (struct sky_box){0};
		low = (struct sky_point){clamp(low.x, -INFINITY, corners[i].x),
		                         clamp(low.y, -INFINITY, corners[i].y)};
		high = (struct sky_point){clamp(high.x, corners[i].x, INFINITY),
		                          clamp(high.y, corners[i].y, INFINITY)};
	}
	const double dx = high.x - low.x, dy = high.y - low.y;
	if ((dx > width / 2 || dy > height / 2) && dx * dx + dy * dy > 256 * drizzle->area)
		return (struct sky_box){0};
	return (struct sky_box){(int64_t)clamp(low.x - half + 1, 0, width),
	                        (int64_t)clamp(low.y - half + 1, 0, height),
	                        (int64_t)clamp(high.x + half + 1, 0, width),
	                        (int64_t)clamp(high.y + half + 1, 0, height)};
}

static void
drizzle_pixel(const struct sky_drizzle *drizzle, const struct sky_point corners[4], float *value,
              float *variance)
{
	const struct sky_box box = drops_under(drizzle, corners);
	const double drop = drizzle->pixfrac * drizzle->pixfrac;
	double covered = 0, weights = 0, sum = 0;

	for (int64_t y = box.y0; y < box.y1; y++) {
		for (int64_t x = box.x0; x < box.x1; x++) {
			const float pixel = sky_row(drizzle->pixels, y)[x];
			struct sky_point moved[4];

			if (isnan(pixel))
				continue;
			for (int i = 0; i < 4; i++)
				moved[i] = (struct sky_point){corners[i].x - (double)x,
				                              corners[i].y - (double)y};
			const double area = sky_overlap(moved, drizzle->pixfrac);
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

void
sky_drizzle(const struct sky_drizzle *drizzle, const struct sky_block_map corners[4], float *values,
            float *variances)
{
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		struct sky_point quadrilateral[4];

		for (int k = 0; k < 4; k++)
			quadrilateral[k] =
				(struct sky_point){(double)corners[k].x[i] + corners[k].origin_x,
			                           (double)corners[k].y[i] + corners[k].origin_y};
		drizzle_pixel(drizzle, quadrilateral, &values[i], &variances[i]);
	}
}
