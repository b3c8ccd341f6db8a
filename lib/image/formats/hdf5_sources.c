#include "image/formats/hdf5_sources.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/watch.h"
#include "image/formats/hdf5_filters.h"
#include "image/formats/hdf5_written.h"

enum { NESTING_MAX = 4, MISSING_FILES_MAX = 100 };

static const char VIRTUAL_PREFIX[] = "HDF5_VDS_PREFIX", LINK_PREFIX[] = "HDF5_EXT_PREFIX";

/* How many elements of a virtual frame have a source, and how many of those were written. */
struct share {
	hsize_t mapped, written;
};

/* A data set under study. */
struct study {
	struct hdf5_survey *survey;
	char path[PATH_MAX];
	int depth;
	struct hdf5_shape shape;
	struct share *shares;
};

/* A selection: along its first axis `count` blocks, `stride` apart; along the others, `area`. */
struct span {
	hsize_t start, stride, count, block, area;
};

static int survey_set(struct hdf5_survey *survey, hid_t set, int depth, struct error *err);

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

/* In the folders of an environment variable, where ${ORIGIN} at the start is the holder's. */
static bool
is_under_prefix(struct buffer *path, const char *variable, const char *holder, const char *name)
{
	static const char origin[] = "${ORIGIN}";
	const char *folders = getenv(variable);
	struct buffer tail = {0};
	bool found = false;

	if (folders != NULL && variable == VIRTUAL_PREFIX &&
	    strncmp(folders, origin, strlen(origin)) == 0) {
		buffer_printf(&tail, "./%s/%s", folders + strlen(origin), name);
		found = is_beside(path, holder, buffer_string(&tail));
	}
	for (const char *at = folders; !found && at != NULL && *at != '\0'; at += strspn(at, ":")) {
		tail.size = 0;
		buffer_printf(&tail, "%.*s/%s", (int)strcspn(at, ":"), at, name);
		found = *at != ':' && is_beside(path, "", buffer_string(&tail));
		at += strcspn(at, ":");
	}
	buffer_free(&tail);
	return found;
}

/*
 * Look where HDF5 does: at an absolute name, under the prefix, beside the holder, in the current
 * folder, and beside what the holder links to.  If all fail, name the place beside the holder.
 */
static void
locate(struct buffer *path, const char *variable, const char *holder, const char *name)
{
	const bool absolute = name[0] == '/';
	const char *last = absolute ? strrchr(name, '/') + 1 : name;
	char target[PATH_MAX];

	if (strcmp(name, ".") == 0)
		buffer_text(path, holder);
	else if (!(absolute && is_beside(path, "", name)) &&
	         !is_under_prefix(path, variable, holder, last) && !is_beside(path, holder, last) &&
	         !is_beside(path, "", last) &&
	         !(realpath(holder, target) != NULL && is_beside(path, target, last)))
		is_beside(path, holder, last);
}

