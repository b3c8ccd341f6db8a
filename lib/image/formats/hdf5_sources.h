/*
 * The files behind an HDF5 data set, which may be linked or virtual, and which frames they hold.
 * HDF5 itself makes up zeros for a source that is missing and for what was never written.
 */
#ifndef SLUICE_IMAGE_FORMATS_HDF5_SOURCES_H
#define SLUICE_IMAGE_FORMATS_HDF5_SOURCES_H

#include "image/formats/hdf5.h"

enum { HDF5_FRAMES_MAX = 1 << 27 };

/* A place along the first axis of a set of three axes or more; any other set is one frame. */
struct hdf5_frame {
	bool written;
	bool unsettled;  /* some of its tiles may be still to come, if the writer is at work */
	uint32_t source; /* from 1, if the frame is one whole frame of one source; else 0 */
	uint32_t index;  /* in that source */
};

/* A data set that a virtual one draws on. */
struct hdf5_source {
	struct buffer path, name;
	struct hdf5_shape shape;
	struct hdf5_frame *frames;
	bool is_missing;
};

/* Frames, rows and columns that a virtual set takes from a source, as they are. */
struct hdf5_box {
	uint32_t source; /* from 0 */
	hsize_t from[3], to[3], size[3];
};

struct hdf5_survey {
	uint64_t needed;      /* the sources of frames from this one on may be missing or short */
	uint64_t fingerprint; /* the files are chained onto it */
	bool sources_only; /* take no fingerprint, and every frame that has a source for written */

	struct hdf5_frame *frames;
	struct buffer sources; /* of struct hdf5_source */
	struct buffer boxes;   /* of struct hdf5_box; none unless all its mappings are such */
	bool is_growing;       /* a source's writer is at work, so use hdf5_open_growing() */
};

/* Fill in the second half of a survey, which is to be freed in any case. */
MUST_CHECK int hdf5_survey(struct hdf5_survey *survey, hid_t set, struct error *err);
void hdf5_survey_free(struct hdf5_survey *survey);

/* Fail unless H5Dread() has all the sources and filters that the set needs. */
MUST_CHECK int hdf5_check_sources(hid_t set, struct error *err);

/* Append the file and the name that an external link leads to, or else those of `name` itself. */
void hdf5_follow_link(hid_t file, const char *name, struct buffer *path, struct buffer *target);

#endif
