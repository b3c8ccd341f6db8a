#include "sky/reduce/join.h"

#include <stdlib.h>

#include "base/output.h"
#include "sky/fits/tiles.h"
#include "sky/plan/grid.h"

static const char INPUT_CARD[] = "HISTORY input ";

/* The HISTORY cards that name one input. */
struct mention {
	const char *cards;
	size_t size;
};

static bool
names_input(const char *card)
{
	return memcmp(card, INPUT_CARD, strlen(INPUT_CARD)) == 0;
}

static int
compare_mentions(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;
	const int order = memcmp(a->cards, b->cards, size_min(a->size, b->size));

	return order != 0 ? order : (a->size > b->size) - (a->size < b->size);
}

static void
list_mentions(const struct buffer *header, struct buffer *mentions)
{
	for (size_t i = 0, end; i < cards_count(header); i = end) {
		for (end = i + 1; names_input(cards_at(header, i)) && end < cards_count(header) &&
		                  sky_card_matches(cards_at(header, end), "HISTORY") &&
		                  !names_input(cards_at(header, end));)
			end++;
		if (names_input(cards_at(header, i)))
			buffer_append(
				mentions,
				&(struct mention){cards_at(header, i), (end - i) * CARD_BYTES},
				sizeof(struct mention));
	}
}

/* Replace the first tile's list of inputs by that of all. */
static void
merge_inputs(const struct sky_tiles *tiles, struct buffer *header)
{
	struct buffer mentions = {0}, own = {0};
	int64_t count = 0;

	list_mentions(header, &own);
	for (size_t i = BUFFER_COUNT(&own, struct mention); i > 0; i--) {
		const struct mention old = BUFFER_ITEMS(&own, struct mention)[i - 1];
		const size_t start = (size_t)(old.cards - header->data);

		header->size -= old.size;
		memmove(header->data + start, old.cards + old.size, header->size - start);
	}
	sky_cards_add_history(header, "coadd --join");
	for (size_t i = 0; i < tiles->count; i++)
		list_mentions(&sky_hdu_at(&tiles->at[i].contents, 0)->header, &mentions);
	struct mention *all = BUFFER_ITEMS(&mentions, struct mention);
	if (mentions.size > 0)
		qsort(all, BUFFER_COUNT(&mentions, struct mention), sizeof *all, compare_mentions);
	for (size_t i = 0; i < BUFFER_COUNT(&mentions, struct mention); i++) {
		if (i > 0 && compare_mentions(&all[i - 1], &all[i]) == 0)
			continue;
		buffer_append(header, all[i].cards, all[i].size);
		count++;
	}
	if (count > 0)
		sky_cards_set_int(header, "NCOMBINE", count, "inputs");
	header->failed |= mentions.failed || own.failed;
	buffer_free(&mentions);
	buffer_free(&own);
}

/* Take the cards `keys` from the tile whose `judge` is highest, or for a `sign` of -1 lowest. */
static void
take_extreme(const struct sky_tiles *tiles, const char *judge, double sign, const char *keys,
             struct buffer *header)
{
	const struct buffer *best = NULL;

	for (size_t i = 0; i < tiles->count; i++) {
		const struct buffer *own = &sky_hdu_at(&tiles->at[i].contents, 0)->header;
		const double value = sign * sky_cards_number(own, judge);

		if (!isnan(value) && (best == NULL || value > sign * sky_cards_number(best, judge)))
			best = own;
	}
	for (size_t i = 0; best != NULL && i < cards_count(best); i++)
		if (sky_card_matches(cards_at(best, i), keys))
			sky_cards_set(header, cards_at(best, i));
}

static void
merge_headers(const struct sky_tiles *tiles, struct buffer *header)
{
	take_extreme(tiles, "NCOMBINE", 1, "EXPTIME|GAIN", header);
	if (sky_cards_number(header, "EXPTIME") > 0)
		take_extreme(tiles, "EXPTIME", 1, "EXPTIME|GAIN", header);
	take_extreme(tiles, "SATURATE", -1, "SATURATE", header);
	take_extreme(tiles, "MJD-OBS", -1, "MJD-OBS", header);
	for (size_t i = 0; i < tiles->count; i++)
		if (sky_cards_find(&sky_hdu_at(&tiles->at[i].contents, 0)->header, "INCOMPL") !=
		    NULL)
			sky_cards_set_true(header, "INCOMPL");
	merge_inputs(tiles, header);
}

