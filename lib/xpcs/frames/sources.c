/* The files behind an HDF5 data set, which may be linked or virtual. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "xpcs/frames/stack.h"

enum { NESTING_MAX = 4 };

/* One mapping of a virtual data set. */
struct mapping {
	const char *holder; /* the file of the virtual data set */
	char file[PATH_MAX], set[PATH_MAX];
	hssize_t elements; /* that it takes from the source; negative if it grows with the source */
	hsize_t reach;     /* along the source's first axis */
};

static int check_set(hid_t set, uint64_t *fingerprint, bool *covered, int depth, struct error *err);

/* In a source's name, %b is the number of the block and %% a per cent sign. */
static void
expand(struct buffer *name, const char *pattern, hsize_t block)
{
	for (; *pattern != '\0'; pattern++) {
		if (*pattern == '%' && pattern[1] != '\0' && *++pattern == 'b')
			buffer_int(name, (int64_t)block);
		else
			buffer_char(name, *pattern);
	}
}

/* Look where HDF5 does: at an absolute name, then beside the holder, then in the current folder. */
static void
locate(struct buffer *path, const char *holder, const char *name)
{
	const char *slash = strrchr(holder, '/'),
		   *last = name[0] == '/' ? strrchr(name, '/') + 1 : name;

	if (strcmp(name, ".") == 0) {
		buffer_text(path, holder);
		return;
	}
	buffer_printf(path, "%.*s%s", slash != NULL ? (int)(slash + 1 - holder) : 0, holder, last);
	if (access(name, F_OK) == 0 && (name[0] == '/' || access(buffer_string(path), F_OK) < 0)) {
		path->size = 0;
		buffer_text(path, name);
	}
}

static int
check_source(const struct mapping *mapping, hsize_t block, uint64_t *fingerprint, int depth,
             struct error *err)
{
	struct buffer name = {0}, path = {0}, object = {0};
	struct hdf5_shape shape = {0};

	expand(&name, mapping->file, block);
	expand(&object, mapping->set, block);
	locate(&path, mapping->holder, buffer_string(&name));
	const hid_t h5 = hdf5_open(buffer_string(&path), err);
	int status = h5 < 0 ? -1 : hdf5_shape_of(h5, buffer_string(&object), &shape, err);

	if (status == 0 &&
	    ((hssize_t)shape.count < mapping->elements || shape.sizes[0] < mapping->reach))
		status = error_set(err, "%s: holds fewer frames than are taken from it",
		                   buffer_string(&path));
	if (status == 0) {
		const hid_t set = H5Dopen2(h5, buffer_string(&object), H5P_DEFAULT);

		status = check_set(set, fingerprint, NULL, depth + 1, err);
		H5Dclose(set);
	}
	if (h5 >= 0)
		H5Fclose(h5);
	buffer_free(&name);
	buffer_free(&path);
	buffer_free(&object);
	return status < 0 ? error_at(err, "%s: a source of the virtual data set", mapping->holder)
	                  : 0;
}

/* A selection along its first axis: `count` blocks, `stride` apart. */
struct span {
	hsize_t start, stride, count, block;
};

static struct span
span_of(hid_t selection)
{
	hsize_t start[H5S_MAX_RANK] = {0}, stride[H5S_MAX_RANK], count[H5S_MAX_RANK],
		block[H5S_MAX_RANK];

	if (H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS &&
	    H5Sis_regular_hyperslab(selection) > 0 &&
	    H5Sget_regular_hyperslab(selection, start, stride, count, block) >= 0)
		return (struct span){start[0], stride[0] > 0 ? stride[0] : 1, count[0], block[0]};
	block[0] = 0;
	if (H5Sget_select_bounds(selection, start, block) < 0)
		return (struct span){0, 1, 0, 0};
	return (struct span){start[0], 1, 1, block[0] + 1 - start[0]};
}

static int
check_mapping(hid_t creation, size_t index, const char *holder, hsize_t frames,
              uint64_t *fingerprint, bool *covered, int depth, struct error *err)
{
	const hid_t to = H5Pget_virtual_vspace(creation, index),
		    from = H5Pget_virtual_srcspace(creation, index);
	const struct span span = span_of(to), taken = span_of(from);
	const bool grows = span.count == H5S_UNLIMITED || span.block == H5S_UNLIMITED;
	struct mapping mapping = {.holder = holder,
	                          .elements = grows ? -1 : H5Sget_select_npoints(to)};
	int status = 0;

	if (!grows && H5Sget_select_type(from) == H5S_SEL_HYPERSLABS && taken.count > 0)
		mapping.reach = taken.start + (taken.count - 1) * taken.stride + taken.block;
	H5Sclose(to);
	H5Sclose(from);
	H5Pget_virtual_filename(creation, index, mapping.file, sizeof mapping.file);
	H5Pget_virtual_dsetname(creation, index, mapping.set, sizeof mapping.set);
	const bool numbered =
		strstr(mapping.file, "%b") != NULL || strstr(mapping.set, "%b") != NULL;

	for (hsize_t block = 0, at = span.start; status == 0 && block < span.count && at < frames;
	     block++, at += span.stride) {
		if (block == 0 || numbered)
			status = check_source(&mapping, block, fingerprint, depth, err);
		for (hsize_t i = 0; covered != NULL && i < span.block && at + i < frames; i++)
			covered[at + i] = true;
	}
	return status;
}

static int
check_set(hid_t set, uint64_t *fingerprint, bool *covered, int depth, struct error *err)
{
	hsize_t sizes[H5S_MAX_RANK] = {0};
	char path[PATH_MAX] = "";
	size_t mappings = 0;

	H5Fget_name(set, path, sizeof path);
	if (depth > NESTING_MAX)
		return error_set(err, "%s: virtual data sets nest over %d deep", path, NESTING_MAX);
	const int fd = output_protect(path, err) < 0 ? -1 : io_open(path, err);
	if (fd < 0)
		return -1;
	int status = hash_file(fingerprint, fd, path, err);
	close(fd);

	const hid_t creation = H5Dget_create_plist(set), space = H5Dget_space(set);
	const int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
	const hsize_t frames = rank > 2 ? sizes[0] : 1;
	if (H5Pget_layout(creation) == H5D_VIRTUAL)
		H5Pget_virtual_count(creation, &mappings);
	if (covered != NULL)
		memset(covered, H5Pget_layout(creation) != H5D_VIRTUAL || rank <= 2, frames);
	for (size_t i = 0; status == 0 && i < mappings; i++)
		status = check_mapping(creation, i, path, sizes[0], fingerprint,
		                       rank > 2 ? covered : NULL, depth, err);
	H5Sclose(space);
	H5Pclose(creation);
	return status;
}

int
sources_check(hid_t set, uint64_t *fingerprint, bool *covered, struct error *err)
{
	return check_set(set, fingerprint, covered, 0, err);
}
