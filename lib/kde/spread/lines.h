/*
 * The sweep of one row or column of a plane, in AVX2.  Along a line a quartic is a polynomial in
 * the place, whose five coefficients are added where a span begins and taken away where it ends.
 * U runs along the line and V across it, both from the frame.
 */
#ifndef SLUICE_KDE_SPREAD_LINES_H
#define SLUICE_KDE_SPREAD_LINES_H

#include "kde/spread/crowd.h"

enum { KDE_EDGE_DOUBLES = 8, KDE_SINGLES_SLACK = 12, KDE_ANY_REACH = -1 };

/* The arrays are read up to KDE_SINGLES_SLACK items too far. */
struct kde_singles {
	double *u, *v, *weight;
	int32_t *cell; /* the U of the centre of the point's cell */
};

/* Four lumps: the points of cells, or of strips of cells across the line. */
struct kde_lumps {
	_Alignas(32) double moments[KDE_MOMENTS][4];
	double count[4]; /* above 0 if there are points */
	int32_t cell[4];
};

struct kde_line {
	int length;
	int middle; /* the frame's place on the line */
	double v;
	double radius;
	double least;  /* that a value can be */
	double *edges; /* KDE_EDGE_DOUBLES for length + 4 places; aligned, and 0 between lines */
};

/*
 * Mark the points from <= i < to, at most `reach` to each side of their cells.  KDE_ANY_REACH is
 * faster, and promises that their spans lie wholly on the line.
 */
void kde_line_mark_singles(struct kde_line line, const struct kde_singles *singles, size_t from,
                           size_t to, int reach);

/* Mark up to KDE_SIDE_MAX lumps as far as `reach`, which all their points must cover. */
void kde_line_mark_lumps(struct kde_line line, const struct kde_lumps *lumps, size_t count,
                         int reach);

/* Add what was marked to cells that lie `step` apart, and clear the edges. */
void kde_line_add(struct kde_line line, double *cells, size_t step);

#endif
