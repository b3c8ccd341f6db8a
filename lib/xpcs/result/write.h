/* Writing a run's products as one HDF5 file, as xpcs-results(5) describes it. */
#ifndef SLUICE_XPCS_RESULT_WRITE_H
#define SLUICE_XPCS_RESULT_WRITE_H

#include "xpcs/norm/bins.h"

enum xpcs_result_layout {
	XPCS_LAYOUT_APS,  /* the current one of the Advanced Photon Source */
	XPCS_LAYOUT_NEXUS /* NXxpcs */
};

/* .nxs gives NXxpcs. */
enum xpcs_result_layout xpcs_result_layout_for(const char *path);

struct xpcs_result_contents {
	const struct xpcs_products *products; /* with a q-map */
	const struct kv_header *experiment;   /* see experiment.h */

	/* Of a single run: what xpcs-average pools. */
	const struct bin_sums *sums;
	const struct xpcs_run *run;
	const float *per_pixel; /* [lag][G2, IP, IF][pixel]; may be NULL */

	/* Of an average: these stand in for xpcs_next_two_time(), and record its runs. */
	void *average;
	int (*next_two_time)(void *average, struct xpcs_two_time *result, struct error *err);
	int (*record_runs)(void *average, hid_t file, struct error *err);
};

/* This goes through the two-time matrices. */
MUST_CHECK int xpcs_write_result_file(const char *path, enum xpcs_result_layout layout,
                                      const struct xpcs_result_contents *contents,
                                      struct error *err);

#endif
