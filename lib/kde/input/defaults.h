/* A radius, a cell and an extent that suit the points, by the rules of sluice-kde(7). */
#ifndef SLUICE_KDE_INPUT_DEFAULTS_H
#define SLUICE_KDE_INPUT_DEFAULTS_H

#include "kde/input/radius.h"

struct kde_choice {
	const struct kde_request *request;
	const struct kde_area *area; /* or NULL */
	struct kde_spool *spool;     /* NULL unless kde_needs_points() */
	int64_t lines;               /* whose vertices the spool holds */
	int threads;
	struct buffer *options;  /* gains what was chosen, as " --radius 2km ..." */
	struct kde_pilot *pilot; /* is filled for an adaptive radius */
};

/* Whether the points must be seen before they can be spread. */
bool kde_needs_points(const struct kde_request *request, const struct kde_spec *spec);

/* Fill in what the spec lacks, with numbers short enough to type again. */
MUST_CHECK int kde_choose_defaults(struct kde_spec *spec, const struct kde_choice *choice,
                                   struct error *err);

#endif
