/* Which frames of a stack that is not virtual were written. */
#ifndef SLUICE_IMAGE_FORMATS_HDF5_WRITTEN_H
#define SLUICE_IMAGE_FORMATS_HDF5_WRITTEN_H

#include "image/formats/hdf5_sources.h"

/* Clear `written` for the others, and set `unsettled`. */
void hdf5_find_unwritten(hid_t set, const struct hdf5_shape *shape, struct hdf5_frame *frames);

#endif
