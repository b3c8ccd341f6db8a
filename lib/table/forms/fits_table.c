/* FITS tables, binary and ASCII.  cfitsio applies TSCAL, TZERO and TNULL. */
#include <fitsio.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "table/forms/records.h"

/* A column of the file, which gives `count` of ours from `first` on. */
struct fits_column {
	int number, type;
	size_t first, count;
	bool has_null;
};

struct fits_table {
	fitsfile *file;
	struct buffer columns; /* of struct fits_column */
	struct buffer strings; /* of char * */
};

static int
fail(const struct table_records *records, int status, struct error *err)
{
	char text[FLEN_STATUS];

	fits_get_errstatus(status, text);
	return error_set(err, "%s: the FITS table cannot be read, and may be cut short (%s)",
	                 records->name, text);
}

/* The value of a keyword such as TTYPE3, or with a `number` of 0 just `root`; "" if it is absent.
 */
static bool
read_key(fitsfile *file, const char *root, int number, char value[FLEN_VALUE])
{
	char name[FLEN_KEYWORD];
	int status = 0;

	snprintf(name, sizeof name, "%s%.0d", root, number);
	value[0] = '\0';
	return fits_read_key(file, TSTRING, name, value, NULL, &status) == 0;
}

/* Move to the extension that has the name or number `from`, or else to the only table. */
static int
choose_table(const struct table_records *records, fitsfile *file, const char *from,
             struct error *err)
{
	struct buffer tables = {0};
	int chosen = 0, matches = 0, status = 0, type;

	for (int extension = 1; fits_movabs_hdu(file, extension + 1, &type, &status) == 0;
	     extension++) {
		char name[FLEN_VALUE], number[16];

		if (type == IMAGE_HDU)
			continue;
		read_key(file, "EXTNAME", 0, name);
		snprintf(number, sizeof number, "%d", extension);
		buffer_printf(&tables, "%s%s '%s'", tables.size > 0 ? ", " : "", number, name);
		if (from == NULL || strcasecmp(from, name) == 0 || strcmp(from, number) == 0) {
			chosen = extension;
			matches++;
		}
	}
	const int result = status != END_OF_FILE ? fail(records, status, err)
	                   : matches != 1 ? table_choice_fail(records, matches == 0 ? from : NULL,
	                                                      &tables, err)
	                                  : 0;
	buffer_free(&tables);
	status = 0;
	return result == 0 && fits_movabs_hdu(file, chosen + 1, NULL, &status) != 0
	               ? fail(records, status, err)
	               : result;
}

/* Choose the type in which to read a column, from those before and after scaling. */
static bool
describe(int stored, int scaled, bool has_scale, struct fits_column *column,
         struct table_cell *cell)
{
	if (stored < 0 || stored == TCOMPLEX || stored == TDBLCOMPLEX)
		return false;
	if (stored == TSTRING) {
		column->type = TSTRING;
		cell->kind = TABLE_BYTES;
	} else if (stored == TLOGICAL || stored == TBIT) {
		column->type = stored;
		*cell = (struct table_cell){TABLE_SIGNED, 1, .fill_count = 1, .fills = {-1}};
	} else if (scaled == TFLOAT || scaled == TDOUBLE) {
		column->type = stored == TFLOAT && !has_scale ? TFLOAT : TDOUBLE;
		*cell = (struct table_cell){TABLE_FLOAT, column->type == TFLOAT ? sizeof(float)
		                                                                : sizeof(double)};
	} else if (scaled == TULONGLONG) {
		column->type = TULONGLONG;
		*cell = (struct table_cell){TABLE_UNSIGNED, sizeof(uint64_t),
		                            .fill_count = column->has_null, .fills = {UINT64_MAX}};
	} else {
		column->type = TLONGLONG;
		*cell = (struct table_cell){TABLE_SIGNED, sizeof(int64_t),
		                            .fill_count = column->has_null, .fills = {INT64_MIN}};
	}
	return true;
}

