/* To add a kernel, write its shape and its mean, and give it a row of kde_kernels. */
#include "kde/kernel.h"

#include <math.h>

#include "base/buffer.h"
#include "base/cpu.h"

/* The share of a Gaussian's volume within four standard deviations: 1 - exp(-8). */
#define GAUSSIAN_KEPT 0.99966453737209748816

/* Shapes are 1 at the centre.  Beyond the radius they need only be finite. */

ALWAYS_INLINE double
uniform(double u2)
{
	(void)u2;
	return 1;
}

ALWAYS_INLINE double
epanechnikov(double u2)
{
	return fabs(1 - u2);
}

static double
epanechnikov_mean(double u2)
{
	return 1 - u2 / 2;
}

ALWAYS_INLINE double
quartic(double u2)
{
	return (1 - u2) * (1 - u2);
}

static double
quartic_mean(double u2)
{
	return 1 - u2 + u2 * u2 / 3;
}

ALWAYS_INLINE double
triweight(double u2)
{
	return quartic(u2) * epanechnikov(u2);
}

static double
triweight_mean(double u2)
{
	return 1 - u2 * (1.5 - u2 * (1 - u2 / 4));
}

ALWAYS_INLINE double
triangular(double u2)
{
	return fabs(1 - sqrt(u2));
}

static double
triangular_mean(double u2)
{
	return 1 - sqrt(u2) * 2 / 3;
}

/* exp(-8 u^2), as the 16th power of a short series about u^2 = 1/2, which vectors can do. */
ALWAYS_INLINE double
gaussian(double u2)
{
	static const double terms[] = {1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040,
	                               1. / 720,     1. / 120,    1. / 24,    1. / 6,
	                               1. / 2,       1,           1};
	const double z = (0.5 - u2) / 2;
	double value = 1. / 39916800;

	for (size_t i = 0; i < COUNT_OF(terms); i++)
		value = value * z + terms[i];
	for (int i = 0; i < 4; i++)
		value *= value;
	return value * exp(-4);
}

static double
gaussian_mean(double u2)
{
	return u2 > 0 ? -expm1(-8 * u2) / (8 * u2) : 1;
}

/* `value`, or 0 if `keep` is false.  With no branch, so that loops over it are vectorized. */
ALWAYS_INLINE double
kept_if(bool keep, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof bits);
	bits &= -(uint64_t)keep;
	memcpy(&value, &bits, sizeof bits);
	return value;
}

ALWAYS_INLINE void
paint(struct kde_row row, double *restrict cells, double (*shape)(double))
{
	for (int x = 0; x < row.count; x++) {
		const double d2 = row.above + row.squeeze * row.widths[x];

		cells[x] += kept_if(d2 < row.square, row.weight * shape(d2 * row.inverse));
	}
}

#define PAINTER(shape)                                                                             \
	ALWAYS_INLINE void paint_##shape##_loop(const struct kde_row *row)                         \
	{                                                                                          \
		paint(*row, row->cells, shape);                                                    \
	}                                                                                          \
	VECTORIZED(paint_##shape, (const struct kde_row *row), (row))

/* clang-format off */
PAINTER(quartic)
PAINTER(epanechnikov)
PAINTER(triweight)
PAINTER(uniform)
PAINTER(triangular)
PAINTER(gaussian)

const struct kde_kernel kde_kernels[] = {
	{"quartic", 2, 3, quartic, quartic_mean, paint_quartic},
	{"epanechnikov", 1, 2, epanechnikov, epanechnikov_mean, paint_epanechnikov},
	{"triweight", 3, 4, triweight, triweight_mean, paint_triweight},
	{"uniform", 0, 1, uniform, uniform, paint_uniform},
	{"triangular", KDE_NO_POWER, 3, triangular, triangular_mean, paint_triangular},
	{"gaussian", KDE_NO_POWER, 8 / GAUSSIAN_KEPT, gaussian, gaussian_mean, paint_gaussian},
	{0}};
/* clang-format on */

const struct kde_kernel *
kde_kernel_find(const char *name, struct error *err)
{
	struct buffer names = {0};

	for (const struct kde_kernel *kernel = kde_kernels; kernel->name != NULL; kernel++)
		if (strcmp(name, kernel->name) == 0)
			return kernel;
	for (const struct kde_kernel *kernel = kde_kernels; kernel->name != NULL; kernel++)
		buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", kernel->name);
	error_fill(err, ERROR_DATA, "the kernel must be one of %s", buffer_string(&names));
	buffer_free(&names);
	return NULL;
}
