#include "sky/fits/names.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/number.h"
#include "base/output.h"
#include "base/watch.h"
#include "sky/wcs/wcs_cards.h"

enum { LIST_BYTES_MAX = 1 << 28 };

const char *const SKY_MAP_NAMES[] = {"none", "weight", "variance", "rms", "mask", NULL};

/* Each follows the image's stem after a dot or an underscore. */
static const struct {
	const char *word;
	enum sky_map_type type;
} MAP_WORDS[] = {
	{"weight", SKY_WEIGHT_MAP}, {"wht", SKY_WEIGHT_MAP},   {"ivar", SKY_WEIGHT_MAP},
	{"invvar", SKY_WEIGHT_MAP}, {"var", SKY_VARIANCE_MAP}, {"variance", SKY_VARIANCE_MAP},
	{"rms", SKY_RMS_MAP},       {"sigma", SKY_RMS_MAP},    {"mask", SKY_MASK_MAP},
	{"flag", SKY_MASK_MAP},     {"bpm", SKY_MASK_MAP}};

/* Where a survey's image has the first text in its name, a map has the second. */
static const struct {
	const char *image, *map;
	enum sky_map_type type;
} SURVEY_MAPS[] = {
	/* DECam and the other cameras of NOIRLab: single, resampled and stacked. */
	{"_ooi_", "_oow_", SKY_WEIGHT_MAP},
	{"_ooi_", "_ood_", SKY_MASK_MAP},
	{"_opi_", "_opw_", SKY_WEIGHT_MAP},
	{"_opi_", "_opd_", SKY_MASK_MAP},
	{"_osi_", "_osw_", SKY_WEIGHT_MAP},
	{"_osi_", "_osd_", SKY_MASK_MAP},
	{"_osi_", "_ose_", SKY_NO_MAP},
	/* The Legacy Surveys, unWISE, WISE, Pan-STARRS, Spitzer and HST's drizzled images. */
	{"-image-", "-invvar-", SKY_WEIGHT_MAP},
	{"-img-", "-invvar-", SKY_WEIGHT_MAP},
	{"-int-", "-unc-", SKY_RMS_MAP},
	{".unconv.f", ".unconv.wt.f", SKY_VARIANCE_MAP},
	{"_bcd.", "_bunc.", SKY_RMS_MAP},
	{"_cbcd.", "_cbunc.", SKY_RMS_MAP},
	{"_maic.", "_munc.", SKY_RMS_MAP},
	{"_sci.", "_wht.", SKY_WEIGHT_MAP}};

static bool
exists(const char *path)
{
	return access(path, F_OK) == 0;
}

/* Whether there is a file, then left in `other`, that has `new` in its name in place of `old`. */
static bool
exists_with(const char *path, const char *old, const char *new, struct buffer *other)
{
	const char *at = strstr(sky_base_name(path), old);

	other->size = 0;
	if (at != NULL)
		buffer_printf(other, "%.*s%s%s", (int)(at - path), path, new, at + strlen(old));
	return at != NULL && exists(buffer_string(other));
}

int
sky_survey_map_type(const char *path)
{
	struct buffer image = {0};
	int type = -1;

	for (size_t i = 0; type < 0 && i < COUNT_OF(SURVEY_MAPS); i++)
		if (exists_with(path, SURVEY_MAPS[i].map, SURVEY_MAPS[i].image, &image))
			type = (int)SURVEY_MAPS[i].type;
	buffer_free(&image);
	return type;
}

int
sky_name_parse(const char *text, struct sky_name *name, struct error *err)
{
	const char *bracket = strrchr(text, '[');
	const size_t size = strlen(text);

	*name = (struct sky_name){.scale = NAN, .zero_point = NAN};
	const bool picks =
		bracket != NULL && text[size - 1] == ']' && !exists(text) &&
		number_parse_int(bracket + 1, (size_t)(text + size - bracket - 2), &name->hdu) &&
		name->hdu >= 0;

	if (!picks)
		name->hdu = SKY_EVERY_HDU;
	name->path = strndup(text, picks ? (size_t)(bracket - text) : size);
	return name->path == NULL ? error_memory(err) : 0;
}

static int
add_name(struct buffer *names, const char *text, struct error *err)
{
	struct sky_name *name = buffer_extend(names, sizeof *name);

	if (name == NULL)
		return error_memory(err);
	return sky_name_parse(text, name, err) < 0 ? -1 : watch_input(name->path, err);
}

