#include "xpcs/fit/model.h"

#include <math.h>

#include "base/error.h"

const char *const xpcs_g2_model_names[] = {"single", "stretched", "two-step", "flow", NULL};
const char *const xpcs_g2_parameter_names[] = {"contrast",  "tau_c",    "baseline",
                                               "exponent",  "fraction", "tau_c2",
                                               "exponent2", "tau_flow", NULL};

bool
xpcs_g2_model_has(enum g2_model model, size_t parameter)
{
	if (parameter == FIT_TAU_FLOW)
		return model == MODEL_FLOW;
	return parameter <= FIT_BASELINE || model == MODEL_TWO_STEP ||
	       (parameter == FIT_EXPONENT && model == MODEL_STRETCHED);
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

/* The same for sinc(pi delay / tau). */
static struct step
flow_at(double delay, double tau)
{
	const double angle = tau == 0 ? 0 : M_PI * delay / tau;

	if (angle == 0 || isinf(angle))
		return (struct step){angle == 0, 0, 0};
	const double value = sin(angle) / angle;
	return (struct step){value, (value - cos(angle)) / tau, 0};
}

/* One q of a spread, over its mean, and its share of g2. */
struct node {
	double q, share;
};

/* Returns its share of g2 above the baseline, and adds to the slopes of that. */
static double
add_node(const double parameters[FIT_PARAMETERS], double delay, struct node node, double *slopes)
{
	const double fraction = parameters[FIT_FRACTION],
		     contrast = parameters[FIT_CONTRAST] * node.share;
	const double scaled = delay * node.q * node.q;
	const struct step fast = step_at(scaled, parameters[FIT_TAU], parameters[FIT_EXPONENT]);
	const struct step slow =
		fraction == 1 ? (struct step){0}
			      : step_at(scaled, parameters[FIT_TAU2], parameters[FIT_EXPONENT2]);
	const struct step flow = flow_at(delay * node.q, parameters[FIT_TAU_FLOW]);
	const double decay = fraction * fast.value + (1 - fraction) * slow.value;
	const double g1 = decay * flow.value, by_decay = 2 * contrast * g1 * flow.value;

	if (slopes != NULL) {
		slopes[FIT_CONTRAST] += node.share * g1 * g1;
		slopes[FIT_TAU] += by_decay * fraction * fast.by_tau;
		slopes[FIT_EXPONENT] += by_decay * fraction * fast.by_exponent;
		slopes[FIT_FRACTION] += by_decay * (fast.value - slow.value);
		slopes[FIT_TAU2] += by_decay * (1 - fraction) * slow.by_tau;
		slopes[FIT_EXPONENT2] += by_decay * (1 - fraction) * slow.by_exponent;
		slopes[FIT_TAU_FLOW] += 2 * contrast * g1 * decay * flow.by_tau;
	}
	return contrast * g1 * g1;
}

double
xpcs_g2_model_value(const double parameters[FIT_PARAMETERS], double delay, double width,
                    double *slopes)
{
	/* Gauss-Legendre quadrature from -1 to 1, a range whose standard deviation is 1 / sqrt(3).
	 */
	static const struct node rule[] = {{-0.9061798459, 0.1184634425},
	                                   {-0.5384693101, 0.2393143353},
	                                   {0, 0.2844444444},
	                                   {0.5384693101, 0.2393143353},
	                                   {0.9061798459, 0.1184634425}};
	double g2 = parameters[FIT_BASELINE];

	for (size_t i = 0; slopes != NULL && i < FIT_PARAMETERS; i++)
		slopes[i] = i == FIT_BASELINE;
	if (width == 0)
		return g2 + add_node(parameters, delay, (struct node){1, 1}, slopes);
	for (size_t i = 0; i < COUNT_OF(rule); i++)
		g2 += add_node(parameters, delay,
		               (struct node){1 + sqrt(3) * width * rule[i].q, rule[i].share},
		               slopes);
	return g2;
}
