#include "sky/fits/photometry.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/report.h"
#include "sky/fits/carried.h"

#define SECOND "s(ecs?|econds?)?([^a-z]|$)" /* the whole word, as a regular expression */

static const char ZERO_POINT_KEYS[] = "MAGZP|MAGZERO|MAGZPT|ZEROPT|PHOTZP";
static const double NANOMAGGY_ZERO_POINT = 22.5;
static const double ZERO_POINT_SPREAD_MAX = 0.05, EXPOSURE_RATIO_MAX = 1.05;

bool
sky_is_sdss(const struct buffer *primary)
{
	return sky_cards_find(primary, "SOFTBIAS") != NULL &&
	       sky_cards_find(primary, "CAMCOL") != NULL && sky_cards_number(primary, "NAXIS") == 2;
}

static bool
is_nanomaggy(const char *unit)
{
	return strncasecmp(unit, "nanomagg", 8) == 0 || strcasecmp(unit, "nMgy") == 0;
}

/* Whether the unit is per solid angle, or is a temperature. */
static bool
is_brightness(const char *unit)
{
	static const char *const words[] = {"sr",     "ster", "steradian", "beam",  "arcsec",
	                                    "arcmin", "deg",  "degree",    "sqdeg", "rayleigh",
	                                    "kelvin", "k",    "mk",        "uk",    "r"};

	while (*unit != '\0') {
		size_t size = 0;

		while (isalpha((unsigned char)unit[size]))
			size++;
		for (size_t i = 0; i < COUNT_OF(words); i++)
			if (size == strlen(words[i]) && strncasecmp(unit, words[i], size) == 0)
				return true;
		unit += size > 0 ? size : 1;
	}
	return false;
}

static bool
is_physical(const char *unit)
{
	return strcasestr(unit, "jy") != NULL || strcasestr(unit, "erg") != NULL ||
	       is_nanomaggy(unit) || is_brightness(unit);
}

/* Whether the text, in either case, matches an extended regular expression. */
static bool
says(const char *text, const char *pattern)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
		return false;
	const bool matches = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return matches;
}

static bool
is_per_second(const char *unit)
{
	return is_physical(unit) ||
	       (unit[0] != '\0' &&
	        says(unit, "(/|per) *" SECOND "|s(ec|econd)?(\\^|\\*\\*)?[({]?-1|^cps$"));
}

/* The card of the first of these keys that is there, whatever their order in the header. */
static const char *
preferred_card(const struct buffer *header, const char *keys)
{
	for (const char *at = keys; *at != '\0'; at += *at == '|') {
		const size_t size = strcspn(at, "|");
		char key[CARD_BYTES];

		snprintf(key, sizeof key, "%.*s", (int)size, at);
		const char *card = sky_cards_find(header, key);
		if (card != NULL)
			return card;
		at += size;
	}
	return NULL;
}

/* Add the filter in one of several wheels, unless that wheel is open. */
static void
add_wheel(const struct buffer *header, const char *keys, char band[CARD_BYTES])
{
	const size_t size = strlen(band);
	char name[CARD_BYTES];

	sky_cards_text(header, keys, name);
	if (name[0] != '\0' && strncasecmp(name, "CLEAR", 5) != 0 && strcasecmp(name, "OPEN") != 0)
		snprintf(band + size, CARD_BYTES - size, "%s%.32s", size > 0 ? "+" : "", name);
}

/* HST names a filter for each wheel, and JWST keeps some filters in the pupil wheel. */
static void
read_band(const struct buffer *header, char band[CARD_BYTES])
{
	char pupil[CARD_BYTES];

	sky_cards_text(header, "FILTER", band);
	if (band[0] == '\0')
		sky_cards_text(header, "BAND", band);
	if (band[0] == '\0') {
		add_wheel(header, "FILTNAM1", band);
		add_wheel(header, "FILTNAM2", band);
	}
	if (band[0] == '\0') {
		add_wheel(header, "FILTER1", band);
		add_wheel(header, "FILTER2", band);
	}
	sky_cards_text(header, "PUPIL", pupil);
	if (pupil[0] == 'F' && isdigit((unsigned char)pupil[1]))
		add_wheel(header, "PUPIL", band);
}

static double
positive(const struct buffer *header, const char *keys)
{
	const char *card = preferred_card(header, keys);
	const double value = card != NULL ? sky_card_number(card) : NAN;

	return value > 0 ? value : NAN;
}

