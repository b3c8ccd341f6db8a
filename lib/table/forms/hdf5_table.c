/* A compound HDF5 data set as a table, with the scales and fill values of the CF conventions. */
#include <math.h>
#include <strings.h>

#include "base/report.h"
#include "image/formats/hdf5_sources.h"
#include "table/forms/records.h"

enum { CACHE_BYTES = 64 << 20, CACHE_SLOTS = 10007 };

/* A handle of 0 is not open. */
struct hdf5_table {
	hid_t file, set, stored, in_memory;
	struct buffer path; /* of the set */
};

enum packing { SCALE, OFFSET, FILL, MISSING, PACKING_COUNT };
static const char *const PACKING[] = {"scale_factor", "add_offset", "_FillValue", "missing_value"};

/* The type of a data set that is a list of compounds; else -1. */
static hid_t
table_type_of(hid_t set, uint64_t *rows)
{
	const hid_t type = H5Dget_type(set), space = H5Dget_space(set);
	const bool is_table =
		H5Tget_class(type) == H5T_COMPOUND && H5Sget_simple_extent_ndims(space) == 1;

	*rows = (uint64_t)H5Sget_simple_extent_npoints(space);
	H5Sclose(space);
	if (!is_table)
		H5Tclose(type);
	return is_table ? type : -1;
}

static herr_t
list_table(hid_t file, const char *name, const H5L_info_t *link, void *context)
{
	const hid_t set = link->type == H5L_TYPE_HARD ? H5Dopen2(file, name, H5P_DEFAULT) : -1;
	struct buffer *tables = context;
	uint64_t rows;

	if (set < 0)
		return 0;
	const hid_t type = table_type_of(set, &rows);
	if (type >= 0) {
		buffer_printf(tables, "%s/%s", tables->size > 0 ? ", " : "", name);
		H5Tclose(type);
	}
	H5Dclose(set);
	return 0;
}

/* Several tables make a list that is no path, so that it fails to open. */
static int
choose_table(struct table_records *records, const char *from, struct error *err)
{
	struct hdf5_table *table = records->state;
	const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);

	if (from != NULL)
		buffer_text(&table->path, from);
	else
		H5Lvisit(table->file, H5_INDEX_NAME, H5_ITER_INC, list_table, &table->path);
	H5Pset_chunk_cache(access, CACHE_SLOTS, CACHE_BYTES, 1);
	table->set = H5Dopen2(table->file, buffer_string(&table->path), access);
	H5Pclose(access);
	if (table->set >= 0 && (table->stored = table_type_of(table->set, &records->count)) >= 0)
		return 0;
	table->path.size = 0;
	H5Lvisit(table->file, H5_INDEX_NAME, H5_ITER_INC, list_table, &table->path);
	return table_choice_fail(records, from, &table->path, err);
}

/* A type that picks one field of a compound, as a long double. */
static hid_t
one_field(const char *name)
{
	const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(long double));

	H5Tinsert(type, name, 0, H5T_NATIVE_LDOUBLE);
	return type;
}

/*
 * What an attribute says of a field: it is a compound with that field, a number for each field,
 * or one for all.  *value stays if it says nothing.  False if it is none of these.
 */
static bool
read_packing(const struct hdf5_table *table, const char *attribute, unsigned index,
             const char *field, long double *value)
{
	if (H5Aexists(table->set, attribute) <= 0)
		return true;
	const hid_t handle = H5Aopen(table->set, attribute, H5P_DEFAULT);
	const hid_t type = H5Aget_type(handle), space = H5Aget_space(handle),
		    picked = one_field(field);
	const hssize_t count = H5Sget_simple_extent_npoints(space);
	struct buffer values = {0};
	bool read = false;

	if (H5Tget_class(type) == H5T_COMPOUND) {
		read = count == 1 && (H5Tget_member_index(type, field) < 0 ||
		                      H5Aread(handle, picked, value) >= 0);
	} else if (count == 1 || count == H5Tget_nmembers(table->stored)) {
		long double *all = buffer_array(&values, (size_t)count, sizeof *all);

		read = all != NULL && H5Aread(handle, H5T_NATIVE_LDOUBLE, all) >= 0;
		*value = read ? all[count == 1 ? 0 : index] : *value;
	}
	buffer_free(&values);
	H5Tclose(picked);
	H5Sclose(space);
	H5Tclose(type);
	H5Aclose(handle);
	return read;
}

