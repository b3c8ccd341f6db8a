/*
 * Frames in which many pixels are lit, each spread over a sheet that has a byte for every place.
 * That sorts their events by block and slot at the cost of one store each.
 */
#ifndef SLUICE_XPCS_MAP_SHEETS_H
#define SLUICE_XPCS_MAP_SHEETS_H

#include "base/cpu.h"
#include "xpcs/layout.h"
#include "xpcs/map/screen.h"

/* Set `blocks`; the rest starts zeroed. */
struct sheets {
	size_t blocks;
	uint32_t first_frame, count, capacity;
	uint8_t *bytes;        /* [frame][place]; all zeros while `count` is 0 */
	struct buffer strokes; /* where the pixels of an image go */
};

/* Whether it pays for a frame with so many events. */
bool xpcs_sheets_suit(const struct sheets *sheets, size_t events);

/* Whether the frame is too far from the first to be added. */
static inline bool
sheets_are_full(const struct sheets *sheets, uint32_t frame)
{
	return sheets->count > 0 && frame - sheets->first_frame >= sheets->capacity;
}

/* The sheet of a frame, which must not be before the last; NULL without memory. */
MUST_CHECK uint8_t *xpcs_sheets_open(struct sheets *sheets, uint32_t frame, struct error *err);

/* Fill an empty sheet from an image of small counts with a buffer's slack, and add to *measure. */
MUST_CHECK int xpcs_sheets_paint(struct sheets *sheets, const struct xpcs_layout *layout,
                                 const uint8_t *image, uint8_t *sheet,
                                 struct frame_measure *measure, struct error *err);

/*
 * List one block's events and clear them; returns their number.  lengths[] gets that of each sheet.
 * `slots` and `counts` need room for the block on all sheets.
 */
size_t xpcs_sheets_take(struct sheets *sheets, size_t block, enum cpu_level cpu, uint8_t *slots,
                        uint8_t *counts, int64_t *lengths);

#endif
