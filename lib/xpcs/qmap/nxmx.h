/* Where the transformations of an NXmx file put the detector. */
#ifndef SLUICE_XPCS_QMAP_NXMX_H
#define SLUICE_XPCS_QMAP_NXMX_H

#include "image/formats/hdf5.h"
#include "xpcs/qmap/placement.h"

/* Returns 1; 0 if the group `detector` has no module; -1 if its transformations are of no use. */
MUST_CHECK int xpcs_nxmx_read(hid_t file, const char *detector, struct xpcs_placement *placement,
                              struct error *err);

#endif
