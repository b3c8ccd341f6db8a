/* Results while the frames are still arriving: the mapper, the correlator and qnorm in one pass. */
#ifndef SLUICE_XPCS_LIVE_LIVE_H
#define SLUICE_XPCS_LIVE_LIVE_H

#include "xpcs/corr/sums.h"
#include "xpcs/map/map.h"
#include "xpcs/norm/tables.h"
#include "xpcs/result/write.h"

struct live_options {
	struct sums_settings settings;
	enum xpcs_table table; /* one that needs no two-time matrix */
	bool result_file;      /* in place of the table */
	enum xpcs_result_layout layout;
	int64_t every;       /* frames between results; 0 for one at the end alone */
	const char *output;  /* NULL for standard output */
	const char *picture; /* of the output, which must then be a file; may be NULL */
};

/* Whether each result replaces the last.  Otherwise g2 tables follow each other. */
bool xpcs_live_replaces(const char *output);

/* map->pause_every must be options->every, unless that is 0. */
MUST_CHECK int xpcs_live(struct paths paths, const struct xpcs_map_options *map,
                         const struct live_options *options, struct error *err);

#endif
