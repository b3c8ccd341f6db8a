/* The file formats of a plane.  A reader that fails may leave values for its caller to free. */
#ifndef SLUICE_XPCS_PLANE_FORMATS_H
#define SLUICE_XPCS_PLANE_FORMATS_H

#include "base/output.h"
#include "xpcs/plane/plane.h"

/* Check a shape that `path` claims, and make room for its values. */
MUST_CHECK int xpcs_plane_allocate(struct xpcs_plane *plane, uint64_t rows, uint64_t cols,
                                   const char *path, struct error *err);

/*
 * With no `set`, look where images are kept, or masks if `is_mask`.  Then a
 * detector's pixel_mask is turned round, so that 0 marks its bad pixels too.
 */
MUST_CHECK int xpcs_plane_read_hdf5(struct xpcs_plane *plane, const char *path, const char *set,
                                    bool is_mask, struct error *err);
MUST_CHECK int xpcs_plane_read_fits(struct xpcs_plane *plane, const char *path, struct error *err);
MUST_CHECK int xpcs_plane_read_png(struct xpcs_plane *plane, const char *path, struct error *err);

MUST_CHECK int xpcs_plane_write_hdf5(const struct xpcs_plane *plane, struct output *out,
                                     struct error *err);
MUST_CHECK int xpcs_plane_write_fits(const struct xpcs_plane *plane, struct output *out,
                                     struct error *err);

#endif
