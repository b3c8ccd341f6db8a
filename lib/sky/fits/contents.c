#include "sky/fits/contents.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "sky/fits/photometry.h"

/* Whether a card has one of these values, which have blanks round each, in either case. */
static bool
says(const struct sky_hdu *hdu, const char *key, const char *values)
{
	char text[CARD_BYTES], word[CARD_BYTES + 2];

	sky_cards_text(&hdu->header, key, text);
	snprintf(word, sizeof word, " %s ", text);
	return strchr(text, ' ') == NULL && strcasestr(values, word) != NULL;
}

/* astropy's CCDData calls every kind UNCERT, and tells them apart by UTYPE. */
enum sky_map_type
sky_hdu_map_type(const struct sky_hdu *hdu)
{
	static const struct {
		const char *key, *values;
		enum sky_map_type type;
	} signs[] = {{"UTYPE", " VarianceUncertainty ", SKY_VARIANCE_MAP},
	             {"UTYPE", " InverseVariance ", SKY_WEIGHT_MAP},
	             {"HDUCLAS3", " MSE ", SKY_VARIANCE_MAP},
	             {"HDUCLAS3", " RMSE ", SKY_RMS_MAP},
	             {"HDUCLAS3", " INVMSE ", SKY_WEIGHT_MAP},
	             {"HDUCLAS2", " QUALITY ", SKY_MASK_MAP},
	             {"EXTNAME", " WEIGHT WEIGHTS WHT WGT IVAR INVVAR ", SKY_WEIGHT_MAP},
	             {"EXTNAME", " VAR VARIANCE STAT ", SKY_VARIANCE_MAP},
	             {"EXTNAME",
	              " ERR ERROR RMS SIGMA NOISE UNC UNCERT UNCERTAINTY STD STDEV STDDEV ",
	              SKY_RMS_MAP},
	             {"EXTNAME", " DQ MASK MSK BPM QUALITY ", SKY_MASK_MAP},
	             {"PRODTYPE", " wtmap ", SKY_WEIGHT_MAP},
	             {"PRODTYPE", " dqmask ", SKY_MASK_MAP},
	             {"PRODCATG", " ANCILLARY.WEIGHTMAP ", SKY_WEIGHT_MAP}};

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (says(hdu, signs[i].key, signs[i].values))
			return signs[i].type;
	return SKY_NO_MAP;
}

static bool
looks_like_sky(const struct sky_contents *contents, int64_t number)
{
	const struct sky_hdu *hdu = sky_hdu_at(contents, number);

	if (hdu->width < 2 || hdu->height < 2 || sky_hdu_map_type(hdu) != SKY_NO_MAP ||
	    says(hdu, "HDUCLAS2", " ERROR "))
		return false;
	if (contents->has_named_sky)
		return says(hdu, "EXTNAME", " SCI IMAGE ");
	return !says(hdu, "EXTNAME",
	             " FLAG FLAGS DEPTH CLIPPED CON CTX AREA COVERAGE PSF D2IMARR WCSDVARR BKG "
	             "BACKGROUND EXPMAP ");
}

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
	for (int64_t number = 0; number < sky_hdu_count(contents); number++)
		sky_hdu_at(contents, number)->is_sky = looks_like_sky(contents, number);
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
	first.is_sky = first.width > 1 && first.height > 1;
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

enum sky_map_type
sky_file_map_type(const struct sky_contents *contents)
{
	const struct sky_hdu *primary = sky_hdu_at(contents, 0);

	if (primary->width == 0 && sky_hdu_map_type(primary) != SKY_NO_MAP)
		return sky_hdu_map_type(primary);
	if (sky_count_sky(contents, sky_hdu_count(contents)) > 0)
		return SKY_NO_MAP;
	for (int64_t number = 0; number < sky_hdu_count(contents); number++)
		if (sky_hdu_at(contents, number)->width > 0)
			return sky_hdu_map_type(sky_hdu_at(contents, number));
	return SKY_NO_MAP;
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
