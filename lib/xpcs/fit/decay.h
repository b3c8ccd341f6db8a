/* Fitting the decay of each bin's g2, and judging whether the numbers mean anything. */
#ifndef SLUICE_XPCS_FIT_DECAY_H
#define SLUICE_XPCS_FIT_DECAY_H

#include <math.h>

#include "xpcs/fit/curves.h"
#include "xpcs/fit/model.h"

struct fit_settings {
	enum g2_model model;
	double baseline; /* held at this value, unless it is NaN */
	/* The delays to fit, ends included. */
	double min_lag, max_lag, min_tau, max_tau;
};

#define FIT_DEFAULTS ((struct fit_settings){MODEL_SINGLE, NAN, 0, INFINITY, 0, INFINITY})

/* Only the first two come with parameters; xpcs-fit(1) gives the rules. */
enum fit_status {
	FIT_OK,
	FIT_POOR,       /* the points stray from the model; the errors are widened to suit */
	FIT_UNRESOLVED, /* g2 falls, but the data do not fix the parameters */
	FIT_NOISE,      /* no decay stands out from the scatter */
	FIT_EMPTY       /* too few points */
};

extern const char *const xpcs_fit_status_names[];

struct g2_fit {
	int64_t qbin;
	double q, phi;
	enum fit_status status;
	size_t points;
	double chi2_reduced; /* NaN if the points have no errors */
	/* Times are in the unit of g2_delay().  All are NaN for a status without parameters. */
	double values[FIT_PARAMETERS], errors[FIT_PARAMETERS];
	double seconds, frames; /* in one such unit; NaN if unknown */
};

static inline bool
fit_has_parameters(const struct g2_fit *fit)
{
	return fit->status <= FIT_POOR;
}

/* Also sets `fit` in each point, to NaN in those outside the range. */
MUST_CHECK int xpcs_g2_fit_curve(struct g2_curve curve, const struct fit_settings *settings,
                                 struct g2_fit *fit, struct error *err);

/* One fit for each of the run's bins, which the caller frees. */
MUST_CHECK struct g2_fit *xpcs_g2_fit_run(const struct g2_run *run,
                                          const struct fit_settings *settings, struct error *err);

#endif
