/* Fitting the decay of each bin's g2, and judging whether the numbers mean anything. */
#ifndef SLUICE_XPCS_FIT_DECAY_H
#define SLUICE_XPCS_FIT_DECAY_H

#include <math.h>

#include "xpcs/fit/curves.h"
#include "xpcs/fit/model.h"

struct fit_settings {
	enum g2_model model;
	/* The delays to fit, ends included. */
	double min_lag, max_lag, min_tau, max_tau;
	struct g2_limits limits; /* times are in the unit of g2_delay() */
	bool shared_contrast;    /* between the bins of a segment */
	bool estimates;          /* keep the parameters of unresolved fits */
	bool one_step; /* see struct g2_problem; only for xpcs_g2_fit_in_flow(), which then judges
	                  nothing */
};

#define FIT_DEFAULTS ((struct fit_settings){MODEL_SINGLE, .max_lag = INFINITY, .max_tau = INFINITY})

/* Only the first two come with parameters; xpcs-fit(1) gives the rules. */
enum fit_status {
	FIT_OK,
	FIT_POOR,       /* the points stray from the model; the errors are widened to suit */
	FIT_UNRESOLVED, /* g2 falls, but the data do not fix the parameters */
	FIT_NOISE,      /* no decay stands out from the scatter */
	FIT_EMPTY       /* too few points */
};

extern const char *const xpcs_fit_status_names[];

/* The parameters that hold at one q. */
struct g2_at_q {
	double q;
	/* Errors are NaN where the value is not to be used. */
	double values[FIT_PARAMETERS], errors[FIT_PARAMETERS];
	double common_error; /* of ln tau_c: a further one, by which all bins move together */
};

struct g2_fit {
	int64_t qbin;
	double q, phi;
	enum fit_status status;
	size_t points;
	double chi2_reduced; /* NaN if the points have no errors */
	/* Times are in the unit of g2_delay().  Without parameters or estimates, all are NaN. */
	double values[FIT_PARAMETERS], errors[FIT_PARAMETERS];
	double seconds, frames; /* in one such unit; NaN if unknown */
	int64_t segment;        /* as in struct g2_point */
	double frame;
	bool bounded; /* a parameter ended on one of its bounds */
	/* The same fit, but of the model's mean over the bin's spread of q; q is 0 if that is
	 * unknown. */
	struct g2_at_q at_mean;
};

static inline bool
fit_has_parameters(const struct g2_fit *fit)
{
	return fit->status <= FIT_POOR;
}

/* What D and the speed of a flow are found from. */
struct g2_at_q xpcs_g2_fit_at_q(const struct g2_fit *fit);

/* The q at which free diffusion has the fit's tau_c; the bin's own q if that cannot be had. */
double xpcs_g2_effective_q(const struct g2_fit *fit);

/* Also sets `fit` in each point, to NaN in those outside the range. */
MUST_CHECK int xpcs_g2_fit_curve(struct g2_curve curve, const struct fit_settings *settings,
                                 struct g2_fit *fit, struct error *err);

/*
 * Fit a curve again, with the model's mean over its spreads of q and phi and over the delays of
 * each lag.  `across` is as in struct g2_blur.  The fit starts from *at, which it replaces.
 */
MUST_CHECK int xpcs_g2_fit_in_flow(struct g2_curve curve, const struct fit_settings *settings,
                                   double across, struct g2_at_q *at, struct error *err);

/* The end of the segment that `fits` start with. */
const struct g2_fit *xpcs_g2_segment_end(const struct g2_fit *fits, const struct g2_fit *end);

/* One fit for each of the run's curves, which the caller frees. */
MUST_CHECK struct g2_fit *xpcs_g2_fit_run(const struct g2_run *run,
                                          const struct fit_settings *settings, struct error *err);

#endif
