/*
 * Numbers of about 106 bits, as the sum of two doubles.  Sums and means are kept so,
 * because merging takes differences of means, which may agree in all of a double's digits.
 */
#ifndef SLUICE_STAT_WIDE_H
#define SLUICE_STAT_WIDE_H

#include <math.h>
#include <stdint.h>

struct wide {
	double high; /* the nearest double */
	double low;
};

/* a + b, exactly. */
static inline struct wide
wide_of_sum(double a, double b)
{
	const double high = a + b, b_share = high - a;

	return (struct wide){high, (a - (high - b_share)) + (b - b_share)};
}

/* a * b, exactly. */
static inline struct wide
wide_of_product(double a, double b)
{
	return (struct wide){a * b, fma(a, b, -(a * b))};
}

static inline struct wide
wide_add(struct wide a, struct wide b)
{
	const struct wide sum = wide_of_sum(a.high, b.high);

	return wide_of_sum(sum.high, sum.low + (a.low + b.low));
}

/* NaN for a count of 0.  Mere rounding is dropped, so that equal values deviate by exactly 0. */
static inline struct wide
wide_mean(struct wide sum, double n)
{
	const double rough = sum.high / n;
	const struct wide mean = wide_of_sum(rough, (fma(-rough, n, sum.high) + sum.low) / n);

	return (struct wide){mean.high, fabs(mean.low) < 0x1p-90 * fabs(mean.high) ? 0 : mean.low};
}

/* The sum that has the same mean over n.high as this one has over all of n. */
static inline struct wide
wide_for_rounded_count(struct wide sum, struct wide n)
{
	return n.low == 0 ? sum : wide_add(sum, (struct wide){-sum.high / n.high * n.low, 0});
}

static inline double
wide_difference(struct wide a, struct wide b)
{
	return (a.high - b.high) + (a.low - b.low);
}

static inline double
wide_deviation(double value, struct wide mean)
{
	return (value - mean.high) - mean.low;
}

#endif
