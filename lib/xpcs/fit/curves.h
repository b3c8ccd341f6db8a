/* The g2 curves of one run, from a table or a result file. */
#ifndef SLUICE_XPCS_FIT_CURVES_H
#define SLUICE_XPCS_FIT_CURVES_H

#include "base/buffer.h"
#include "table/options.h"
#include "xpcs/norm/modes.h"
#include "xpcs/qmap/coordinates.h"

enum { XPCS_POINTS_MAX = 1 << 24 };

/* What a source does not give is NaN; but it gives a lag or a tau. */
struct g2_point {
	int64_t qbin;
	double q, phi;
	double lag, tau; /* in frames, and in seconds */
	double g2, error;
	double fit; /* a model's value */
	struct xpcs_modes modes;
	int64_t segment; /* of time, from 1; 0 for the whole run */
	double frame;    /* where the segment starts */
	struct xpcs_spread spread;
	double along[2]; /* the bin's place on the run's axes */
	double qr; /* the one that is qr, which then takes the place of q in diffusion; else 0 */
};

/* One bin's points in one segment, by rising delay. */
struct g2_curve {
	struct g2_point *points;
	size_t count;
};

/* Points by segment, then by bin, then by delay.  A zeroed struct is empty. */
struct g2_run {
	const char *name;
	struct buffer points;
	enum xpcs_coordinate axes[2]; /* only those past XPCS_PHI count */
};

/* The delay that curves are fitted and drawn against: tau, or else the lag. */
static inline double
g2_delay(const struct g2_point *point)
{
	return point->tau > 0 ? point->tau : point->lag;
}

/* `options` are for a table, and may be NULL.  The run must be freed even after a failure. */
MUST_CHECK int xpcs_g2_run_read(struct g2_run *run, const char *path,
                                const struct table_options *options, struct error *err);

/* Put appended points in order, and refuse a run that is empty or has a point twice. */
MUST_CHECK int xpcs_g2_run_settle(struct g2_run *run, struct error *err);
void xpcs_g2_run_free(struct g2_run *run);

/* Step through the curves; start with a zeroed *curve. */
bool xpcs_g2_run_next(const struct g2_run *run, struct g2_curve *curve);

/* A bin counts once in each segment. */
size_t xpcs_g2_run_bin_count(const struct g2_run *run);

#endif
