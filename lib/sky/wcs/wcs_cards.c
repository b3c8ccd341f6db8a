#include "sky/wcs/wcs_cards.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/report.h"

#define CD_KEYS "CD1_1|CD1_2|CD2_1|CD2_2"
#define PC_KEYS "PC1_1|PC1_2|PC2_1|PC2_2"
#define PV_KEYS "PV1_#|PV2_#"
#define SIP_KEYS "A_#_#|B_#_#|AP_#_#|BP_#_#|A_ORDER|B_ORDER|AP_ORDER|BP_ORDER"
#define PLATE_KEYS                                                                                 \
	"AMDX#|AMDY#|PPO#|PLTRAH|PLTRAM|PLTRAS|PLTDECD|PLTDECM|PLTDECS|XPIXELSZ|YPIXELSZ|CNPIX#"
#define POLYNOMIAL_KEYS "CPDIS#|CQDIS#|DP#|DQ#"

static const char NUMBER_KEYS[] =
	"CRVAL1|CRVAL2|CRPIX1|CRPIX2|CDELT1|CDELT2|CROTA1|CROTA2|LONPOLE|LATPOLE|EQUINOX|EPOCH|"
	"PROJP#|" CD_KEYS "|" PC_KEYS "|" PV_KEYS "|" SIP_KEYS "|" PLATE_KEYS;
static const char TEXT_KEYS[] = "CTYPE1|CTYPE2|CUNIT1|CUNIT2|RADESYS|RADECSYS|PLTDECSN|PS1_#|PS2_#";
static const char VERBATIM_KEYS[] = "WAT#_#|" POLYNOMIAL_KEYS;

static bool
has_projection(const struct buffer *cards, const char *code)
{
	char type[CARD_BYTES];

	sky_cards_text(cards, "CTYPE1", type);
	return strlen(type) >= 8 && strncmp(type + 5, code, 3) == 0;
}

static bool
has_plate_solution(const struct buffer *cards)
{
	return sky_cards_find(cards, "AMDX1") != NULL && sky_cards_find(cards, "PLTRAH") != NULL;
}

bool
sky_header_has_wcs(const struct buffer *header)
{
	char type[CARD_BYTES];

	sky_cards_text(header, "CTYPE1", type);
	return has_plate_solution(header) ||
	       (strlen(type) >= 8 && type[4] == '-' &&
	        (strncmp(type, "RA--", 4) == 0 || strncmp(type, "DEC-", 4) == 0 ||
	         strncmp(type + 1, "LON", 3) == 0 || strncmp(type + 1, "LAT", 3) == 0 ||
	         strncmp(type + 2, "LN", 2) == 0 || strncmp(type + 2, "LT", 2) == 0));
}

/* Give a key such as CD001002, PC01_02 or PV02_001 today's spelling, and change no other. */
static void
respell(char *card)
{
	char key[CARD_KEY_BYTES + 1], modern[CARD_BYTES], *rest;

	sky_card_key(card, key);
	const bool is_joined = strlen(key) == CARD_KEY_BYTES && sky_card_matches(card, "CD0#|PC0#");
	if (!is_joined && !sky_card_matches(card, "CD#_#|PC#_#|PV#_#|PS#_#"))
		return;
	const long first = strtol(key + 2, &rest, 10);
	const int size = snprintf(modern, sizeof modern, "%.2s%ld_%ld", key,
	                          is_joined ? first / 1000 : first,
	                          is_joined ? first % 1000 : strtol(rest + 1, NULL, 10));
	memset(card, ' ', CARD_KEY_BYTES);
	memcpy(card, modern, size_min((size_t)size, CARD_KEY_BYTES));
}

static void
respell_all(struct buffer *header)
{
	for (size_t i = 0; i < cards_count(header); i++)
		respell(header->data + i * CARD_BYTES);
}

/* wcslib takes a quoted number as 0, so each is written anew. */
static int
copy_number(struct buffer *wcs, const char *card, const char *key, struct error *err)
{
	char text[CARD_BYTES], bare[CARD_BYTES];

	memcpy(bare, card, CARD_BYTES);
	sky_card_text(card, text);
	if (sky_card_matches(card, "EQUINOX|EPOCH") && (text[0] == 'J' || text[0] == 'B'))
		*(char *)memchr(bare + CARD_KEY_BYTES, text[0], CARD_BYTES - CARD_KEY_BYTES) = ' ';
	const double value = sky_card_number(bare);
	if (isnan(value) && sky_card_matches(card, "EPOCH|" PLATE_KEYS))
		return 0;
	if (isnan(value))
		return error_set(err, "%s is '%s', which is not a number", key, text);
	if (sky_card_matches(card, "A_ORDER|B_ORDER|AP_ORDER|BP_ORDER") && fabs(value) < 100)
		sky_cards_set_int(wcs, key, (int64_t)value, NULL);
	else
		sky_cards_set_real(wcs, key, value, NULL);
	return 0;
}

