/* From one input file, and the files that go with it, to the images of a plan. */
#ifndef SLUICE_SKY_PLAN_INSPECT_H
#define SLUICE_SKY_PLAN_INSPECT_H

#include "sky/fits/photometry.h"

struct sky_found {
	struct buffer images; /* of struct sky_image */
	struct buffer labels; /* of struct sky_label */
	enum sky_map_type
		map_type;  /* if the headers say that the file is a map; it has no images */
	uint64_t exposure; /* a hash of the cards that an image shares with its maps */
};

/* *found must be zeroed, and freed even after a failure. */
MUST_CHECK int sky_inspect(struct sky_name name, const struct sky_request *request,
                           struct sky_found *found, struct error *err);
void sky_labels_free(struct buffer *labels);
void sky_found_free(struct sky_found *found);

#endif