/* Give the path and the name of what `name` means in the file at `holder`. */
static void
follow(hid_t file, const char *holder, const char *name, struct buffer *path, struct buffer *target)
{
	const char *linked = ".";
	char value[PATH_MAX];
	H5L_info_t link;

	if (H5Lget_info(file, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_EXTERNAL &&
	    link.u.val_size <= sizeof value &&
	    H5Lget_val(file, name, value, sizeof value, H5P_DEFAULT) >= 0)
		H5Lunpack_elink_val(value, link.u.val_size, NULL, &linked, &name);
	locate(path, LINK_PREFIX, holder, linked);
	buffer_text(target, name);
}

void
hdf5_follow_link(hid_t file, const char *name, struct buffer *path, struct buffer *target)
{
	char holder[PATH_MAX] = "";

	H5Fget_name(file, holder, sizeof holder);
	follow(file, holder, name, path, target);
}

static hsize_t
frames_of(const struct hdf5_shape *shape)
{
	return shape->rank > 2 ? shape->sizes[0] : 1;
}

/* Sources in the holder's own file are often links to further files. */
static void
name_source(const struct study *study, hid_t holder, const char *file, const char *set,
            hsize_t block, struct hdf5_source *source)
{
	struct buffer path = {0}, name = {0};

	expand(&path, file, block);
	expand(&name, set, block);
	if (strcmp(file, ".") == 0) {
		follow(holder, study->path, buffer_string(&name), &source->path, &source->name);
	} else {
		locate(&source->path, VIRTUAL_PREFIX, study->path, buffer_string(&path));
		buffer_text(&source->name, buffer_string(&name));
	}
	buffer_free(&path);
	buffer_free(&name);
}

static int
study_source(const struct study *study, hid_t holder, struct hdf5_source *source, struct error *err)
{
	const char *path = buffer_string(&source->path), *name = buffer_string(&source->name);
	const bool own = strcmp(path, study->path) == 0;
	const hid_t h5 = own ? H5Iget_file_id(holder) : hdf5_open(path, err);
	struct hdf5_survey *survey = study->survey;
	struct hdf5_survey inner = {UINT64_MAX, survey->fingerprint, survey->sources_only};
	int status = h5 < 0 ? -1 : hdf5_shape_of(h5, name, &source->shape, err);

	source->is_missing = status < 0;
	if (status == 0) {
		const hid_t set = hdf5_open_cached(h5, name);

		status = survey_set(&inner, set, study->depth + 1, err);
		H5Dclose(set);
		survey->fingerprint = inner.fingerprint;
		survey->is_growing |= inner.is_growing || hdf5_is_growing(h5);
		source->frames = inner.frames;
		inner.frames = NULL;
	}
	hdf5_survey_free(&inner);
	if (h5 >= 0)
		H5Fclose(h5);
	return status;
}

static void
free_source(struct hdf5_source *source)
{
	buffer_free(&source->path);
	buffer_free(&source->name);
	free(source->frames);
}

/* Takes over `wanted`.  Each source is studied once; the result lasts until the next call. */
static const struct hdf5_source *
find_source(struct study *study, hid_t holder, struct hdf5_source wanted, bool needed,
            struct error *err)
{
	struct buffer *sources = &study->survey->sources;

	for (size_t i = BUFFER_COUNT(sources, struct hdf5_source); i-- > 0;) {
		const struct hdf5_source *known = BUFFER_ITEMS(sources, struct hdf5_source) + i;

		if (strcmp(known->path.data, buffer_string(&wanted.path)) == 0 &&
		    strcmp(known->name.data, buffer_string(&wanted.name)) == 0 &&
		    !(known->is_missing && needed)) {
			free_source(&wanted);
			return known;
		}
	}
	struct hdf5_source *fresh = buffer_extend(sources, sizeof *fresh);
	if (fresh == NULL) {
		free_source(&wanted);
		error_memory(err);
		return NULL;
	}
	*fresh = wanted;
	return study_source(study, holder, fresh, err) < 0 && (needed || !fresh->is_missing)
	               ? NULL
	               : fresh;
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
check_length(const struct hdf5_source *source, struct span to, struct span from, struct error *err)
{
	if (grows(to) ||
	    (source->shape.count >= to.count * to.block * to.area &&
	     (from.count == 0 ||
	      source->shape.sizes[0] >= from.start + (from.count - 1) * from.stride + from.block)))
		return 0;
	return error_set(err, "%s: holds fewer frames than are taken from it", source->path.data);
}

/* Count the n-th frame that is taken from a source towards the virtual frame `at`. */
static void
take_frame(struct study *study, const struct hdf5_source *source, struct span from, hsize_t area,
           hsize_t n, hsize_t at)
{
	const struct hdf5_shape *shape = &source->shape, *own = &study->shape;
	const hsize_t frame =
		from.count > 0 ? from.start + n / from.block * from.stride + n % from.block : n;
	struct share *share = &study->shares[at];
	struct hdf5_frame *taken = &study->survey->frames[at];

	share->mapped += area;
	taken->source = 0;
	if (source->is_missing || shape->count == 0)
		return;
	if (shape->rank <= 2 ||
	    (from.count > 0 ? from.area : shape->count / shape->sizes[0]) != area) {
		/* Frames do not map to frames. */
		share->written += shape->rank > 2 || source->frames[0].written ? area : 0;
		return;
	}
	if (frame >= shape->sizes[0] || !source->frames[frame].written)
		return;
	share->written += area;
	taken->unsettled |= source->frames[frame].unsettled;
	if (share->mapped == area && area == own->count / own->sizes[0] &&
	    shape->rank == own->rank &&
	    memcmp(shape->sizes + 1, own->sizes + 1,
	           (size_t)(own->rank - 1) * sizeof *own->sizes) == 0)
		*taken = (struct hdf5_frame){
			true, taken->unsettled,
			(uint32_t)(source -
		                   BUFFER_ITEMS(&study->survey->sources, struct hdf5_source)) +
				1,
			(uint32_t)frame};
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
		locate(&path, VIRTUAL_PREFIX, study->path, buffer_string(&name));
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

/* Whether a selection fills a box of three axes within the `shape`. */
static bool
box_of(hid_t selection, const struct hdf5_shape *shape, hsize_t start[3], hsize_t size[3])
{
	hsize_t last[3];

	if (shape->rank != 3)
		return false;
	if (H5Sget_select_type(selection) == H5S_SEL_ALL) {
		memcpy(size, shape->sizes, 3 * sizeof *size);
		return shape->count > 0;
	}
	if (H5Sget_simple_extent_ndims(selection) != 3 || grows(span_of(selection)) ||
	    H5Sget_select_bounds(selection, start, last) < 0)
		return false;
	for (size_t axis = 0; axis < 3; axis++) {
		if (last[axis] >= shape->sizes[axis])
			return false;
		size[axis] = last[axis] + 1 - start[axis];
	}
	return (hsize_t)H5Sget_select_npoints(selection) == size[0] * size[1] * size[2];
}

static void
add_box(struct study *study, hid_t creation, size_t index, const struct hdf5_source *source)
{
	const hid_t to = H5Pget_virtual_vspace(creation, index),
		    from = H5Pget_virtual_srcspace(creation, index);
	struct hdf5_box box = {
		(uint32_t)(source - BUFFER_ITEMS(&study->survey->sources, struct hdf5_source))};
	hsize_t size[3];

	if (!source->is_missing && box_of(to, &study->shape, box.to, box.size) &&
	    box_of(from, &source->shape, box.from, size) &&
	    memcmp(size, box.size, sizeof size) == 0)
		buffer_append(&study->survey->boxes, &box, sizeof box);
	H5Sclose(to);
	H5Sclose(from);
}

static int
check_mapping(struct study *study, hid_t holder, hid_t creation, size_t index, struct error *err)
{
	const hid_t to_space = H5Pget_virtual_vspace(creation, index);
	const hid_t from_space = H5Pget_virtual_srcspace(creation, index);
	const struct span to = span_of(to_space);
	const struct span from = H5Sget_select_type(from_space) == H5S_SEL_HYPERSLABS
	                                 ? span_of(from_space)
	                                 : (struct span){0};
	const struct hdf5_source *source = NULL;
	const hsize_t length = study->shape.sizes[0], needed = study->survey->needed;
	char file[PATH_MAX] = "", set[PATH_MAX] = "";

	H5Sclose(to_space);
	H5Sclose(from_space);
	H5Pget_virtual_filename(creation, index, file, sizeof file);
	H5Pget_virtual_dsetname(creation, index, set, sizeof set);
	const bool numbered = strstr(file, "%b") != NULL || strstr(set, "%b") != NULL;
	hsize_t block = 0;

	/* A growing set seems empty if HDF5 could not open its first source, so look at that. */
	for (hsize_t at = to.start; block < to.count && (at < length || block == 0);
	     block++, at += to.stride) {
		if (block == 0 || numbered) {
			struct hdf5_source wanted = {0};

			name_source(study, holder, file, set, block, &wanted);
			if ((source = find_source(study, holder, wanted, at < needed, err)) ==
			            NULL ||
			    ((needed >= length || at + to.block <= needed) && at < needed &&
			     check_length(source, to, from, err) < 0))
				return error_at(err, "%s: a source of the virtual data set",
				                study->path);
		}
		for (hsize_t i = 0; study->shape.rank > 2 && i < to.block && at + i < length; i++)
			take_frame(study, source, from, to.area,
			           numbered ? i : block * to.block + i, at + i);
	}
	if (source != NULL && !numbered)
		add_box(study, creation, index, source);
	return grows(to) && strstr(file, "%b") != NULL && needed > length &&
	                       !study->survey->is_growing
	               ? check_series_ends(study, file, block, err)
	               : 0;
}

/* Gaps between modules have no source, so a frame is whole if no other has more sources. */
static int
check_virtual(struct study *study, hid_t set, hid_t creation, struct error *err)
{
	const hsize_t frames = frames_of(&study->shape);
	hsize_t fullest = study->shape.rank > 2;
	size_t mappings = 0;
	int status = 0;

	if ((study->shares = memory_zeros(frames, sizeof *study->shares, err)) == NULL)
		return -1;
	H5Pget_virtual_count(creation, &mappings);
	for (size_t i = 0; status == 0 && i < mappings; i++)
		status = check_mapping(study, set, creation, i, err);
	for (hsize_t i = 0; i < frames; i++)
		fullest = size_max(fullest,
		                   size_min(study->shares[i].mapped, study->shape.count / frames));
	for (hsize_t i = 0; i < frames; i++)
		study->survey->frames[i].written = study->shares[i].written >= fullest;
	if (BUFFER_COUNT(&study->survey->boxes, struct hdf5_box) < mappings)
		study->survey->boxes.size = 0;
	free(study->shares);
	return status;
}

static int
take_fingerprint(const struct study *study, struct error *err)
{
	const int fd = io_open(study->path, err);

	if (fd < 0)
		return -1;
	const int status = hash_file(&study->survey->fingerprint, fd, study->path, err);
	close(fd);
	return status;
}

static int
survey_set(struct hdf5_survey *survey, hid_t set, int depth, struct error *err)
{
	struct study study = {survey, .depth = depth};

	H5Fget_name(set, study.path, sizeof study.path);
	if (depth > NESTING_MAX)
		return error_set(err, "%s: virtual data sets nest over %d deep", study.path,
		                 NESTING_MAX);
	if (!hdf5_measure(set, &study.shape) || frames_of(&study.shape) > HDF5_FRAMES_MAX)
		return error_set(err, "%s: has over %d frames", study.path, HDF5_FRAMES_MAX);
	if (watch_input(study.path, err) < 0 ||
	    (!survey->sources_only && take_fingerprint(&study, err) < 0) ||
	    (survey->frames = memory_zeros(frames_of(&study.shape), sizeof *survey->frames, err)) ==
	            NULL)
		return -1;
	for (hsize_t i = 0; i < frames_of(&study.shape); i++)
		survey->frames[i].written = true;
	const hid_t creation = H5Dget_create_plist(set);
	int status = hdf5_check_filters(creation, err) < 0 ? error_at(err, "%s", study.path) : 0;

	if (status == 0 && H5Pget_layout(creation) == H5D_VIRTUAL)
		status = check_virtual(&study, set, creation, err);
	else if (status == 0 && !survey->sources_only)
		hdf5_find_unwritten(set, &study.shape, survey->frames);
	H5Pclose(creation);
	return status;
}

int
hdf5_survey(struct hdf5_survey *survey, hid_t set, struct error *err)
{
	return survey_set(survey, set, 0, err);
}

void
hdf5_survey_free(struct hdf5_survey *survey)
{
	for (size_t i = 0; i < BUFFER_COUNT(&survey->sources, struct hdf5_source); i++)
		free_source(BUFFER_ITEMS(&survey->sources, struct hdf5_source) + i);
	buffer_free(&survey->sources);
	buffer_free(&survey->boxes);
	free(survey->frames);
	survey->frames = NULL;
}

int
hdf5_check_sources(hid_t set, struct error *err)
{
	struct hdf5_survey survey = {.needed = UINT64_MAX, .sources_only = true};
	const hid_t creation = H5Dget_create_plist(set), file = H5Iget_file_id(set);
	char path[PATH_MAX] = "";
	int status = hdf5_check_filters(creation, err);

	if (status == 0 && H5Pget_layout(creation) == H5D_VIRTUAL) {
		status = hdf5_survey(&survey, set, err);
		if (status == 0 && survey.is_growing && !hdf5_is_growing(file))
			status = hdf5_fail(file, "a virtual data set",
			                   "has a source that is still being written", err);
	} else if (status < 0 && H5Fget_name(set, path, sizeof path) > 0) {
		error_prepend(err, "%s", path);
	}
	hdf5_survey_free(&survey);
	H5Fclose(file);
	H5Pclose(creation);
	return status;
}
