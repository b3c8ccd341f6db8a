/* An average in the making: average.c chooses the runs and adds them, and output.c writes it. */
#ifndef SLUICE_XPCS_AVERAGE_STATE_H
#define SLUICE_XPCS_AVERAGE_STATE_H

#include "kv/header.h"
#include "xpcs/average/average.h"
#include "xpcs/average/pool.h"

/* What repeats must have in common. */
struct repeat_setup {
	const struct xpcs_places *places;
	struct xpcs_qmap qmap;
	size_t frames;
	double stride, average, frame_s;
	bool multi_tau;
	struct xpcs_array two_time_bins; /* empty without two-time */
};

enum {
	MEAN_IMAGE,
	MEAN_IQ,
	MEAN_SEGMENT_IQ,
	MEAN_INTENSITY,
	MEAN_G2,
	MEAN_DIAGONALS,
	MEAN_VARIANCE,
	MEAN_AGED,
	MEAN_SPREAD,
	MEAN_TWO_TIME_SPREAD,
	MEAN_COUNT
};

struct averaging {
	struct paths paths;
	struct repeat_verdict *verdicts; /* for each path */
	size_t kept;

	/* Of the first file. */
	struct repeat_setup setup;
	struct g2_run curves;

	double later_s; /* the sum of the amounts by which the kept runs' frames are longer */
	struct xpcs_mean means[MEAN_COUNT];
	struct xpcs_pool pool;
	bool pooling; /* all runs so far went into the pool */
};

MUST_CHECK int xpcs_average_write(const struct averaging *all, const char *command,
                                  const char *output, struct error *err);

#endif
