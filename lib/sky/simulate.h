/* Made-up exposures of one field, for trying things out and for benchmarks. */
#ifndef SLUICE_SKY_SIMULATE_H
#define SLUICE_SKY_SIMULATE_H

#include "base/error.h"
#include "sky/numbers.h"

/* The stars and the galaxy depend on the seed alone, so that bands and runs agree. */
struct sky_simulation {
	int64_t size[2];
	int64_t seed;
	int band;      /* 0, 1 or 2 for g, r or i */
	double dither; /* the largest offset of a frame along each axis, in pixels */
	double galaxy; /* its scale length in pixels; 0 for none */
};

extern const char *const SKY_BAND_NAMES[];

/* Write frame `number`, at its own angle, offset and sky, with a few cosmic rays. */
MUST_CHECK int sky_simulate(const struct sky_simulation *simulation, int64_t number,
                            const char *path, struct error *err);

#endif
