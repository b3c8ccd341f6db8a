/*
 * The sweep of one row or column of a plane, in AVX2.  Along a line a quartic is a polynomial in
 * the place, whose five coefficients are added where a span begins and taken away where it ends.
 * U runs along the line and V across it, both from the frame.
 */
#ifndef SLUICE_KDE_SPREAD_LINES_H
#define SLUICE_KDE_SPREAD_LINES_H

#include "kde/spread/crowd.h"

/* The arrays of these two lists may be read three items past the last. */
struct kde_singles {
	double *u, *v, *weight;
	double *cell; /* the U of the centre of the point's cell */
};

/* The moments of cells, or of strips of cells across the line. */
struct kde_lumps {
	double *moments[KDE_MOMENTS];
	double *cell;
	double *count; /* above 0 if there are points */
};

struct kde_line {
	int length;
	double middle; /* the frame's place on the line */
	double v;
	double radius;
	double least; /* that a value can be */
	double *edges; /* aligned, and all 0 between lines */
};

/* The doubles that the edges of a line take. */
static inline size_t
kde_line_edges(int length)
{
	return 6 * ((size_t)length + 4);
}

/* Mark the points from <= i < to, at most `reach` to each side of their cells. */
void kde_line_mark_singles(const struct kde_line *line, const struct kde_singles *singles,
                           size_t from, size_t to, double reach);

/* The same for lumps, all of whose points must reach so far. */
void kde_line_mark_lumps(const struct kde_line *line, const struct kde_lumps *lumps, size_t from,
                         size_t to, double reach);

/* Add what was marked to cells that lie `step` apart, and clear the edges. */
void kde_line_add(const struct kde_line *line, double *cells, size_t step);

#endif
