#include "sky/fits/contents.h"

#include <inttypes.h>
#include <strings.h>

#include "sky/fits/photometry.h"

static int
read_all(struct sky_contents *contents, const char *path, struct error *err)
{
	struct sky_fits *fits = sky_fits_open(path, err);
	int status = fits == NULL ? -1 : 1;

	while (status > 0) {
		struct sky_hdu hdu = {0};

		status = sky_fits_select(fits, sky_hdu_count(contents), &hdu, err);
		if (status > 0)
			buffer_append(&contents->hdus, &hdu, sizeof hdu);
		if (contents->hdus.failed)
			status = error_memory(err);
		if (status <= 0)
			buffer_free(&hdu.header);
		else if (sky_hdu_is_named(&hdu, "SCI") || sky_hdu_is_named(&hdu, "IMAGE"))
			contents->has_named_sky = true;
	}
	sky_fits_close(fits);
	return status;
}

static int64_t
side_of(const struct buffer *header, const char *key)
{
	const double side = sky_cards_number(header, key);

	return side >= 1 && side <= INT32_MAX ? (int64_t)side : 0;
}

/* An SDSS frame takes longer to inflate than to co-add, and only its first header is needed. */
int
sky_contents_read(struct sky_contents *contents, const char *path, struct error *err)
{
	struct sky_hdu first = {.planes = 1};
	const int status = sky_fits_peek(path, &first.header, err);

	if (status < 0 || !sky_is_sdss(&first.header)) {
		buffer_free(&first.header);
		return status < 0 ? -1 : read_all(contents, path, err);
	}
	first.width = side_of(&first.header, "NAXIS1");
	first.height = side_of(&first.header, "NAXIS2");
	buffer_append(&contents->hdus, &first, sizeof first);
	if (contents->hdus.failed)
		buffer_free(&first.header);
	return buffer_check(&contents->hdus, err);
}

void
sky_contents_free(struct sky_contents *contents)
{
	for (int64_t i = 0; i < sky_hdu_count(contents); i++)
		buffer_free(&sky_hdu_at(contents, i)->header);
	buffer_free(&contents->hdus);
}

bool
sky_hdu_is_named(const struct sky_hdu *hdu, const char *name)
{
	char found[CARD_BYTES];

	sky_cards_text(&hdu->header, "EXTNAME", found);
	return strcasecmp(found, name) == 0;
}

bool
sky_hdu_is_sky(const struct sky_contents *contents, int64_t number)
{
	static const char *const companions[] = {
		"WEIGHT", "WEIGHTS",    "WHT",         "IVAR",  "INVVAR",  "VAR",      "VARIANCE",
		"ERR",    "ERROR",      "RMS",         "SIGMA", "NOISE",   "UNCERT",   "STAT",
		"DQ",     "MASK",       "BPM",         "FLAG",  "FLAGS",   "DEPTH",    "CON",
		"CTX",    "AREA",       "COVERAGE",    "PSF",   "D2IMARR", "WCSDVARR", "WGT",
		"MSK",    "UNC",        "UNCERTAINTY", "STD",   "STDEV",   "STDDEV",   "QUALITY",
		"BKG",    "BACKGROUND", "EXPMAP"};
	const struct sky_hdu *hdu = sky_hdu_at(contents, number);

	if (hdu->width < 2 || hdu->height < 2)
		return false;
	if (contents->has_named_sky)
		return sky_hdu_is_named(hdu, "SCI") || sky_hdu_is_named(hdu, "IMAGE");
	for (size_t i = 0; i < COUNT_OF(companions); i++)
		if (sky_hdu_is_named(hdu, companions[i]))
			return false;
	return true;
}

int64_t
sky_count_sky(const struct sky_contents *contents, int64_t end)
{
	int64_t count = 0;

	for (int64_t number = 0; number < end; number++)
		count += sky_hdu_is_sky(contents, number);
	return count;
}

int64_t
sky_choose_hdu(const struct sky_contents *contents, const char *path, int64_t hdu,
               struct error *err)
{
	if (hdu >= sky_hdu_count(contents) || (hdu >= 0 && sky_hdu_at(contents, hdu)->width == 0))
		return error_set(err, "%s: HDU %" PRId64 " is not an image; the primary HDU is 0",
		                 path, hdu);
	if (hdu >= 0)
		return hdu;
	for (int64_t number = 0; number < sky_hdu_count(contents); number++)
		if (sky_hdu_is_sky(contents, number))
			return number;
	return error_set(err, "%s: holds no image of the sky; to use another HDU, write %s[N]",
	                 path, path);
}
