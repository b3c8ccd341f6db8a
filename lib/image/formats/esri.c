#include "image/formats/esri.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/input.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/output.h"
#include "base/report.h"

enum { NO_DATA_VALUE = -9999, WORD_MAX = 64, PRJ_BYTES_MAX = 1 << 16 };

/* The file beside `path` that has another ending of three letters, in the same case. */
static char *
sibling(const char *path, const char *ending, struct error *err)
{
	const size_t size = strlen(path);
	char *name = memory_zeros(size + 1, 1, err);

	for (size_t i = 0; name != NULL && i < size; i++) {
		name[i] = path[i];
		if (i + 3 >= size)
			name[i] = (char)(isupper((unsigned char)path[i])
			                         ? toupper(ending[i + 3 - size])
			                         : ending[i + 3 - size]);
	}
	return name;
}

static void
format_header(struct buffer *text, const struct raster_grid *grid)
{
	buffer_printf(text, "NCOLS %zu\nNROWS %zu\nXLLCORNER ", grid->columns, grid->rows);
	buffer_double(text, grid->west);
	buffer_text(text, "\nYLLCORNER ");
	buffer_double(text, grid->south);
	buffer_text(text, "\nCELLSIZE ");
	buffer_double(text, grid->cell);
	buffer_printf(text, "\nNODATA_VALUE %d\n", NO_DATA_VALUE);
}

/* Every value has a point or an exponent, or GDAL may take the file for integers. */
static void
format_row(struct buffer *text, const float *values, size_t count)
{
	for (size_t x = 0; x < count; x++) {
		char word[NUMBER_TEXT_MAX];

		buffer_append(text, word, number_format_float(word, values[x]));
		if (strpbrk(word, ".e") == NULL)
			buffer_append(text, ".0", 2);
		buffer_char(text, x + 1 < count ? ' ' : '\n');
	}
}

static int
write_cells(struct output *out, const struct raster_source *source, bool as_text, struct error *err)
{
	const size_t columns = source->grid.columns;
	float *values = memory_zeros(columns, sizeof *values, err);
	struct buffer bytes = {0};
	struct raster_strip strip = {0};
	int status = values != NULL ? 0 : -1;

	if (as_text)
		format_header(&bytes, &source->grid);
	for (size_t row = 0; status == 0 && row < source->grid.rows; row++, bytes.size = 0) {
		status = raster_next_row(source, row, &strip, values, err);
		for (size_t x = 0; source->has_gaps && x < columns; x++)
			values[x] = isnan(values[x]) ? NO_DATA_VALUE : values[x];
		if (as_text)
			format_row(&bytes, values, columns);
		else
			buffer_append(&bytes, values, columns * sizeof *values);
		if (status == 0)
			status = bytes.failed ? error_memory(err)
			                      : output_write(out, bytes.data, bytes.size, err);
	}
	buffer_free(&bytes);
	free(values);
	return status;
}

/* With no text, only warn of an older file, which may belong to something else. */
static int
write_sibling(const char *path, const char *ending, const char *text, struct error *err)
{
	char *name = sibling(path, ending, err);
	struct output *out = name != NULL && text != NULL ? output_open(name, err) : NULL;
	int status = name != NULL && text == NULL ? 0 : -1;

	if (out != NULL)
		status = output_close(out, output_write(out, text, strlen(text), err), err);
	else if (status == 0 && access(name, F_OK) == 0)
		report_warning("%s: is left as it was, and a GIS will apply it to %s", name, path);
	free(name);
	return status;
}

int
esri_write(const char *path, const struct raster_source *source, struct error *err)
{
	const bool as_text = io_has_ending(path, ".asc");
	struct output *out = output_open(path, err);
	struct buffer header = {0};

	if (out == NULL)
		return -1;
	format_header(&header, &source->grid);
	buffer_text(&header, "BYTEORDER LSBFIRST\n");
	const char *text = buffer_string(&header);
	const bool failed = buffer_check(&header, err) < 0 ||
	                    write_cells(out, source, as_text, err) < 0 ||
	                    output_flush(out, err) < 0 ||
	                    (!as_text && write_sibling(path, "hdr", text, err) < 0) ||
	                    write_sibling(path, "prj", source->wkt, err) < 0;
	buffer_free(&header);
	return output_close(out, failed ? -1 : 0, err);
}

bool
esri_is_header(const char *head)
{
	return strncasecmp(head, "ncols", 5) == 0 && isblank((unsigned char)head[5]);
}

struct reading {
	struct input in;
	char word[WORD_MAX + 1]; /* the one last read; empty at the end */
	double no_data;
	bool big_endian;
};

static int
next_word(struct reading *reading, struct error *err)
{
	struct input *in = &reading->in;
	ssize_t seen;
	size_t size = 0;

	while ((seen = input_want(in, WORD_MAX + 1, err)) > 0 &&
	       isspace((unsigned char)*input_bytes(in)))
		input_consume(in, 1);
	if (seen < 0)
		return -1;
	for (; size < (size_t)seen && !isspace((unsigned char)input_bytes(in)[size]); size++) {
		if (size == WORD_MAX)
			return error_set(err, "%s: is not an Esri raster", in->name);
		reading->word[size] = input_bytes(in)[size];
	}
	reading->word[size] = '\0';
	input_consume(in, size);
	return 0;
}

