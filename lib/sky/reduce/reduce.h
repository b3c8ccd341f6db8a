/* The reduce and finish steps; and all the steps in one process, through the same records. */
#ifndef SLUICE_SKY_REDUCE_REDUCE_H
#define SLUICE_SKY_REDUCE_REDUCE_H

#include "sky/reduce/combine.h"

enum sky_goal {
	SKY_FINISH,   /* FITS files, from all the cells of the job */
	SKY_PARTIAL,  /* a stream of combined blocks */
	SKY_OWN_TILES /* the FITS tiles of some shards, and on standard output a stream that says so
	               */
};

struct sky_reduction {
	enum sky_goal goal;
	struct sky_rule rule;
	bool rule_given; /* so that it must agree with that of a stream which is combined already */
	const char *output, *weight_file, *table; /* each may be NULL */
	const char *history;
	bool text, incomplete;
	int threads;
	size_t memory;
};

MUST_CHECK int sky_reduce(struct kv_reader *reader, const struct sky_reduction *reduction,
                          struct error *err);

/* Map, sort and reduce a solved plan. */
MUST_CHECK int sky_coadd(const struct sky_plan *plan, const struct sky_reduction *reduction,
                         struct error *err);

#endif