/* FITS pads a short text with blanks, and wcslib then fails to know the distortion TPD. */
static void
copy_unpadded(struct buffer *wcs, const char *key, const char *text)
{
	char card[2 * CARD_BYTES + 1];

	snprintf(card, sizeof card, "%-8s= '%.68s'%80s", key, text, "");
	sky_cards_set(wcs, card);
}

/* Whether a card such as PC1_3 moves the one plane that a further axis has. */
static bool
shifts_sky(const struct buffer *header, const char *card)
{
	char key[] = {'C', 'R', 'P', 'I', 'X', card[4], '\0'};

	return sky_card_matches(card, "CD1_#|CD2_#|PC1_#|PC2_#") && card[4] > '2' &&
	       fabs(sky_card_number(card)) > 0 && sky_cards_number(header, key) != 1;
}

static int
select_cards(struct buffer *wcs, const struct buffer *header, struct error *err)
{
	for (size_t i = 0; i < cards_count(header); i++) {
		char card[CARD_BYTES], key[CARD_KEY_BYTES + 1], text[CARD_BYTES];

		memcpy(card, cards_at(header, i), CARD_BYTES);
		respell(card);
		sky_card_key(card, key);
		sky_card_text(card, text);
		if (card[CARD_KEY_BYTES] != '=' || text[0] == '\0')
			continue;
		if (sky_card_matches(card, "CPDIS#|CQDIS#"))
			copy_unpadded(wcs, key, text);
		else if (sky_card_matches(card, VERBATIM_KEYS))
			buffer_append(wcs, card, CARD_BYTES);
		else if (sky_card_matches(card, TEXT_KEYS))
			sky_cards_set_text(wcs, key, text, NULL);
		else if (sky_card_matches(card, NUMBER_KEYS) &&
		         copy_number(wcs, card, key, err) < 0)
			return -1;
		if (shifts_sky(header, card))
			return error_set(err,
			                 "%s ties its place on the sky to a further axis; put it "
			                 "into CRPIX1 and CRPIX2 in a .head file",
			                 key);
	}
	return 0;
}

static void
modernize(struct buffer *wcs, const char *old_key, const char *key)
{
	const char *old = sky_cards_find(wcs, old_key);
	char card[CARD_BYTES + 1];

	if (old != NULL && sky_cards_find(wcs, key) == NULL) {
		snprintf(card, sizeof card, "%-8.8s%.72s", key, old + CARD_KEY_BYTES);
		sky_cards_set(wcs, card);
	}
	sky_cards_remove(wcs, old_key);
}

static void
set_projection(struct buffer *wcs, const char *code)
{
	for (int axis = 0; axis < 2; axis++) {
		const char *key = axis == 0 ? "CTYPE1" : "CTYPE2";
		char type[CARD_BYTES], changed[CARD_BYTES];

		sky_cards_text(wcs, key, type);
		snprintf(changed, sizeof changed, "%.5s%s", type, code);
		sky_cards_set_text(wcs, key, changed, NULL);
	}
}

/*
 * The first five PV cards of the longitude have a meaning of their own on TAN; any more are
 * SCAMP's polynomial, unless they are all 0.
 */
static void
repair_polynomial(struct buffer *wcs)
{
	bool polynomial = false;
	char type[CARD_BYTES];

	sky_cards_text(wcs, "CTYPE1", type);
	const char *native = strncmp(type, "DEC-", 4) == 0 || strstr(type, "LAT-") != NULL
	                             ? "PV2_0|PV2_1|PV2_2|PV2_3|PV2_4"
	                             : "PV1_0|PV1_1|PV1_2|PV1_3|PV1_4";
	for (size_t i = 0; i < cards_count(wcs); i++)
		polynomial |= sky_card_matches(cards_at(wcs, i), PV_KEYS) &&
		              sky_card_number(cards_at(wcs, i)) != 0 &&
		              !sky_card_matches(cards_at(wcs, i), native);
	for (size_t i = cards_count(wcs); has_projection(wcs, "TAN") && !polynomial && i > 0; i--) {
		char key[CARD_KEY_BYTES + 1];

		sky_card_key(cards_at(wcs, i - 1), key);
		if (sky_card_matches(cards_at(wcs, i - 1), PV_KEYS) &&
		    !sky_card_matches(cards_at(wcs, i - 1), native))
			sky_cards_remove(wcs, key);
	}
	if (has_projection(wcs, "TAN") && polynomial) {
		if (sky_cards_find(wcs, "A_ORDER") != NULL)
			sky_cards_remove(wcs, PV_KEYS);
		else
			set_projection(wcs, "TPV");
	}
	if (!has_projection(wcs, "TPV"))
		return;
	sky_cards_remove(wcs, SIP_KEYS);
	if (sky_cards_find(wcs, "PV1_1") == NULL)
		sky_cards_set_real(wcs, "PV1_1", 1, NULL);
	if (sky_cards_find(wcs, "PV2_1") == NULL)
		sky_cards_set_real(wcs, "PV2_1", 1, NULL);
}

