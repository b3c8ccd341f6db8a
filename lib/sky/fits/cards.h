/*
 * FITS headers as a buffer of 80-byte cards with no END.  In a key `pattern`, '#' stands
 * for a run of digits and a final '*' for anything; '|' separates alternatives.
 */
#ifndef SLUICE_SKY_FITS_CARDS_H
#define SLUICE_SKY_FITS_CARDS_H

#include "base/buffer.h"

enum { CARD_BYTES = 80, CARD_KEY_BYTES = 8, FITS_BLOCK_BYTES = 2880 };

static inline size_t
cards_count(const struct buffer *cards)
{
	return cards->size / CARD_BYTES;
}

static inline const char *
cards_at(const struct buffer *cards, size_t index)
{
	return cards->data + index * CARD_BYTES;
}

bool sky_card_matches(const char *card, const char *pattern);
void sky_card_key(const char *card, char key[CARD_KEY_BYTES + 1]);

/* The value without quotes, comment or outer blanks. */
void sky_card_text(const char *card, char text[CARD_BYTES]);

/* The value as a finite number, quoted or not; else NaN. */
double sky_card_number(const char *card);

/* The first card that matches and has a value, or NULL. */
const char *sky_cards_find(const struct buffer *cards, const char *pattern);

/* The value of that card; "" or NaN if there is none. */
void sky_cards_text(const struct buffer *cards, const char *pattern, char text[CARD_BYTES]);
double sky_cards_number(const struct buffer *cards, const char *pattern);

void sky_cards_remove(struct buffer *cards, const char *pattern);

/* Each replaces the card of that key, or adds one.  `comment` may be NULL. */
void sky_cards_set(struct buffer *cards, const char *card);
void sky_cards_set_text(struct buffer *cards, const char *key, const char *text,
                        const char *comment);
void sky_cards_set_real(struct buffer *cards, const char *key, double value, const char *comment);
void sky_cards_set_int(struct buffer *cards, const char *key, int64_t value, const char *comment);
void sky_cards_set_true(struct buffer *cards, const char *key);

/* As many HISTORY cards as the text needs.  Bytes that FITS forbids are written as \xHH. */
void sky_cards_add_history(struct buffer *cards, const char *text);

/* Add the END card and fill the last block. */
void sky_cards_finish(struct buffer *cards);

/* Append one card a line, without trailing blanks: the form of a .head file. */
void sky_cards_format(const struct buffer *cards, struct buffer *text);

/*
 * Read such lines, from *offset to the next END or the end of the text, in place of the
 * content of `cards`.  Returns 1, 0 if nothing was left, or -1.
 */
MUST_CHECK int sky_cards_parse(struct buffer *cards, const char *text, size_t size, size_t *offset,
                               struct error *err);

#endif
