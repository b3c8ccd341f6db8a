#include "sky/fits/tiles.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sky/wcs/wcs_cards.h"

/* Beside the WCS, these show that tiles are from different jobs. */
static const char SHARED_KEYS[] = "EXTNAME|BITPIX|BUNIT|FILTER|MAGZP|SKYTYPE|RESAMPT|COMBINET";

int
sky_tiles_open(struct sky_tiles *tiles, struct paths paths, struct error *err)
{
	if ((tiles->at = memory_zeros(paths.count, sizeof *tiles->at, err)) == NULL)
		return -1;
	tiles->count = paths.count;
	for (size_t i = 0; i < paths.count; i++) {
		tiles->at[i].path = paths.names[i];
		if (sky_contents_read(&tiles->at[i].contents, paths.names[i], err) < 0)
			return -1;
	}
	return 0;
}

void
sky_tiles_free(struct sky_tiles *tiles)
{
	for (size_t i = 0; i < tiles->count; i++) {
		sky_contents_free(&tiles->at[i].contents);
		sky_fits_close(tiles->at[i].fits);
	}
	free(tiles->at);
	buffer_free(&tiles->hdu.header);
	buffer_free(&tiles->row);
}

/* Whether `b` lacks or contradicts a card of `a` that tiles share; `key` then names it. */
static bool
differs(const struct buffer *a, const struct buffer *b, char key[CARD_KEY_BYTES + 1])
{
	for (size_t i = 0; i < cards_count(a); i++) {
		const char *card = cards_at(a, i);
		char text[CARD_BYTES], other[CARD_BYTES];

		if (!(sky_card_is_wcs(card) || sky_card_matches(card, SHARED_KEYS)) ||
		    sky_card_matches(card, "CRPIX#|CNPIX#"))
			continue;
		sky_card_key(card, key);
		sky_cards_text(a, key, text);
		sky_cards_text(b, key, other);
		if (strcmp(text, other) != 0)
			return true;
	}
	return false;
}

/* Set its box, with the first tile's first pixel at (0, 0). */
static int
place(struct sky_tile *tile, const struct sky_tile *first, int64_t number, struct error *err)
{
	const struct buffer *reference = &sky_hdu_at(&first->contents, number)->header;
	char key[CARD_KEY_BYTES + 1];

	if (sky_hdu_count(&tile->contents) != sky_hdu_count(&first->contents))
		return error_set(err, "they have different extensions");
	const struct sky_hdu *hdu = sky_hdu_at(&tile->contents, number);
	if (differs(reference, &hdu->header, key) || differs(&hdu->header, reference, key))
		return error_set(err, "they differ in %s", key);
	const double x = tile == first ? 0
	                               : sky_cards_number(reference, "CRPIX1") -
	                                         sky_cards_number(&hdu->header, "CRPIX1");
	const double y = tile == first ? 0
	                               : sky_cards_number(reference, "CRPIX2") -
	                                         sky_cards_number(&hdu->header, "CRPIX2");
	if (!(hypot(x - round(x), y - round(y)) < 1e-6 && hypot(x, y) < INT32_MAX))
		return error_set(err, "their CRPIX cards do not differ by whole pixels");
	if (tile != first && llround(x) == 0 && llround(y) == 0)
		return error_set(err, "they start at the same place");
	tile->box = (struct sky_box){llround(x), llround(y), llround(x) + hdu->width,
	                             llround(y) + hdu->height};
	return 0;
}

int
sky_tiles_select(struct sky_tiles *tiles, int64_t number, struct error *err)
{
	const struct sky_hdu *first = sky_hdu_at(&tiles->at->contents, number);
	struct sky_box whole = {0};

	for (struct sky_tile *tile = tiles->at; tile < tiles->at + tiles->count; tile++) {
		if (place(tile, tiles->at, number, err) < 0)
			return error_at(err, "%s: is not a tile of the same image as %s",
			                tile->path, tiles->at->path);
		whole = sky_box_join(whole, tile->box);
	}
	for (struct sky_tile *tile = tiles->at; tile < tiles->at + tiles->count; tile++)
		tile->box = (struct sky_box){tile->box.x0 - whole.x0, tile->box.y0 - whole.y0,
		                             tile->box.x1 - whole.x0, tile->box.y1 - whole.y0};
	tiles->number = number;
	tiles->hdu.width = whole.x1 - whole.x0;
	tiles->hdu.height = whole.y1 - whole.y0;
	tiles->hdu.planes = first->planes;
	tiles->hdu.header.size = 0;
	buffer_append(&tiles->hdu.header, first->header.data, first->header.size);
	sky_header_crop(&tiles->hdu.header, (double)whole.x0, (double)whole.y0);
	sky_cards_set_int(&tiles->hdu.header, "NAXIS1", tiles->hdu.width, NULL);
	sky_cards_set_int(&tiles->hdu.header, "NAXIS2", tiles->hdu.height, NULL);
	return buffer_check(&tiles->hdu.header, err);
}

static int
start_tile(struct sky_tile *tile, int64_t number, struct error *err)
{
	struct sky_hdu hdu = {0};
	const int status = (tile->fits = sky_fits_open(tile->path, err)) == NULL
	                           ? -1
	                           : sky_fits_select(tile->fits, number, &hdu, err);

	buffer_free(&hdu.header);
	return status;
}

static int
add_row(struct sky_tiles *tiles, struct sky_tile *tile, int64_t y, float *pixels, struct error *err)
{
	const int64_t width = tile->box.x1 - tile->box.x0;
	float *own = buffer_array(&tiles->row, (size_t)width, sizeof *own);

	if (own == NULL)
		return error_memory(err);
	if ((tile->fits == NULL && start_tile(tile, tiles->number, err) < 0) ||
	    sky_fits_read(tile->fits, (y - tile->box.y0) * width, width, own, err) < 0)
		return -1;
	for (int64_t x = 0; x < width; x++) {
		if (!isnan(pixels[x]) && pixels[x] != own[x])
			return error_set(err,
			                 "%s: disagrees with a tile that it overlaps; one of them "
			                 "is from another run",
			                 tile->path);
		pixels[x] = own[x];
	}
	if (y == tile->box.y1 - 1) {
		sky_fits_close(tile->fits);
		tile->fits = NULL;
	}
	return 0;
}

int
sky_tiles_read(struct sky_tiles *tiles, int64_t y, float *pixels, struct error *err)
{
	for (int64_t x = 0; x < tiles->hdu.width; x++)
		pixels[x] = NAN;
	for (struct sky_tile *tile = tiles->at; tile < tiles->at + tiles->count; tile++)
		if (y >= tile->box.y0 && y < tile->box.y1 &&
		    add_row(tiles, tile, y, pixels + tile->box.x0, err) < 0)
			return -1;
	return 0;
}
