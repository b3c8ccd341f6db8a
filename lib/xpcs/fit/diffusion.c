#include "xpcs/fit/diffusion.h"

static const double BOLTZMANN_J_PER_K = 1.380649e-23;

/* Keeps the weight finite when a curve is exact. */
static const double RELATIVE_ERROR_MIN = 1e-12;

/* A power is not that of diffusion if it misses -2 by both of these. */
static const double POWER_SIGMAS = 3, POWER_SLACK = 0.25;

/* Weighted moments of x = ln q and y = ln tau_c, about their means. */
struct moments {
	size_t count;
	double weight, x, y;
	double common_error; /* the mean of those of y */
	double xx, xy, yy;
};

static struct moments
gather(const struct g2_fit *fits, size_t count)
{
	struct moments sums = {0};

	for (const struct g2_fit *fit = fits; fit < fits + count; fit++) {
		const struct g2_at_q at = xpcs_g2_fit_at_q(fit);
		const double x = log(at.q), y = log(at.values[FIT_TAU] * fit->seconds);
		const double relative = at.errors[FIT_TAU] / at.values[FIT_TAU];
		const double weight = pow(fmax(relative, RELATIVE_ERROR_MIN), -2);
		const double dx = x - sums.x, dy = y - sums.y;

		if (!isfinite(x) || !isfinite(y) || !isfinite(relative))
			continue;
		sums.count++;
		sums.weight += weight;
		sums.x += dx * (weight / sums.weight);
		sums.y += dy * (weight / sums.weight);
		sums.common_error += (at.common_error - sums.common_error) * (weight / sums.weight);
		sums.xx += weight * dx * (x - sums.x);
		sums.xy += weight * dx * (y - sums.y);
		sums.yy += weight * dy * (y - sums.y);
	}
	return sums;
}

/* Errors grow if the bins scatter by more than their own errors allow. */
static double
widening(double chi2, double spare)
{
	return spare > 0 ? sqrt(fmax(chi2 / spare, 1)) : 1;
}

static void
fit_power_law(const struct moments *sums, struct diffusion *diffusion)
{
	const double power = sums->xy / sums->xx;
	const double wider = widening(sums->yy - power * sums->xy, (double)sums->count - 2);
	const double amplitude = exp(sums->y - power * sums->x);

	diffusion->power = (struct estimate){power, wider / sqrt(sums->xx)};
	diffusion->amplitude = (struct estimate){
		amplitude,
		amplitude * wider * sqrt(1 / sums->weight + sums->x * sums->x / sums->xx)};
}

struct diffusion
xpcs_diffusion_from_fits(const struct g2_fit *fits, size_t count)
{
	const struct moments sums = gather(fits, count);
	const struct estimate unknown = {NAN, NAN};
	struct diffusion diffusion = {sums.count, unknown, unknown, unknown, NAN};

	if (sums.count == 0)
		return diffusion;

	/* ln D is the mean of -(y + 2 x). */
	const double coefficient = exp(-sums.y - 2 * sums.x) * SQUARE_ANGSTROM_M2;
	const double chi2 = fmax(sums.yy + 4 * sums.xy + 4 * sums.xx, 0),
		     spare = (double)sums.count - 1;

	diffusion.coefficient = (struct estimate){
		coefficient,
		coefficient * hypot(widening(chi2, spare) / sqrt(sums.weight), sums.common_error)};
	diffusion.chi2_reduced = spare > 0 ? chi2 / spare : NAN;
	if (sums.xx > 1e-12 * sums.weight)
		fit_power_law(&sums, &diffusion);
	return diffusion;
}

bool
xpcs_diffusion_is_plausible(const struct diffusion *diffusion)
{
	const double miss = fabs(diffusion->power.value + 2);

	return !(miss > POWER_SLACK && miss > POWER_SIGMAS * diffusion->power.error);
}

double
xpcs_diffusion_time(const struct diffusion *diffusion, double q)
{
	return xpcs_diffusion_is_plausible(diffusion)
	               ? SQUARE_ANGSTROM_M2 / (diffusion->coefficient.value * q * q)
	               : diffusion->amplitude.value * pow(q, diffusion->power.value);
}

struct estimate
xpcs_diffusion_radius(const struct diffusion *diffusion, double temperature_k,
                      double viscosity_pa_s)
{
	const struct estimate coefficient = diffusion->coefficient;
	const double radius =
		BOLTZMANN_J_PER_K * temperature_k / (6 * M_PI * viscosity_pa_s * coefficient.value);

	return (struct estimate){radius, radius * coefficient.error / coefficient.value};
}
