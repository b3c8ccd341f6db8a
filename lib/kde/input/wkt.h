/*
 * Tables with a column of WKT.  GDAL passes over what it cannot read in such a file, so it is given
 * a copy that the reader of tables has checked.
 */
#ifndef SLUICE_KDE_INPUT_WKT_H
#define SLUICE_KDE_INPUT_WKT_H

#include "base/scratch.h"
#include "kde/input/layer.h"

/* Whether the name has an ending such as ".csv", perhaps followed by that of a compressor. */
bool kde_has_ending(const char *path, const char *ending);

/*
 * Write the job's table as plain CSV, with its geometry first, as the column WKT.  A missing
 * geometry becomes an empty one.  *system gets the coordinate system that an SRID or a .prj file
 * names, if any.
 */
MUST_CHECK int kde_wkt_copy(const struct kde_conversion *job, struct scratch *copy,
                            struct buffer *system, struct error *err);

/* Say where the geometry is that GDAL could not read in this row of the copy, from 1.  Returns -1.
 */
MUST_CHECK int kde_wkt_blame(const struct kde_conversion *job, uint64_t row, struct error *err);

#endif
