/* From one input file, and the files that go with it, to the images of a plan. */
#ifndef SLUICE_SKY_PLAN_INSPECT_H
#define SLUICE_SKY_PLAN_INSPECT_H

#include "sky/fits/photometry.h"

struct sky_found {
	struct buffer images; /* of struct sky_image */
	struct buffer labels; /* of struct sky_label */
};

/* *found must be zeroed, and freed even after a failure. */
MUST_CHECK int sky_inspect(struct sky_name name, const struct sky_request *request,
                           struct sky_found *found, struct error *err);
void sky_found_free(struct sky_found *found);

#endif
