#include "stat/math/tails.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_errno.h>
#include <math.h>

enum { TERMS = 8 }; /* of either series; on its side of 1, later ones are below rounding */

double
stat_tail_of_chi_square(double statistic, double freedom)
{
	if (isnan(statistic) || !(freedom > 0))
		return NAN;
	gsl_set_error_handler_off(); /* the default one aborts */
	return isinf(statistic) ? 0 : gsl_cdf_chisq_Q(statistic, freedom);
}

double
stat_tail_of_kolmogorov(double statistic)
{
	const double square = statistic * statistic;
	double sum = 0;

	if (statistic <= 0)
		return 1;
	if (statistic < 1) {
		for (int odd = 2 * TERMS - 1; odd > 0; odd -= 2)
			sum += exp(-odd * odd * M_PI * M_PI / (8 * square));
		return 1 - sqrt(2 * M_PI) / statistic * sum;
	}
	for (int j = TERMS; j > 0; j--)
		sum = exp(-2 * j * j * square) - sum;
	return 2 * sum;
}

/*
 * The regularized incomplete beta function, where y is 1 - x, by the continued fraction 8.17.22 of
 * NIST's DLMF.  GSL's t and F tails lose digits, or give up, with many degrees of freedom.
 */
static long double
incomplete_beta(long double a, long double b, long double x, long double y)
{
	enum { STEPS_MAX = 1 << 24 };
	long double fraction = 1, above = 1, below = 0, change = 0;
	int sign;

	for (int step = 1; step < STEPS_MAX && fabsl(change - 1) > 1e-18L; step++) {
		const int m = step / 2;
		const long double term = (step % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) *
		                         x / ((a + step - 1) * (a + step));

		below = 1 / (1 + term * below);
		above = 1 + term / above;
		change = above * below;
		fraction *= change;
	}
	return expl(lgammal_r(a + b, &sign) - lgammal_r(a, &sign) - lgammal_r(b, &sign) +
	            a * (x < y ? logl(x) : log1pl(-y)) + b * (y < x ? logl(y) : log1pl(-x))) /
	       (a * fraction);
}

double
stat_tail_of_f(double statistic, double freedom_above, double freedom_below)
{
	const long double a = freedom_below / 2.0L, b = freedom_above / 2.0L;
	const long double x = a / (a + b * statistic), y = b * statistic / (a + b * statistic);

	if (isnan(statistic) || !(a > 0 && b > 0))
		return NAN;
	if (statistic <= 0 || isinf(statistic))
		return statistic <= 0;
	return (double)(x < (a + 1) / (a + b + 2) ? incomplete_beta(a, b, x, y)
	                                          : 1 - incomplete_beta(b, a, y, x));
}

double
stat_tail_of_t(double statistic, double freedom)
{
	return stat_tail_of_f(statistic * statistic, 1, freedom);
}
