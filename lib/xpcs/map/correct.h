/* What is done to frames, in this order: mask, dark, threshold, flat field, average, normalise. */
#ifndef SLUICE_XPCS_MAP_CORRECT_H
#define SLUICE_XPCS_MAP_CORRECT_H

#include "xpcs/frames/frames.h"
#include "xpcs/map/screen.h"

struct correction_options {
	const char *const *masks;
	size_t mask_count;
	const char *const *bad_masks; /* in which the pixels that are not 0 are left out */
	size_t bad_mask_count;
	const char *dark;
	int64_t dark_count; /* use only the first so many dark frames; 0 for all */
	double threshold,
		sigma; /* keep what exceeds the dark by over threshold + sigma * its deviation */
	const char *flat;
	bool flat_divides;
	bool normalize;
};

struct corrections {
	size_t pixels;
	uint8_t *unusable;          /* per pixel */
	float *dark, *floor, *gain; /* per pixel, or NULL */
	bool real_input, real_output, normalize;
};

/* Read the files that the options name, and chain what they hold onto *fingerprint. */
MUST_CHECK int xpcs_corrections_load(struct corrections *corrections,
                                     const struct correction_options *options,
                                     const struct xpcs_frames_info *info,
                                     const struct frames_options *reading, uint64_t *fingerprint,
                                     struct error *err);
void xpcs_corrections_free(struct corrections *corrections);

/* The corrected sum of some detector frames.  A zeroed struct is empty. */
struct exposure {
	double *sums;          /* per pixel */
	struct buffer touched; /* of uint32_t: the pixels whose sum is not 0 */
};

/* Add the events of pixels that have a place, also to *measure.  The flagged stay in `events`. */
MUST_CHECK int xpcs_exposure_add(struct exposure *exposure, const struct corrections *corrections,
                                 const uint32_t *places, struct frame_events *events,
                                 struct frame_measure *measure, struct error *err);

/* Move the sum, times `scale`, into `events`; add to *total what it was before any normalising. */
MUST_CHECK int xpcs_exposure_take(struct exposure *exposure, const struct corrections *corrections,
                                  double scale, struct frame_events *events, double *total,
                                  struct error *err);
void xpcs_exposure_free(struct exposure *exposure);

#endif
