/* Averaging repeated runs of one sample, without those that stand out. */
#ifndef SLUICE_XPCS_FIT_REPEATS_H
#define SLUICE_XPCS_FIT_REPEATS_H

#include "xpcs/fit/curves.h"

struct repeat_rules {
	/* Reject a run whose distance is over this; infinite to reject none. */
	double distance_max;
	/* Reject a run whose tail is outside these. */
	double tail_low, tail_high;
	int64_t tail_bin; /* 0 for the first */
};

struct repeat_verdict {
	/*
	 * The mean of |g2 - median of the runs| / median error, over that of the median run:
	 * near 1 for an ordinary run.  NaN with fewer than three runs.
	 */
	double distance;
	double sigmas; /* that mean itself; NaN without errors */
	double tail;   /* the mean of the last three points of one bin */
	bool kept;
};

/* Fill in a verdict for each run.  The runs must have the same bins and delays. */
MUST_CHECK int xpcs_repeats_judge(const struct g2_run *runs, size_t count,
                                  const struct repeat_rules *rules, struct repeat_verdict *verdicts,
                                  struct error *err);

/* The plain mean of the kept runs.  It must be freed even after a failure. */
MUST_CHECK int xpcs_repeats_average(const struct g2_run *runs, size_t count,
                                    const struct repeat_verdict *verdicts, struct g2_run *mean,
                                    struct error *err);

#endif
