# shellcheck shell=bash
# Seeds: two short decays, with and without errors.
awk 'BEGIN {
	print "qbin,q,lag,tau,g2,g2_err"
	for (bin = 1; bin <= 2; bin++)
		for (lag = 1; lag <= 1024; lag *= 2)
			printf "%d,%d,%d,%g,%.3f,0.01\n", bin, bin, lag, lag / 10, 1 + exp(-lag * bin / 30) / 2
}' >weighted
cut -d, -f 1,3,5 weighted >plain
