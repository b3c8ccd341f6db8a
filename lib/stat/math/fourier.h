/* The discrete Fourier transform, in N log N steps for any N. */
#ifndef SLUICE_STAT_MATH_FOURIER_H
#define SLUICE_STAT_MATH_FOURIER_H

#include <complex.h>
#include <stddef.h>

#include "base/error.h"

/* sums[k] becomes the sum over j of values[j] exp(-2 pi i j k / count). */
MUST_CHECK int stat_fourier(const double *values, size_t count, double complex *sums,
                            struct error *err);

#endif
