/* What wcslib reads in a header, as cards of two axes, repaired where it would misread them. */
#ifndef SLUICE_SKY_WCS_WCS_CARDS_H
#define SLUICE_SKY_WCS_WCS_CARDS_H

#include "sky/fits/cards.h"

enum { SKY_HEAD_BYTES_MAX = 16 << 20 };

/* Whether the header claims to have a celestial WCS on its first two axes. */
bool sky_header_has_wcs(const struct buffer *header);

/*
 * The WCS of the first two axes as text, one card a line, to be freed; or NULL.
 * `name` is for warnings about cards that are missing or had to be ignored.
 * Without `allows_defaults`, a missing CRPIX, CRVAL or scale is an error.
 */
MUST_CHECK char *sky_header_wcs(const struct buffer *header, const char *name, bool allows_defaults,
                                struct error *err);

/* Lay one block of a .head file over a header, and drop the cards that it supersedes. */
void sky_header_override(struct buffer *header, struct buffer *head);

bool sky_card_is_wcs(const char *card);

/* Make the pixel (x, y), counted from 0, the first. */
void sky_header_crop(struct buffer *wcs, double x, double y);

#endif
