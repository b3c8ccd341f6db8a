/* A table of photons, with columns for the time and for the pixel or its row and column. */
#include <float.h>
#include <strings.h>

#include "table/reader.h"
#include "xpcs/frames/photons.h"

enum { TIME, PIXEL, ROW, COL, COUNT, ROLES, COUNT_MAX = 65535 };

static const char *const names[ROLES][3] = {{"time", "toa", "t"},
                                            {"pixel", "event_id"},
                                            {"row", "y"},
                                            {"col", "x", "column"},
                                            {"count", "counts"}};

struct reading {
	struct frame_file *file;
	ssize_t columns[ROLES]; /* -1 where there is none */
};

/* Text in which some word is a name for the time. */
static bool
recognise_table(const struct frame_file *file, const char *start, size_t size)
{
	char text[FRAME_SNIFF_BYTES + 1] = {0};
	char *rest = memcpy(text, start, size);

	(void)file;
	if (strlen(text) < size)
		return false;
	for (const char *word; (word = strsep(&rest, " \t,;\"#\r\n" BYTE_ORDER_MARK)) != NULL;)
		for (size_t i = 0; i < COUNT_OF(names[TIME]); i++)
			if (strcasecmp(word, names[TIME][i]) == 0)
				return true;
	return false;
}

static ssize_t
find_column(const struct table *table, int role)
{
	struct error ignored;
	ssize_t column = -1;

	for (size_t i = 0; column < 0 && i < COUNT_OF(names[role]) && names[role][i] != NULL; i++)
		column = table_find(table, names[role][i], &ignored);
	return column;
}

static int
add_row(struct frame_file *file, const double values[ROLES], bool by_index, struct error *err)
{
	const double unit_s = file->options->time_unit_s > 0 ? file->options->time_unit_s : 1;
	const struct photon_time time = {0, values[TIME], unit_s, DBL_EPSILON};
	const double row = values[ROW], col = values[COL], count = values[COUNT];
	const bool placed = col >= 0 && col < file->info.cols && row == floor(row);
	const double pixel = by_index ? values[PIXEL] : placed ? row * file->info.cols + col : NAN;

	if (!(count >= 0 && count <= COUNT_MAX && count == floor(count)))
		return error_set(err, "the count is not a whole number from 0 to %d", COUNT_MAX);
	for (int i = 0; i < (int)count; i++)
		if (xpcs_photons_add(file, time, pixel, err) < 0)
			return -1;
	return 0;
}

static int
add_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct reading *reading = context;
	double values[ROLES] = {[COUNT] = 1};

	(void)worker;
	for (size_t row = 0; row < table_row_count(rows); row++) {
		for (int role = 0; role < ROLES; role++)
			if (reading->columns[role] >= 0)
				values[role] =
					table_numbers(rows, (size_t)reading->columns[role])[row];
		if (add_row(reading->file, values, reading->columns[PIXEL] >= 0, err) < 0)
			return table_add_location(rows, row, err);
	}
	return 0;
}

static int
read_table(struct frame_file *file, struct table *table, struct error *err)
{
	struct reading reading = {file};
	ssize_t *columns = reading.columns;

	for (int role = 0; role < ROLES; role++)
		if ((columns[role] = find_column(table, role)) >= 0)
			table_want(table, (size_t)columns[role], TABLE_NUMBERS);
	if (columns[TIME] < 0 || (columns[PIXEL] < 0 && (columns[ROW] < 0 || columns[COL] < 0)))
		return error_set(err,
		                 "%s: a table of photons needs the columns time and pixel, or "
		                 "time, row and col",
		                 file->path);
	if (xpcs_photons_start(file, 0, 0, err) < 0 ||
	    table_scan(table,
	               &(struct table_scan){.threads = 1, .give = add_rows, .context = &reading},
	               err) < 0)
		return -1;
	return xpcs_photons_end(file, err);
}

static int
open_table(struct frame_file *file, struct error *err)
{
	static const struct table_options usual;
	struct table *table = table_open((struct paths){&file->path, 1}, &usual, err);

	if (table == NULL)
		return -1;
	const int status = read_table(file, table, err);
	table_close(table);
	return status;
}

const struct frame_format xpcs_event_table_format = {
	"a table",          FRAME_EVENTS,        recognise_table,     open_table,
	xpcs_photons_fetch, xpcs_photons_finish, xpcs_photons_decode, xpcs_photons_close};
