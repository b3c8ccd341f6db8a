/*
 * The models of g2, which are all cases of
 *
 *	baseline + contrast * (f exp(-(t / tau_c)^exponent)
 *	                       + (1 - f) exp(-(t / tau_c2)^exponent2))^2
 *
 * with f the fraction.  Those with one step hold f at 1, and the single one its exponent too.
 */
#ifndef SLUICE_XPCS_FIT_MODEL_H
#define SLUICE_XPCS_FIT_MODEL_H

#include <stdbool.h>
#include <stddef.h>

enum g2_model { MODEL_SINGLE, MODEL_STRETCHED, MODEL_TWO_STEP };

/* Each model varies the first so many. */
enum g2_parameter {
	FIT_CONTRAST,
	FIT_TAU,
	FIT_BASELINE,
	FIT_EXPONENT,
	FIT_FRACTION,
	FIT_TAU2,
	FIT_EXPONENT2,
	FIT_PARAMETERS
};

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

size_t xpcs_g2_model_size(enum g2_model model);

/* g2 at a delay; and unless `slopes` is NULL, its derivative by each parameter. */
double xpcs_g2_model_value(const double parameters[FIT_PARAMETERS], double delay, double *slopes);

#endif