/* A frame file is calibrated, and its SOFTBIAS and NMGY are stale; an fpC file is neither. */
static void
read_sdss(const struct buffer *header, struct sky_image *image, struct sky_label *label)
{
	const double flux20 = positive(header, "FLUX20"),
		     bias = sky_cards_number(header, "SOFTBIAS");

	if (is_nanomaggy(label->unit) || sky_cards_find(header, "NMGY") != NULL) {
		strcpy(label->unit, "nanomaggy");
		return;
	}
	image->bias = isnan(bias) ? 0 : bias;
	if (!isnan(flux20)) {
		image->scale = 10 / flux20;
		strcpy(label->unit, "nanomaggy");
	} else if (label->unit[0] == '\0') {
		strcpy(label->unit, "DNs");
	}
}

static bool
wants_zero_points(const struct sky_request *request)
{
	return !isnan(request->zero_point) || request->zero_point_card != NULL ||
	       request->has_listed_zero_points;
}

/* A zero point is that of a total, so scaling to one keeps counts whatever the unit was. */
static int64_t
conserved_in(const char *unit, const struct sky_request *request)
{
	if (request->conserved != SKY_BY_UNIT)
		return request->conserved;
	return is_brightness(unit) && !wants_zero_points(request) ? SKY_BRIGHTNESS : SKY_COUNTS;
}

static int
read_flux_scale(const struct buffer *header, double listed, struct sky_image *image,
                struct sky_label *label, struct error *err)
{
	const char *card = sky_cards_find(header, "FLXSCALE");
	const double scale = !isnan(listed) ? listed : card == NULL ? 1 : sky_card_number(card);

	if (!(scale >= 0))
		return error_set(err, "its FLXSCALE is not a positive number");
	label->has_null_scale = scale == 0;
	if ((card != NULL || !isnan(listed)) && scale > 0) {
		image->scale *= scale;
		label->is_scaled = true;
		label->zero_point += 2.5 * log10(scale);
	}
	return 0;
}

/* The detector's own gain holds only for its own counts.  Some cameras call a setting GAIN. */
static double
read_gain(const struct buffer *header, const char *unit, double exposure)
{
	const double gain = positive(header, "EGAIN|GAIN");
	const double seconds = is_per_second(unit) ? exposure : 1;

	if (!isnan(gain) || is_physical(unit))
		return gain;
	if (strncasecmp(unit, "electron", 8) == 0 || strncmp(unit, "e-", 2) == 0)
		return seconds;
	return seconds * positive(header, "ATODGAIN|CCDGAIN|ADCGAIN|GAINA|DETGAIN|CONAD");
}

static bool
is_for_one_second(const char *card, const struct sky_request *request)
{
	char text[CARD_BYTES + 1];

	if (request->zero_point_basis != SKY_AUTOMATIC)
		return request->zero_point_basis == SKY_PER_SECOND;
	snprintf(text, sizeof text, "%.*s", CARD_BYTES, card);
	const char *slash = strchr(text, '/');
	return sky_card_matches(card, "MAGZPT") ||
	       (slash != NULL && says(slash + 1, "(/|per|one|(^|[ (=])1(\\.0*)?)[ -]*" SECOND));
}

/* VISTA, UKIRT and others give MAGZPT for one second at an airmass of 1. */
static int
read_zero_point(const struct buffer *header, const char *card, const struct sky_request *request,
                double exposure, struct sky_label *label, struct error *err)
{
	const double extinction =
		sky_cards_number(header, "EXTINCT") * (positive(header, "AIRMASS|AMSTART") - 1);

	label->zero_point = card != NULL ? sky_card_number(card) : NAN;
	if (card == NULL || !is_for_one_second(card, request) || is_per_second(label->unit))
		return 0;
	if (isnan(exposure) && request->zero_point_basis == SKY_PER_SECOND)
		return error_set(err, "has no EXPTIME, which a zero point for one second needs");
	label->was_per_second = !isnan(exposure);
	if (label->was_per_second)
		label->zero_point += 2.5 * log10(exposure) - (isnan(extinction) ? 0 : extinction);
	return 0;
}

int
sky_read_photometry(const struct buffer *header, const struct sky_name *name,
                    const struct sky_request *request, struct sky_image *image,
                    struct sky_label *label, struct error *err)
{
	const char *keys =
		request->zero_point_card != NULL ? request->zero_point_card : ZERO_POINT_KEYS;

