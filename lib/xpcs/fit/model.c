#include "xpcs/fit/model.h"

#include <math.h>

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

/* A rule of quadrature.  Its nodes have the mean 0 and the variance 1, and their shares the sum 1.
 */
struct rule {
	size_t count;
	double at[5], share[5];
};

static const struct rule POINT = {1, {0}, {1}};

/* Those of Gauss for an even and for a triangular distribution. */
static const struct rule EVEN = {
	5,
	{-1.569549534, -0.9326562033, 0, 0.9326562033, 1.569549534},
	{0.1184634425, 0.2393143353, 0.2844444444, 0.2393143353, 0.1184634425}};
static const struct rule TRIANGLE = {
	3, {-1.549193338, 0, 1.549193338}, {5.0 / 24, 7.0 / 12, 5.0 / 24}};

/* The mean of sinc^2(pi delay / tau) over a sector, and its derivative by the middle's tau. */
static struct step
flow_at(double delay, double tau, struct g2_blur blur)
{
	const struct rule *rule = blur.phi_sd > 0 ? &EVEN : &POINT;
	struct step mean = {0};

	if (tau == 0)
		return (struct step){1};
	for (size_t i = 0; i < rule->count; i++) {
		const double turn = blur.phi_sd * rule->at[i],
			     along = M_PI * delay * cos(turn) / tau;
		const double angle = along + M_PI * delay * sin(turn) * blur.across;

		if (angle == 0) {
			mean.value += rule->share[i];
		} else if (!isinf(angle)) {
			const double sinc = sin(angle) / angle;

			mean.value += rule->share[i] * sinc * sinc;
			mean.by_tau += rule->share[i] * 2 * sinc * (sinc - cos(angle)) *
			               (along / angle) / tau;
		}
	}
	return mean;
}

/* One delay and one q, over its mean, and their share of g2. */
struct node {
	double delay, q, share;
};

/* Returns its share of g2 above the baseline, and adds to the slopes of that. */
static double
add_node(const double parameters[FIT_PARAMETERS], struct node node, struct g2_blur blur,
         double *slopes)
{
	const double fraction = parameters[FIT_FRACTION],
		     contrast = parameters[FIT_CONTRAST] * node.share;
	const double scaled = node.delay * node.q * node.q;
	const struct step fast = step_at(scaled, parameters[FIT_TAU], parameters[FIT_EXPONENT]);
	const struct step slow =
		fraction == 1 ? (struct step){0}
			      : step_at(scaled, parameters[FIT_TAU2], parameters[FIT_EXPONENT2]);
	const struct step flow = flow_at(node.delay * node.q, parameters[FIT_TAU_FLOW], blur);
	const double g1 = fraction * fast.value + (1 - fraction) * slow.value;
	const double by_g1 = 2 * contrast * g1 * flow.value;

	if (slopes != NULL) {
		slopes[FIT_CONTRAST] += node.share * g1 * g1 * flow.value;
		slopes[FIT_TAU] += by_g1 * fraction * fast.by_tau;
		slopes[FIT_EXPONENT] += by_g1 * fraction * fast.by_exponent;
		slopes[FIT_FRACTION] += by_g1 * (fast.value - slow.value);
		slopes[FIT_TAU2] += by_g1 * (1 - fraction) * slow.by_tau;
		slopes[FIT_EXPONENT2] += by_g1 * (1 - fraction) * slow.by_exponent;
		slopes[FIT_TAU_FLOW] += contrast * g1 * g1 * flow.by_tau;
	}
	return contrast * g1 * g1 * flow.value;
}

/* Bend a value of EVEN along a parabola.  That keeps mean and variance, and gives about this skew.
 */
static double
bent(double even, double skew)
{
	const double bend = fmax(fmin(skew / 2.4, 0.6), -0.6);

	return (even + bend * (even * even - 1)) / sqrt(1 + 0.8 * bend * bend);
}

double
xpcs_g2_model_value(const double parameters[FIT_PARAMETERS], double delay, struct g2_blur blur,
                    double *slopes)
{
	const struct rule *by_q = blur.q_sd > 0 ? &EVEN : &POINT,
			  *by_delay = blur.delay_sd > 0 ? &TRIANGLE : &POINT;
	double g2 = parameters[FIT_BASELINE];

	for (size_t i = 0; slopes != NULL && i < FIT_PARAMETERS; i++)
		slopes[i] = i == FIT_BASELINE;
	for (size_t i = 0; i < by_q->count; i++)
		for (size_t j = 0; j < by_delay->count; j++)
			g2 += add_node(parameters,
			               (struct node){delay + blur.delay_sd * by_delay->at[j],
			                             1 + blur.q_sd * bent(by_q->at[i], blur.q_skew),
			                             by_q->share[i] * by_delay->share[j]},
			               blur, slopes);
	return g2;
}
