/*
 * GSL's transform is quadratic in the prime factors of its length.  So the transform is written
 * as a convolution with a chirp (Bluestein's method), whose length is a power of 2.
 */
#include "stat/math/fourier.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_fft_complex.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* Replace `a` by its circular convolution with `b`, which is destroyed. */
static int
convolve(double complex *a, double complex *b, size_t size, struct error *err)
{
	gsl_set_error_handler_off(); /* the default one aborts */
	gsl_fft_complex_wavetable *waves = gsl_fft_complex_wavetable_alloc(size);
	gsl_fft_complex_workspace *room = gsl_fft_complex_workspace_alloc(size);
	const bool ready = waves != NULL && room != NULL;

	if (ready) {
		gsl_fft_complex_forward((double *)a, 1, size, waves, room);
		gsl_fft_complex_forward((double *)b, 1, size, waves, room);
		for (size_t i = 0; i < size; i++)
			a[i] *= b[i];
		gsl_fft_complex_inverse((double *)a, 1, size, waves, room);
	}
	gsl_fft_complex_wavetable_free(waves);
	gsl_fft_complex_workspace_free(room);
	return ready ? 0 : error_memory(err);
}

int
stat_fourier(const double *values, size_t count, double complex *sums, struct error *err)
{
	size_t size = 2;

	while (size < 2 * count)
		size *= 2;
	double complex *signal = memory_zeros(2 * size, sizeof *signal, err);
	if (signal == NULL)
		return -1;
	double complex *chirp = signal + size;
	for (size_t j = 0; j < count; j++) {
		sums[j] = cexp(-I * M_PI * (double)(j * j % (2 * count)) / (double)count);
		signal[j] = values[j] * sums[j];
		chirp[j] = chirp[(size - j) % size] = conj(sums[j]);
	}
	const int status = convolve(signal, chirp, size, err);
	for (size_t k = 0; k < count; k++) {
		sums[k] *= signal[k];
		if (k == 0 || 2 * k == count) /* these are real, but for rounding */
			sums[k] = creal(sums[k]);
	}
	free(signal);
	return status;
}