	sky_cards_text(header, "BUNIT", label->unit);
	read_band(header, label->band);
	sky_cards_text(header, "OBJECT", label->object);
	image->scale = 1;
	image->exposure = positive(header, "EXPTIME|EXPOSURE|XPOSURE|EFFEXPTM");
	image->date = positive(header, "MJD-OBS|EXPSTART");
	image->saturation = positive(header, "SATURATE|SATLEVEL|SATURATA");
	if (sky_is_sdss(header))
		read_sdss(header, image, label);
	image->gain = read_gain(header, label->unit, image->exposure);
	if (!isnan(name->zero_point))
		label->zero_point = name->zero_point + 2.5 * log10(image->scale);
	else if (is_nanomaggy(label->unit) && request->zero_point_card == NULL)
		label->zero_point = NANOMAGGY_ZERO_POINT;
	else if (read_zero_point(header, preferred_card(header, keys), request, image->exposure,
	                         label, err) < 0)
		return -1;
	image->conserved = conserved_in(label->unit, request);
	if (sky_pick_cards(header, request->keep_cards, &label->cards, err) < 0)
		return -1;
	if (!wants_zero_points(request))
		return read_flux_scale(header, name->scale, image, label, err);
	if (isnan(label->zero_point))
		return error_set(
			err, "has no zero point in %s; name the card with --zero-point-card", keys);
	image->scale *= isnan(name->scale) ? 1 : name->scale;
	return 0;
}

/* Case is ignored, as in JY/BEAM, but not where it tells milli from mega. */
static bool
same_unit(const char *a, const char *b)
{
	if (strncmp(a + (a[0] != '\0'), "Jy", 2) == 0 && a[0] != b[0] &&
	    strncmp(b + (b[0] != '\0'), "Jy", 2) == 0)
		return false;
	return strcasecmp(a, b) == 0;
}

/* Case matters: Sloan's r is not Cousins' R.  But 2MASS writes both j and J. */
static bool
same_band(const char *a, const char *b)
{
	return strlen(a) == 1 && strchr("ugriz", tolower((unsigned char)a[0])) != NULL
	               ? strcmp(a, b) == 0
	               : strcasecmp(a, b) == 0;
}

/* A text of the labels that should be the same in all images which have it. */
struct agreement {
	size_t offset;
	bool (*same)(const char *, const char *);
	const char *noun;
	bool may_differ;
};

/* *common becomes the text, or "" if they differ. */
static int
agree(const struct sky_plan *plan, const struct sky_label *labels, struct agreement rule,
      char **common, struct error *err)
{
	const char *known = "";
	size_t source = 0, silent = 0;

	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		const char *text = (const char *)&labels[i] + rule.offset;

		silent += text[0] == '\0';
		if (known[0] == '\0') {
			known = text;
			source = i;
		} else if (text[0] != '\0' && !rule.same(known, text)) {
			if (!rule.may_differ)
				return error_set(
					err,
					"%s: its %s is '%s', but that of %s is '%s'; "
					"leave one out, or stack them anyway with --mix-%ss",
					sky_plan_image(plan, i)->pixels.file, rule.noun, text,
					sky_plan_image(plan, source)->pixels.file, known,
					rule.noun);
			known = "";
			break;
		}
	}
	if (silent > 0 && known[0] != '\0' && !rule.may_differ)
		report_warning("%zu of %zu images name no %s, and are taken to have '%s'", silent,
		               sky_plan_count(plan), rule.noun, known);
	return (*common = strdup(known)) == NULL ? error_memory(err) : 0;
}

static int
scale_to_zero_point(struct sky_plan *plan, const struct sky_label *labels, double target,
                    struct error *err)
{
	const size_t count = sky_plan_count(plan);

