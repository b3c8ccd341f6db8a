#include "sky/wcs/correction.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "base/report.h"
#include "sky/numbers.h"

/* The first numbers of a table: for each of its two axes, these five. */
enum { LENGTH, IMAGE_AXIS, CRPIX, CRVAL, CDELT, PER_AXIS, SHAPE = 2 * PER_AXIS };
enum { TABLE_PIXELS_MAX = 1 << 20 };

static const struct {
	const char *word, *kind_key, *record_key, *extension;
} STAGES[SKY_STAGES] = {{"DETECTOR", "D2IMDIS", "D2IM", "D2IMARR"},
                        {"OPTICS", "CPDIS", "DP", "WCSDVARR"}};

static double
or_else(double value, double fallback)
{
	return isnan(value) ? fallback : value;
}

/* The number in a card such as DP1 = 'EXTVER: 2', or NaN. */
static double
record_value(const struct buffer *header, const char *key, const char *field)
{
	for (size_t i = 0; i < cards_count(header); i++) {
		char text[CARD_BYTES];

		sky_card_text(cards_at(header, i), text);
		if (sky_card_matches(cards_at(header, i), key) &&
		    strncasecmp(text, field, strlen(field)) == 0)
			return strtod(text + strlen(field), NULL);
	}
	return NAN;
}

static int64_t
find_extension(const struct sky_contents *contents, const char *name, double version)
{
	for (int64_t number = 0; number < sky_hdu_count(contents); number++) {
		const struct sky_hdu *hdu = sky_hdu_at(contents, number);

		if (hdu->width > 0 && sky_hdu_is_named(hdu, name) &&
		    or_else(sky_cards_number(&hdu->header, "EXTVER"), 1) == version)
			return number;
	}
	return -1;
}

static int
spell_offsets(const char *path, int64_t number, struct buffer *text, struct error *err)
{
	struct sky_fits *fits = sky_fits_open(path, err);
	struct buffer room = {0};
	struct sky_hdu hdu = {0};
	int status = fits == NULL ? -1 : sky_fits_select(fits, number, &hdu, err);
	const int64_t count = hdu.width * hdu.height;
	float *offsets = NULL;

	if (status >= 0 && count > TABLE_PIXELS_MAX)
		status = error_set(err, "its look-up table has over %d pixels", TABLE_PIXELS_MAX);
	if (status >= 0)
		status = (offsets = buffer_array(&room, (size_t)count, sizeof *offsets)) == NULL
		                 ? error_memory(err)
		                 : sky_fits_read(fits, 0, count, offsets, err);
	for (int64_t i = 0; status >= 0 && i < count; i++) {
		buffer_char(text, ' ');
		buffer_float(text, offsets[i]);
	}
	buffer_char(text, '\n');
	buffer_free(&room);
	buffer_free(&hdu.header);
	sky_fits_close(fits);
	return status;
}

static void
spell_shape(const struct sky_hdu *table, const double image_axes[2], struct buffer *text)
{
	static const char *const keys[2][3] = {{"CRPIX1", "CRVAL1", "CDELT1"},
	                                       {"CRPIX2", "CRVAL2", "CDELT2"}};

	for (int axis = 0; axis < 2; axis++) {
		buffer_printf(text, " %d %g", (int)(axis == 0 ? table->width : table->height),
		              image_axes[axis]);
		for (int i = 0; i < 3; i++) {
			buffer_char(text, ' ');
			buffer_double(text, or_else(sky_cards_number(&table->header, keys[axis][i]),
			                            i == 2));
		}
	}
}

/* Older files name their one detector table by AXISCORR, and it runs along that axis. */
static int
spell_table(const char *path, const struct sky_contents *contents, const struct buffer *header,
            enum sky_stage stage, int axis, struct buffer *text, struct error *err)
{
	const bool is_old = stage == SKY_DETECTOR && sky_cards_number(header, "AXISCORR") == axis;
	char key[CARD_BYTES], kind[CARD_BYTES];

	snprintf(key, sizeof key, "%s%d", STAGES[stage].kind_key, axis);
	sky_cards_text(header, key, kind);
	if (strcasecmp(kind, "Lookup") != 0 && !is_old)
		return 0;
	snprintf(key, sizeof key, "%s%d", STAGES[stage].record_key, axis);
	const int64_t number = find_extension(contents, STAGES[stage].extension,
	                                      or_else(record_value(header, key, "EXTVER:"), 1));
	if (number < 0) {
		report_warning(
			"%s: its look-up table %s for axis %d is missing, and is not applied", path,
			STAGES[stage].extension, axis);
		return 0;
	}
	const double first = or_else(record_value(header, key, "AXIS.1:"), is_old ? axis : 1);
	const double image_axes[2] = {first,
	                              or_else(record_value(header, key, "AXIS.2:"), 3 - first)};
	buffer_printf(text, "%s %d", STAGES[stage].word, axis);
	spell_shape(sky_hdu_at(contents, number), image_axes, text);
	return spell_offsets(path, number, text, err);
}

static int
add_lines(char **wcs, struct buffer *lines, struct error *err)
{
	char *longer;

	if (lines->size == 0 || lines->failed)
		return buffer_check(lines, err);
	if (asprintf(&longer, "%s%s%s", *wcs, strstr(*wcs, "\nEND\n") == NULL ? "END\n" : "",
	             buffer_string(lines)) < 0)
		return error_memory(err);
	free(*wcs);
	*wcs = longer;
	return 0;
}

