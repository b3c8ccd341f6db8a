#include "xpcs/norm/modes.h"

#include <math.h>
#include <string.h>

#include "base/bounds.h"
#include "base/cpu.h"

/*
 * Any direction gives a valid mode, since the next is taken from what is left.  So a fixed
 * number of steps is enough, and unlike an exact solver keeps modes of equal size from swapping.
 */
enum { POWER_STEPS = 64, SOURCES = XPCS_MODE_SOURCES_MAX, LAGS_AT_ONCE = 16 };

/* Modes are rounded to one part in this, far below their own noise, to keep tables short. */
static const double PARTS = 1000;

ALWAYS_INLINE void
add_scaled(double *restrict sums, const double *restrict values, double factor, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += factor * values[i];
}

/* Add `count` rows of SOURCES values, each times its factor.  The sums stay in registers. */
ALWAYS_INLINE void
add_rows(double *sums, const double *rows, const double *factors, size_t count)
{
	typedef double lanes __attribute__((vector_size(32), aligned(8), may_alias));
	lanes own[SOURCES / 4];

	for (size_t i = 0; i < SOURCES / 4; i++)
		own[i] = ((const lanes *)sums)[i];
	for (size_t row = 0; row < count; row++)
		for (size_t i = 0; i < SOURCES / 4; i++)
			own[i] += factors[row] * ((const lanes *)(rows + row * SOURCES))[i];
	for (size_t i = 0; i < SOURCES / 4; i++)
		((lanes *)sums)[i] = own[i];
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

	for (size_t first = 0; first < lags; first += LAGS_AT_ONCE) {
		const size_t count = size_min(lags - first, LAGS_AT_ONCE);
		double rows[LAGS_AT_ONCE][SOURCES] = {{0}}, weighted[SOURCES][LAGS_AT_ONCE];

		for (size_t lag = 0; lag < count; lag++) {
			const double weight = evenly_spaced ? 1 / ((double)(first + lag) + 1) : 1;

			memcpy(rows[lag], deviations + (first + lag) * sources,
			       sources * sizeof **rows);
			add_scaled(next, rows[lag], weight, SOURCES);
			for (size_t i = 0; i < sources; i++)
				weighted[i][lag] = weight * rows[lag][i];
		}
		for (size_t i = 0; i < sources; i++)
			add_rows(products[i], rows[0], weighted[i], count);
	}
	for (int step = 0; step < POWER_STEPS; step++) {
		const double length = sqrt(dot(next, next, sources)),
			     scale = length > 0 ? 1 / length : 0;

		for (size_t i = 0; i < SOURCES; i++)
			direction[i] = next[i] * scale;
		memset(next, 0, sizeof next);
		add_rows(next, products[0], direction, sources);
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
