/*
 * Sums run in LANES separate totals whatever the vector width, so the compiler may
 * vectorise these plain loops without changing a bit.  Each is also built for AVX2.
 */
#include "stat/math/kernels.h"

#include <string.h>

#include "base/cpu.h"

enum { LANES = 16 };

/* clang-format off */
/* Run the statement for each `i` below `count`, in `lane` i % LANES. */
#define FOR_LANES(count, statement) \
	do { \
		size_t first = 0; \
		for (; first + LANES <= (count); first += LANES) { \
			_Pragma("GCC unroll 1") \
			for (size_t lane = 0, i = first; lane < LANES; lane++, i++) { statement; } \
		} \
		for (size_t lane = 0, i = first; i < (count); lane++, i++) { statement; } \
	} while (0)
/* clang-format on */

ALWAYS_INLINE double
add_lanes(double lanes[LANES])
{
	for (size_t half = LANES / 2; half > 0; half /= 2)
		for (size_t i = 0; i < half; i++)
			lanes[i] += lanes[half + i];
	return lanes[0];
}

ALWAYS_INLINE void
find_finite_loop(const double *values, size_t count, bool *finite)
{
	double zeros[LANES] = {0};

	FOR_LANES(count, zeros[lane] += values[i] * 0);
	*finite = add_lanes(zeros) == 0;
}
VECTORIZED(find_finite, (const double *values, size_t count, bool *finite), (values, count, finite))

bool
stat_all_finite(const double *values, size_t count)
{
	bool finite;

	find_finite(values, count, &finite);
	return finite;
}

ALWAYS_INLINE void
add_exactly(double *high, double *low, double value)
{
	const struct wide sum = wide_of_sum(*high, value);

	*high = sum.high;
	*low += sum.low;
}

ALWAYS_INLINE void
sum_loop(const double *values, size_t count, struct wide *total)
{
	double high[LANES] = {0}, low[LANES] = {0};

	FOR_LANES(count, add_exactly(&high[lane], &low[lane], values[i]));
	for (size_t lane = 1; lane < LANES && lane < count; lane++)
		add_exactly(&high[0], &low[0], high[lane]);
	*total = wide_of_sum(high[0], add_lanes(low));
}
VECTORIZED(sum, (const double *values, size_t count, struct wide *total), (values, count, total))

struct wide
stat_sum(const double *values, size_t count)
{
	struct wide total;

	sum(values, count, &total);
	return total;
}

ALWAYS_INLINE void
dot_loop(const double *a, const double *b, size_t count, double *total)
{
	double sums[LANES] = {0};

	FOR_LANES(count, sums[lane] += a[i] * b[i]);
	*total = add_lanes(sums);
}
VECTORIZED(dot, (const double *a, const double *b, size_t count, double *total),
           (a, b, count, total))

double
stat_dot(const double *a, const double *b, size_t count)
{
	double total;

	dot(a, b, count, &total);
	return total;
}

ALWAYS_INLINE void
extend(double *least, double *most, double low, double high)
{
	*least = low < *least ? low : *least;
	*most = high > *most ? high : *most;
}

ALWAYS_INLINE void
extend_range_loop(const double *values, size_t count, double *range)
{
	double least[LANES], most[LANES];

	for (size_t lane = 0; lane < LANES; lane++) {
		least[lane] = range[0];
		most[lane] = range[1];
	}
	FOR_LANES(count, extend(&least[lane], &most[lane], values[i], values[i]));
	for (size_t lane = 0; lane < LANES && lane < count; lane++)
		extend(&range[0], &range[1], least[lane], most[lane]);
}
VECTORIZED(extend_range, (const double *values, size_t count, double *range),
           (values, count, range))

void
stat_extend_range(const double *values, size_t count, double range[2])
{
	extend_range(values, count, range);
}

ALWAYS_INLINE void
center_loop(const double *values, size_t count, double *deviations, struct wide *total)
{
	sum(values, count, total);
	const struct wide mean = wide_mean(*total, (double)count);
	for (size_t i = 0; i < count; i++)
		deviations[i] = wide_deviation(values[i], mean);
}
VECTORIZED(center, (const double *values, size_t count, double *deviations, struct wide *total),
           (values, count, deviations, total))

struct wide
stat_center(const double *values, size_t count, double *deviations)
{
	struct wide total;

	center(values, count, deviations, &total);
	return total;
}

ALWAYS_INLINE void
add_powers(double sums[3][LANES], size_t lane, double value)
{
	const double square = value * value;

	sums[0][lane] += square;
	sums[1][lane] += square * value;
	sums[2][lane] += square * square;
}

ALWAYS_INLINE void
power_sums_loop(const double *values, size_t count, double *totals)
{
	double sums[3][LANES] = {0};

	FOR_LANES(count, add_powers(sums, lane, values[i]));
	for (size_t power = 0; power < 3; power++)
		totals[power] = add_lanes(sums[power]);
}
VECTORIZED(power_sums, (const double *values, size_t count, double *totals),
           (values, count, totals))

void
stat_power_sums(const double *values, size_t count, double sums[3])
{
	power_sums(values, count, sums);
}
