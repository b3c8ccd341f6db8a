/* From one input file, and the files that go with it, to the images of a plan. */
#ifndef SLUICE_SKY_PLAN_INSPECT_H
#define SLUICE_SKY_PLAN_INSPECT_H

#include "sky/fits/photometry.h"

struct sky_finds {
	struct buffer images; /* of struct sky_image */
	struct buffer labels; /* of struct sky_label */
};

/* *finds must be zeroed, and freed even after a failure. */
MUST_CHECK int sky_inspect(struct sky_name name, const struct sky_request *request,
                           struct sky_finds *finds, struct error *err);
void sky_finds_free(struct sky_finds *finds);

#endif
