#include "image/formats/hdf5.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/watch.h"
#include "image/formats/hdf5_filters.h"
#include "image/formats/hdf5_sources.h"

#if !H5_VERSION_GE(1, 12, 0)
#define H5Fis_accessible(path, access) H5Fis_hdf5(path)
#endif

enum { TEXTS_MAX = 1 << 16, TEXT_BYTES_MAX = 1 << 20, COMPLAINT_BYTES = 256 };
enum { CHUNK_CACHE_BYTES = 512 << 20, CHUNK_CACHE_SLOTS = 12421 };

/*
 * No file locks: many network file systems lack them, and an output is private until renamed.
 * Only the environment also reaches the files that HDF5 opens for a virtual data set.
 */
static void
start_once(void)
{
	setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
	H5dont_atexit();
	hdf5_register_filters();
}

void
hdf5_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
	/* A setting of each thread. */
	H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t
keep_innermost(unsigned depth, const H5E_error2_t *entry, void *complaint)
{
	static const char cause[] = "error message = '";
	const char *system = strstr(entry->desc, cause);

	if (depth == 0 && system != NULL)
		snprintf(complaint, COMPLAINT_BYTES, "%.*s",
		         (int)strcspn(system + strlen(cause), "'"), system + strlen(cause));
	else if (depth == 0)
		snprintf(complaint, COMPLAINT_BYTES, "%s", entry->desc);
	return 0;
}

int
hdf5_fail(hid_t file, const char *name, const char *what, struct error *err)
{
	char complaint[COMPLAINT_BYTES] = "", path[1024] = "";
	const int cause = errno;

	H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, complaint);
	/* Not every driver says why a write failed. */
	if (cause == ENOSPC || cause == EFBIG || cause == EDQUOT)
		snprintf(complaint, sizeof complaint, "%s", strerror(cause));
	error_set(err, "%s: %s%s%s%s", name, what, complaint[0] != '\0' ? " (" : "", complaint,
	          complaint[0] != '\0' ? ")" : "");
	/* The temporary name of an output would tell the user nothing. */
	if (file >= 0 && H5Fget_name(file, path, sizeof path) > 0 &&
	    strstr(path, ".sluice.") == NULL && strstr(path, IO_DESCRIPTORS) != path)
		error_prepend(err, "%s", path);
	return -1;
}

bool
hdf5_is_file(const char *path)
{
	struct stat status;

	hdf5_start();
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       H5Fis_accessible(path, H5P_DEFAULT) > 0;
}

/* HDF5's usual driver wants a file's real name, which a new output or a scratch file lacks. */
static hid_t
driver_for(const char *path)
{
	const hid_t driver = H5Pcreate(H5P_FILE_ACCESS);
	struct stat status;

	if (stat(path, &status) == 0 && status.st_nlink == 0)
		H5Pset_fapl_stdio(driver);
	return driver;
}

/* By the flags of a superblock of version 3, which stay set if the writer dies. */
static bool
has_swmr_writer(const char *path)
{
	enum { AT_VERSION = 8, AT_FLAGS = 11, SWMR_WRITING = 4 };
	unsigned char head[AT_FLAGS + 1] = {0};
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	const bool read = pread(fd, head, sizeof head, 0) == sizeof head;
	close(fd);
	return read && memcmp(head, "\211HDF", 4) == 0 && head[AT_VERSION] >= 3 &&
	       (head[AT_FLAGS] & SWMR_WRITING);
}

static hid_t
open_file(const char *path, bool growing, struct error *err)
{
	if (access(path, R_OK) < 0)
		return error_system(err, "%s", path);
	if (!hdf5_is_file(path))
		return error_set(err, "%s: is not an HDF5 file", path);
	growing |= has_swmr_writer(path);
	if (watch_allow(path, growing ? WATCH_GROWING : WATCH_STEADY, err) < 0)
		return -1;
	const hid_t driver = driver_for(path);
	const hid_t file =
		H5Fopen(path, H5F_ACC_RDONLY | (growing ? H5F_ACC_SWMR_READ : 0), driver);
	if (file < 0)
		hdf5_fail(-1, path, "cannot be opened; it may be cut short or still being written",
		          err);
	H5Pclose(driver);
	return file;
}

hid_t
hdf5_open(const char *path, struct error *err)
{
	return open_file(path, false, err);
}

hid_t
hdf5_open_growing(const char *path, struct error *err)
{
	return open_file(path, true, err);
}

bool
hdf5_is_growing(hid_t file)
{
	unsigned intent = 0;

	return H5Fget_intent(file, &intent) >= 0 && (intent & H5F_ACC_SWMR_READ);
}

