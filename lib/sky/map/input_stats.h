/* What the mappers measure of each input.  It travels in the facts of their streams. */
#ifndef SLUICE_SKY_MAP_INPUT_STATS_H
#define SLUICE_SKY_MAP_INPUT_STATS_H

#include "sky/plan/plan.h"

enum sky_state {
	SKY_ABSENT, /* its part of the job is missing */
	SKY_USED,
	SKY_CONSTANT, /* all its pixels are equal: a dead detector, unless all images are so */
	SKY_EMPTY,    /* it has no good pixel */
	SKY_SKIPPED
};

/* Values are on the scale of the result, with pixels of the grid; unknown ones are NaN. */
struct sky_entry {
	int64_t state; /* enum sky_state */
	int64_t hdu;
	struct sky_box box; /* the blocks that it covers */
	double sky, noise;  /* per pixel of the image, times `scale` */
	double scale, weight_scale;
	double bump;     /* of the mesh, in units of the noise */
	double variance; /* of a resampled pixel; a pixel's own is relative to this */
	double gain, exposure, date, saturation;
	char *file;
};

struct sky_input_stats {
	struct sky_entry *entries;
	size_t count;
};

/* Record an image, counted from 0, and its cell of the tally. */
MUST_CHECK int sky_input_stats_add(struct kv_header *header, uint64_t source,
                                   const struct sky_job *job, size_t image,
                                   const struct sky_entry *entry, struct error *err);

/* Free the statistics even after a failure.  Dead detectors come back as SKY_CONSTANT. */
MUST_CHECK int sky_input_stats_read(struct sky_input_stats *inputs, const struct kv_header *header,
                                    const struct sky_job *job, struct error *err);
void sky_input_stats_free(struct sky_input_stats *inputs);

/* Refuse a minority of inputs that is far quieter than the rest, as maps of weights are. */
MUST_CHECK int sky_input_stats_check_noise(const struct sky_input_stats *inputs, struct error *err);

/* Warn of inputs that were left out or stand out. */
MUST_CHECK int sky_input_stats_review(const struct sky_input_stats *inputs,
                                      const struct sky_job *job, struct error *err);

struct result;
MUST_CHECK int sky_input_stats_tabulate(const struct sky_input_stats *inputs, struct result *table,
                                        struct error *err);
#define SKY_INPUT_STATS_COLUMNS "file hdu state sky noise scale weight_scale weight"

#endif
