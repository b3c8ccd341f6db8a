/* Sorting doubles, by way of integers that rise as they do. */
#ifndef SLUICE_STAT_SORT_H
#define SLUICE_STAT_SORT_H

#include <stdint.h>
#include <string.h>

#define SORT_SIGN ((uint64_t)1 << 63)

/* Not for NaN.  Both zeros have one key. */
static inline uint64_t
sort_key(double value)
{
	uint64_t bits;

	value += 0.0;
	memcpy(&bits, &value, sizeof bits);
	return bits ^ (-(bits >> 63) | SORT_SIGN);
}

static inline double
sort_value(uint64_t key)
{
	const uint64_t bits = key ^ (((key >> 63) - 1) | SORT_SIGN);
	double value;

	memcpy(&value, &bits, sizeof value);
	return value;
}

/* The key of minus infinity; no key is below it. */
#define SORT_LEAST (((uint64_t)1 << 52) - 1)

enum { SORT_SCRATCH = 1 << 16 };

/* `scratch` has room for SORT_SCRATCH keys, or for `count`. */
void stat_sort_keys(uint64_t *keys, size_t count, uint64_t *scratch);

#endif
