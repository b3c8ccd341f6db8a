#include "sky/fits/cards.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/io.h"
#include "base/number.h"

enum { VALUE_AT = 10, QUOTED_BYTES_MAX = 68 };

void
sky_card_key(const char *card, char key[CARD_KEY_BYTES + 1])
{
	size_t size = 0;

	for (; size < CARD_KEY_BYTES && card[size] != ' '; size++)
		key[size] = card[size];
	key[size] = '\0';
}

/* Compare with the alternative at the front of `pattern`. */
static bool
key_matches(const char *key, const char *pattern)
{
	for (; *pattern != '\0' && *pattern != '|'; pattern++) {
		if (*pattern == '*')
			return true;
		if (*pattern == '#' ? !isdigit((unsigned char)*key) : *key != *pattern)
			return false;
		key += *pattern == '#' ? strspn(key, "0123456789") : 1;
	}
	return *key == '\0';
}

bool
sky_card_matches(const char *card, const char *pattern)
{
	char key[CARD_KEY_BYTES + 1];

	sky_card_key(card, key);
	while (!key_matches(key, pattern)) {
		pattern = strchr(pattern, '|');
		if (pattern == NULL)
			return false;
		pattern++;
	}
	return true;
}

void
sky_card_text(const char *card, char text[CARD_BYTES])
{
	const char *at = card + CARD_KEY_BYTES + 1, *const end = card + CARD_BYTES;
	size_t size = 0;

	while (at < end && *at == ' ')
		at++;
	const bool quoted = at < end && *at == '\'';
	for (at += quoted; at < end; at++) {
		if (quoted ? *at == '\'' && (++at == end || *at != '\'') : *at == '/')
			break;
		if (size > 0 || *at != ' ')
			text[size++] = *at;
	}
	while (size > 0 && text[size - 1] == ' ')
		size--;
	text[size] = '\0';
}

double
sky_card_number(const char *card)
{
	char text[CARD_BYTES];
	double value;

	sky_card_text(card, text);
	char *exponent = strpbrk(text, "Dd");
	if (exponent != NULL)
		*exponent = 'E';
	return number_parse_double(text, strlen(text), &value) && isfinite(value) ? value : NAN;
}

const char *
sky_cards_find(const struct buffer *cards, const char *pattern)
{
	for (size_t i = 0; i < cards_count(cards); i++)
		if (cards_at(cards, i)[CARD_KEY_BYTES] == '=' &&
		    sky_card_matches(cards_at(cards, i), pattern))
			return cards_at(cards, i);
	return NULL;
}

void
sky_cards_text(const struct buffer *cards, const char *pattern, char text[CARD_BYTES])
{
	const char *card = sky_cards_find(cards, pattern);

	text[0] = '\0';
	if (card != NULL)
		sky_card_text(card, text);
}

double
sky_cards_number(const struct buffer *cards, const char *pattern)
{
	const char *card = sky_cards_find(cards, pattern);

	return card == NULL ? NAN : sky_card_number(card);
}

void
sky_cards_remove(struct buffer *cards, const char *pattern)
{
	size_t kept = 0;

	for (size_t i = 0; i < cards_count(cards); i++)
		if (!sky_card_matches(cards_at(cards, i), pattern))
			memmove(cards->data + CARD_BYTES * kept++, cards_at(cards, i), CARD_BYTES);
	cards->size = kept * CARD_BYTES;
}

void
sky_cards_set(struct buffer *cards, const char *card)
{
	for (size_t i = 0; i < cards_count(cards); i++) {
		if (memcmp(cards_at(cards, i), card, CARD_KEY_BYTES) == 0) {
			memcpy(cards->data + i * CARD_BYTES, card, CARD_BYTES);
			return;
		}
	}
	buffer_append(cards, card, CARD_BYTES);
}

static void
set_value(struct buffer *cards, const char *key, const char *value, const char *comment)
{
	char card[4 * CARD_BYTES];

	snprintf(card, sizeof card,
	         value[0] == '\'' ? "%-8.8s= %-20s%s%-80s" : "%-8.8s= %20s%s%-80s", key, value,
	         comment != NULL ? " / " : "", comment != NULL ? comment : "");
	sky_cards_set(cards, card);
}

static bool
is_allowed(char c)
{
	return c >= ' ' && c <= '~';
}

void
sky_cards_set_text(struct buffer *cards, const char *key, const char *text, const char *comment)
{
	char value[CARD_BYTES] = "'";
	size_t size = 1;

	for (; *text != '\0' && size + (*text == '\'') <= QUOTED_BYTES_MAX; text++) {
		if (*text == '\'')
			value[size++] = '\'';
		value[size++] = is_allowed(*text) ? *text : '?';
	}
	while (size <= CARD_KEY_BYTES)
		value[size++] = ' ';
	value[size] = '\'';
	set_value(cards, key, value, comment);
}

