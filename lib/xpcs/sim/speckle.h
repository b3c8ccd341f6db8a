/*
 * Speckle with known dynamics.  Over the pixels of one decay rate R,
 *
 *     g2(t1, t2) = 1 + contrast * exp(-2 * (R * |s(t2) - s(t1)|)^stretch)
 *
 * times sinc^2(F (s(t2) - s(t1)) / 2) in a flow, where s is the sample's own clock, which ageing
 * slows down.  See xpcs-sim(1).
 */
#ifndef SLUICE_XPCS_SIM_SPECKLE_H
#define SLUICE_XPCS_SIM_SPECKLE_H

#include "base/error.h"
#include "xpcs/sim/frame.h"

/* A pixel's field is the sum of so many waves, which allows a contrast up to 1 - 1 / SIM_WAVES. */
enum { SIM_WAVES = 16 };

struct sim_dynamics {
	double contrast;
	double stretch; /* above 0, up to 2 */
	double ageing;  /* the decay time at the end of the run, over that at its start */
};

/* What one pixel sees. */
struct sim_light {
	double photons;   /* the mean count of a frame; 0 for none */
	double rate;      /* R, per frame */
	double flow;      /* F: q . v of the fastest layer, in radians per frame */
	uint32_t speckle; /* pixels of one number see the same waves; 0 for waves of its own */
};

struct sim_speckle;

/* Release it with free(). */
MUST_CHECK struct sim_speckle *xpcs_sim_speckle_new(const struct sim_light *light, size_t pixels,
                                                    uint32_t frames, struct sim_dynamics dynamics,
                                                    uint64_t seed, struct error *err);

/* Fill the frame whose number is set. */
void xpcs_sim_speckle_expose(const struct sim_speckle *speckle, struct sim_frame *frame);

#endif
