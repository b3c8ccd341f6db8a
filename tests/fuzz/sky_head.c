/* .head files, and the other text that people type.  A repaired WCS must parse again. */
#include <stdlib.h>

#include "fuzz.h"
#include "sky/plan/grid.h"
#include "sky/wcs/correction.h"
#include "sky/wcs/position.h"
#include "sky/wcs/wcs_cards.h"

static void
repair_twice(const struct buffer *header)
{
	struct buffer cards = {0};
	struct error err;
	size_t offset = 0;
	char *once = sky_header_wcs(header, "head", true, &err);

	if (once != NULL && sky_cards_parse(&cards, once, strlen(once), &offset, &err) < 0)
		abort();
	sky_header_crop(&cards, 3, 4);
	free(sky_header_wcs(&cards, "again", false, &err));
	free(once);
	buffer_free(&cards);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct sky_grid grid = {NULL, 1000, 1000, 100, 100, 10};
	struct buffer header = {0}, block = {0}, text = {0};
	double longitude, latitude;
	struct error err;

	for (size_t at = 0; sky_cards_parse(&block, (const char *)data, size, &at, &err) > 0;) {
		sky_header_override(&header, &block);
		repair_twice(&header);
	}
	buffer_append(&text, data, size);
	IGNORE_FAILURE(sky_parse_position(buffer_string(&text), true, &longitude, &latitude, &err));
	struct sky_correction correction = {0};
	if (sky_correction_parse(&correction, buffer_string(&text), &err) == 0)
		sky_lookup_offset(&correction, SKY_OPTICS, (struct sky_point){3, 1e9});
	sky_correction_free(&correction);
	free(sky_tiles_named(&grid, buffer_string(&text), &err));
	sky_cards_add_history(&header, buffer_string(&text));
	sky_cards_set_text(&header, "OBJECT", buffer_string(&text), "a comment");
	if (header.size % CARD_BYTES != 0)
		abort();
	buffer_free(&header);
	buffer_free(&block);
	buffer_free(&text);
	return 0;
}
