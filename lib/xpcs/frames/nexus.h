/* What an HDF5 file says about its frames, by NeXus or by the habits of its writer. */
#ifndef SLUICE_XPCS_FRAMES_NEXUS_H
#define SLUICE_XPCS_FRAMES_NEXUS_H

#include "image/formats/hdf5_sources.h"
#include "xpcs/frames/format.h"
#include "xpcs/qmap/geometry_file.h"

enum { NEXUS_PATH_BYTES = 512 };

struct nexus {
	hid_t h5;
	struct frame_file *file;
	const char *stack; /* the data set of frames, or the group of data_000001 and so on */
	long links;        /* the highest of those numbers, or 0 */
	char detector[NEXUS_PATH_BYTES]; /* its group */
	char path[2 * NEXUS_PATH_BYTES]; /* as xpcs_nexus_field() last made it */
	struct buffer places;            /* of int64_t: each stored frame's place in time, or -1 */
};

/* The first of the usual places for frames that the file has, or NULL. */
const char *xpcs_nexus_usual_stack(hid_t h5);

/* Count the groups of an NX_class, and append the path of the first. */
size_t xpcs_nexus_find_class(hid_t h5, const char *class, struct buffer *first);

/* Given `h5` and `file`, find the frames and their detector. */
MUST_CHECK int xpcs_nexus_find(struct nexus *nexus, struct error *err);

/* The path of a field of the detector; it lasts until the next call. */
const char *xpcs_nexus_field(struct nexus *nexus, const char *name);

/* How many frames the detector was set to take, or NaN. */
double xpcs_nexus_planned_frames(struct nexus *nexus);

/* Fill in the geometry, the mask and the limits, once the shape and the count are known. */
MUST_CHECK int xpcs_nexus_describe(struct nexus *nexus, struct error *err);

/* Add the mask `name`, if the file has it, to the file's mask or to its rejections. */
MUST_CHECK int xpcs_nexus_add_mask(const struct nexus *nexus, const char *name, struct error *err);

/* The seconds in a data set's unit: `usual` if it states none, and NaN if it is unknown. */
double xpcs_nexus_time_unit(hid_t h5, const char *name, double usual);

/*
 * Give each of the stored frames its place in time, from 0, or -1 if it is not to be used.
 * Sets the file's count, its first number, and the period of its time stamps.
 * A growing file is looked at again and again, so these functions warn only once it is whole.
 */
MUST_CHECK int xpcs_nexus_place_frames(struct nexus *nexus, const struct hdf5_frame *frames,
                                       size_t count, int64_t *places, struct error *err);

/* After that: fill in the period, the exposure and the start. */
void xpcs_nexus_read_times(struct nexus *nexus);

#endif
