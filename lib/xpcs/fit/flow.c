#include "xpcs/fit/flow.h"

static const double ANGSTROM_M = 1e-10, DEGREE = M_PI / 180;

/* Keeps the weight finite when a curve is exact. */
static const double RELATIVE_ERROR_MIN = 1e-6;

/* Bins whose phi differ by less than this, in degrees, look along one direction. */
static const double APART_MIN = 5;

enum { DIRECTIONS_MIN = 3, DIRECTIONS_TRIED = 180 };

/* The speed along a bin's q, in m/s; false if the bin does not give it. */
static bool
projected_speed(const struct g2_fit *fit, struct estimate *speed)
{
	const struct g2_at_q at = xpcs_g2_fit_at_q(fit);
	const double relative = at.errors[FIT_TAU_FLOW] / at.values[FIT_TAU_FLOW];

	speed->value = 2 * M_PI * ANGSTROM_M / (at.q * at.values[FIT_TAU_FLOW] * fit->seconds);
	speed->error = speed->value * fmax(relative, RELATIVE_ERROR_MIN);
	return fit_has_parameters(fit) && isfinite(speed->value + relative + fit->phi);
}

/* The linear fit that results if the flow is within 90 degrees of `guess`, which sets the signs. */
static struct flow
fit_near(const struct g2_fit *fits, size_t count, double guess)
{
	double xx = 0, xy = 0, yy = 0, xu = 0, yu = 0, uu = 0;
	struct flow flow = {0};
	struct estimate speed;

	for (const struct g2_fit *fit = fits; fit < fits + count; fit++) {
		if (!projected_speed(fit, &speed))
			continue;
		const double x = cos(fit->phi * DEGREE) / speed.error,
			     y = sin(fit->phi * DEGREE) / speed.error;
		const double u =
			copysign(speed.value / speed.error, cos((fit->phi - guess) * DEGREE));

		flow.bins++;
		xx += x * x;
		xy += x * y;
		yy += y * y;
		xu += x * u;
		yu += y * u;
		uu += u * u;
	}
	const double determinant = xx * yy - xy * xy;
	const double vx = (yy * xu - xy * yu) / determinant, vy = (xx * yu - xy * xu) / determinant;
	const double angle = atan2(vy, vx), c = cos(angle), s = sin(angle);

	flow.chi2_reduced = fabs(uu - vx * xu - vy * yu) / ((double)flow.bins - 2);
	const double scale = fmax(flow.chi2_reduced, 1) / determinant;
	flow.speed = (struct estimate){hypot(vx, vy),
	                               sqrt(scale * (yy * c * c - 2 * xy * c * s + xx * s * s))};
	flow.direction =
		(struct estimate){fmod(angle / DEGREE + 180, 180),
	                          sqrt(scale * (yy * s * s + 2 * xy * c * s + xx * c * c)) /
	                                  flow.speed.value / DEGREE};
	return flow;
}

static bool
has_enough_directions(const struct g2_fit *fits, size_t count)
{
	double seen[DIRECTIONS_MIN];
	size_t found = 0;
	struct estimate speed;

	for (size_t i = 0; i < count && found < DIRECTIONS_MIN; i++) {
		bool is_new = projected_speed(&fits[i], &speed);

		for (size_t j = 0; j < found; j++)
			is_new &= fabs(remainder(fits[i].phi - seen[j], 180)) >= APART_MIN;
		if (is_new)
			seen[found++] = fits[i].phi;
	}
	return found == DIRECTIONS_MIN;
}

struct flow
xpcs_flow_from_fits(const struct g2_fit *fits, size_t count)
{
	struct flow best = fit_near(fits, count, 0);

	if (!has_enough_directions(fits, count))
		return (struct flow){best.bins, {NAN, NAN}, {NAN, NAN}, NAN};
	for (int i = 1; i < DIRECTIONS_TRIED; i++) {
		const struct flow flow = fit_near(fits, count, 180.0 * i / DIRECTIONS_TRIED);

		if (flow.chi2_reduced < best.chi2_reduced)
			best = flow;
	}
	return best;
}