void
sky_cards_set_real(struct buffer *cards, const char *key, double value, const char *comment)
{
	char digits[NUMBER_TEXT_MAX], text[2 * NUMBER_TEXT_MAX];

	number_format_double(digits, value);
	const size_t mantissa = strcspn(digits, "e");
	if (digits[mantissa] == 'e')
		digits[mantissa] = 'E';
	snprintf(text, sizeof text, "%.*s%s%s", (int)mantissa, digits,
	         strchr(digits, '.') == NULL ? ".0" : "", digits + mantissa);
	set_value(cards, key, text, comment);
}

void
sky_cards_set_int(struct buffer *cards, const char *key, int64_t value, const char *comment)
{
	char text[NUMBER_TEXT_MAX];

	number_format_int(text, value);
	set_value(cards, key, text, comment);
}

void
sky_cards_set_true(struct buffer *cards, const char *key)
{
	set_value(cards, key, "T", NULL);
}

static void
pad(struct buffer *cards, size_t unit)
{
	while (cards->size % unit != 0 && !cards->failed)
		buffer_char(cards, ' ');
}

void
sky_cards_add_history(struct buffer *cards, const char *text)
{
	for (; *text != '\0'; text++) {
		char spelled[8] = {*text};

		if (!is_allowed(*text))
			snprintf(spelled, sizeof spelled, "\\x%02x", (unsigned char)*text);
		for (const char *c = spelled; *c != '\0'; c++) {
			if (cards->size % CARD_BYTES == 0)
				buffer_text(cards, "HISTORY ");
			buffer_char(cards, *c);
		}
	}
	pad(cards, CARD_BYTES);
}

void
sky_cards_finish(struct buffer *cards)
{
	buffer_text(cards, "END");
	pad(cards, FITS_BLOCK_BYTES);
}

void
sky_cards_format(const struct buffer *cards, struct buffer *text)
{
	for (size_t i = 0; i < cards_count(cards); i++) {
		size_t size = CARD_BYTES;

		while (size > 0 && cards_at(cards, i)[size - 1] == ' ')
			size--;
		buffer_append(text, cards_at(cards, i), size);
		buffer_char(text, '\n');
	}
}

static const char *
skip_blanks(const char *at, const char *end)
{
	while (at < end && isspace((unsigned char)*at))
		at++;
	return at;
}

/* Make a card of a line that may have been typed with free spacing.  False if it is not a card. */
static bool
tidy_line(const char *at, const char *end, char card[CARD_BYTES])
{
	memset(card, ' ', CARD_BYTES);
	at = skip_blanks(at, end);
	if (at == end || *at == '#' || *at == '/')
		return true;
	for (size_t size = 0; at < end && *at != '=' && !isspace((unsigned char)*at); at++) {
		if (size == CARD_KEY_BYTES || !is_allowed(*at))
			return false;
		card[size++] = (char)toupper((unsigned char)*at);
	}
	if (sky_card_matches(card, "COMMENT|HISTORY|HIERARCH|CONTINUE|END"))
		return true;
	at = skip_blanks(at, end);
	if (at == end || *at != '=')
		return false;
	card[CARD_KEY_BYTES] = '=';
	at = skip_blanks(at + 1, end);
	for (size_t i = VALUE_AT; i < CARD_BYTES && at < end; i++, at++)
		card[i] = is_allowed(*at) ? *at : isspace((unsigned char)*at) ? ' ' : '?';
	return true;
}

static size_t
line_number(const char *text, const char *at)
{
	size_t line = 1;

	for (; text < at; text++)
		line += *text == '\n';
	return line;
}

int
sky_cards_parse(struct buffer *cards, const char *text, size_t size, size_t *offset,
                struct error *err)
{
	cards->size = 0;
	if (*offset == 0 && size >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0)
		*offset = 3;
	while (*offset < size) {
		const char *const start = text + *offset, *end = start;
		char card[CARD_BYTES];

		while (end < text + size && *end != '\n' && *end != '\r')
			end++;
		*offset = (size_t)(end - text) + 1;
		if (!tidy_line(start, end, card))
			return error_set(err, "line %zu: is not a FITS card; expected KEY = VALUE",
			                 line_number(text, start));
		if (sky_card_matches(card, "END"))
			return cards->failed ? error_memory(err) : 1;
		if (card[CARD_KEY_BYTES] == '=')
			buffer_append(cards, card, CARD_BYTES);
	}
	return cards->failed ? error_memory(err) : cards->size > 0;
}
