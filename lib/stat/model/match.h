/* Matching the requests of two models that hold the same columns in another order. */
#ifndef SLUICE_STAT_MODEL_MATCH_H
#define SLUICE_STAT_MODEL_MATCH_H

#include "stat/model/model.h"

struct stat_match {
	size_t request;       /* the model's */
	const size_t *places; /* as in struct stat_saved; the model owns them */
};

/* Fill `matches` with a struct stat_match for each request of `other`, or say how they differ. */
MUST_CHECK int stat_match_requests(struct stat_model *model, const struct stat_spec *other,
                                   struct buffer *matches, struct error *err);

#endif