/* In place, to the big-endian pixels of a BITPIX of -32, 16 or 32. */
static void
encode_row(float *pixels, int64_t count, int bitpix, float blank)
{
	const size_t bytes = (size_t)abs(bitpix) / 8;
	unsigned char *to = (unsigned char *)pixels;

	for (int64_t x = 0; x < count; x++) {
		const float value = isnan(pixels[x]) ? blank : pixels[x];
		uint32_t word;

		memcpy(&word, &value, sizeof word);
		word = bitpix > 0 ? (uint32_t)llroundf(value) : word;
		for (size_t i = bytes; i > 0; i--)
			*to++ = (unsigned char)(word >> 8 * (i - 1));
	}
}

static int
write_plane(struct sky_tiles *tiles, struct buffer *row, struct output *out, struct error *err)
{
	static const char padding[FITS_BLOCK_BYTES];
	struct sky_hdu *hdu = &tiles->hdu;
	const int bitpix = (int)sky_cards_number(&hdu->header, "BITPIX");
	const size_t row_bytes = (size_t)(hdu->width * abs(bitpix) / 8);
	const float blank = bitpix > 0 || sky_hdu_is_named(hdu, "WEIGHT") ? 0 : NAN;
	char creator[CARD_BYTES];

	sky_cards_text(&sky_hdu_at(&tiles->at->contents, 0)->header, "CREATOR", creator);
	if (strncmp(creator, SKY_CREATOR, strlen(SKY_CREATOR)) != 0 || hdu->width == 0 ||
	    (bitpix != -32 && bitpix != 16 && bitpix != 32))
		return error_set(err, "%s: is not a tile as coadd writes it", tiles->at->path);
	if (int_max(hdu->width, hdu->height) > SKY_FILE_SIDE_MAX ||
	    hdu->width * hdu->height > SKY_FILE_PIXELS_MAX)
		return error_set(err, "the tiles span too many pixels for one file; join fewer");
	if (tiles->number == 0)
		merge_headers(tiles, &hdu->header);
	sky_cards_remove(&hdu->header, "CHECKSUM|DATASUM");
	sky_cards_finish(&hdu->header);
	float *pixels = buffer_array(row, (size_t)hdu->width, sizeof *pixels);
	if (pixels == NULL || hdu->header.failed)
		return error_memory(err);
	if (output_write(out, hdu->header.data, hdu->header.size, err) < 0)
		return -1;
	for (int64_t y = 0; y < hdu->height; y++) {
		if (sky_tiles_read(tiles, y, pixels, err) < 0)
			return -1;
		encode_row(pixels, hdu->width, bitpix, blank);
		if (output_write(out, pixels, row_bytes, err) < 0)
			return -1;
	}
	const size_t last = row_bytes * (size_t)hdu->height % FITS_BLOCK_BYTES;
	return output_write(out, padding, (FITS_BLOCK_BYTES - last) % FITS_BLOCK_BYTES, err);
}

static int
write_planes(struct sky_tiles *tiles, const char *path, struct error *err)
{
	struct output *out = output_open(path, err);
	struct buffer row = {0};
	int status = 0;

	if (out == NULL)
		return -1;
	if (output_is_terminal(out))
		status = error_misuse(err, "FITS is not for a terminal; name the result with -o");
	for (int64_t number = 0; status == 0 && number < sky_hdu_count(&tiles->at->contents);
	     number++)
		status = sky_tiles_select(tiles, number, err) < 0
		                 ? -1
		                 : write_plane(tiles, &row, out, err);
	buffer_free(&row);
	return output_close(out, status, err);
}

int
sky_join(struct paths operands, const char *path, struct error *err)
{
	struct buffer names = {0}, paths = {0};
	struct sky_tiles tiles = {0};
	int status = sky_names_expand(operands, &names, err);
	const size_t count = BUFFER_COUNT(&names, struct sky_name);

	for (size_t i = 0; i < count; i++)
		buffer_append(&paths, &BUFFER_ITEMS(&names, struct sky_name)[i].path,
		              sizeof(char *));
	if (status == 0)
		status = count == 0 ? error_set(err, "there are no tiles to join")
		                    : buffer_check(&paths, err);
	if (status == 0)
		status = sky_tiles_open(&tiles,
		                        (struct paths){BUFFER_ITEMS(&paths, const char *), count},
		                        err) < 0
		                 ? -1
		                 : write_planes(&tiles, path, err);
	sky_tiles_free(&tiles);
	sky_names_free(&names);
	buffer_free(&paths);
	return status;
}
