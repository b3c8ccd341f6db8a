/* From the decay times of all bins to a power law in q, a diffusion coefficient and a radius. */
#ifndef SLUICE_XPCS_FIT_DIFFUSION_H
#define SLUICE_XPCS_FIT_DIFFUSION_H

#include "xpcs/fit/decay.h"

#define SQUARE_ANGSTROM_M2 1e-20

/* Both NaN when it cannot be had. */
struct estimate {
	double value, error;
};

struct diffusion {
	size_t bins; /* that have a q and a decay time in seconds */
	/* tau_c = amplitude * q^power, in seconds and 1/angstrom. */
	struct estimate amplitude, power;
	/* 1 / tau_c = D q^2, in m^2/s. */
	struct estimate coefficient;
	double chi2_reduced; /* of that */
};

struct diffusion xpcs_diffusion_from_fits(const struct g2_fit *fits, size_t count);

/* False if the power is clearly not -2, so that the coefficient describes nothing. */
bool xpcs_diffusion_is_plausible(const struct diffusion *diffusion);

/* The decay time in seconds at a q: by D if that is plausible, and else by the power law. */
double xpcs_diffusion_time(const struct diffusion *diffusion, double q);

/* Stokes-Einstein, in metres.  The error is that of the coefficient alone. */
struct estimate xpcs_diffusion_radius(const struct diffusion *diffusion, double temperature_k,
                                      double viscosity_pa_s);

#endif
