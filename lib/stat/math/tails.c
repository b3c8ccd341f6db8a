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
