/* gzip and bzip2 files.  cfitsio inflates them too, but always whole and one at a time. */
#ifndef SLUICE_SKY_FITS_UNPACK_H
#define SLUICE_SKY_FITS_UNPACK_H

#include "base/buffer.h"

enum { SKY_PACKED_MAGIC_BYTES = 3 };

/* Whether a file that starts with these bytes is packed. */
bool sky_is_packed(const char *start);

/* Fill `content` with the first `wanted` bytes, or with all if there are fewer. */
MUST_CHECK int sky_unpack(const char *path, size_t wanted, struct buffer *content,
                          struct error *err);

#endif
