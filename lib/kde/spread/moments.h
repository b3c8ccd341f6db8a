/*
 * Sums over points of weight times products of kde_place numbers, from which the sum of
 * their kernels follows at any cell that they all reach.  A last lane counts the terms.
 */
#ifndef SLUICE_KDE_MOMENTS_H
#define SLUICE_KDE_MOMENTS_H

#include "base/cpu.h"
#include "kde/spread/metric.h"

enum { KDE_LANES_MAX = 24 };

/* The doubles that one set of moments takes for a kernel of this power: whole vectors of 4. */
ALWAYS_INLINE size_t
kde_lanes(int power)
{
	return power < 3 ? 4 * (size_t)power + 4 : KDE_LANES_MAX;
}

/* Products are taken once, in rising order of factors, times the number of their orders. */
ALWAYS_INLINE void
kde_moments_add(double *restrict moments, int power, double weight, struct kde_place place)
{
	const double *p = place.at;
	size_t lane = 0;

	if (power == 0)
		moments[0] += weight;
#pragma GCC unroll 4
	for (int i = 0; i < 4; i++) {
		if (power == 1)
			moments[lane++] += weight * p[i];
#pragma GCC unroll 4
		for (int j = i; j < 4; j++) {
			if (power == 2)
				moments[lane++] += weight * p[i] * (i == j ? 1 : 2) * p[j];
			for (int k = j; power == 3 && k < 4; k++)
				moments[lane++] += weight * p[i] * p[j] * p[k] *
				                   (i == k             ? 1
				                    : i == j || j == k ? 3
				                                       : 6);
		}
	}
}

/* The sum of weight * (radius^2 - distance^2)^power at the cell that has this dual. */
ALWAYS_INLINE double
kde_moments_value(const double *moments, int power, struct kde_place dual)
{
	const double *d = dual.at;
	size_t lane = 0;
	double total = 0;

	if (power == 0)
		return moments[0];
#pragma GCC unroll 4
	for (int i = 0; i < 4; i++) {
		double factor = power == 1 ? moments[lane++] : -0.0;

#pragma GCC unroll 4
		for (int j = i; j < 4; j++) {
			if (power == 2)
				factor += moments[lane++] * d[j];
			for (int k = j; power == 3 && k < 4; k++)
				factor += moments[lane++] * d[j] * d[k];
		}
		total += factor * d[i];
	}
	return total;
}

#endif
