/* Importing HDF5 data sets of one shape as columns, with the last axis running fastest. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "image/formats/hdf5_sources.h"
#include "table/import/import.h"

enum { COLUMNS_MAX = 4096, READ_VALUES = 1 << 20, CACHE_BYTES = 256 << 20, CACHE_SLOTS = 100003 };

struct column {
	const char *path;
	hsize_t component,
		components; /* its place along the last axis, and that axis's size; or 0 */
	enum kv_type type;
	bool is_u64;
	hid_t set; /* in the open file */
};

struct importer {
	struct import_stream stream;
	struct table_words sets;
	struct column columns[COLUMNS_MAX];
	size_t width;
	struct buffer names; /* of the columns, each with its NUL */
	hid_t file;
	struct hdf5_shape shape; /* of the open file's sets, without the axis of components */
	struct buffer values;
};

static herr_t
list_set(hid_t file, const char *name, const H5L_info_t *link, void *names)
{
	const hid_t set = H5Dopen2(file, name, H5P_DEFAULT);
	struct buffer *list = names;

	(void)link;
	if (set >= 0) {
		buffer_printf(list, "%s/%s", list->size > 0 ? ", " : "", name);
		H5Dclose(set);
	}
	return list->size > 1000;
}

static int
offer_sets(hid_t file, const char *path, const char *wanted, struct error *err)
{
	struct buffer names = {0};
	const bool more = H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_set, &names) > 0;

	if (wanted != NULL)
		error_fill(err, ERROR_DATA, "%s: has no data set %s; it has %s%s", path, wanted,
		           buffer_string(&names), more ? " and more" : "");
	else
		error_fill(err, ERROR_MISUSE,
		           "%s: is HDF5; name arrays with --dataset, or a table with --from: %s%s",
		           path, buffer_string(&names), more ? " and more" : "");
	buffer_free(&names);
	return -1;
}

static const char *
path_of(const char *set)
{
	return set[0] != '/' && strchr(set, '=') != NULL ? strchr(set, '=') + 1 : set;
}

static int
find_type(hid_t file, struct column *column, enum kv_type *found, struct error *err)
{
	const hid_t type = H5Dget_type(column->set);
	const H5T_class_t class = H5Tget_class(type);

	*found = class != H5T_FLOAT ? KV_INT : H5Tget_size(type) <= sizeof(float) ? KV_F32 : KV_F64;
	column->is_u64 = class == H5T_INTEGER && H5Tget_size(type) == sizeof(uint64_t) &&
	                 H5Tget_sign(type) == H5T_SGN_NONE;
	H5Tclose(type);
	if (class != H5T_FLOAT && class != H5T_INTEGER && class != H5T_ENUM)
		return hdf5_fail(file, column->path,
		                 class == H5T_COMPOUND ? "is a table; name it with --from"
		                                       : "does not hold plain numbers",
		                 err);
	return 0;
}

/* The columns of one --dataset. */
static int
add_columns(struct importer *job, const char *set, struct error *err)
{
	const char *path = path_of(set), *slash = strrchr(path, '/');
	char *names = path != set ? strndup(set, (size_t)(path - 1 - set))
	                          : strdup(slash != NULL ? slash + 1 : path);
	const size_t first = job->width;

	if (names == NULL)
		return error_memory(err);
	for (char *rest = names; rest != NULL && job->width < COLUMNS_MAX; job->width++) {
		const char *name = strsep(&rest, path != set ? "," : "");

		job->columns[job->width] =
			(struct column){.path = path, .component = job->width - first, .set = -1};
		buffer_append(&job->names, name, strlen(name) + 1);
	}
	free(names);
	for (size_t j = first; job->width - first > 1 && j < job->width; j++)
		job->columns[j].components = job->width - first;
	return job->width == COLUMNS_MAX ? error_misuse(err, "%d columns are too many", COLUMNS_MAX)
	                                 : buffer_check(&job->names, err);
}

