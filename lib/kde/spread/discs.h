/*
 * Discs that carry moments, and the sweep that adds them to a patch.  In each row a
 * disc's moments are added where it begins and taken away where it ends; a running sum
 * along the row then holds the moments of all discs that cover a cell.
 */
#ifndef SLUICE_KDE_DISCS_H
#define SLUICE_KDE_DISCS_H

#include "kde/spread/job.h"

enum { KDE_DISCS_MAX = 1 << 14 };

/* Both lists are in the order of the square's rows; `*_start` says where each row begins. */
struct kde_discs {
	int rows;  /* of the square, so far */
	int slack; /* how many rows below its own a disc's centre may lie */

	/* Discs of the full radius, centred anywhere. */
	size_t count;
	size_t start[KDE_SIDE_MAX + 2];
	double *x, *chord, *cosine; /* the last two are the arc down from the frame */
	double *secant;             /* of the latitude */
	double *moments;

	/* The insides of the rims of crowded cells. */
	size_t cell_count;
	size_t cell_start[KDE_SIDE_MAX + 2];
	int32_t *cell_x;
	double *cell_moments;
	int32_t *inner; /* from kde_rim_find(), for each row of the square */

	double *edges; /* moments for each column of the patch, and one more; all 0 between rows */
	int32_t *first, *end;
};

void kde_discs_sweep(const struct kde_discs *discs, const struct kde_job *job);

#endif
