#include "sky/fits/carried.h"

#include <ctype.h>
#include <stdio.h>

#include "base/report.h"
#include "sky/wcs/wcs_cards.h"

static const char USUAL_KEYS[] = "BMAJ|BMIN|BPA|RESTFRQ|RESTFREQ|PHOTFLAM|PHOTPLAM";
static const double AGREEMENT = 1e-6; /* of numbers that may have been rounded differently */

bool
sky_may_carry(const char *key)
{
	char card[CARD_BYTES + 1];

	snprintf(card, sizeof card, "%-80s", key);
	return key[0] != '\0' && strlen(key) <= CARD_KEY_BYTES && !sky_card_is_wcs(card) &&
	       !sky_card_matches(card, "SIMPLE|XTENSION|BITPIX|NAXIS*|EXTEND|PCOUNT|GCOUNT|EXTNAME|"
	                               "BSCALE|BZERO|BLANK|BSOFTEN|BOFFSET|CHECKSUM|DATASUM|"
	                               "FLXSCALE|END|HISTORY|COMMENT|CONTINUE|HIERARCH");
}

int
sky_pick_cards(const struct buffer *header, const char *keys, struct buffer *cards,
               struct error *err)
{
	struct buffer pattern = {0};

	buffer_text(&pattern, USUAL_KEYS);
	buffer_text(&pattern, keys != NULL ? "|" : "");
	for (; keys != NULL && *keys != '\0'; keys++)
		buffer_char(&pattern, *keys == ',' ? '|' : (char)toupper((unsigned char)*keys));
	/* From the last to the first, so that an extension's card replaces the primary header's. */
	for (size_t i = cards_count(header); i > 0; i--) {
		const char *card = cards_at(header, i - 1);
		char key[CARD_KEY_BYTES + 1];

		sky_card_key(card, key);
		if (card[CARD_KEY_BYTES] == '=' &&
		    sky_card_matches(card, buffer_string(&pattern)) && sky_may_carry(key))
			sky_cards_set(cards, card);
	}
	cards->failed |= pattern.failed;
	buffer_free(&pattern);
	return buffer_check(cards, err);
}

/* PHOTFLAM is the flux of a total of 1, so it changes with the scale. */
static double
scaled_number(const char *card, const struct sky_image *image)
{
	if (!sky_card_matches(card, "PHOTFLAM"))
		return sky_card_number(card);
	return image->conserved == SKY_BRIGHTNESS ? NAN : sky_card_number(card) / image->scale;
}

/* The first image whose card of this key is missing or differs; or the count of images. */
static size_t
first_to_differ(const struct sky_plan *plan, const struct sky_label *labels, const char *card,
                const char *key)
{
	const double wanted = scaled_number(card, sky_plan_image(plan, 0));
	char text[CARD_BYTES], other_text[CARD_BYTES];
	size_t i = 1;

	sky_card_text(card, text);
	for (; i < sky_plan_count(plan); i++) {
		const char *other = sky_cards_find(&labels[i].cards, key);

		if (other == NULL)
			break;
		sky_card_text(other, other_text);
		const double gap = fabs(scaled_number(other, sky_plan_image(plan, i)) - wanted);
		if (isnan(gap) ? strcmp(text, other_text) != 0 : gap > AGREEMENT * fabs(wanted))
			break;
	}
	return i;
}

/* With --match-flux all images come to the scale of the first, so its PHOTFLAM holds. */
int
sky_carry_cards(struct sky_plan *plan, const struct sky_label *labels, struct error *err)
{
	struct buffer cards = {0}, text = {0};

	for (size_t i = cards_count(&labels->cards); i > 0; i--) {
		const char *card = cards_at(&labels->cards, i - 1);
		const double number = scaled_number(card, sky_plan_image(plan, 0));
		char key[CARD_KEY_BYTES + 1];

		sky_card_key(card, key);
		const bool is_flux = strcmp(key, "PHOTFLAM") == 0;
		const size_t other = first_to_differ(plan, labels, card, key);
		if (other < sky_plan_count(plan) && !(is_flux && plan->job.match_flux))
			report_warning("%s: its %s differs from that of %s, so the result has none",
			               sky_plan_image(plan, other)->pixels.file, key,
			               sky_plan_image(plan, 0)->pixels.file);
		else if (!is_flux)
			sky_cards_set(&cards, card);
		else if (!isnan(number))
			sky_cards_set_real(&cards, key, number, "flux of a total of 1");
	}
	sky_cards_format(&cards, &text);
	buffer_string(&text);
	plan->job.cards = text.data;
	text.failed |= cards.failed;
	buffer_free(&cards);
	return buffer_check(&text, err);
}