static int
match_shape(struct importer *job, const struct column *column, struct error *err)
{
	struct hdf5_shape shape;

	if (hdf5_shape_of(job->file, column->path, &shape, err) < 0)
		return -1;
	if (column->components > 0) {
		if (shape.rank == 0 || shape.sizes[--shape.rank] != column->components)
			return hdf5_fail(job->file, column->path,
			                 "needs a name for each place of its last axis", err);
		shape.count /= column->components;
	}
	if (column == job->columns)
		job->shape = shape;
	if (shape.rank != job->shape.rank || shape.count != job->shape.count ||
	    memcmp(shape.sizes, job->shape.sizes, (size_t)shape.rank * sizeof *shape.sizes) != 0)
		return hdf5_fail(job->file, column->path,
		                 "differs in shape from the first data set", err);
	return 0;
}

/* Chunks may span many slabs, so a large cache saves unpacking each one many times. */
static int
open_set(struct importer *job, struct column *column, const char *path, struct error *err)
{
	const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
	enum kv_type type;

	H5Pset_chunk_cache(access, CACHE_SLOTS, CACHE_BYTES / job->width, 1);
	column->set = H5Dopen2(job->file, column->path, access);
	H5Pclose(access);
	if (column->set < 0)
		return offer_sets(job->file, path, column->path, err);
	if (hdf5_check_sources(column->set, err) < 0 ||
	    find_type(job->file, column, &type, err) < 0)
		return -1;
	if (job->stream.file > 0 && type != column->type)
		return hdf5_fail(job->file, column->path,
		                 "differs in type from that of the first file", err);
	column->type = type;
	return match_shape(job, column, err);
}

static void
close_file(struct importer *job)
{
	for (struct column *column = job->columns; column < job->columns + job->width; column++) {
		if (column->set >= 0)
			H5Dclose(column->set);
		column->set = -1;
	}
	if (job->file >= 0)
		H5Fclose(job->file);
	job->file = -1;
}

static int
open_file(struct importer *job, struct error *err)
{
	const char *path = job->stream.import->paths.names[job->stream.file];

	close_file(job);
	if ((job->file = hdf5_open(path, err)) < 0)
		return -1;
	if (job->width == 0)
		return offer_sets(job->file, path, NULL, err);
	for (size_t j = 0; j < job->width; j++)
		if (open_set(job, &job->columns[j], path, err) < 0)
			return -1;
	return 0;
}

/* The largest box of at most `most` elements that starts at element `first`; returns its size. */
static size_t
find_box(const struct hdf5_shape *shape, uint64_t first, uint64_t most, hsize_t *start,
         hsize_t *sizes)
{
	uint64_t stride = shape->count, size = 0;

	for (int axis = 0; axis < shape->rank; axis++) {
		stride /= shape->sizes[axis];
		start[axis] = first / stride % shape->sizes[axis];
		sizes[axis] = size > 0 ? shape->sizes[axis] : 1;
		if (size == 0 && first % stride == 0 && stride <= most) {
			sizes[axis] = size_min(most / stride, shape->sizes[axis] - start[axis]);
			size = sizes[axis] * stride;
		}
	}
	return shape->rank == 0 ? 1 : size;
}

static int
read_box(const struct importer *job, const struct column *column, hsize_t *start, hsize_t *sizes,
         size_t count, void *values, struct error *err)
{
	const int rank = job->shape.rank + (column->components > 0);
	const hid_t type = column->type == KV_F32   ? H5T_NATIVE_FLOAT
	                   : column->type == KV_F64 ? H5T_NATIVE_DOUBLE
	                   : column->is_u64         ? H5T_NATIVE_UINT64
	                                            : H5T_NATIVE_INT64;

	start[job->shape.rank] = column->component;
	sizes[job->shape.rank] = 1;
	const hid_t in_file = H5Dget_space(column->set),
		    in_memory = H5Screate_simple(rank, sizes, NULL);
	const bool read = (rank == 0 || H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL,
	                                                    sizes, NULL) >= 0) &&
	                  H5Dread(column->set, type, in_memory, in_file, H5P_DEFAULT, values) >= 0;
	int status = read ? 0 : hdf5_fail(job->file, column->path, "cannot be read", err);

	H5Sclose(in_file);
	H5Sclose(in_memory);
	for (size_t i = 0; status == 0 && column->is_u64 && i < count; i++)
		if (((const int64_t *)values)[i] < 0)
			status = hdf5_fail(job->file, column->path,
			                   "has a value beyond a stream's int", err);
	return status;
}

