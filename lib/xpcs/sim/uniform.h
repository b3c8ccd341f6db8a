/* Frames without dynamics: every pixel of every frame is an independent Poisson count. */
#ifndef SLUICE_XPCS_SIM_UNIFORM_H
#define SLUICE_XPCS_SIM_UNIFORM_H

#include "xpcs/sim/frame.h"

enum { SIM_QUANTILE_BITS = 14, SIM_QUANTILES = 1 << SIM_QUANTILE_BITS };

struct sim_uniform {
	uint64_t seed;
	size_t pixels;
	double photons;                 /* the mean count */
	uint16_t gaps[SIM_QUANTILES];   /* empty pixels before an event, if they are few */
	uint16_t counts[SIM_QUANTILES]; /* of a pixel that is not empty */
};

/* `occupancy`, the chance that a pixel is not empty, lies strictly between 0 and 1. */
void xpcs_sim_uniform_start(struct sim_uniform *uniform, size_t pixels, double occupancy,
                            uint64_t seed);

/* Fill the frame whose number is set. */
void xpcs_sim_uniform_expose(const struct sim_uniform *uniform, struct sim_frame *frame);

#endif
