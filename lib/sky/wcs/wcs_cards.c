#include "sky/wcs/wcs_cards.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <wcs.h>
#include <wcshdr.h>
#include <wcsmath.h>

#include "base/bounds.h"
#include "base/report.h"
#include "sky/wcs/linear.h"
#include "sky/wcs/wcs.h"

#define CD_KEYS SKY_MATRIX_KEYS("CD")
#define PC_KEYS SKY_MATRIX_KEYS("PC")
#define PV_KEYS SKY_MATRIX_KEYS("PV")
#define SIP_KEYS "A_#_#|B_#_#|AP_#_#|BP_#_#|A_ORDER|B_ORDER|AP_ORDER|BP_ORDER"
#define PLATE_KEYS                                                                                 \
	"AMDX#|AMDY#|PPO#|PLTRAH|PLTRAM|PLTRAS|PLTDECD|PLTDECM|PLTDECS|XPIXELSZ|YPIXELSZ|CNPIX#"
#define POLYNOMIAL_KEYS "CPDIS#|CQDIS#|DP#|DQ#"

/* If one of these had a value of the wrong type, wcslib would take its default instead. */
static const char NUMBER_KEYS[] =
	"CRVAL1|CRVAL2|CRPIX1|CRPIX2|CDELT1|CDELT2|CROTA1|CROTA2|LONPOLE|LATPOLE|EQUINOX|EPOCH|"
	"PROJP#|" CD_KEYS "|" PC_KEYS "|" PV_KEYS "|" SIP_KEYS "|" PLATE_KEYS;
static const char TEXT_KEYS[] = "CTYPE1|CTYPE2|CUNIT1|CUNIT2|RADESYS|RADECSYS|PLTDECSN";

/* wcslib would write these in another convention, so they are kept as they are. */
static const char DISTORTION_KEYS[] = SIP_KEYS "|" PLATE_KEYS "|PLTDECSN|WAT#_#|" POLYNOMIAL_KEYS;

/* These place nothing, and wcslib trusts their sizes. */
static const char UNSAFE_KEYS[] = "NAXIS|WCSAXES*|PLATEID|DP*|DQ*";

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

/* Of a card that is repeated, wcslib takes the last, and most other readers the first. */
static int
copy_value(struct buffer *wcs, const char *card, const char *name, struct error *err)
{
	char key[CARD_KEY_BYTES + 1], before[CARD_BYTES], text[CARD_BYTES];

	sky_card_key(card, key);
	sky_card_text(card, text);
	sky_cards_text(wcs, key, before);
	if (sky_card_matches(card, TEXT_KEYS))
		sky_cards_set_text(wcs, key, text, NULL);
	else if (copy_number(wcs, card, key, err) < 0)
		return -1;
	sky_cards_text(wcs, key, text);
	if (before[0] != '\0' && strcmp(before, text) != 0)
		report_warning("%s: gives %s as %s and then as %s; the later is used", name, key,
		               before, text);
	return 0;
}