/* A line that is the name of a file is taken whole; any other is split at blanks. */
static int
add_line(struct buffer *names, char *line, struct error *err)
{
	struct sky_name whole;
	char *rest;

	line += strspn(line, " \t");
	for (size_t size = strlen(line); size > 0 && isblank((unsigned char)line[size - 1]);)
		line[--size] = '\0';
	if (sky_name_parse(line, &whole, err) < 0)
		return -1;
	const bool is_one_name = exists(whole.path);
	free(whole.path);
	if (is_one_name)
		return add_name(names, line, err);
	for (char *word = strtok_r(line, " \t", &rest); word != NULL && word[0] != '#';
	     word = strtok_r(NULL, " \t", &rest))
		if (add_name(names, word, err) < 0)
			return -1;
	return 0;
}

static int
add_list(struct buffer *names, const char *path, struct error *err)
{
	struct buffer text = {0};
	char *rest = watch_input(path, err) < 0
	                     ? NULL
	                     : io_slurp_list(path, LIST_BYTES_MAX, "names", &text, err);
	int status = rest == NULL ? -1 : 0;

	for (char *line; status == 0 && (line = strtok_r(rest, "\r\n", &rest)) != NULL;)
		status = add_line(names, line, err);
	buffer_free(&text);
	return status;
}

int
sky_names_expand(struct paths operands, struct buffer *names, struct error *err)
{
	for (size_t i = 0; i < operands.count; i++) {
		const char *text = operands.names[i];

		if ((text[0] == '@' && !exists(text) ? add_list(names, text + 1, err)
		                                     : add_name(names, text, err)) < 0)
			return -1;
	}
	return 0;
}

void
sky_names_free(struct buffer *names)
{
	for (size_t i = 0; i < BUFFER_COUNT(names, struct sky_name); i++) {
		const struct sky_name *name = &BUFFER_ITEMS(names, struct sky_name)[i];

		free(name->path);
		free(name->weight);
		free(name->mask);
	}
	buffer_free(names);
}

static bool
ends_with(const char *path, size_t size, const char *ending)
{
	return size > strlen(ending) &&
	       strncasecmp(path + size - strlen(ending), ending, strlen(ending)) == 0;
}

size_t
sky_stem_length(const char *path)
{
	static const char *const endings[] = {".gz", ".bz2", ".fz", ".fits", ".fit", ".fts"};
	size_t size = strlen(path);

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (ends_with(path, size, endings[i]))
			size -= strlen(endings[i]);
	return size;
}

const char *
sky_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

/* Whether the name is *stem bytes, one of the separators, the word and a FITS ending. */
static bool
ends_in_word(const char *path, const char *separators, const char *word, size_t *stem)
{
	const size_t size = sky_stem_length(path);

	if (!ends_with(path, size, word))
		return false;
	*stem = size - strlen(word) - 1;
	return strchr(separators, path[*stem]) != NULL;
}

static enum sky_map_type
type_by_word(const char *path, size_t *stem)
{
	for (size_t i = 0; i < COUNT_OF(MAP_WORDS); i++)
		if (ends_in_word(path, "._", MAP_WORDS[i].word, stem))
			return MAP_WORDS[i].type;
	return SKY_NO_MAP;
}

bool
sky_may_be_map(const char *path, size_t *stem)
{
	/* What these hold differs between surveys: Pan-STARRS' wt is a variance. */
	static const char *const words[] = {"wt",    "wgt", "weights", "err", "error",  "unc",
	                                    "noise", "cov", "area",    "exp", "expmap", "num",
	                                    "dq",    "msk", "flags",   "seg", "bkg"};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (ends_in_word(path, "._-", words[i], stem))
			return true;
	for (size_t i = 0; i < COUNT_OF(MAP_WORDS); i++)
		if (ends_in_word(path, "-", MAP_WORDS[i].word, stem))
			return true;
	return false;
}

enum sky_map_type
sky_map_type_by_label(const char *label)
{
	static const char *const deviations[] = {"ERR", "UNC", "STD", "RMS", "SIGMA", "NOISE"};

	label += strspn(label, "._-");
	if (strncasecmp(label, "VAR", 3) == 0 || strcasecmp(label, "STAT") == 0)
		return SKY_VARIANCE_MAP;
	for (size_t i = 0; i < COUNT_OF(deviations); i++)
		if (strncasecmp(label, deviations[i], strlen(deviations[i])) == 0)
			return SKY_RMS_MAP;
	return SKY_WEIGHT_MAP;
}

