/* From tau_flow in bins of several directions to the speed and the direction of a flow. */
#ifndef SLUICE_XPCS_FIT_FLOW_H
#define SLUICE_XPCS_FIT_FLOW_H

#include "xpcs/fit/diffusion.h"

/* 2 pi / tau_flow = q speed |cos(phi - direction)|.  It takes three directions to fix the two. */
struct flow {
	size_t bins;               /* that have a q, a phi and a tau_flow in seconds */
	struct estimate speed;     /* m/s */
	struct estimate direction; /* degrees, from 0 to 180 */
	double chi2_reduced;
};

struct flow xpcs_flow_from_fits(const struct g2_fit *fits, size_t count);

/*
 * The spread of phi in a sector damps the oscillation, as do the frames that long lags average, and
 * plain fits take that for diffusion.  So once they have given the flow, fit `at_mean` again with
 * both in the model.  Returns 0 if a bin has no phi_sd or a segment no flow, and otherwise 1.
 */
MUST_CHECK int xpcs_flow_refine(const struct g2_run *run, const struct fit_settings *settings,
                                struct g2_fit *fits, struct error *err);

#endif
