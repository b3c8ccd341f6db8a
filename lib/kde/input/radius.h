/* Radii that come from the density itself.  See sluice-kde(7). */
#ifndef SLUICE_KDE_INPUT_RADIUS_H
#define SLUICE_KDE_INPUT_RADIUS_H

#include "kde/geo/tree.h"
#include "kde/input/survey.h"

/* The radius with which the other points predict each point best, for a sample of `count`. */
MUST_CHECK int kde_cross_validate(const struct kde_spec *spec, const struct kde_survey *survey,
                                  uint64_t count, int threads, double *radius, struct error *err);

/* A first density, by which Abramson's rule gives each point its radius.  A zeroed struct is empty.
 */
struct kde_pilot {
	struct kde_tree *tree;
	double radius;
	double widest;  /* that it may give */
	double typical; /* the geometric mean of its sums at the points */
};

/* Also sets the narrowest and the widest radius of the survey. */
MUST_CHECK int kde_pilot_create(struct kde_pilot *pilot, const struct kde_spec *spec,
                                struct kde_survey *survey, int threads, struct error *err);
double kde_pilot_radius(const struct kde_pilot *pilot, struct kde_xy place);

#endif