static int
add_column(struct table_records *records, int number, bool ascii, struct error *err)
{
	struct fits_table *fits = records->state;
	char name[FLEN_VALUE], value[FLEN_VALUE];
	int stored, scaled, status = 0;
	LONGLONG repeat, width;

	fits_get_eqcoltypell(fits->file, number, &scaled, &repeat, &width, &status);
	if (fits_get_coltypell(fits->file, number, &stored, &repeat, &width, &status) != 0)
		return fail(records, status, err);
	read_key(fits->file, "TTYPE", number, name);
	struct fits_column column = {number, 0, records->layout->width, (size_t)repeat,
	                             read_key(fits->file, "TNULL", number, value)};
	struct table_cell cell = {.size = (size_t)width + 1};
	/* The digits of an ASCII table are read as a double, as those of any text are. */
	const bool widened = ascii || read_key(fits->file, "TSCAL", number, value) ||
	                     read_key(fits->file, "TZERO", number, value);
	if (!describe(stored, scaled, widened, &column, &cell)) {
		table_records_leave_out(records, table_text_of(name));
		return 0;
	}
	if (stored == TSTRING && !ascii && width > 0)
		column.count /= (size_t)width;
	if (column.count == 0)
		return 0;
	cell.block = records->row_size;
	cell.stride = cell.size * column.count;
	records->row_size += (cell.stride + 7) / 8 * 8; /* so that each block is aligned */
	buffer_append(&fits->columns, &column, sizeof column);
	return fits->columns.failed
	               ? error_memory(err)
	               : table_records_add(records, table_text_of(name), cell, column.count, err);
}

static int
open_fits(struct table_records *records, const char *from, struct error *err)
{
	struct fits_table *fits = records->state;
	char value[FLEN_VALUE];
	int status = 0, columns = 0, type = 0;
	LONGLONG rows = 0;

	if (fits_open_diskfile(&fits->file, records->path, READONLY, &status) != 0)
		return fail(records, status, err);
	if (choose_table(records, fits->file, from, err) < 0)
		return -1;
	if (read_key(fits->file, "ZTABLE", 0, value))
		return error_set(err, "%s: is a tile-compressed table; unpack it with funpack",
		                 records->name);
	fits_get_hdu_type(fits->file, &type, &status);
	fits_get_num_rowsll(fits->file, &rows, &status);
	if (fits_get_num_cols(fits->file, &columns, &status) != 0)
		return fail(records, status, err);
	records->count = (uint64_t)rows;
	for (int number = 1; number <= columns; number++)
		if (add_column(records, number, type == ASCII_TBL, err) < 0)
			return -1;
	return 0;
}

static int
fetch_column(const struct table_records *records, const struct fits_column *column, LONGLONG row,
             size_t rows, char *bytes, struct error *err)
{
	struct fits_table *fits = records->state;
	const struct table_cell *cell = &records->layout->cells[column->first];
	const size_t count = rows * column->count;
	union {
		char text[1];
		signed char logical;
		float narrow;
		double wide;
		int64_t whole;
	} null = {.whole =
	                  0}; /* 0 asks for no check, which leaves NaN and infinities as they are */
	void *values = bytes + cell->block * rows;
	int status = 0, any_null;

	if (column->type == TSTRING) {
		char **strings = buffer_array(&fits->strings, count, sizeof *strings);

		if (strings == NULL)
			return error_memory(err);
		for (size_t i = 0; i < count; i++)
			strings[i] = (char *)values + i * cell->size;
		values = strings;
	} else if (column->type == TLOGICAL) {
		null.logical = -1;
	} else if (column->has_null && column->type == TDOUBLE) {
		null.wide = NAN;
	} else if (column->has_null && cell->kind != TABLE_FLOAT) {
		null.whole = cell->kind == TABLE_SIGNED ? INT64_MIN : -1;
	}
	if (column->type != TBIT)
		fits_read_col(fits->file, column->type, column->number, row, 1, (LONGLONG)count,
		              &null, values, &any_null, &status);
	for (size_t i = 0; column->type == TBIT && i < rows; i++)
		fits_read_col_bit(fits->file, column->number, row + (LONGLONG)i, 1,
		                  (LONGLONG)column->count, (char *)values + i * column->count,
		                  &status);
	return status != 0 ? fail(records, status, err) : 0;
}

static int
fetch_fits(struct table_records *records, uint64_t first, size_t count, struct buffer *bytes,
           struct error *err)
{
	const struct fits_table *fits = records->state;
	const struct fits_column *columns = BUFFER_ITEMS(&fits->columns, struct fits_column);

	for (size_t i = 0; i < BUFFER_COUNT(&fits->columns, struct fits_column); i++) {
		bool wanted = false;

		for (size_t j = 0; j < columns[i].count; j++)
			wanted |= records->layout->cells[columns[i].first + j].wanted;
		if (wanted && fetch_column(records, &columns[i], (LONGLONG)first + 1, count,
		                           bytes->data, err) < 0)
			return -1;
	}
	return 0;
}

static void
close_fits(void *state)
{
	struct fits_table *fits = state;
	int status = 0;

	if (fits->file != NULL)
		fits_close_file(fits->file, &status);
	buffer_free(&fits->columns);
	buffer_free(&fits->strings);
}

const struct table_binary_form table_fits_form = {sizeof(struct fits_table), open_fits, fetch_fits,
                                                  close_fits};