/* The data set's own fill value; but 0 is a mere default, which PyTables gives to every field. */
static long double
read_own_fill(const struct hdf5_table *table, const char *field)
{
	const hid_t creation = H5Dget_create_plist(table->set), picked = one_field(field);
	long double value = 0;

	if (H5Pget_fill_value(creation, picked, &value) < 0 || value == 0)
		value = NAN;
	H5Tclose(picked);
	H5Pclose(creation);
	return value;
}

static int
add_packing(const struct hdf5_table *table, unsigned index, const char *field,
            struct table_cell *cell, struct error *err)
{
	long double values[] = {[SCALE] = 1,
	                        [OFFSET] = 0,
	                        [FILL] = NAN,
	                        [MISSING] = NAN,
	                        read_own_fill(table, field)};

	for (size_t i = 0; i < PACKING_COUNT; i++)
		if (!read_packing(table, PACKING[i], index, field, &values[i]))
			return error_set(err,
			                 "%s: its %s must be one number, or one for each field",
			                 table->path.data, PACKING[i]);
	cell->scale = (double)values[SCALE];
	cell->zero = (double)values[OFFSET];
	cell->scaled = cell->scale != 1 || cell->zero != 0;
	for (size_t i = FILL; i < COUNT_OF(values); i++)
		if (!isnan(values[i]))
			cell->fills[cell->fill_count++] =
				cell->kind == TABLE_FLOAT && cell->size == sizeof(float)
					? (float)values[i]
					: values[i];
	return 0;
}

/* The type in which to read a number or a text, to be closed; -1 for any other. */
static hid_t
describe(hid_t stored, struct table_cell *cell)
{
	const H5T_class_t class = H5Tget_class(stored);
	hid_t type = -1;

	if (class == H5T_FLOAT) {
		type = H5Tcopy(H5Tget_size(stored) <= sizeof(float) ? H5T_NATIVE_FLOAT
		                                                    : H5T_NATIVE_DOUBLE);
		cell->kind = TABLE_FLOAT;
	} else if (class == H5T_INTEGER || class == H5T_ENUM) {
		cell->kind = H5Tget_sign(stored) == H5T_SGN_NONE ? TABLE_UNSIGNED : TABLE_SIGNED;
		type = H5Tcopy(cell->kind == TABLE_SIGNED ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64);
	} else if (class == H5T_STRING) {
		type = H5Tcopy(stored);
		H5Tset_strpad(type, H5T_STR_NULLPAD);
		cell->kind = H5Tis_variable_str(stored) > 0 ? TABLE_APART : TABLE_BYTES;
	}
	cell->size = type >= 0 ? H5Tget_size(type) : 0;
	return type;
}

/* Put a field, which may be an array, at the end of the row in memory. */
static int
add_field(struct table_records *records, unsigned index, const char *name, struct error *err)
{
	const struct hdf5_table *table = records->state;
	const hid_t whole = H5Tget_member_type(table->stored, index);
	hsize_t sizes[H5S_MAX_RANK];
	const int rank = H5Tget_class(whole) == H5T_ARRAY ? H5Tget_array_dims2(whole, sizes) : 0;
	const hid_t stored = rank > 0 ? H5Tget_super(whole) : H5Tcopy(whole);
	struct table_cell cell = {.offset = records->row_size};
	const hid_t element = describe(stored, &cell);
	const hid_t type =
		rank > 0 ? H5Tarray_create2(element, (unsigned)rank, sizes) : H5Tcopy(element);
	int status = 0;

	if (element < 0) {
		table_records_leave_out(records, table_text_of(name));
	} else {
		records->row_size += (H5Tget_size(type) + 7) / 8 * 8;
		if (H5Tset_size(table->in_memory, records->row_size) < 0 ||
		    H5Tinsert(table->in_memory, name, cell.offset, type) < 0)
			status = hdf5_fail(table->file, name, "cannot be read", err);
		else if (cell.kind <= TABLE_FLOAT &&
		         add_packing(table, index, name, &cell, err) < 0)
			status = error_at(err, "%s", records->name);
		else
			status = table_records_add(records, table_text_of(name), cell,
			                           H5Tget_size(type) / cell.size, err);
		if (cell.scaled)
			report_note("%s: column '%s' is %g times what is stored, plus %g",
			            records->name, name, cell.scale, cell.zero);
	}
	H5Tclose(type);
	H5Tclose(element);
	H5Tclose(stored);
	H5Tclose(whole);
	return status;
}

