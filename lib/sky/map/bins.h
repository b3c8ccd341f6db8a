/* Images as means over squares of the grid: all that is needed to match their skies. */
#ifndef SLUICE_SKY_MAP_BINS_H
#define SLUICE_SKY_MAP_BINS_H

#include "sky/plan/plan.h"

/* The key is the image's number; x and y count bins from the corner of the grid. */
#define SKY_BINS_KIND "coadd.bins"
#define SKY_BINS_TABLE "bins"
#define SKY_BINS_LAYOUT "x:int,y:int,value:f32"

/* Add a row for each bin of the block at (x, y) that is mostly covered. */
void sky_bins_add(struct kv_batch *batch, const float *values, int64_t x, int64_t y, int64_t side);

struct sky_bin {
	int32_t x, y;
	float value;
};

/* The bins of one image.  A zeroed struct has none. */
struct sky_binned {
	struct buffer bins; /* of struct sky_bin; by y and then x, after sky_binned_order() */
	struct sky_box box;
};

/* Add the rows of a record to their image, one of job->images. */
MUST_CHECK int sky_binned_add(struct sky_binned *images, const struct sky_job *job,
                              const struct kv_header *header, const struct kv_record *record,
                              struct error *err);
void sky_binned_order(struct sky_binned *image);

/* Fill a buffer of struct sky_bin with a - b, wherever both have a bin. */
void sky_binned_subtract(const struct sky_binned *a, const struct sky_binned *b,
                         struct buffer *differences);

#endif
