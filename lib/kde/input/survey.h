/* Where the points lie, apart from a few strays, and how widely they are spread. */
#ifndef SLUICE_KDE_INPUT_SURVEY_H
#define SLUICE_KDE_INPUT_SURVEY_H

#include "kde/input/spool.h"

struct kde_survey {
	/* On the sphere, longitudes run on from the widest gap between points, even past 180. */
	struct kde_extent box;
	double radius; /* by ArcGIS's rule, in the grid's unit; 0 if all weight is in one place */
	double weight, count;     /* the sum of the weights without signs, and of those not 0 */
	double narrowest, widest; /* of the points' own radii */
	struct kde_site
		*sample; /* all points, or as many as are worth looking at; the caller frees it */
	size_t sample_size;
};

/* There must be a point. */
MUST_CHECK int kde_survey(struct kde_spool *spool, bool sphere, struct kde_survey *survey,
                          struct error *err);

/* The points that lie outside the grid, or -1. */
MUST_CHECK int64_t kde_count_outside(struct kde_spool *spool, const struct kde_spec *spec,
                                     struct error *err);

#endif
