/* Where each layout of result file keeps each product; NULL if it has no place for it. */
#ifndef SLUICE_XPCS_RESULT_LAYOUT_H
#define SLUICE_XPCS_RESULT_LAYOUT_H

struct xpcs_places {
	const char *history, *period, *exposure;
	const char *stride, *average;                   /* of multi-tau */
	const char *two_time_stride, *two_time_average; /* of two-time */
	const char *lags, *g2, *g2_err, *modes, *spread;
	const char *per_pixel; /* G2, IP and IF */
	const char *segment_g2, *segment_g2_err;
	const char *errors;                  /* says which kind g2_err is */
	const char *empty_lags, *bad_frames; /* what is left out or filled in, to avoid NaN */
	const char *mean_image, *iq, *segment_iq, *intensity;
	const char *q_list, *phi_list,
		*static_q_list; /* per bin; else they follow from the q-map */
	const char *two_time;   /* one array, or the start of numbered names */
	const char *two_time_bins, *two_time_g2, *two_time_variance, *aged_g2;
	const char *two_time_g2_err, *two_time_modes, *two_time_spread, *aged_g2_err;
};

/* Files that we write keep the whole q-map here, in either layout. */
#define XPCS_RESULT_QMAP "/xpcs/qmap"

/* And these, from which runs are pooled. */
#define XPCS_RESULT_GROUPS "/xpcs/sums/groups"
#define XPCS_RESULT_MOMENTS "/xpcs/sums/moments"
#define XPCS_RESULT_PAIRS "/xpcs/sums/pairs"

/* An average says here what it was made of. */
#define XPCS_RESULT_AVERAGE "/xpcs/average"

/* Of what we add to the two layouts. */
enum { XPCS_RESULT_VERSION = 2 };

extern const struct xpcs_places xpcs_aps_places, xpcs_nexus_places;

/* The older APS layout, which is only read. */
extern const struct xpcs_places xpcs_legacy_places;

#endif
