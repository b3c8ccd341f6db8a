/* Combining the layers of a block.  The formulas are in coadd(1). */
#ifndef SLUICE_SKY_REDUCE_COMBINE_H
#define SLUICE_SKY_REDUCE_COMBINE_H

#include "sky/map/layer.h"

enum sky_statistic {
	SKY_WEIGHTED,
	SKY_MEAN,
	SKY_MEDIAN,
	SKY_CLIPPED,
	SKY_SUM,
	SKY_MIN,
	SKY_MAX,
	SKY_CHI_SQUARE,
	SKY_CHI_MEAN
};

extern const char *const SKY_STATISTIC_NAMES[];

struct sky_rule {
	int64_t statistic; /* enum sky_statistic */
	double clip_sigma, clip_fraction, clip_gradient;
};

#define SKY_RULE_DEFAULT ((struct sky_rule){SKY_WEIGHTED, 4, 0.3, 1.5})

/* The parts of a result that only some jobs have. */
struct sky_extras {
	bool variances, clipped;
};

/* Where the depth is 0, the value and the variance are NaN and the weight is 0. */
struct sky_block {
	float values[SKY_BLOCK_PIXELS], weights[SKY_BLOCK_PIXELS];
	int32_t depths[SKY_BLOCK_PIXELS];
	float variances[SKY_BLOCK_PIXELS]; /* with the noise of the sources; may be unset */
	int32_t clipped[SKY_BLOCK_PIXELS]; /* values that were rejected; may be unset */
};

void sky_block_clear(struct sky_block *block);

/* What is the same for all blocks of a job. */
struct sky_combination {
	struct sky_rule rule;
	enum sky_method method;
	struct sky_extras extras;
};

/* `scratch` is for one thread, and is kept between calls. */
MUST_CHECK int sky_combine(const struct sky_stack *stack, const struct sky_combination *how,
                           struct buffer *scratch, struct sky_block *block, struct error *err);

#endif