/* Write the open file's share of the rows from `first` to before `end`. */
static int
copy_rows(struct importer *job, uint64_t first, uint64_t end, struct error *err)
{
	struct import_stream *stream = &job->stream;
	const uint64_t file_end = stream->file_start + job->shape.count,
		       most = READ_VALUES / job->width;
	double *values = buffer_array(&job->values, READ_VALUES, sizeof *values);
	const void *columns[COLUMNS_MAX];

	if (values == NULL)
		return error_memory(err);
	end = size_min(end, file_end);
	for (stream->row = size_max(first, stream->file_start); stream->row < end;) {
		hsize_t start[HDF5_RANK_MAX + 1], sizes[HDF5_RANK_MAX + 1];
		const size_t count = find_box(&job->shape, stream->row - stream->file_start,
		                              size_min(end - stream->row, most), start, sizes);

		for (size_t j = 0; j < job->width; j++) {
			columns[j] = values + j * count;
			if (read_box(job, &job->columns[j], start, sizes, count, values + j * count,
			             err) < 0)
				return -1;
		}
		if (import_arrays(stream, columns, count, err) < 0)
			return -1;
		report_progress("rows", stream->row, end);
	}
	stream->file_start = file_end;
	return 0;
}

/* Attributes by which netCDF says that stored numbers are not the true ones. */
static void
warn_of_packing(const struct importer *job)
{
	static const char *const names[] = {"scale_factor", "add_offset", "_FillValue",
	                                    "missing_value"};

	for (const struct column *column = job->columns; column < job->columns + job->width;
	     column++)
		for (size_t i = 0; column->component == 0 && i < COUNT_OF(names); i++)
			if (H5Aexists(column->set, names[i]) > 0)
				report_warning("%s has a %s, which is not applied", column->path,
				               names[i]);
}

/* Count the open file's rows, and take its fingerprint and its slab. */
static int
survey_file(struct importer *job, uint64_t *rows, struct error *err)
{
	struct import_stream *stream = &job->stream;
	const char *path = stream->import->paths.names[stream->file];
	uint64_t slab = job->shape.rank > 1;

	for (int axis = 1; axis < job->shape.rank; axis++)
		slab *= job->shape.sizes[axis];
	if (stream->import->slab > 0)
		slab = (uint64_t)stream->import->slab;
	if (stream->file > 0 && slab != stream->slab)
		return error_set(
			err, "%s: has slabs of %" PRIu64 " values, and the first file of %" PRIu64,
			path, slab, stream->slab);
	if (stream->file == 0)
		warn_of_packing(job);
	stream->slab = slab;
	*rows += job->shape.count;
	return import_hash_file(stream, path, err);
}

static int
import_files(struct importer *job, struct error *err)
{
	struct import_stream *stream = &job->stream;
	const struct import *import = stream->import;
	uint64_t rows = 0;

	stream->fingerprint = hash_int(0, import->slab);
	for (size_t i = 0; i < job->sets.count; i++) {
		stream->fingerprint = hash_text(stream->fingerprint, job->sets.items[i]);
		if (add_columns(job, job->sets.items[i], err) < 0)
			return -1;
	}
	for (stream->file = 0; stream->file < import->paths.count; stream->file++)
		if (open_file(job, err) < 0 || survey_file(job, &rows, err) < 0)
			return -1;
	for (size_t j = 0, at = 0; j < job->width; j++, at += strlen(job->names.data + at) + 1)
		kv_layout_add(&stream->layout, job->names.data + at, job->columns[j].type);
	if (import_check_slabs(rows, stream->slab, err) < 0 || import_start_arrays(stream, err) < 0)
		return -1;
	for (stream->file = 0; stream->file < import->paths.count; stream->file++)
		if (open_file(job, err) < 0 || copy_rows(job, io_part_start(import->part, rows),
		                                         io_part_end(import->part, rows), err) < 0)
			return -1;
	return import_end_arrays(stream, err);
}

int
import_hdf5(const struct import *import, struct table_words sets, struct error *err)
{
	struct importer *job = memory_zeros(1, sizeof *job, err);

	if (job == NULL)
		return -1;
	job->stream.import = import;
	job->sets = sets;
	job->file = -1;
	int status = import_files(job, err);
	close_file(job);
	status = import_finish(&job->stream, status, err);
	buffer_free(&job->names);
	buffer_free(&job->values);
	free(job);
	return status;
}
