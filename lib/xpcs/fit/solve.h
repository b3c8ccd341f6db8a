/* Weighted least squares for the models of g2, through GSL. */
#ifndef SLUICE_XPCS_FIT_SOLVE_H
#define SLUICE_XPCS_FIT_SOLVE_H

#include "base/error.h"
#include "xpcs/fit/model.h"
#include "xpcs/norm/modes.h"

struct g2_sample {
	double delay, g2, sigma;
	struct g2_blur blur;
	struct xpcs_modes modes; /* zeros for an error that is independent of the others */
};

struct g2_problem {
	const struct g2_sample *samples; /* by rising delay; more than the free parameters */
	size_t count;
	enum g2_model model;
	struct g2_limits limits;
	const double
		*start; /* all parameters; if NULL, they come from a search over all decay times */
	/* Take one step of Gauss and Newton.  The errors are then those at the start, as shares of
	 * the values. */
	bool one_step;
};

struct g2_solution {
	bool converged;
	double chi2;
	struct g2_limits held; /* those of the problem, and the parameters that ended on a bound */
	double values[FIT_PARAMETERS];
	/* From the sigmas and modes.  Infinite if the data do not fix the parameter. */
	double errors[FIT_PARAMETERS];
	/* From the residuals, which holds even if the sigmas are wrong (the HC3 sandwich). */
	double scatter_errors[FIT_PARAMETERS];
};

size_t xpcs_g2_free_parameters(const struct g2_problem *problem);

/* Fails only for lack of memory. */
MUST_CHECK int xpcs_g2_solve(const struct g2_problem *problem, struct g2_solution *solution,
                             struct error *err);

#endif