bool
hdf5_has(hid_t file, const char *name)
{
	const bool found = H5Oexists_by_name(file, name, H5P_DEFAULT) > 0;

	H5Eclear2(H5E_DEFAULT);
	return found;
}

/* Takes over `space`. */
static bool
measure(hid_t space, struct hdf5_shape *shape)
{
	*shape = (struct hdf5_shape){.rank = H5Sget_simple_extent_ndims(space), .count = 1};
	bool sound = shape->rank >= 0 && shape->rank <= HDF5_RANK_MAX &&
	             H5Sget_simple_extent_type(space) != H5S_NULL &&
	             H5Sget_simple_extent_dims(space, shape->sizes, NULL) >= 0;

	for (int axis = 0; sound && axis < shape->rank; axis++)
		sound = !__builtin_mul_overflow(shape->count, shape->sizes[axis], &shape->count);
	H5Sclose(space);
	return sound;
}

bool
hdf5_measure(hid_t set, struct hdf5_shape *shape)
{
	return measure(H5Dget_space(set), shape);
}

hid_t
hdf5_open_cached(hid_t file, const char *name)
{
	const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);

	H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1);
	const hid_t set = H5Dopen2(file, name, access);
	H5Pclose(access);
	return set;
}

herr_t
hdf5_read_box(hid_t set, hid_t type, const hsize_t *start, const hsize_t *sizes, void *values)
{
	const hid_t from = H5Dget_space(set);
	const hid_t to = H5Screate_simple(H5Sget_simple_extent_ndims(from), sizes, NULL);

	H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, sizes, NULL);
	const herr_t status = H5Dread(set, type, to, from, H5P_DEFAULT, values);
	const hid_t complaints = H5Eget_current_stack(); /* closing the spaces would clear them */
	H5Sclose(to);
	H5Sclose(from);
	H5Eset_current_stack(complaints);
	return status;
}

static hid_t
open_measured(hid_t file, const char *name, struct hdf5_shape *shape, struct error *err)
{
	if (!hdf5_has(file, name))
		return hdf5_fail(file, name, "no such data set", err);
	const hid_t set = H5Dopen2(file, name, H5P_DEFAULT);
	if (set < 0)
		return hdf5_fail(file, name, "is not a data set", err);
	if (hdf5_measure(set, shape))
		return set;
	H5Dclose(set);
	return hdf5_fail(file, name, "has an impossible shape", err);
}

int
hdf5_shape_of(hid_t file, const char *name, struct hdf5_shape *shape, struct error *err)
{
	const hid_t set = open_measured(file, name, shape, err);

	return set < 0 ? -1 : H5Dclose(set);
}

void *
hdf5_read(hid_t file, const char *name, hid_t type, size_t limit, struct hdf5_shape *shape,
          struct error *err)
{
	struct hdf5_shape found = {0};
	const hid_t set = open_measured(file, name, &found, err);
	void *values = NULL;

	if (set < 0)
		return NULL;
	if (found.count > limit)
		hdf5_fail(file, name, "has more elements than it may", err);
	else if (hdf5_check_sources(set, err) == 0)
		values = memory_zeros(found.count, H5Tget_size(type), err);
	if (values != NULL && H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) {
		hdf5_fail(file, name, "cannot be read as numbers", err);
		free(values);
		values = NULL;
	}
	H5Dclose(set);
	if (shape != NULL)
		*shape = found;
	return values;
}

double
hdf5_number(hid_t file, const char *name)
{
	struct hdf5_shape shape;
	struct error ignored;
	double *values = hdf5_read(file, name, H5T_NATIVE_DOUBLE, 1, &shape, &ignored);
	const double value = values != NULL && shape.count == 1 ? values[0] : NAN;

	free(values);
	return value;
}

static bool
read_text(hid_t object, bool is_attribute, hid_t type, size_t index, struct buffer *text)
{
	const bool variable = H5Tis_variable_str(type) > 0;
	const size_t size = variable ? sizeof(char *) : H5Tget_size(type);
	struct hdf5_shape shape;

	if (H5Tget_class(type) != H5T_STRING || size > TEXT_BYTES_MAX ||
	    !measure(is_attribute ? H5Aget_space(object) : H5Dget_space(object), &shape) ||
	    index >= shape.count || shape.count > TEXTS_MAX)
		return false;
	char *items = calloc(shape.count, size);
	const bool read = items != NULL && (is_attribute ? H5Aread(object, type, items)
	                                                 : H5Dread(object, type, H5S_ALL, H5S_ALL,
	                                                           H5P_DEFAULT, items)) >= 0;
	char **pointers = (char **)(void *)items;

	if (read && !variable)
		buffer_append(text, items + index * size, strnlen(items + index * size, size));
	if (read && variable && pointers[index] != NULL)
		buffer_text(text, pointers[index]);
	for (size_t i = 0; read && variable && i < shape.count; i++)
		H5free_memory(pointers[i]);
	free(items);
	return read;
}

