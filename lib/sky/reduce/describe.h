/* The FITS headers of a result. */
#ifndef SLUICE_SKY_REDUCE_DESCRIBE_H
#define SLUICE_SKY_REDUCE_DESCRIBE_H

#include "sky/reduce/combine.h"

enum sky_plane {
	SKY_VALUES,
	SKY_WEIGHTS,
	SKY_DEPTHS,
	SKY_VARIANCES,
	SKY_CLIPPED_COUNTS,
	SKY_PLANES
};

/* How a result was made. */
struct sky_provenance {
	const struct sky_job *job;
	const struct sky_rule *rule;
	const struct sky_input_stats *inputs;
	const char *history; /* the reducer's command; "" if it is that of the plan */
	bool incomplete;
	bool was_combined; /* by earlier reducers, whose command is lost */
	struct sky_extras extras;
};

/* The bytes of one pixel of a plane. */
int sky_plane_bytes(const struct sky_job *job, enum sky_plane plane);

/* The whole header, with END and padding, of one plane of a part of the grid. */
MUST_CHECK int sky_describe(const struct sky_provenance *provenance, struct sky_box box,
                            enum sky_plane plane, bool is_primary, struct buffer *header,
                            struct error *err);

#endif
