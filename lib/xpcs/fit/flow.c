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
	return isfinite(speed->value + relative + fit->phi);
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

/* One bin's fit, as a pass over the bins sees it. */
struct sector {
	struct g2_curve curve;
	struct fit_settings settings;
	struct g2_at_q *at;
	double along,
		across; /* the 1 / tau_flow that the flow gives at its phi, and at right angles */
	double speed_error; /* as a share of the speed */
	double tau;         /* the decay time that all bins together give at its q */
};

typedef int sector_fitter(struct sector sector, struct error *err);

static int
fit_speed(struct sector sector, struct error *err)
{
	return xpcs_g2_fit_in_flow(sector.curve, &sector.settings, sector.across, sector.at, err);
}

/*
 * With its own tau_flow a bin's tau_c is weakly fixed, and the faster it comes out, the more it
 * weighs.  So the flow is held, and tau_c is found by one step from what all bins give.  A second
 * fit finds what the error of the speed does.
 */
static int
fit_decay(struct sector sector, struct error *err)
{
	struct g2_at_q fits[2] = {*sector.at, *sector.at};

	if (!(sector.tau > 0) || sector.settings.limits.of[FIT_TAU].given)
		return 0;
	sector.settings.one_step = true;
	for (int i = 0; i < 2; i++) {
		const double speed = 1 + i * sector.speed_error;

		fits[i].values[FIT_TAU] = sector.tau;
		g2_hold(&sector.settings.limits, FIT_TAU_FLOW, 1 / (speed * sector.along));
		if (xpcs_g2_fit_in_flow(sector.curve, &sector.settings, speed * sector.across,
		                        &fits[i], err) < 0)
			return -1;
	}
	const double shift = log(fits[1].values[FIT_TAU] / fits[0].values[FIT_TAU]);
	sector.at->values[FIT_TAU] = fits[0].values[FIT_TAU];
	sector.at->errors[FIT_TAU] = fits[0].errors[FIT_TAU];
	sector.at->common_error = isfinite(shift) ? shift : 0;
	return 0;
}

/* One pass over the fits of a segment, whose curves follow `curve`.  Returns as xpcs_flow_refine().
 */
static int
refine(const struct g2_run *run, struct g2_curve curve, const struct fit_settings *settings,
       sector_fitter *fitter, struct g2_fit *fits, size_t count, struct error *err)
{
	const struct flow flow = xpcs_flow_from_fits(fits, count);
	const struct diffusion diffusion = xpcs_diffusion_from_fits(fits, count);
	int status = flow.speed.value > 0;

	for (struct g2_fit *fit = fits;
	     flow.speed.value > 0 && fit < fits + count && xpcs_g2_run_next(run, &curve); fit++) {
		const double turn = (fit->phi - flow.direction.value) * DEGREE;
		const double rate =
			fit->at_mean.q * flow.speed.value / ANGSTROM_M * fit->seconds / (2 * M_PI);
		struct sector sector = {curve,
		                        *settings,
		                        &fit->at_mean,
		                        rate * fabs(cos(turn)),
		                        rate * sin(turn),
		                        flow.speed.error / flow.speed.value,
		                        xpcs_diffusion_time(&diffusion, fit->at_mean.q) /
		                                fit->seconds};

		if (!(rate > 0 && fit->at_mean.values[FIT_TAU] > 0))
			continue;
		if (!(curve.points->spread.phi_sd > 0 && sector.along > 0)) {
			status = 0;
			continue;
		}
		if (settings->shared_contrast)
			g2_hold(&sector.settings.limits, FIT_CONTRAST,
			        fit->at_mean.values[FIT_CONTRAST]);
		if (fitter(sector, err) < 0)
			return -1;
	}
	return status;
}

int
xpcs_flow_refine(const struct g2_run *run, const struct fit_settings *settings, struct g2_fit *fits,
                 struct error *err)
{
	static sector_fitter *const passes[] = {fit_speed, fit_decay, fit_decay};
	const struct g2_fit *end = fits + xpcs_g2_run_bin_count(run);
	struct g2_curve curve = {0};
	int all = 1;

	if (g2_is_held(&settings->limits, FIT_TAU_FLOW))
		return 0;
	for (size_t count; fits < end; fits += count) {
		count = (size_t)(xpcs_g2_segment_end(fits, end) - fits);
		for (size_t i = 0; i < COUNT_OF(passes); i++) {
			const int refined =
				refine(run, curve, settings, passes[i], fits, count, err);

			if (refined < 0)
				return -1;
			all &= refined;
		}
		for (size_t i = 0; i < count; i++)
			xpcs_g2_run_next(run, &curve);
	}
	return all;
}
