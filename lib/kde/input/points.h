/* The rows of a source as sites, in the coordinates of the grid. */
#ifndef SLUICE_KDE_INPUT_POINTS_H
#define SLUICE_KDE_INPUT_POINTS_H

#include "kde/geo/area.h"
#include "kde/input/counts.h"
#include "kde/input/source.h"
#include "kde/sums/bands.h"

/* Where sites go: each lot to `prepare` in any thread, then to `accept` in order. */
struct kde_sink {
	int (*prepare)(void *context, int worker, const struct kde_site *sites, size_t count,
	               struct error *err);
	int (*accept)(void *context, int worker, struct error *err);
	void *context;
};

struct kde_reading {
	const struct kde_spec *spec;
	const struct kde_area *area; /* what lies outside it is left out; may be NULL */
	struct kde_bands *bands;     /* gains the groups */
	uint32_t band;               /* of sites that have no group */
	double radius_unit;          /* what a radius of 1 in the column stands for */
	bool vertices;               /* give a line as its vertices, which share its weight */
	bool every_row;              /* keep points with no coordinates, as NaN */
	int threads;
	struct part part;
};

/* Adds to `counts`. */
MUST_CHECK int kde_points_read(struct kde_source *source, const struct kde_reading *reading,
                               struct kde_sink sink, struct kde_counts *counts, struct error *err);

#endif
