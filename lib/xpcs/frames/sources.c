/* The files behind an HDF5 data set, which may be linked or virtual, and which frames they hold. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/watch.h"
#include "xpcs/frames/stack.h"

enum { NESTING_MAX = 4, MISSING_FILES_MAX = 100 };

/* A data set that a virtual one draws on.  Each is studied once, however often it is named. */
struct source {
	struct buffer path, name;
	struct hdf5_shape shape;
	bool *covered;
};

/* A data set under study. */
struct study {
	char path[PATH_MAX];
	int rank, depth;
	hsize_t sizes[H5S_MAX_RANK];
	uint64_t *fingerprint;
	struct buffer sources; /* of struct source */
	hsize_t *filled;       /* of a virtual stack: how many elements of each frame are real */
};

/* A selection: along its first axis `count` blocks, `stride` apart; along the others, `area`. */
struct span {
	hsize_t start, stride, count, block, area;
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

static bool
is_beside(struct buffer *path, const char *neighbour, const char *name)
{
	const char *slash = strrchr(neighbour, '/');

	path->size = 0;
	buffer_printf(path, "%.*s%s", slash != NULL ? (int)(slash + 1 - neighbour) : 0, neighbour,
	              name);
	return access(buffer_string(path), F_OK) == 0;
}

/*
 * Look where HDF5 does: at an absolute name, beside the holder, in the current folder,
 * and beside what the holder links to.  If all fail, name the place beside the holder.
 */
static void
locate(struct buffer *path, const char *holder, const char *name)
{
	const bool absolute = name[0] == '/';
	const char *last = absolute ? strrchr(name, '/') + 1 : name;
	char target[PATH_MAX];

	if (strcmp(name, ".") == 0)
		buffer_text(path, holder);
	else if (!(absolute && is_beside(path, "", name)) && !is_beside(path, holder, last) &&
	         !is_beside(path, "", last) &&
	         !(realpath(holder, target) != NULL && is_beside(path, target, last)))
		is_beside(path, holder, last);
}

static hsize_t
frames_of(int rank, const hsize_t *sizes)
{
	return rank > 2 ? sizes[0] : 1;
}

static int
study_source(const struct study *study, struct source *source, struct error *err)
{
	const char *path = buffer_string(&source->path), *name = buffer_string(&source->name);
	const hid_t h5 = hdf5_open(path, err);

	if (h5 < 0)
		return -1;
	int status = hdf5_shape_of(h5, name, &source->shape, err);
	const hsize_t frames = frames_of(source->shape.rank, source->shape.sizes);
	if (status == 0 && frames > XPCS_FRAMES_MAX)
		status = error_set(err, "%s: has over %d frames", path, XPCS_FRAMES_MAX);
	if (status == 0 && (source->covered = memory_zeros(frames, sizeof(bool), err)) == NULL)
		status = -1;
	if (status == 0) {
		const hid_t set = H5Dopen2(h5, name, H5P_DEFAULT);

		status = check_set(set, study->fingerprint, source->covered, study->depth + 1, err);
		H5Dclose(set);
	}
	H5Fclose(h5);
	return status;
}

static void
free_source(struct source *source)
{
	buffer_free(&source->path);
	buffer_free(&source->name);
	free(source->covered);
}

/* The source of one block of a mapping; it lasts until the next call. */
static const struct source *
find_source(struct study *study, const char *file, const char *set, hsize_t block,
            struct error *err)
{
	struct source wanted = {0};
	struct buffer name = {0};