/* There is no standard for compounds, so an attribute of another name may also be a scale. */
static herr_t
warn_of_attribute(hid_t set, const char *name, const H5A_info_t *info, void *context)
{
	const struct table_records *records = context;

	(void)set;
	(void)info;
	for (size_t i = 0; i < PACKING_COUNT; i++)
		if (strcmp(name, PACKING[i]) == 0)
			return 0;
	if (strncmp(name, "FIELD_", strlen("FIELD_")) != 0 &&
	    (strcasestr(name, "scale") || strcasestr(name, "offset") || strcasestr(name, "fill") ||
	     strcasestr(name, "missing")))
		report_warning("%s: the attribute %s is not applied", records->name, name);
	return 0;
}

static int
open_hdf5(struct table_records *records, const char *from, struct error *err)
{
	struct hdf5_table *table = records->state;
	int status = 0;

	if ((table->file = hdf5_open(records->path, err)) < 0 ||
	    choose_table(records, from, err) < 0 || hdf5_check_sources(table->set, err) < 0)
		return -1;
	table->in_memory = H5Tcreate(H5T_COMPOUND, 1);
	for (int i = 0; status == 0 && i < H5Tget_nmembers(table->stored); i++) {
		char *name = H5Tget_member_name(table->stored, (unsigned)i);

		status = name != NULL ? add_field(records, (unsigned)i, name, err)
		                      : error_memory(err);
		H5free_memory(name);
	}
	for (size_t j = 0; status == 0 && j < records->layout->width; j++)
		BUFFER_ITEMS(&records->cells, struct table_cell)[j].stride = records->row_size;
	H5Aiterate2(table->set, H5_INDEX_NAME, H5_ITER_INC, NULL, warn_of_attribute, records);
	return status;
}

/* Move the texts that HDF5 has allocated to the end of the rows. */
static int
gather_texts(const struct table_records *records, size_t count, struct buffer *bytes,
             struct error *err)
{
	for (size_t j = 0; j < records->layout->width; j++) {
		const struct table_cell *cell = &records->layout->cells[j];

		for (size_t i = 0; cell->kind == TABLE_APART && i < count; i++) {
			char *const at = bytes->data + cell->offset + i * cell->stride, *text;

			memcpy(&text, at, sizeof text);
			memcpy(at, &bytes->size, sizeof bytes->size);
			buffer_text(bytes, text != NULL ? text : "");
			buffer_char(bytes, '\0');
			H5free_memory(text);
		}
	}
	return buffer_check(bytes, err);
}

static int
fetch_hdf5(struct table_records *records, uint64_t first, size_t count, struct buffer *bytes,
           struct error *err)
{
	const struct hdf5_table *table = records->state;
	const hsize_t start = first, size = count;

	hdf5_start();
	const hid_t in_file = H5Dget_space(table->set),
		    in_memory = H5Screate_simple(1, &size, NULL);
	const bool read =
		H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, NULL, &size, NULL) >= 0 &&
		H5Dread(table->set, table->in_memory, in_memory, in_file, H5P_DEFAULT,
	                bytes->data) >= 0;
	const int status = read ? gather_texts(records, count, bytes, err)
	                        : hdf5_fail(table->file, table->path.data, "cannot be read", err);

	H5Sclose(in_file);
	H5Sclose(in_memory);
	return status;
}

static void
close_hdf5(void *state)
{
	struct hdf5_table *table = state;
	const hid_t handles[] = {table->in_memory, table->stored, table->set, table->file};

	for (size_t i = 0; i < COUNT_OF(handles); i++)
		if (handles[i] > 0)
			H5Idec_ref(handles[i]);
	buffer_free(&table->path);
}

const struct table_binary_form table_hdf5_form = {sizeof(struct hdf5_table), open_hdf5, fetch_hdf5,
                                                  close_hdf5};