/* Deal the cards to two headers, with their values as wcslib wants them. */
static int
split_header(const struct buffer *header, struct buffer *plain, struct buffer *distortion,
             const char *name, struct error *err)
{
	if (has_projection(header, "TAB"))
		return error_set(err, "its coordinates are in a table (-TAB), which is not read");
	sky_cards_set_int(plain, "WCSAXES", 2, NULL);
	for (size_t i = 0; i < cards_count(header); i++) {
		const char *card = cards_at(header, i);
		char key[CARD_KEY_BYTES + 1], text[CARD_BYTES];

		sky_card_key(card, key);
		sky_card_text(card, text);
		if (card[CARD_KEY_BYTES] != '=' || text[0] == '\0')
			continue;
		struct buffer *to = sky_card_matches(card, DISTORTION_KEYS) ? distortion : plain;
		if (sky_card_matches(card, "CPDIS#|CQDIS#"))
			copy_unpadded(to, key, text);
		else if (sky_card_matches(card, TEXT_KEYS) || sky_card_matches(card, NUMBER_KEYS)) {
			if (copy_value(to, card, name, err) < 0)
				return -1;
		} else if (to == distortion ||
		           (!sky_card_matches(card, UNSAFE_KEYS) && strstr(text, "-TAB") == NULL))
			buffer_append(to, card, CARD_BYTES);
	}
	return 0;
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

/* PROJPn has no axis, and belongs to the latitude. */
static void
write_parameter(struct buffer *wcs, const struct pvcard *pv)
{
	char key[CARD_BYTES];

	if (pv->i == 0)
		snprintf(key, sizeof key, "PROJP%d", pv->m);
	else
		snprintf(key, sizeof key, "PV%d_%d", pv->i, pv->m);
	sky_cards_set_real(wcs, key, pv->value, NULL);
}

/*
 * The first five PV cards of the longitude have a meaning of their own on TAN; any more are
 * SCAMP's polynomial, unless they are all 0.  If SIP says the same, it is preferred.
 */
static void
write_parameters(struct buffer *wcs, const struct wcsprm *prm, bool has_sip)
{
	const int longitude =
		strncmp(prm->ctype[0], "DEC-", 4) == 0 || strstr(prm->ctype[0], "LAT-") != NULL ? 2
												: 1;
	const bool is_tan = has_projection(wcs, "TAN");
	bool is_polynomial = false;

	for (int i = 0; i < prm->npv; i++) {
		const struct pvcard *pv = &prm->pv[i];
		const bool is_term = is_tan && pv->i > 0 && (pv->i != longitude || pv->m > 4);

		/* Of the terms, only the linear one is not 0 by default. */
		if (pv->i > 2 || (is_term && pv->value == 0 && pv->m != 1))
			continue;
		is_polynomial |= is_term && pv->value != 0;
		write_parameter(wcs, pv);
	}
	if (is_tan && !is_polynomial)
		sky_cards_remove(wcs, longitude == 1 ? "PV2_1" : "PV1_1");
	else if (is_tan && has_sip)
		sky_cards_remove(wcs, PV_KEYS);
	else if (is_tan)
		set_projection(wcs, "TPV");
	if (has_projection(wcs, "TPV") && sky_cards_find(wcs, "PV1_1") == NULL)
		sky_cards_set_real(wcs, "PV1_1", 1, NULL);
	if (has_projection(wcs, "TPV") && sky_cards_find(wcs, "PV2_1") == NULL)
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

/* Stale cards of one convention would undo another.  For look-up tables see correction.h. */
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
	if (has_projection(wcs, "TPV"))
		sky_cards_remove(wcs, SIP_KEYS);
}

static int
check_axes(const struct wcsprm *prm, struct error *err)
{
	for (int axis = 2; axis < prm->naxis; axis++)
		if (strcmp(prm->ctype[axis], "CUBEFACE") == 0)
			return error_set(err, "has a CUBEFACE axis; lay its faces side by side");
	return 0;
}

/* wcshdo() would turn CD into PC, which scripts and older programs would then miss. */
static int
write_wcs(struct buffer *wcs, const struct wcsprm *prm, const struct buffer *plain,
          const struct buffer *distortion, const char *name, bool allows_defaults,
          struct error *err)
{
	static const char *const keys[2][2] = {{"CTYPE1", "CUNIT1"}, {"CTYPE2", "CUNIT2"}};

	for (int axis = 0; axis < 2; axis++) {
		if (prm->ctype[axis][0] != '\0')
			sky_cards_set_text(wcs, keys[axis][0], prm->ctype[axis], NULL);
		if (prm->cunit[axis][0] != '\0')
			sky_cards_set_text(wcs, keys[axis][1], prm->cunit[axis], NULL);
	}
	write_parameters(wcs, prm, sky_cards_find(distortion, "A_ORDER") != NULL);
	buffer_append(wcs, distortion->data, distortion->size);
	drop_unused(wcs, name);
	warn_of_unnamed_sip(wcs, name);
	/* A plate solution replaces the linear part, which is then only for other programs. */
	const bool is_plate = has_plate_solution(wcs);
	const struct sky_linear linear = {prm, plain, is_plate ? NULL : name,
	                                  allows_defaults || is_plate};
	if (sky_write_linear(wcs, &linear, err) < 0 && !is_plate)
		return -1;
	if (!undefined(prm->lonpole))
		sky_cards_set_real(wcs, "LONPOLE", prm->lonpole, NULL);
	if (sky_cards_find(plain, "LATPOLE") != NULL)
		sky_cards_set_real(wcs, "LATPOLE", prm->latpole, NULL);
	if (prm->radesys[0] != '\0')
		sky_cards_set_text(wcs, "RADESYS", prm->radesys, NULL);
	if (!undefined(prm->equinox))
		sky_cards_set_real(wcs, "EQUINOX", prm->equinox, NULL);
	return 0;
}

char *
sky_header_wcs(const struct buffer *header, const char *name, bool allows_defaults,
               struct error *err)
{
	struct buffer plain = {0}, distortion = {0}, wcs = {0}, text = {0};
	struct wcsprm *all = NULL;
	int count = 0;
	int status = sky_header_has_wcs(header)
	                     ? split_header(header, &plain, &distortion, name, err)
	                     : error_set(err, "has no celestial WCS; solve it, give it a .head "
	                                      "file, or use --align");

	if (sky_cards_find(&plain, "RADESYS") != NULL)
		sky_cards_remove(&plain, "RADECSYS");
	if (status < 0 || sky_wcs_parse(&plain, &all, &count, err) < 0 ||
	    check_axes(all, err) < 0 ||
	    write_wcs(&wcs, all, &plain, &distortion, name, allows_defaults, err) < 0)
		status = -1;
	sky_cards_format(&wcs, &text);
	buffer_string(&text);
	if (status == 0 && (distortion.failed || wcs.failed || text.failed))
		status = error_memory(err);
	wcsvfree(&count, &all);
	buffer_free(&plain);
	buffer_free(&distortion);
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
	       sky_card_matches(card, DISTORTION_KEYS);
}

void
sky_header_crop(struct buffer *wcs, double x, double y)
{
	add_to_card(wcs, "CRPIX1", -x);
	add_to_card(wcs, "CRPIX2", -y);
	add_to_card(wcs, "CNPIX1", x);
	add_to_card(wcs, "CNPIX2", y);
}