	expand(&name, file, block);
	expand(&wanted.name, set, block);
	locate(&wanted.path, study->path, buffer_string(&name));
	buffer_free(&name);
	for (size_t i = BUFFER_COUNT(&study->sources, struct source); i-- > 0;) {
		const struct source *known = BUFFER_ITEMS(&study->sources, struct source) + i;

		if (strcmp(known->path.data, buffer_string(&wanted.path)) == 0 &&
		    strcmp(known->name.data, buffer_string(&wanted.name)) == 0) {
			free_source(&wanted);
			return known;
		}
	}
	struct source *fresh = buffer_extend(&study->sources, sizeof *fresh);
	if (fresh == NULL) {
		free_source(&wanted);
		error_memory(err);
		return NULL;
	}
	*fresh = wanted;
	return study_source(study, fresh, err) < 0 ? NULL : fresh;
}

/* The count of a selection that has no known extent, such as all of a source, is 0. */
static struct span
span_of(hid_t selection)
{
	hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
	const int rank = H5Sget_simple_extent_ndims(selection);
	hsize_t area = 1;

	if (rank > 0 && H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS &&
	    H5Sis_regular_hyperslab(selection) > 0 &&
	    H5Sget_regular_hyperslab(selection, start, stride, count, block) >= 0) {
		for (int axis = 1; axis < rank; axis++)
			area *= count[axis] * block[axis];
		return (struct span){start[0], stride[0] > 0 ? stride[0] : 1, count[0], block[0],
		                     area};
	}
	if (rank <= 0 || H5Sget_select_bounds(selection, start, block) < 0)
		return (struct span){0, 1, 0, 0, 0};
	const hsize_t length = block[0] + 1 - start[0];
	return (struct span){start[0], 1, 1, length,
	                     (hsize_t)H5Sget_select_npoints(selection) / length};
}

static bool
grows(struct span span)
{
	return span.count == H5S_UNLIMITED || span.block == H5S_UNLIMITED;
}

static int
check_length(const struct source *source, struct span to, struct span from, struct error *err)
{
	if (grows(to) ||
	    (source->shape.count >= to.count * to.block * to.area &&
	     (from.count == 0 ||
	      source->shape.sizes[0] >= from.start + (from.count - 1) * from.stride + from.block)))
		return 0;
	return error_set(err, "%s: holds fewer frames than are taken from it", source->path.data);
}

/* Whether the source holds the n-th frame that is taken from it, as far as frames map to frames. */
static bool
holds(const struct source *source, struct span from, hsize_t area, hsize_t n)
{
	const struct hdf5_shape *shape = &source->shape;

	if (shape->rank <= 2)
		return source->covered[0];
	if (shape->count == 0)
		return false;
	if ((from.count > 0 ? from.area : shape->count / shape->sizes[0]) != area)
		return true;
	const hsize_t frame =
		from.count > 0 ? from.start + n / from.block * from.stride + n % from.block : n;
	return frame < shape->sizes[0] && source->covered[frame];
}

/* HDF5 ends a series of numbered files at the first that is missing, although more may follow. */
static int
check_series_ends(const struct study *study, const char *file, hsize_t end, struct error *err)
{
	struct buffer name = {0}, path = {0};
	int status = 0;

	for (hsize_t block = end + 1; status == 0 && block <= end + MISSING_FILES_MAX; block++) {
		name.size = path.size = 0;
		expand(&name, file, block);
		locate(&path, study->path, buffer_string(&name));
		if (access(buffer_string(&path), F_OK) == 0) {
			name.size = 0;
			expand(&name, file, end);
			status = error_set(
				err, "%s: the source %s is missing or empty, but %s follows it",
				study->path, buffer_string(&name), buffer_string(&path));
		}
	}
	buffer_free(&name);
	buffer_free(&path);
	return status;
}

static int
check_mapping(struct study *study, hid_t creation, size_t index, struct error *err)
{
	const hid_t to_space = H5Pget_virtual_vspace(creation, index);
	const hid_t from_space = H5Pget_virtual_srcspace(creation, index);
	const struct span to = span_of(to_space);
	const struct span from = H5Sget_select_type(from_space) == H5S_SEL_HYPERSLABS
	                                 ? span_of(from_space)
	                                 : (struct span){0};
	const struct source *source = NULL;
	char file[PATH_MAX] = "", set[PATH_MAX] = "";

	H5Sclose(to_space);
	H5Sclose(from_space);
	H5Pget_virtual_filename(creation, index, file, sizeof file);
	H5Pget_virtual_dsetname(creation, index, set, sizeof set);
	const bool numbered = strstr(file, "%b") != NULL || strstr(set, "%b") != NULL;
	hsize_t block = 0;

	for (hsize_t at = to.start; block < to.count && at < study->sizes[0];
	     block++, at += to.stride) {
		if ((block == 0 || numbered) &&
		    ((source = find_source(study, file, set, block, err)) == NULL ||
		     check_length(source, to, from, err) < 0))
			return error_at(err, "%s: a source of the virtual data set", study->path);
		for (hsize_t i = 0; study->rank > 2 && i < to.block && at + i < study->sizes[0];
		     i++)
			if (holds(source, from, to.area, numbered ? i : block * to.block + i))
				study->filled[at + i] += to.area;
	}
	return grows(to) && strstr(file, "%b") != NULL ? check_series_ends(study, file, block, err)
	                                               : 0;
}

/* Gaps between modules have no source, so a frame is whole if no other is fuller. */
static int
check_virtual(struct study *study, hid_t creation, bool *covered, struct error *err)
{
	const hsize_t frames = frames_of(study->rank, study->sizes);
	hsize_t fullest = study->rank > 2, area = 1;
	size_t mappings = 0;
	int status = 0;

	if ((study->filled = memory_zeros(frames, sizeof *study->filled, err)) == NULL)
		return -1;
	H5Pget_virtual_count(creation, &mappings);
	for (size_t i = 0; status == 0 && i < mappings; i++)
		status = check_mapping(study, creation, i, err);
	for (int axis = 1; axis < study->rank; axis++)
		area *= study->sizes[axis];
	for (hsize_t i = 0; i < frames; i++)
		fullest = study->filled[i] > fullest ? study->filled[i] : fullest;
	for (hsize_t i = 0; i < frames; i++)
		covered[i] = study->filled[i] >= (fullest < area ? fullest : area);
	for (size_t i = 0; i < BUFFER_COUNT(&study->sources, struct source); i++)
		free_source(BUFFER_ITEMS(&study->sources, struct source) + i);
	buffer_free(&study->sources);
	free(study->filled);
	return status;
}

/* Whether any chunk that starts with this frame was written: a writer may leave out empty tiles. */
static bool
has_chunk(const struct study *study, hid_t set, const hsize_t *chunk, hsize_t frame)
{
	hsize_t corner[H5S_MAX_RANK] = {frame}, size;

	for (int axis = 1; axis > 0;) {
		if (H5Dget_chunk_storage_size(set, corner, &size) >= 0 && size > 0)
			return true;
		for (axis = study->rank - 1;
		     axis > 0 && (corner[axis] += chunk[axis]) >= study->sizes[axis]; axis--)
			corner[axis] = 0;
	}
	return false;
}

/* A run that was stopped early leaves chunks unwritten. */
static void
check_chunks(const struct study *study, hid_t set, hid_t space, hid_t creation, bool *covered)
{
	hsize_t chunk[H5S_MAX_RANK], all = 1, written = 1;

	if (H5Pget_chunk(creation, study->rank, chunk) != study->rank)
		return;
	for (int axis = 0; axis < study->rank; axis++)
		all *= (study->sizes[axis] + chunk[axis] - 1) / chunk[axis];
	if (H5Dget_num_chunks(set, space, &written) >= 0 && written == all)
		return;
	for (hsize_t frame = 0; frame < study->sizes[0]; frame++)
		covered[frame] = frame % chunk[0] != 0
		                         ? covered[frame - 1]
		                         : written > 0 && has_chunk(study, set, chunk, frame);
}

static int
check_set(hid_t set, uint64_t *fingerprint, bool *covered, int depth, struct error *err)
{
	struct study study = {.depth = depth, .fingerprint = fingerprint};

	H5Fget_name(set, study.path, sizeof study.path);
	if (depth > NESTING_MAX)
		return error_set(err, "%s: virtual data sets nest over %d deep", study.path,
		                 NESTING_MAX);
	const int fd = watch_input(study.path, err) < 0 ? -1 : io_open(study.path, err);
	if (fd < 0)
		return -1;
	int status = hash_file(fingerprint, fd, study.path, err);
	close(fd);

	const hid_t creation = H5Dget_create_plist(set), space = H5Dget_space(set);
	study.rank = H5Sget_simple_extent_dims(space, study.sizes, NULL);
	memset(covered, true, frames_of(study.rank, study.sizes));
	if (status == 0 && H5Pget_layout(creation) == H5D_VIRTUAL)
		status = check_virtual(&study, creation, covered, err);
	else if (study.rank > 2 && H5Pget_layout(creation) == H5D_CHUNKED)
		check_chunks(&study, set, space, creation, covered);
	H5Sclose(space);
	H5Pclose(creation);
	return status;
}

int
xpcs_sources_check(hid_t set, uint64_t *fingerprint, bool *covered, struct error *err)
{
	return check_set(set, fingerprint, covered, 0, err);
}
