/* What the user asks of a plan, and the steps that make one. */
#ifndef SLUICE_SKY_PLAN_REQUEST_H
#define SLUICE_SKY_PLAN_REQUEST_H

#include "sky/plan/plan.h"

/* The projections that a grid can be asked for in; ends with NULL. */
extern const char *const SKY_PROJECTION_NAMES[];

/* What a zero point is the magnitude of: a total of 1 in the image, or of 1 a second. */
enum sky_basis { SKY_PER_IMAGE, SKY_PER_SECOND };

struct sky_request {
	struct sky_job job; /* its numbers; the texts are ignored */
	struct sky_grid_request grid;
	const char *only, *history;
	const char *table; /* of inputs, beside the operands; may be NULL */

	struct sky_suffixes suffixes;
	const char *weight_extension, *mask_extension; /* EXTNAMEs in the image's own file */
	bool no_mask;
	int weight_type; /* enum sky_map_type, or SKY_AUTOMATIC */
	bool absolute_weights;

	double zero_point; /* NaN for none */
	const char *zero_point_card;
	int zero_point_basis;        /* enum sky_basis, or SKY_AUTOMATIC */
	bool has_listed_zero_points; /* set while the plan is made */
	const char *keep_cards;      /* keys with commas between; may be NULL */
	double multiplier;           /* of all values, last */
	enum sky_conserved conserved;
	bool mix_filters, mix_units, restack;

	size_t files; /* of images; set while the plan is made */
	int threads;
};

struct sky_request sky_request_defaults(void);

/*
 * Plan from headers alone, so that the stars and the planes of SKY_MATCH remain to be solved.
 * *plan must be zeroed, and freed even after a failure.
 */
MUST_CHECK int sky_plan_make(struct sky_plan *plan, struct paths operands,
                             const struct sky_request *request, struct error *err);

/* Its first step: find the images, with their maps and flux scales. */
MUST_CHECK int sky_survey(struct sky_plan *plan, struct paths operands,
                          const struct sky_request *request, struct error *err);

/* Its second step: set the WCS and the size of the grid. */
MUST_CHECK int sky_lay_out(struct sky_plan *plan, const struct sky_grid_request *request,
                           struct error *err);

/* That step and the rest, once the images are where they belong. */
MUST_CHECK int sky_plan_complete(struct sky_plan *plan, const struct sky_grid_request *request,
                                 int threads, struct error *err);

/* Write a table of which image touches which tile. */
MUST_CHECK int sky_plan_list(const struct sky_plan *plan, const char *path, struct error *err);

#endif