	if (isnan(target)) {
		double *points = memory_zeros(count, sizeof *points, err);

		if (points == NULL)
			return -1;
		for (size_t i = 0; i < count; i++)
			points[i] = labels[i].zero_point;
		target = sky_median(points, count);
		free(points);
	}
	for (size_t i = 0; i < count; i++) {
		struct sky_image *image = sky_plan_image(plan, i);

		if (fabs(target - labels[i].zero_point) > 50)
			return error_set(err, "%s: its zero point of %g is too far from %g",
			                 image->pixels.file, labels[i].zero_point, target);
		image->scale *= pow(10, 0.4 * (target - labels[i].zero_point));
	}
	size_t per_second = 0;
	for (size_t i = 0; i < count; i++)
		per_second += labels[i].was_per_second;
	if (per_second > 0)
		report_note("the zero points of %zu of %zu images are taken to be for one second; "
		            "see --zero-point-per",
		            per_second, count);
	plan->job.zero_point = target;
	/* A physical unit does not survive the scaling. */
	if (is_nanomaggy(plan->job.unit) ? target != NANOMAGGY_ZERO_POINT
	                                 : is_physical(plan->job.unit))
		plan->job.unit[0] = '\0';
	return 0;
}

/* Without zero points to go by, point out the signs that images are on different scales. */
static void
check_scales(struct sky_plan *plan, const struct sky_label *labels)
{
	const size_t count = sky_plan_count(plan);
	double low = NAN, high = NAN, shortest = NAN, longest = NAN;
	size_t known = 0, scaled = 0, null = 0;
	bool alike = true; /* as where every FLXSCALE is 1 */

	for (size_t i = 0; i < count; i++) {
		low = fmin(low, labels[i].zero_point);
		high = fmax(high, labels[i].zero_point);
		shortest = fmin(shortest, sky_plan_image(plan, i)->exposure);
		longest = fmax(longest, sky_plan_image(plan, i)->exposure);
		known += isnan(labels[i].zero_point) ? 0 : 1;
		scaled += labels[i].is_scaled;
		alike &= sky_plan_image(plan, i)->scale == sky_plan_image(plan, 0)->scale;
		null += labels[i].has_null_scale;
	}
	plan->job.zero_point = known == count && high - low < 1e-3 ? (low + high) / 2 : NAN;
	if (null > 0)
		report_warning("FLXSCALE is 0 in %zu of %zu images, and is taken as 1", null,
		               count);
	if (scaled > 0 && scaled < count)
		report_warning("only %zu of %zu images have a flux scale; the others get 1", scaled,
		               count);
	else if (alike && high - low > ZERO_POINT_SPREAD_MAX)
		report_warning("zero points run from %g to %g; --zero-point brings them to one",
		               low, high);
	else if (alike && longest > EXPOSURE_RATIO_MAX * shortest && !is_per_second(plan->job.unit))
		report_warning("exposures run from %g to %g s, and no FLXSCALE or --zero-point "
		               "brings them to one scale",
		               shortest, longest);
}

static int
multiply(struct sky_plan *plan, double factor, struct error *err)
{
	char *unit;

	for (size_t i = 0; i < sky_plan_count(plan); i++)
		sky_plan_image(plan, i)->scale *= factor;
	plan->job.zero_point += 2.5 * log10(factor);
	if (plan->job.unit[0] == '\0')
		return 0;
	if (asprintf(&unit, "%.9g %s", 1 / factor, plan->job.unit) < 0)
		return error_memory(err);
	free(plan->job.unit);
	plan->job.unit = unit;
	return 0;
}

int
sky_reconcile(struct sky_plan *plan, const struct sky_label *labels,
              const struct sky_request *request, struct error *err)
{
	const struct agreement bands = {offsetof(struct sky_label, band), same_band, "filter",
	                                request->mix_filters};
	const struct agreement units = {offsetof(struct sky_label, unit), same_unit, "unit",
	                                request->mix_units};

	if (agree(plan, labels, bands, &plan->job.band, err) < 0 ||
	    agree(plan, labels, units, &plan->job.unit, err) < 0)
		return -1;
	if ((plan->job.object = strdup(labels[0].object)) == NULL)
		return error_memory(err);
	/* An image that names no unit is taken to share that of the others. */
	if (conserved_in(plan->job.unit, request) == SKY_BRIGHTNESS)
		for (size_t i = 0; i < sky_plan_count(plan); i++)
			sky_plan_image(plan, i)->conserved = SKY_BRIGHTNESS;
	if (!wants_zero_points(request) && plan->job.match_flux)
		plan->job.zero_point = labels[0].zero_point;
	else if (!wants_zero_points(request))
		check_scales(plan, labels);
	else if (scale_to_zero_point(plan, labels, request->zero_point, err) < 0)
		return -1;
	if (request->multiplier != 1 && multiply(plan, request->multiplier, err) < 0)
		return -1;
	return sky_carry_cards(plan, labels, err);
}
