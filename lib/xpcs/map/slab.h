/*
 * A few million events, from consecutive frames, put into a bucket for each block.
 * Frames arrive in order, so that is all the sorting that events need.
 */
#ifndef SLUICE_XPCS_MAP_SLAB_H
#define SLUICE_XPCS_MAP_SLAB_H

#include "kv/record.h"
#include "xpcs/frames/frames.h"
#include "xpcs/layout.h"
#include "xpcs/map/screen.h"
#include "xpcs/map/sheets.h"

/* Enough events that a record's head is a small share of it, and few enough to stay in the cache.
 */
enum { SLAB_EVENTS = 3 << 20, SLAB_FRAMES_MAX = 1 << 16 };

struct slab {
	const struct xpcs_layout *layout;
	const struct kv_table *table;
	bool real;
	uint32_t first_frame; /* set it while the slab is empty */
	size_t events;
	struct slab_bucket *small; /* per block: counts that fit a byte */
	struct sheets sheets;      /* in their place, if the first frame has many events */
	struct buffer *large;      /* per block: all other values */
	struct buffer flagged;     /* of uint32_t: places, for the owner to take */
	bool *is_flagged;          /* per place */
	struct buffer arenas;      /* of uint32_t *: the memory of the small buckets */
	uint32_t *spare;
	size_t spare_words;
	struct buffer scratch[3];
};

MUST_CHECK int xpcs_slab_init(struct slab *slab, const struct xpcs_layout *layout,
                              const struct kv_table *table, struct error *err);
void xpcs_slab_free(struct slab *slab);

/*
 * Take the events of pixels that have a place, add them to *measure, and empty `events`.
 * A slab that is full is first encoded.
 */
MUST_CHECK int xpcs_slab_add(struct slab *slab, uint32_t frame, struct frame_events *events,
                             struct frame_measure *measure, struct buffer *records,
                             struct error *err);

/* Append a record for each block that has events, and empty the slab. */
MUST_CHECK int xpcs_slab_encode(struct slab *slab, struct buffer *records, struct error *err);

#endif