static int
take_number(struct reading *reading, double *value, struct error *err)
{
	if (!number_parse_double(reading->word, strlen(reading->word), value))
		return error_set(err, "%s: found '%s' where a number is due", reading->in.name,
		                 reading->word[0] != '\0' ? reading->word : "the end");
	return next_word(reading, err);
}

static int
read_header(struct reading *reading, struct raster_view *view, struct error *err)
{
	enum { COLUMNS, ROWS, CELL, WEST, SOUTH, FIRST_X, FIRST_Y, NO_DATA, ORDER, KEYS };
	static const char *const keys[] = {"ncols",     "nrows",        "cellsize",
	                                   "xllcorner", "yllcorner",    "xllcenter",
	                                   "yllcenter", "nodata_value", "byteorder"};
	double values[KEYS] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
	int status = next_word(reading, err);

	while (status == 0) {
		size_t key = 0;

		while (key < KEYS && strcasecmp(reading->word, keys[key]) != 0)
			key++;
		if (key == KEYS || (status = next_word(reading, err)) < 0)
			break;
		if (key == ORDER)
			reading->big_endian = toupper((unsigned char)reading->word[0]) == 'M';
		status = key == ORDER ? next_word(reading, err)
		                      : take_number(reading, &values[key], err);
	}
	if (status < 0)
		return -1;
	reading->no_data = values[NO_DATA];
	view->grid.cell = values[CELL];
	view->grid.west = isnan(values[WEST]) ? values[FIRST_X] - values[CELL] / 2 : values[WEST];
	view->grid.south =
		isnan(values[SOUTH]) ? values[FIRST_Y] - values[CELL] / 2 : values[SOUTH];
	if (isnan(view->grid.west + view->grid.south + values[CELL]) ||
	    values[COLUMNS] != floor(values[COLUMNS]) || values[ROWS] != floor(values[ROWS]))
		return error_set(err,
		                 "%s: lacks one of NCOLS, NROWS, XLLCORNER, YLLCORNER and CELLSIZE",
		                 reading->in.name);
	if (raster_grid_size(&view->grid, values[COLUMNS], values[ROWS], err) < 0 ||
	    raster_view_start(view, err) < 0)
		return error_at(err, "%s", reading->in.name);
	return 0;
}

static int
read_value(struct reading *reading, bool as_text, float *value, struct error *err)
{
	double number;
	uint32_t bits;

	if (as_text) {
		if (take_number(reading, &number, err) < 0)
			return -1;
		*value = (float)number;
		return 0;
	}
	const ssize_t seen = input_want(&reading->in, sizeof bits, err);
	if (seen < (ssize_t)sizeof bits)
		return seen < 0 ? -1
		                : error_set(err, "%s: is shorter than its .hdr says",
		                            reading->in.name);
	memcpy(&bits, input_bytes(&reading->in), sizeof bits);
	input_consume(&reading->in, sizeof bits);
	bits = reading->big_endian ? __builtin_bswap32(bits) : bits;
	memcpy(value, &bits, sizeof bits);
	return 0;
}

static int
read_cells(struct reading *reading, bool as_text, struct raster_view *view, struct error *err)
{
	for (size_t row = 0; row < view->grid.rows; row++) {
		for (size_t column = 0; column < view->grid.columns; column++) {
			float value;

			if (read_value(reading, as_text, &value, err) < 0)
				return -1;
			value = value == (float)reading->no_data ? NAN : value;
			raster_view_add(view, 0, column, row, &value, 1);
		}
	}
	return 0;
}

static int
read_projection(const char *path, struct raster_view *view, struct error *err)
{
	char *name = sibling(path, "prj", err);
	struct buffer text = {0};
	int status = name != NULL ? 0 : -1;

	if (status == 0 && access(name, F_OK) == 0)
		status = io_slurp(name, PRJ_BYTES_MAX, &text, err);
	if (status == 0 && text.size > 0 && (view->crs = strndup(text.data, text.size)) == NULL)
		status = error_memory(err);
	buffer_free(&text);
	free(name);
	return status;
}

static int
read_files(const char *header, const char *floats, struct raster_view *view, struct error *err)
{
	struct reading reading = {0};
	int status = input_open(&reading.in, header, err);

	if (status == 0)
		status = read_header(&reading, view, err);
	if (status == 0 && view->values != NULL && floats != NULL) {
		input_close(&reading.in);
		status = input_open(&reading.in, floats, err);
	}
	if (status == 0 && view->values != NULL)
		status = read_cells(&reading, floats == NULL, view, err);
	input_close(&reading.in);
	return status;
}

int
esri_read(const char *path, struct raster_view *view, struct error *err)
{
	if (!io_has_ending(path, ".flt") && !io_has_ending(path, ".hdr")) {
		if (read_files(path, NULL, view, err) < 0)
			return -1;
		return io_has_ending(path, ".asc") ? read_projection(path, view, err) : 0;
	}
	char *header = sibling(path, "hdr", err), *floats = sibling(path, "flt", err);
	const int status =
		header != NULL && floats != NULL ? read_files(header, floats, view, err) : -1;
	free(header);
	free(floats);
	return status < 0 ? -1 : read_projection(path, view, err);
}
