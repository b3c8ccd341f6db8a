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

#endif
