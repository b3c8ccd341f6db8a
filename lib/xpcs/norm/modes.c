#include "xpcs/norm/modes.h"

#include <math.h>
#include <string.h>

#include "base/cpu.h"

/*
 * Any direction gives a valid mode, since the next is taken from what is left.  So a fixed
 * number of steps is enough, and unlike an exact solver keeps modes of equal size from swapping.
 */
enum { POWER_STEPS = 64, SOURCES = XPCS_MODE_SOURCES_MAX, AT_ONCE = 32 };

_Static_assert(SOURCES % AT_ONCE == 0, "sums are taken for whole groups of sources");

/* Modes are rounded to one part in this, far below their own noise, to keep tables short. */
static const double PARTS = 1000;

ALWAYS_INLINE void
add_scaled(double *restrict sums, const double *restrict values, double factor, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += factor * values[i];
}

static double
dot(const double *left, const double *right, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += left[i] * right[i];
	return sum;
}

/* The unit vector over the sources along which the deviations are largest, or zeros. */
ALWAYS_INLINE void
find_direction_loop(const double *deviations, size_t lags, size_t sources, bool evenly_spaced,
                    double *direction)
{
	double products[SOURCES][SOURCES] = {{0}}, next[SOURCES] = {0};

	for (size_t lag = 0; lag < lags; lag++) {
		const double *row = deviations + lag * sources;
		const double weight = evenly_spaced ? 1 / ((double)lag + 1) : 1;

		add_scaled(next, row, weight, sources);
		for (size_t i = 0; i < sources; i++)
			add_scaled(products[i], row, weight * row[i], sources);
	}
	for (int step = 0; step < POWER_STEPS; step++) {
		const double length = sqrt(dot(next, next, sources));

		for (size_t i = 0; i < sources; i++)
			direction[i] = length > 0 ? next[i] / length : 0;
		for (size_t first = 0; first < sources; first += AT_ONCE) {
			double sums[AT_ONCE] = {0};

			for (size_t i = 0; i < sources; i++)
				add_scaled(sums, products[i] + first, direction[i], AT_ONCE);
			memcpy(next + first, sums, sizeof sums);
		}
	}
}

VECTORIZED(find_direction,
           (const double *deviations, size_t lags, size_t sources, bool evenly_spaced,
            double *direction),
           (deviations, lags, sources, evenly_spaced, direction))

void
xpcs_find_modes(double *deviations, size_t lags, size_t sources, bool evenly_spaced,
                struct xpcs_modes *modes, size_t stride)
{
	double direction[SOURCES];

	for (size_t i = 0; i < lags * sources; i++)
		deviations[i] = isfinite(deviations[i]) ? deviations[i] : 0;
	for (size_t mode = 0; mode < XPCS_MODES; mode++) {
		find_direction(deviations, lags, sources, evenly_spaced, direction);
		for (size_t lag = 0; lag < lags; lag++) {
			const double value = dot(deviations + lag * sources, direction, sources);

			add_scaled(deviations + lag * sources, direction, -value, sources);
			/* Adding 0 turns -0 into 0. */
			modes[lag * stride].values[mode] = round(value * PARTS) / PARTS + 0.0;
		}
	}
}
