/* Seeded random numbers (SplitMix64) that are the same on every machine. */
#ifndef SLUICE_BASE_RANDOM_H
#define SLUICE_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

struct random {
	uint64_t state; /* any value is a good seed */
};

static inline uint64_t
random_bits(struct random *random)
{
	uint64_t z = random->state += 0x9e3779b97f4a7c15U;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
	z = (z ^ z >> 27) * 0x94d049bb133111ebU;
	return z ^ z >> 31;
}

/* From 0 to limit - 1. */
static inline uint64_t
random_below(struct random *random, uint64_t limit)
{
	return random_bits(random) % limit;
}

/* In [0, 1). */
static inline double
random_uniform(struct random *random)
{
	return (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* Mean 0, variance 1. */
static inline double
random_normal(struct random *random)
{
	const double radius = sqrt(-2 * log(1 - random_uniform(random)));

	return radius * cos(2 * M_PI * random_uniform(random));
}

#endif
