/* Finding spoilt frames by their totals: dropouts, flashes, and frames of the overflow value. */
#ifndef SLUICE_XPCS_MAP_SCREEN_H
#define SLUICE_XPCS_MAP_SCREEN_H

#include "base/buffer.h"

/* Of one detector frame, over the pixels in use. */
struct frame_measure {
	float total;      /* NaN for a frame that is lost or left out */
	uint32_t events;  /* that made the total */
	uint32_t flagged; /* pixels with a gap, overflow or NaN value */
	float squares;    /* the sum of the events' squares */
};

enum frame_verdict { FRAME_GOOD, FRAME_DROPOUT, FRAME_FLASH, FRAME_OVERFLOW, FRAME_VERDICTS };

/* Give each of `count` consecutive frames of `pixels` pixels an enum frame_verdict. */
MUST_CHECK int xpcs_screen(const struct frame_measure *measures, size_t count, size_t pixels,
                           uint8_t *verdicts, struct error *err);

/* Say which frames are spoilt, and how, where verdict i is of frame `first + i * stride`. */
void xpcs_screen_describe(const uint8_t *verdicts, size_t count, int64_t first, int64_t stride,
                          struct buffer *text);

#endif
