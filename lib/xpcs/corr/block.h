/* The events of one block of pixels, unpacked. */
#ifndef SLUICE_XPCS_CORR_BLOCK_H
#define SLUICE_XPCS_CORR_BLOCK_H

#include "kv/record.h"
#include "xpcs/layout.h"
#include "xpcs/run.h"

/* Events that lie side by side and share a frame. */
struct burst {
	uint32_t frame, start, count;
};

/* The strips that a block's pixels lie in: strip `first` + i has slots starts[i] to starts[i + 1]
 * - 1. */
struct block_strips {
	uint32_t first, count;
	uint32_t starts[XPCS_STRIPS + 1];
	uint8_t of_slot[XPCS_BLOCK];
};

/* A pixel may come twice in a frame, and then adds.  A zeroed struct is empty. */
struct block {
	size_t pixels;
	struct block_strips strips;
	struct buffer slots;  /* of uint8_t */
	struct buffer values; /* of float */
	struct buffer bursts; /* of struct burst; in order of frame once the block is settled */
	bool masked[XPCS_BLOCK];
	size_t masked_count;
	bool beyond_bytes; /* some value is not a whole number from 0 to 255 */
	bool extreme;      /* some value is too large or small for products in single precision */
	struct buffer wide;
};

/* Empty the block.  Its pixels are all in strip 0 until it is placed. */
void xpcs_block_start(struct block *block, size_t pixels);
void xpcs_block_place(struct block *block, const struct xpcs_layout *layout,
                      struct xpcs_block_id id);
MUST_CHECK int xpcs_block_add(struct block *block, const struct kv_record *record,
                              const struct xpcs_event_tables *tables, struct error *err);

/* Order the bursts, drop those in the gaps and blank masked pixels.  Frames must be below `frames`.
 */
MUST_CHECK int xpcs_block_settle(struct block *block, uint32_t frames, const struct buffer *gaps,
                                 struct error *err);

/*
 * Make `to` a settled block like `from`, with its events from `frame` on.  These must have been
 * added in order of frame.
 */
MUST_CHECK int xpcs_block_copy(struct block *to, const struct block *from, uint32_t frame,
                               struct error *err);
void xpcs_block_free(struct block *block);

static inline size_t
block_events(const struct block *block)
{
	return block->slots.size;
}

/* Add a settled block's total in each frame from `first` on to series[frame - first]. */
void xpcs_block_add_series(const struct block *block, uint32_t first, double *series);

/* The first burst of a settled block that is not before `frame`; UINT32_MAX gives their end. */
const struct burst *xpcs_block_bursts_from(const struct block *block, uint32_t frame);

/* Counts below this are multiplied as bytes. */
enum { COUNTS_LIMIT = 32 };

/*
 * Add the events of some `points` of a level to a row for each, which lie `stride` values apart.
 * Counts return false, and are of no use, unless all sums are whole and below COUNTS_LIMIT.
 */
bool xpcs_block_spread_counts(const struct block *block, uint32_t level, struct xpcs_span points,
                              uint8_t *rows, size_t stride);
void xpcs_block_spread_reals(const struct block *block, uint32_t level, struct xpcs_span points,
                             float *rows, size_t stride);

struct hit {
	uint32_t frame;
	float value;
};

/* The same events pixel by pixel, in order of frame, with at most one hit for each frame. */
struct hit_lists {
	struct buffer hits;
	uint32_t start[XPCS_BLOCK], end[XPCS_BLOCK];
};

MUST_CHECK int xpcs_block_list_hits(const struct block *block, struct hit_lists *lists,
                                    struct error *err);

#endif
