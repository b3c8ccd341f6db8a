/* The map step: images to records of resampled pixels, or with a draft of stars or bins. */
#ifndef SLUICE_SKY_MAP_MAP_H
#define SLUICE_SKY_MAP_MAP_H

#include "sky/plan/plan.h"

/* Take encoded records, and empty the buffer.  Called by one thread at a time, in order. */
typedef int sky_sink(void *context, struct buffer *records, struct error *err);

struct sky_mapping {
	const struct sky_plan *plan;
	const size_t *images; /* their indexes in the plan; NULL for all */
	size_t count;
	int threads;
	sky_sink *sink;
	void *context;
};

/* Declare the tables and facts of a mapper's stream. */
MUST_CHECK int sky_map_header(const struct sky_plan *plan, struct kv_header *header,
                              struct error *err);

/* The header gains input statistics and a cell for each image. */
MUST_CHECK int sky_map(const struct sky_mapping *mapping, struct kv_header *header,
                       struct error *err);

/* Cut *threads down to as many as can hold an image each in *memory, and deduct their need. */
MUST_CHECK int sky_map_budget(const struct sky_plan *plan, int *threads, size_t *memory,
                              struct error *err);

#endif
