/* Small pieces of arithmetic that the whole family shares. */
#ifndef SLUICE_SKY_NUMBERS_H
#define SLUICE_SKY_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bounds.h"

#define SKY_DEGREE (M_PI / 180)
#define SKY_ARCSECOND (SKY_DEGREE / 3600)

/* The pixels with x0 <= x < x1 and y0 <= y < y1, counted from 0. */
struct sky_box {
	int64_t x0, y0, x1, y1;
};

static inline bool
sky_box_is_empty(struct sky_box box)
{
	return box.x0 >= box.x1 || box.y0 >= box.y1;
}

static inline struct sky_box
sky_box_meet(struct sky_box a, struct sky_box b)
{
	return (struct sky_box){int_max(a.x0, b.x0), int_max(a.y0, b.y0), int_min(a.x1, b.x1),
	                        int_min(a.y1, b.y1)};
}

static inline bool
sky_boxes_overlap(struct sky_box a, struct sky_box b)
{
	return !sky_box_is_empty(sky_box_meet(a, b));
}

/* The least box that holds both. */
struct sky_box sky_box_join(struct sky_box a, struct sky_box b);

/* Sorts the values, of which none may be NaN.  NaN if there are none. */
double sky_median(double *values, size_t count);

/* A plane a + b x + c y, fitted by least squares.  A zeroed struct has no points. */
struct sky_plane_fit {
	double normal[3][3], right[3];
};

void sky_plane_add_weighted(struct sky_plane_fit *fit, double x, double y, double value,
                            double weight);

static inline void
sky_plane_add(struct sky_plane_fit *fit, double x, double y, double value)
{
	sky_plane_add_weighted(fit, x, y, value, 1);
}

/* A slope that the points do not determine comes out as 0, if x and y are centred on them. */
void sky_plane_solve(const struct sky_plane_fit *fit, double plane[3]);

#endif
