/*
 * The models of g2, which are all cases of
 *
 *	baseline + contrast * (f exp(-(t / tau_c)^exponent)
 *	                       + (1 - f) exp(-(t / tau_c2)^exponent2))^2 sinc^2(pi t / tau_flow)
 *
 * with f the fraction.  Those with one step hold f at 1, and all but the stretched one its exponent
 * too.  A tau_flow of 0 stands for no flow.
 */
#ifndef SLUICE_XPCS_FIT_MODEL_H
#define SLUICE_XPCS_FIT_MODEL_H

#include <stdbool.h>
#include <stddef.h>

enum g2_model { MODEL_SINGLE, MODEL_STRETCHED, MODEL_TWO_STEP, MODEL_FLOW };

enum g2_parameter {
	FIT_CONTRAST,
	FIT_TAU,
	FIT_BASELINE,
	FIT_EXPONENT,
	FIT_FRACTION,
	FIT_TAU2,
	FIT_EXPONENT2,
	FIT_TAU_FLOW,
	FIT_PARAMETERS
};

static inline bool
g2_is_time(size_t parameter)
{
	return parameter == FIT_TAU || parameter == FIT_TAU2 || parameter == FIT_TAU_FLOW;
}

/* The range that the user allows a parameter.  If its ends are equal, the parameter is held. */
struct g2_limit {
	bool given;
	double low, high;
};

struct g2_limits {
	struct g2_limit of[FIT_PARAMETERS];
};

static inline bool
g2_is_held(const struct g2_limits *limits, size_t parameter)
{
	return limits->of[parameter].given &&
	       limits->of[parameter].low == limits->of[parameter].high;
}

static inline void
g2_hold(struct g2_limits *limits, size_t parameter, double value)
{
	limits->of[parameter] = (struct g2_limit){true, value, value};
}

/* In the order of the enums, ending with NULL. */
extern const char *const xpcs_g2_model_names[];
extern const char *const xpcs_g2_parameter_names[];

bool xpcs_g2_model_has(enum g2_model model, size_t parameter);

/* What a point of g2 is a mean over.  Zeros stand for one q, one phi and one delay. */
struct g2_blur {
	/*
	 * The standard deviation of q, as a share of its mean, and its skewness.  The times are
	 * those at the mean; decay times go as q^-2, and tau_flow as q^-1.
	 */
	double q_sd, q_skew;
	double phi_sd;   /* of an even spread, in radians */
	double across;   /* 1 / tau_flow at right angles to the mean phi */
	double delay_sd; /* of the triangle of delays that a multi-tau lag takes in */
};

/* g2 at a delay; and unless `slopes` is NULL, its derivative by each parameter. */
double xpcs_g2_model_value(const double parameters[FIT_PARAMETERS], double delay,
                           struct g2_blur blur, double *slopes);

#endif
