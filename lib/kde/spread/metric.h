/*
 * Distances in cells, by one set of formulas for the sphere and for the plane, which
 * is the sphere with a step of 0.  Cell centres have whole coordinates; y runs south.
 * A distance is a chord, whose square is
 *
 *	chord(dy)^2 + cos(latitude 1) cos(latitude 2) chord(dx)^2.
 */
#ifndef SLUICE_KDE_METRIC_H
#define SLUICE_KDE_METRIC_H

#include <math.h>

#include "kde/spec.h"

struct kde_metric {
	double step;     /* radians in a cell */
	double period;   /* cells round the Earth */
	double latitude; /* of row 0, in radians */
	double reach;    /* the radius along the surface */
	double radius;   /* the same as a chord */
};

/* A point as the spreading sees it, in cells. */
struct kde_point {
	double x, y, weight;
};

/* For cells of a given side, whose row 0 is the equator; and for those of a grid. */
struct kde_metric kde_metric_in(bool sphere, double cell, double radius);
struct kde_metric kde_metric_of(const struct kde_spec *spec);

/* The same metric with another reach. */
struct kde_metric kde_metric_reaching(struct kde_metric metric, double reach);

/* An arc of any number of cells: its chord, and the cosine of half its angle. */
struct kde_arc {
	double chord, cosine;
};

static inline struct kde_arc
kde_arc_of(const struct kde_metric *metric, double cells)
{
	if (metric->step == 0)
		return (struct kde_arc){cells, 1};
	const double half = cells * metric->step / 2, h = half * half;
	if (h > 1e-3)
		return (struct kde_arc){cells * (sin(half) / half), cos(half)};
	return (struct kde_arc){
		cells * (1 + h * (-1. / 6 + h * (1. / 120 + h * (-1. / 5040)))),
		1 + h * (-1. / 2 + h * (1. / 24 + h * (-1. / 720 + h * (1. / 40320))))};
}

/* The chord of the difference of two arcs. */
static inline double
kde_chord_between(struct kde_arc a, struct kde_arc b)
{
	return a.chord * b.cosine - a.cosine * b.chord;
}

/* An origin near the points, so that sums of powers of coordinates keep their digits. */
struct kde_frame {
	double x, y;
	double cosine, sine; /* of its latitude */
};

struct kde_frame kde_frame_at(const struct kde_metric *metric, double x, double y);

/* The cosine of the latitude `down` from the origin; above 0 even at a pole. */
static inline double
kde_cosine(const struct kde_metric *metric, const struct kde_frame *frame, struct kde_arc down)
{
	const double angle = down.chord * metric->step;
	const double cosine =
		frame->cosine * (1 - angle * angle / 2) + frame->sine * angle * down.cosine;

	return cosine > 1e-30 ? cosine : 1e-30;
}

/*
 * A place seen from a frame, as (1, east, south, squared distance) in the plane that
 * touches the sphere there.  For a point p and a cell c,
 *
 *	radius^2 - distance(p, c)^2 = kde_dual(c) . kde_place(p),
 *
 * so a polynomial kernel is linear in the products of a point's four numbers.
 */
struct kde_place {
	double at[4];
};

static inline struct kde_place
kde_place_of(const struct kde_metric *metric, const struct kde_frame *frame, struct kde_arc across,
             struct kde_arc down, double cosine)
{
	const double wide = cosine * across.chord * across.chord;

	return (struct kde_place){{1, cosine * across.chord * across.cosine,
	                           down.chord * down.cosine - frame->sine * metric->step / 2 * wide,
	                           down.chord * down.chord + frame->cosine * wide}};
}

static inline struct kde_place
kde_locate(const struct kde_metric *metric, const struct kde_frame *frame, double x, double y)
{
	const double dx = x - frame->x, dy = y - frame->y;

	if (metric->step == 0)
		return (struct kde_place){{1, dx, dy, dx * dx + dy * dy}};
	const struct kde_arc down = kde_arc_of(metric, dy);
	return kde_place_of(metric, frame, kde_arc_of(metric, dx), down,
	                    kde_cosine(metric, frame, down));
}

static inline struct kde_place
kde_dual(const struct kde_metric *metric, struct kde_place cell)
{
	return (struct kde_place){{metric->radius * metric->radius - cell.at[3], 2 * cell.at[1],
	                           2 * cell.at[2],
	                           metric->step * metric->step / 2 * cell.at[3] - 1}};
}

/* The cells that a chord of this square spans along a circle; INFINITY if it cannot fit. */
static inline double
kde_cells_of_chord(const struct kde_metric *metric, double square)
{
	const double chord = sqrt(square), sine = chord * metric->step / 2;

	return sine == 0 ? chord : sine >= 1 ? INFINITY : chord * (asin(sine) / sine);
}

/* The most columns that a radius spans from a place in the rows `top` to `bottom`; or INFINITY. */
double kde_reach_across(const struct kde_metric *metric, double top, double bottom);

/* The farthest that a point can be from the middle of a square block whose middle has this cosine.
 */
double kde_block_spread(const struct kde_metric *metric, double side, double cosine);

#endif
