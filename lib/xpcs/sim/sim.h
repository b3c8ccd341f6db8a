/* A simulated run and its q-map.  See xpcs-sim(1). */
#ifndef SLUICE_XPCS_SIM_SIM_H
#define SLUICE_XPCS_SIM_SIM_H

#include "xpcs/qmap/cut.h"
#include "xpcs/sim/encode.h"
#include "xpcs/sim/speckle.h"

struct sim_run {
	struct sim_camera camera;
	struct xpcs_geometry geometry;
	struct xpcs_cut cut;
	uint32_t frames;
	uint64_t seed;
	int threads;

	double occupancy; /* above 0 for uniform photons, and then the rest is not used */
	double photons;   /* the mean count of a pixel that is not behind the beam stop */
	double diffusion; /* square angstroms per second */
	double flow_m_s,
		flow_phi; /* the greatest speed of a shear flow, and its direction in degrees */
	uint32_t speckle_width; /* squares of so many pixels a side share one speckle */
	struct sim_dynamics dynamics;
};

/* The caller frees the map, also after a failure. */
MUST_CHECK int xpcs_sim_make_qmap(const struct sim_run *run, struct xpcs_qmap *qmap,
                                  struct error *err);

/* What each pixel of that map sees, to be freed by the caller. */
MUST_CHECK struct sim_light *xpcs_sim_make_light(const struct sim_run *run,
                                                 const struct xpcs_qmap *qmap, struct error *err);

/* Write all frames.  The bytes do not depend on the number of threads. */
MUST_CHECK int xpcs_sim_record(const struct sim_run *run, const struct xpcs_qmap *qmap,
                               struct output *out, struct error *err);

#endif