/* Drizzled images often keep the coefficients of a distortion that has been removed. */
static void
warn_of_unnamed_sip(const struct buffer *wcs, const char *name)
{
	char type[CARD_BYTES];

	sky_cards_text(wcs, "CTYPE1", type);
	if (sky_cards_find(wcs, "A_ORDER|A_#_#|B_#_#") != NULL && strstr(type, "-SIP") == NULL)
		report_warning(
			"%s: its SIP cards are applied, though CTYPE lacks -SIP; if they are "
			"stale, repeat CTYPE1 in a .head file",
			name);
}

static const char *const PC_ELEMENTS[] = {"PC1_1", "PC1_2", "PC2_1", "PC2_2"};
static const char *const CD_ELEMENTS[] = {"CD1_1", "CD1_2", "CD2_1", "CD2_2"};

/* Element i of a matrix, by rows.  A missing card is 0, but 1 on the diagonal of PC. */
static double
element(const struct buffer *wcs, const char *const matrix[4], int i)
{
	const double given = sky_cards_number(wcs, matrix[i]);

	return isnan(given) ? matrix == PC_ELEMENTS && i % 3 == 0 : given;
}

static double
determinant(const struct buffer *wcs, const char *const matrix[4])
{
	return element(wcs, matrix, 0) * element(wcs, matrix, 3) -
	       element(wcs, matrix, 1) * element(wcs, matrix, 2);
}

/* wcslib cannot read look-up tables; see correction.h. */
static void
drop_unused(struct buffer *wcs, const char *name)
{
	static const char *const tables[][2] = {{"CPDIS1", "CPDIS1|DP1"},
	                                        {"CPDIS2", "CPDIS2|DP2"},
	                                        {"CQDIS1", "CQDIS1|DQ1"},
	                                        {"CQDIS2", "CQDIS2|DQ2"}};

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		char kind[CARD_BYTES];

		sky_cards_text(wcs, tables[i][0], kind);
		if (strcasecmp(kind, "Lookup") != 0)
			continue;
		sky_cards_remove(wcs, tables[i][1]);
		if (tables[i][0][1] == 'Q')
			report_warning("%s: the look-up table of %s is not applied", name,
			               tables[i][0]);
	}
	if (sky_cards_find(wcs, "CPDIS#|CQDIS#") == NULL)
		sky_cards_remove(wcs, POLYNOMIAL_KEYS);
	if (!has_projection(wcs, "TNX") && !has_projection(wcs, "ZPX"))
		sky_cards_remove(wcs, "WAT#_#");
	if (!has_plate_solution(wcs))
		sky_cards_remove(wcs, PLATE_KEYS "|PLTDECSN");
	if (sky_cards_find(wcs, CD_KEYS) == NULL)
		return;
	if (sky_cards_find(wcs, PC_KEYS) == NULL) {
		sky_cards_remove(wcs, "CDELT#|CROTA#");
	} else if (sky_cards_find(wcs, "CDELT#") == NULL &&
	           fabs(determinant(wcs, PC_ELEMENTS)) > 0.25) {
		report_warning("%s: has both CD and PC cards, and no CDELT; CD is used", name);
		sky_cards_remove(wcs, PC_KEYS "|CROTA#");
	} else {
		report_warning("%s: has both CD and PC cards; PC is used, as in astropy", name);
		sky_cards_remove(wcs, CD_KEYS);
	}
}

/* TPV acts on degrees, but wcslib applies it before CDELT: so fold CDELT into a CD matrix. */
static void
fold_scale(struct buffer *wcs)
{
	const double scales[2] = {sky_cards_number(wcs, "CDELT1"), sky_cards_number(wcs, "CDELT2")};
	const double degrees = sky_cards_number(wcs, "CROTA2");
	const double angle = isnan(degrees) ? 0 : degrees * M_PI / 180;
	const double turned[4] = {scales[0] * cos(angle), -scales[1] * sin(angle),
	                          scales[0] * sin(angle), scales[1] * cos(angle)};
	const bool has_matrix = sky_cards_find(wcs, PC_KEYS) != NULL;

	if (!has_projection(wcs, "TPV") || isnan(scales[0] + scales[1]))
		return;
	for (int i = 0; i < 4; i++)
		sky_cards_set_real(wcs, CD_ELEMENTS[i],
		                   has_matrix ? scales[i / 2] * element(wcs, PC_ELEMENTS, i)
		                              : turned[i],
		                   NULL);
	sky_cards_remove(wcs, PC_KEYS "|CDELT#|CROTA#");
}

