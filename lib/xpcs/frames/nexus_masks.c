/* NXdetector's pixel_mask: one plane, or one for each of a detector's counters, or for each frame.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/frames/nexus.h"
#include "xpcs/plane/plane.h"

enum { COUNTERS_MAX = 2 };

struct mask {
	const char *name;
	hid_t set;
	struct hdf5_shape shape;
	size_t pixels, planes;
	int64_t *flags;  /* of one plane */
	uint32_t *votes; /* per pixel, the planes that reject it */
};

static int
read_plane(const struct mask *mask, size_t plane, struct error *err)
{
	hsize_t start[HDF5_RANK_MAX] = {0};
	struct hdf5_shape box = mask->shape;

	for (int axis = box.rank - 3; axis >= 0; axis--) {
		start[axis] = plane % box.sizes[axis];
		plane /= box.sizes[axis];
		box.sizes[axis] = 1;
	}
	return hdf5_read_box(mask->set, H5T_NATIVE_INT64, start, box.sizes, mask->flags) < 0
	               ? hdf5_fail(mask->set, mask->name, "cannot be read as numbers", err)
	               : 0;
}

static bool
rejects(const struct mask *mask, size_t pixel)
{
	return mask->flags[pixel] % XPCS_MASK_TAGS != 0;
}

static int
compare_rejections(const void *left, const void *right)
{
	const struct frame_rejection *a = left, *b = right;

	return (a->frame > b->frame) - (a->frame < b->frame);
}

/* They become invalid values, so they cost nothing if their frame is left out. */
static int
add_rejections(const struct nexus *nexus, const struct mask *mask, struct error *err)
{
	struct buffer *rejections = &nexus->file->rejections;

	for (size_t plane = 0; plane < mask->planes; plane++) {
		const int64_t frame = BUFFER_ITEMS(&nexus->places, int64_t)[plane];

		if (read_plane(mask, plane, err) < 0)
			return -1;
		for (uint32_t first = 0, end; first < mask->pixels; first = end + 1) {
			for (end = first; end < mask->pixels && rejects(mask, end) &&
			                  !nexus->file->info.unusable[end];)
				end++;
			if (end > first)
				buffer_append(rejections,
				              &(struct frame_rejection){frame, first, end},
				              sizeof(struct frame_rejection));
		}
	}
	if (rejections->size > 0)
		qsort(rejections->data, BUFFER_COUNT(rejections, struct frame_rejection),
		      sizeof(struct frame_rejection), compare_rejections);
	return buffer_check(rejections, err);
}

static int
add_planes(const struct nexus *nexus, struct mask *mask, struct error *err)
{
	struct frame_file *file = nexus->file;
	const bool of_frames = mask->planes > COUNTERS_MAX && !file->growing &&
	                       mask->planes == BUFFER_COUNT(&nexus->places, int64_t);
	size_t disputed = 0;

	if (hdf5_check_sources(mask->set, err) < 0 ||
	    (mask->flags = memory_zeros(mask->pixels, sizeof *mask->flags, err)) == NULL ||
	    (mask->votes = memory_zeros(mask->pixels, sizeof *mask->votes, err)) == NULL ||
	    (file->info.unusable == NULL &&
	     (file->info.unusable = memory_zeros(mask->pixels, 1, err)) == NULL))
		return -1;
	for (size_t plane = 0; plane < mask->planes; plane++) {
		if (read_plane(mask, plane, err) < 0)
			return -1;
		for (size_t i = 0; i < mask->pixels; i++)
			mask->votes[i] += rejects(mask, i);
	}
	for (size_t i = 0; i < mask->pixels; i++) {
		disputed += mask->votes[i] > 0 && mask->votes[i] < mask->planes;
		file->info.unusable[i] |= mask->votes[i] >= (of_frames ? mask->planes : 1);
	}
	if (disputed > 0 && !of_frames)
		report_warning(
			"%s: %zu pixels are rejected by only some of the %zu planes of %s, and are "
			"masked in all frames",
			file->path, disputed, mask->planes, mask->name);
	return disputed > 0 && of_frames ? add_rejections(nexus, mask, err) : 0;
}

int
xpcs_nexus_add_mask(const struct nexus *nexus, const char *name, struct error *err)
{
	const struct xpcs_frames_info *info = &nexus->file->info;
	struct hdf5_shape shape;

	if (H5Lexists(nexus->h5, name, H5P_DEFAULT) <= 0)
		return 0;
	if (hdf5_shape_of(nexus->h5, name, &shape, err) < 0)
		return -1;
	const hsize_t cols = shape.rank > 0 ? shape.sizes[shape.rank - 1] : 1;
	const hsize_t rows = shape.rank > 1 ? shape.sizes[shape.rank - 2] : 1;
	if (rows != info->rows || cols != info->cols)
		return error_set(err,
		                 "%s: %s is %llu x %llu, but the frames are %" PRIu32 " x %" PRIu32,
		                 nexus->file->path, name, (unsigned long long)rows,
		                 (unsigned long long)cols, info->rows, info->cols);
	struct mask mask = {name, hdf5_open_cached(nexus->h5, name), shape, rows * cols,
	                    shape.count / (rows * cols)};
	const int status = add_planes(nexus, &mask, err);
	free(mask.flags);
	free(mask.votes);
	H5Dclose(mask.set);
	return status;
}