bool
hdf5_text(hid_t file, const char *name, const char *attribute, size_t index, struct buffer *text)
{
	const bool is_attribute = attribute != NULL;
	const hid_t object =
		is_attribute ? H5Aopen_by_name(file, name, attribute, H5P_DEFAULT, H5P_DEFAULT)
			     : H5Dopen2(file, name, H5P_DEFAULT);
	bool found = false;

	if (object >= 0) {
		const hid_t type = is_attribute ? H5Aget_type(object) : H5Dget_type(object);

		found = read_text(object, is_attribute, type, index, text);
		H5Tclose(type);
		H5Idec_ref(object);
	}
	H5Eclear2(H5E_DEFAULT);
	return found;
}

hid_t
hdf5_create(struct output *out, struct error *err)
{
	const char *path = output_staging_path(out, err);

	if (path == NULL)
		return -1;
	hdf5_start();
	const hid_t driver = driver_for(path),
		    file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, driver);
	if (file < 0)
		hdf5_fail(-1, output_name(out), "cannot be created", err);
	H5Pclose(driver);
	return file;
}

int
hdf5_close(hid_t file, int status, struct error *err)
{
	if (file < 0)
		return -1;
	if (H5Fclose(file) < 0 && status >= 0)
		return hdf5_fail(-1, "the HDF5 output", "cannot be written", err);
	return status < 0 ? -1 : 0;
}

hid_t
hdf5_create_set(hid_t file, const char *name, hid_t type, int rank, const hsize_t *sizes,
                hid_t creation, struct error *err)
{
	const hid_t space = rank == 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(rank, sizes, NULL);
	const hid_t links = H5Pcreate(H5P_LINK_CREATE);
	const hid_t undated =
		creation == H5P_DEFAULT ? H5Pcreate(H5P_DATASET_CREATE) : H5Pcopy(creation);

	H5Pset_create_intermediate_group(links, 1);
	H5Pset_obj_track_times(undated, false);
	const hid_t set = H5Dcreate2(file, name, type, space, links, undated, H5P_DEFAULT);
	if (set < 0)
		hdf5_fail(file, name, "cannot be created", err);
	H5Pclose(undated);
	H5Pclose(links);
	H5Sclose(space);
	return set;
}

int
hdf5_write(hid_t file, const char *name, hid_t type, int rank, const hsize_t *sizes,
           const void *values, struct error *err)
{
	const hid_t set = hdf5_create_set(file, name, type, rank, sizes, H5P_DEFAULT, err);
	int status = 0;

	if (set < 0)
		return -1;
	if (H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
		status = hdf5_fail(file, name, "cannot be written", err);
	if (H5Dclose(set) < 0 && status == 0)
		status = hdf5_fail(file, name, "cannot be written", err);
	return status;
}

int
hdf5_write_number(hid_t file, const char *name, double value, struct error *err)
{
	return hdf5_write(file, name, H5T_NATIVE_DOUBLE, 0, NULL, &value, err);
}

static hid_t
text_type(void)
{
	const hid_t type = H5Tcopy(H5T_C_S1);

	H5Tset_size(type, H5T_VARIABLE);
	H5Tset_cset(type, H5T_CSET_UTF8);
	return type;
}

static int
write_texts(hid_t file, const char *name, int rank, const char *const *texts, hsize_t count,
            struct error *err)
{
	const hid_t type = text_type();
	const int status = hdf5_write(file, name, type, rank, &count, texts, err);

	H5Tclose(type);
	return status;
}

int
hdf5_write_text(hid_t file, const char *name, const char *text, struct error *err)
{
	return write_texts(file, name, 0, &text, 1, err);
}

int
hdf5_write_texts(hid_t file, const char *name, const char *const *texts, size_t count,
                 struct error *err)
{
	return write_texts(file, name, 1, texts, count, err);
}

int
hdf5_label(hid_t file, const char *name, const char *attribute, const char *text, struct error *err)
{
	const hid_t type = text_type(), space = H5Screate(H5S_SCALAR);
	const hid_t label = H5Acreate_by_name(file, name, attribute, type, space, H5P_DEFAULT,
	                                      H5P_DEFAULT, H5P_DEFAULT);
	const int status = label < 0 || H5Awrite(label, type, &text) < 0
	                           ? hdf5_fail(file, name, "cannot take an attribute", err)
	                           : 0;

	if (label >= 0)
		H5Aclose(label);
	H5Sclose(space);
	H5Tclose(type);
	return status;
}