/* wcslib would supply defaults, and put the image somewhere else without a word. */
static int
check_complete(const struct buffer *wcs, struct error *err)
{
	static const char *const needed[] = {"CTYPE2", "CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2"};

	if (has_plate_solution(wcs))
		return 0;
	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (sky_cards_find(wcs, needed[i]) == NULL)
			return error_set(err, "its WCS has no %s card", needed[i]);
	if (sky_cards_find(wcs, CD_KEYS "|" PC_KEYS) == NULL &&
	    (sky_cards_find(wcs, "CDELT1") == NULL || sky_cards_find(wcs, "CDELT2") == NULL))
		return error_set(err, "its WCS has no pixel scale in CD, PC or CDELT cards");
	if (sky_cards_find(wcs, CD_KEYS) != NULL && determinant(wcs, CD_ELEMENTS) == 0)
		return error_set(err,
		                 "its CD matrix gives a pixel no area; correct it in a .head file");
	return 0;
}

char *
sky_header_wcs(const struct buffer *header, const char *name, struct error *err)
{
	struct buffer wcs = {0}, text = {0};
	int status = sky_header_has_wcs(header)
	                     ? select_cards(&wcs, header, err)
	                     : error_set(err, "has no celestial WCS; solve it, give it a .head "
	                                      "file, or use --align");

	if (status == 0) {
		modernize(&wcs, "RADECSYS", "RADESYS");
		modernize(&wcs, "EPOCH", "EQUINOX");
		repair_polynomial(&wcs);
		warn_of_unnamed_sip(&wcs, name);
		drop_unused(&wcs, name);
		fold_scale(&wcs);
		sky_cards_format(&wcs, &text);
		buffer_string(&text);
		status = wcs.failed || text.failed ? error_memory(err) : check_complete(&wcs, err);
	}
	buffer_free(&wcs);
	if (status < 0)
		buffer_free(&text);
	return text.data;
}

void
sky_header_override(struct buffer *header, struct buffer *head)
{
	static const struct {
		const char *given, *dropped;
	} rules[] = {{PV_KEYS, PV_KEYS "|" SIP_KEYS},
	             {SIP_KEYS, PV_KEYS "|" SIP_KEYS},
	             {CD_KEYS, CD_KEYS "|" PC_KEYS "|CDELT#|CROTA#"},
	             {PC_KEYS, CD_KEYS "|" PC_KEYS "|CROTA#"},
	             {"CTYPE1", SIP_KEYS "|" POLYNOMIAL_KEYS "|D2IMDIS#|AXISCORR"},
	             {"CRVAL1|CRVAL2", PLATE_KEYS},
	             {"RADESYS|RADECSYS", "RADESYS|RADECSYS"}};

	respell_all(header);
	respell_all(head);
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (sky_cards_find(head, rules[i].given) != NULL)
			sky_cards_remove(header, rules[i].dropped);
	if (sky_cards_find(head, "CDELT#") != NULL && sky_cards_find(head, CD_KEYS) == NULL)
		sky_cards_remove(header, CD_KEYS);
	for (size_t i = 0; i < cards_count(head); i++) {
		char key[CARD_KEY_BYTES + 1];

		sky_card_key(cards_at(head, i), key);
		if (!sky_card_matches(cards_at(head, i), "DP#|DQ#"))
			sky_cards_remove(header, key);
		buffer_append(header, cards_at(head, i), CARD_BYTES);
	}
}

static void
add_to_card(struct buffer *wcs, const char *key, double amount)
{
	if (sky_cards_find(wcs, key) != NULL)
		sky_cards_set_real(wcs, key, sky_cards_number(wcs, key) + amount, NULL);
}

bool
sky_card_is_wcs(const char *card)
{
	return sky_card_matches(card, NUMBER_KEYS) || sky_card_matches(card, TEXT_KEYS) ||
	       sky_card_matches(card, VERBATIM_KEYS);
}

void
sky_header_crop(struct buffer *wcs, double x, double y)
{
	add_to_card(wcs, "CRPIX1", -x);
	add_to_card(wcs, "CRPIX2", -y);
	add_to_card(wcs, "CNPIX1", x);
	add_to_card(wcs, "CNPIX2", y);
}