int
sky_wcs_add_tables(char **wcs, const char *path, const struct sky_contents *contents,
                   int64_t number, struct error *err)
{
	struct buffer lines = {0};
	int status = 0;

	for (int i = 0; status >= 0 && i < 2 * SKY_STAGES; i++)
		status = spell_table(path, contents, &sky_hdu_at(contents, number)->header,
		                     (enum sky_stage)(i / 2), i % 2 + 1, &lines, err);
	if (status >= 0)
		status = add_lines(wcs, &lines, err);
	buffer_free(&lines);
	return status;
}

int
sky_wcs_add_matrix(char **wcs, const double matrix[9], struct error *err)
{
	struct buffer line = {0};

	buffer_text(&line, "MATRIX");
	for (int i = 0; i < 9; i++) {
		buffer_char(&line, ' ');
		buffer_double(&line, matrix[i]);
	}
	buffer_char(&line, '\n');
	const int status = add_lines(wcs, &line, err);
	buffer_free(&line);
	return status;
}

/* Read finite numbers to the end of the line, and step past that. */
static bool
take_numbers(const char **text, struct buffer *numbers)
{
	numbers->size = 0;
	while (**text == ' ') {
		const size_t size = strcspn(++*text, " \n");
		double value;

		if (!number_parse_double(*text, size, &value) || !isfinite(value))
			return false;
		buffer_append(numbers, &value, sizeof value);
		*text += size;
	}
	return !numbers->failed && *(*text)++ == '\n';
}

static bool
is_table(const struct buffer *numbers)
{
	const double *all = BUFFER_ITEMS(numbers, double);
	const size_t count = BUFFER_COUNT(numbers, double);

	if (count <= SHAPE)
		return false;
	for (const double *axis = all; axis < all + SHAPE; axis += PER_AXIS)
		if (axis[LENGTH] < 1 || axis[LENGTH] != floor(axis[LENGTH]) || axis[CDELT] == 0 ||
		    (axis[IMAGE_AXIS] != 1 && axis[IMAGE_AXIS] != 2))
			return false;
	return all[LENGTH] * all[PER_AXIS + LENGTH] == (double)(count - SHAPE);
}

static bool
take_word(const char **text, const char *word)
{
	const bool is_there = strncmp(*text, word, strlen(word)) == 0;

	*text += is_there ? strlen(word) : 0;
	return is_there;
}

static bool
take_line(struct sky_correction *correction, const char **text, struct buffer *scratch)
{
	for (int stage = 0; stage < SKY_STAGES; stage++) {
		if (!take_word(text, STAGES[stage].word))
			continue;
		const int axis = take_word(text, " 1") ? 0 : take_word(text, " 2") ? 1 : -1;
		correction->has_tables = true;
		return axis >= 0 && take_numbers(text, &correction->tables[stage][axis]) &&
		       is_table(&correction->tables[stage][axis]);
	}
	if (!take_word(text, "MATRIX") || !take_numbers(text, scratch) ||
	    scratch->size != sizeof correction->matrix)
		return false;
	memcpy(correction->matrix, scratch->data, scratch->size);
	correction->has_matrix = true;
	return true;
}

int
sky_correction_parse(struct sky_correction *correction, const char *text, struct error *err)
{
	struct buffer scratch = {0};
	bool is_valid = true;

	while (is_valid && *text != '\0')
		is_valid = take_line(correction, &text, &scratch);
	buffer_free(&scratch);
	return is_valid ? 0 : error_set(err, "a look-up table or matrix of its WCS is not valid");
}

void
sky_correction_free(struct sky_correction *correction)
{
	for (int i = 0; i < 2 * SKY_STAGES; i++)
		buffer_free(&correction->tables[i / 2][i % 2]);
}

/* Bilinear, and constant beyond the edges of the table. */
static double
look_up(const struct buffer *table, struct sky_point pixel)
{
	const double *all = BUFFER_ITEMS(table, double);
	int64_t low[2], high[2];
	double along[2];

	if (table->size == 0)
		return 0;
	for (int i = 0; i < 2; i++) {
		const double *axis = all + i * PER_AXIS;
		const double from = axis[IMAGE_AXIS] == 1 ? pixel.x : pixel.y;
		const double at = fmin(fmax((from - axis[CRVAL]) / axis[CDELT] + axis[CRPIX], 1),
		                       axis[LENGTH]) -
		                  1;

		low[i] = (int64_t)at;
		high[i] = (int64_t)ceil(at);
		along[i] = at - floor(at);
	}
	const double *below = all + SHAPE + low[1] * (int64_t)all[LENGTH];
	const double *above = all + SHAPE + high[1] * (int64_t)all[LENGTH];
	return (1 - along[1]) * (below[low[0]] + along[0] * (below[high[0]] - below[low[0]])) +
	       along[1] * (above[low[0]] + along[0] * (above[high[0]] - above[low[0]]));
}

struct sky_point
sky_lookup_offset(const struct sky_correction *correction, enum sky_stage stage,
                  struct sky_point pixel)
{
	return (struct sky_point){look_up(&correction->tables[stage][0], pixel),
	                          look_up(&correction->tables[stage][1], pixel)};
}