enum sky_map_type
sky_map_type_of(const char *path, struct sky_suffixes suffixes, size_t *stem)
{
	const enum sky_map_type usual = type_by_word(path, stem);
	const size_t size = strlen(path);

	if (suffixes.mask != NULL && ends_with(path, size, suffixes.mask)) {
		*stem = size - strlen(suffixes.mask);
		return SKY_MASK_MAP;
	}
	if (suffixes.weight != NULL && ends_with(path, size, suffixes.weight)) {
		*stem = size - strlen(suffixes.weight);
		return usual == SKY_NO_MAP || usual == SKY_MASK_MAP
		               ? sky_map_type_by_label(suffixes.weight)
		               : usual;
	}
	return usual;
}

/* Leave in `path` the first file that is the image's stem, `middle` and a FITS ending. */
static bool
try_endings(const char *image, char separator, const char *middle, struct buffer *path)
{
	const int stem = (int)sky_stem_length(image);
	const char *const endings[] = {image + stem, ".fits", ".fits.fz", ".fits.gz", ".fits.bz2"};

	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		path->size = 0;
		buffer_printf(path, "%.*s%c%s%s", stem, image, separator, middle, endings[i]);
		if (exists(buffer_string(path)))
			return true;
	}
	return false;
}

static int
find_usual(const char *image, bool mask, struct buffer *found, struct error *err)
{
	struct buffer path = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && i < 2 * COUNT_OF(MAP_WORDS); i++) {
		if ((MAP_WORDS[i / 2].type == SKY_MASK_MAP) != mask ||
		    !try_endings(image, "._"[i % 2], MAP_WORDS[i / 2].word, &path))
			continue;
		if (found->size > 0)
			status = error_set(
				err, "%s: both %s and %s go with it; choose with --%s-suffix",
				image, buffer_string(found), path.data, mask ? "mask" : "weight");
		buffer_text(found, path.data);
	}
	for (size_t i = 0; found->size == 0 && i < COUNT_OF(SURVEY_MAPS); i++)
		if (SURVEY_MAPS[i].type != SKY_NO_MAP &&
		    (SURVEY_MAPS[i].type == SKY_MASK_MAP) == mask &&
		    exists_with(image, SURVEY_MAPS[i].image, SURVEY_MAPS[i].map, &path))
			buffer_text(found, path.data);
	found->failed |= path.failed;
	buffer_free(&path);
	return status;
}

int
sky_find_map(const char *image, struct sky_suffixes suffixes, bool mask, char **found,
             enum sky_map_type *type, struct error *err)
{
	const char *suffix = mask ? suffixes.mask : suffixes.weight;
	struct buffer path = {0};
	size_t stem;
	int status = 0;

	if (suffix == NULL) {
		status = find_usual(image, mask, &path, err);
	} else {
		buffer_printf(&path, "%.*s%s", (int)sky_stem_length(image), image, suffix);
		if (!exists(buffer_string(&path)))
			status = error_set(err, "%s: its %s %s is missing", image,
			                   mask ? "mask" : "weight map", buffer_string(&path));
	}
	buffer_string(&path);
	if (status == 0)
		status = buffer_check(&path, err);
	if (status < 0 || path.size == 0) {
		buffer_free(&path);
		return status;
	}
	*found = path.data;
	*type = sky_map_type_of(*found, suffixes, &stem);
	if (*type == SKY_NO_MAP)
		*type = (enum sky_map_type)sky_survey_map_type(*found);
	return watch_input(*found, err);
}

int
sky_read_head(const char *image, struct buffer *path, struct buffer *text, struct error *err)
{
	const char *dot = strrchr(sky_base_name(image), '.');
	/* SCAMP replaces only the last ending, so x.fits.fz has x.fits.head. */
	const size_t stems[] = {sky_stem_length(image),
	                        dot != NULL ? (size_t)(dot - image) : strlen(image)};

	for (size_t i = 0; i < COUNT_OF(stems); i++) {
		path->size = 0;
		buffer_printf(path, "%.*s.head", (int)stems[i], image);
		if (exists(buffer_string(path)))
			return watch_input(path->data, err) < 0
			               ? -1
			               : io_slurp(path->data, SKY_HEAD_BYTES_MAX, text, err);
	}
	path->size = 0;
	return buffer_check(path, err);
}
