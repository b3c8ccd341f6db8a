#include "xpcs/fit/model.h"

#include <math.h>

const char *const xpcs_g2_model_names[] = {"single", "stretched", "two-step", NULL};
const char *const xpcs_g2_parameter_names[] = {"contrast", "tau_c",  "baseline",  "exponent",
                                               "fraction", "tau_c2", "exponent2", NULL};

size_t
xpcs_g2_model_size(enum g2_model model)
{
	return model == MODEL_SINGLE      ? FIT_EXPONENT
	       : model == MODEL_STRETCHED ? FIT_FRACTION
	                                  : FIT_PARAMETERS;
}

/* exp(-(delay / tau)^exponent), and its derivatives. */
struct step {
	double value, by_tau, by_exponent;
};

static struct step
step_at(double delay, double tau, double exponent)
{
	const double power = exponent == 1 ? delay / tau : pow(delay / tau, exponent);
	const double value = exp(-power);

	if (value == 0 || power == 0)
		return (struct step){value, 0, 0};
	return (struct step){value, value * power * exponent / tau,
	                     -value * power * log(delay / tau)};
}

double
xpcs_g2_model_value(const double parameters[FIT_PARAMETERS], double delay, double *slopes)
{
	const double fraction = parameters[FIT_FRACTION], contrast = parameters[FIT_CONTRAST];
	const struct step fast = step_at(delay, parameters[FIT_TAU], parameters[FIT_EXPONENT]);
	const struct step slow =
		fraction == 1 ? (struct step){0}
			      : step_at(delay, parameters[FIT_TAU2], parameters[FIT_EXPONENT2]);
	const double g1 = fraction * fast.value + (1 - fraction) * slow.value;
	const double by_g1 = 2 * contrast * g1;

	if (slopes != NULL) {
		slopes[FIT_CONTRAST] = g1 * g1;
		slopes[FIT_TAU] = by_g1 * fraction * fast.by_tau;
		slopes[FIT_BASELINE] = 1;
		slopes[FIT_EXPONENT] = by_g1 * fraction * fast.by_exponent;
		slopes[FIT_FRACTION] = by_g1 * (fast.value - slow.value);
		slopes[FIT_TAU2] = by_g1 * (1 - fraction) * slow.by_tau;
		slopes[FIT_EXPONENT2] = by_g1 * (1 - fraction) * slow.by_exponent;
	}
	return parameters[FIT_BASELINE] + contrast * g1 * g1;
}
