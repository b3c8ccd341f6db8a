/* The geometry that HDF5 files hold: NeXus detector files, q-maps and results. */
#ifndef SLUICE_XPCS_QMAP_GEOMETRY_FILE_H
#define SLUICE_XPCS_QMAP_GEOMETRY_FILE_H

#include "image/formats/hdf5.h"
#include "xpcs/qmap/placement.h"

/*
 * What the file says, from its q-map if it has one.  A value in an unknown unit
 * is unknown, and so are the zeros that detectors write when they were not told.
 * So is the distance of a detector that only a placement can describe.
 */
struct xpcs_geometry xpcs_geometry_read(hid_t file);

/* That placement, or zeros.  It fails if the file has one that cannot be used. */
MUST_CHECK int xpcs_placement_read(hid_t file, struct xpcs_placement *placement, struct error *err);

/* Whether the plain data sets of a detector file contradict its transformations. */
bool xpcs_geometry_conflicts(hid_t file);

/*
 * How many of the unit `wanted`, such as "m", make the unit in an attribute of a data set.
 * `usual` stands in for a missing attribute, and may be NULL.  NaN if the unit is unknown.
 */
double xpcs_unit_read(hid_t file, const char *name, const char *attribute, const char *wanted,
                      const char *usual);

/* A data set's one value as a time above 0, or NaN.  `usual_unit` is "s" or "ms". */
double xpcs_seconds_read(hid_t file, const char *name, const char *usual_unit);

/* Write the known values under /entry/instrument, as Dectris detectors do. */
MUST_CHECK int xpcs_geometry_write(const struct xpcs_geometry *geometry, hid_t file,
                                   struct error *err);

#endif
