/* p-values: the chance of a statistic at least this large.  NaN gives NaN. */
#ifndef SLUICE_STAT_TAILS_H
#define SLUICE_STAT_TAILS_H

double stat_tail_of_chi_square(double statistic, double freedom);
double stat_tail_of_kolmogorov(double statistic);
double stat_tail_of_f(double statistic, double freedom_above, double freedom_below);

/* Two-sided. */
double stat_tail_of_t(double statistic, double freedom);

#endif
