/* Resampled pixels as records: what mappers send to reducers.  See coadd(5). */
#ifndef SLUICE_SKY_MAP_LAYER_H
#define SLUICE_SKY_MAP_LAYER_H

#include "sky/map/input_stats.h"

#define SKY_PIXELS_KIND "coadd.pixels"

/* This fact is there if the map of some image holds the noise of its sources. */
#define SKY_SOURCE_NOISE_FACT "coadd.source_noise"

/* What one image gives to one block. */
struct sky_layer {
	float values[SKY_BLOCK_PIXELS];    /* NaN where it gives nothing */
	float variances[SKY_BLOCK_PIXELS]; /* relative to that in the input statistics */
	float factors[SKY_BLOCK_PIXELS];   /* the variance with the sources' noise, over that */
	bool has_variances, has_factors;   /* else they are all 1, and the array is unset */
};

struct sky_layer_tables {
	const struct kv_table *plain, *weighted, *full; /* the last is NULL in version 1 */
};

MUST_CHECK int sky_layer_declare(struct kv_header *header, struct sky_layer_tables *tables,
                                 struct error *err);
MUST_CHECK int sky_layer_find(const struct kv_header *header, struct sky_layer_tables *tables,
                              struct error *err);

/* Append the covered spans as one record: 1, 0 if there are none, or -1.  Images count from 0. */
MUST_CHECK int sky_layer_encode(const struct sky_layer *layer, size_t image, uint64_t key,
                                const struct sky_layer_tables *tables, struct buffer *out,
                                struct error *err);

struct sky_stacked {
	size_t image;
	const struct sky_entry *entry;
	struct sky_layer *layer;
};

/* The layers of one block.  For one thread; a zeroed struct is empty. */
struct sky_stack {
	struct sky_stacked
		*items; /* by image, so that sums do not depend on the order of arrival */
	size_t count;

	struct buffer
		store; /* of struct sky_stacked, with layers that are kept for the next block */
	struct buffer slots; /* of uint32_t: for each image, its place among the items plus 1 */
	struct kv_batch batch;
};

/* Replace the stack by the rows of these records, in any order, less those of unused images. */
MUST_CHECK int sky_stack_decode(struct sky_stack *stack, const char *records, size_t size,
                                const struct kv_header *header,
                                const struct sky_layer_tables *tables,
                                const struct sky_input_stats *inputs, struct error *err);
void sky_stack_free(struct sky_stack *stack);

#endif
