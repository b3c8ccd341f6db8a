/*
 * Small helpers over HDF5.  `file` may be a file or a group, `name` is a path
 * within it, and messages name both.  HDF5 is not to be called from two threads at once.
 */
#ifndef SLUICE_IMAGE_FORMATS_HDF5_H
#define SLUICE_IMAGE_FORMATS_HDF5_H

#include <hdf5.h>

#include "base/buffer.h"
#include "base/output.h"

enum { HDF5_RANK_MAX = 8 };

struct hdf5_shape {
	int rank; /* 0 for a scalar */
	hsize_t sizes[HDF5_RANK_MAX];
	size_t count; /* of elements */
};

/* Keep HDF5 from printing, in a thread that uses a file which another one opened. */
void hdf5_start(void);

/* Whether the path names a regular file with HDF5's signature. */
bool hdf5_is_file(const char *path);

/* Open for reading, with the filters of hdf5_filters.h at hand; or -1.  Close with H5Fclose(). */
MUST_CHECK hid_t hdf5_open(const char *path, struct error *err);

/*
 * hdf5_open() reads a file as one that grows if its writer uses SWMR and has not closed it.
 * The other always does, as a virtual data set over such files needs; it misses a cut end.
 */
MUST_CHECK hid_t hdf5_open_growing(const char *path, struct error *err);
bool hdf5_is_growing(hid_t file);

/* Fill *err with the file, `name`, `what` and HDF5's own innermost complaint.  Returns -1. */
int hdf5_fail(hid_t file, const char *name, const char *what, struct error *err);

/* Whether `name` leads to an object; a dangling link does not. */
bool hdf5_has(hid_t file, const char *name);

MUST_CHECK int hdf5_shape_of(hid_t file, const char *name, struct hdf5_shape *shape,
                             struct error *err);

/*
 * A whole data set of numbers or booleans, of at most `limit` elements, converted
 * to a native `type`.  The caller frees it.  `shape` may be NULL.
 */
MUST_CHECK void *hdf5_read(hid_t file, const char *name, hid_t type, size_t limit,
                           struct hdf5_shape *shape, struct error *err);

/* H5Dopen2(), with a cache in which a chunk of several frames is decoded only once. */
hid_t hdf5_open_cached(hid_t file, const char *name);

/* False for a shape that is impossible. */
bool hdf5_measure(hid_t set, struct hdf5_shape *shape);

/* Read a box of an open set.  After a failure, hdf5_fail() tells the cause. */
MUST_CHECK herr_t hdf5_read_box(hid_t set, hid_t type, const hsize_t *start, const hsize_t *sizes,
                                void *values);

/* The value of a data set of one element, of any rank; NaN if there is no such thing. */
double hdf5_number(hid_t file, const char *name);

/*
 * Append string `index` of data set `name`, or of its `attribute` unless that is
 * NULL, to `text`.  False if there is no such thing.
 */
bool hdf5_text(hid_t file, const char *name, const char *attribute, size_t index,
               struct buffer *text);

/* Start a file that becomes `out` when both are closed, the file first; or -1. */
MUST_CHECK hid_t hdf5_create(struct output *out, struct error *err);

/* Close a file from hdf5_create(), which is when a full disk may show.  Passes on a `status` of -1.
 */
MUST_CHECK int hdf5_close(hid_t file, int status, struct error *err);

/* Each makes the groups on the way and records no dates.  Rank 0 is a scalar. */
MUST_CHECK int hdf5_write(hid_t file, const char *name, hid_t type, int rank, const hsize_t *sizes,
                          const void *values, struct error *err);
MUST_CHECK int hdf5_write_number(hid_t file, const char *name, double value, struct error *err);
MUST_CHECK int hdf5_write_text(hid_t file, const char *name, const char *text, struct error *err);
MUST_CHECK int hdf5_write_texts(hid_t file, const char *name, const char *const *texts,
                                size_t count, struct error *err);

/* An empty data set, for filling in pieces; `creation` may be H5P_DEFAULT.  Or -1. */
MUST_CHECK hid_t hdf5_create_set(hid_t file, const char *name, hid_t type, int rank,
                                 const hsize_t *sizes, hid_t creation, struct error *err);

/* Give an existing object an attribute of text. */
MUST_CHECK int hdf5_label(hid_t file, const char *name, const char *attribute, const char *text,
                          struct error *err);

#endif
