/* One simulated frame: the pixels that saw photons, in rising order. */
#ifndef SLUICE_XPCS_SIM_FRAME_H
#define SLUICE_XPCS_SIM_FRAME_H

#include "base/random.h"

#include <stddef.h>

/* The most that a 12-bit counter holds short of 4095, which reads as a stuck pixel. */
enum { SIM_COUNT_MAX = 4094 };

struct sim_frame {
	uint32_t number;  /* from 0 */
	size_t events;    /* the arrays have room for every pixel of the detector */
	uint32_t *pixels; /* row * cols + col */
	uint16_t *counts; /* from 1 to SIM_COUNT_MAX */
};

/* Each frame has random numbers of its own, so frames can be made in any order. */
static inline struct random
sim_frame_random(uint64_t seed, uint32_t number)
{
	struct random run = {seed};
	struct random frame = {random_bits(&run) ^ number};

	return (struct random){random_bits(&frame)};
}

#endif
