#include "image/formats/hdf5_written.h"

#include <math.h>
#include <stdlib.h>

#include "base/bounds.h"

/* After a frame with so many values, one with none is no matter of chance. */
enum { BRIGHT_VALUES = 50, FRAME_VALUES_MAX = 1 << 28 };

/* Whether any chunk that starts with this frame was `written`, or else whether any was not. */
static bool
has_chunk(hid_t set, const struct hdf5_shape *shape, const hsize_t *chunk, hsize_t frame,
          bool written)
{
	hsize_t corner[HDF5_RANK_MAX] = {frame}, size;

	for (int axis = 1; axis > 0;) {
		if ((H5Dget_chunk_storage_size(set, corner, &size) >= 0 && size > 0) == written)
			return true;
		for (axis = shape->rank - 1;
		     axis > 0 && (corner[axis] += chunk[axis]) >= shape->sizes[axis]; axis--)
			corner[axis] = 0;
	}
	return false;
}

/* How many of a frame's values are not the fill value.  One that cannot be read counts as full. */
static size_t
count_values(hid_t set, hid_t creation, const struct hdf5_shape *shape, hsize_t frame)
{
	const size_t size = shape->count / shape->sizes[0];
	const hsize_t start[HDF5_RANK_MAX] = {frame};
	float *values = size <= FRAME_VALUES_MAX ? malloc(size * sizeof *values) : NULL, fill = 0;
	struct hdf5_shape box = *shape;
	size_t count = SIZE_MAX;

	box.sizes[0] = 1;
	H5Pget_fill_value(creation, H5T_NATIVE_FLOAT, &fill);
	if (values != NULL && hdf5_read_box(set, H5T_NATIVE_FLOAT, start, box.sizes, values) >= 0) {
		count = 0;
		for (size_t i = 0; i < size; i++)
			count += values[i] != fill && !(isnan(values[i]) && isnan(fill));
	}
	free(values);
	return count;
}

/* A writer that stops within a chunk leaves the fill value in the rest of it. */
static void
trim_chunk(hid_t set, hid_t creation, const struct hdf5_shape *shape, hsize_t first, hsize_t end,
           struct hdf5_frame *frames)
{
	hsize_t kept = end;
	size_t values = 0;

	while (kept > first && (values = count_values(set, creation, shape, kept - 1)) == 0)
		kept--;
	if (end < shape->sizes[0] || values >= BRIGHT_VALUES)
		for (; kept < end; kept++)
			frames[kept].written = false;
}

/*
 * Tiles reach the disk one by one.  So the last frames may lack some, and tiles of several frames
 * may be there in an earlier state.
 */
static void
mark_unsettled(hid_t set, const struct hdf5_shape *shape, const hsize_t *chunk,
               struct hdf5_frame *frames)
{
	const hsize_t depth = chunk[0];
	bool whole = false;

	for (hsize_t frame = shape->sizes[0]; !whole && frame-- > 0;) {
		whole = frame % depth == 0 && frames[frame].written &&
		        !has_chunk(set, shape, chunk, frame, false);
		frames[frame].unsettled = !whole || depth > 1;
	}
}

/* A writer may leave out empty tiles, so one is enough to make a frame. */
static void
check_chunks(hid_t set, hid_t creation, const struct hdf5_shape *shape, const hsize_t *chunk,
             struct hdf5_frame *frames)
{
	const hid_t space = H5Dget_space(set);
	const hsize_t count = shape->sizes[0], depth = chunk[0];
	hsize_t all = 1, stored = 1;

	for (int axis = 0; axis < shape->rank; axis++)
		all *= (shape->sizes[axis] + chunk[axis] - 1) / chunk[axis];
	const bool whole = H5Dget_num_chunks(set, space, &stored) >= 0 && stored == all;
	H5Sclose(space);
	for (hsize_t frame = 0; !whole && frame < count; frame++)
		frames[frame].written =
			frame % depth != 0
				? frames[frame - 1].written
				: stored > 0 && has_chunk(set, shape, chunk, frame, true);
	if (all > (count + depth - 1) / depth)
		mark_unsettled(set, shape, chunk, frames);
	for (hsize_t first = 0; depth > 1 && first < count; first += depth) {
		const hsize_t end = size_min(first + depth, count);

		if (frames[first].written && (end == count || !frames[end].written))
			trim_chunk(set, creation, shape, first, end, frames);
	}
}

void
hdf5_find_unwritten(hid_t set, const struct hdf5_shape *shape, struct hdf5_frame *frames)
{
	const hid_t creation = H5Dget_create_plist(set);
	hsize_t chunk[HDF5_RANK_MAX];

	if (H5Pget_layout(creation) == H5D_CHUNKED) {
		if (shape->rank > 2 && shape->count > 0 &&
		    H5Pget_chunk(creation, shape->rank, chunk) == shape->rank)
			check_chunks(set, creation, shape, chunk, frames);
	} else if (H5Dget_storage_size(set) == 0 && H5Pget_external_count(creation) == 0) {
		for (hsize_t frame = 0; frame < (shape->rank > 2 ? shape->sizes[0] : 1); frame++)
			frames[frame].written = false;
	}
	H5Pclose(creation);
}
