/* HDF5 frame stacks: what stack.c, which reads them, needs to know from the rest of the file. */
#ifndef SLUICE_XPCS_FRAMES_STACK_H
#define SLUICE_XPCS_FRAMES_STACK_H

#include "image/formats/hdf5.h"
#include "xpcs/frames/format.h"

/* The names of the data sets that hold the frames, in order, each ending in a NUL. */
MUST_CHECK int xpcs_nexus_find_stacks(hid_t h5, const struct frame_file *file, struct buffer *names,
                                      struct error *err);

/* Fill in the timing, the geometry and the mask, once the shape and the count are known. */
MUST_CHECK int xpcs_nexus_describe(hid_t h5, const char *first_stack, struct frame_file *file,
                                   struct error *err);

/* The detector's number for each of `count` frames, to be freed; NULL if the file keeps none. */
int64_t *xpcs_nexus_frame_numbers(hid_t h5, const char *stack, size_t count);

/* The detector's number for a data set's first frame, or -1. */
int64_t xpcs_nexus_first_number(hid_t set);

/*
 * Chain the files that hold a data set onto *fingerprint, and set `covered` for each
 * frame that was written.  HDF5 makes up zeros for the others, and for the
 * missing sources of a virtual data set, which are an error here.
 */
MUST_CHECK int xpcs_sources_check(hid_t set, uint64_t *fingerprint, bool *covered,
                                  struct error *err);

#endif
