/* Joining the tiles of a result into one file, on their own grid and with all their extensions. */
#ifndef SLUICE_SKY_REDUCE_JOIN_H
#define SLUICE_SKY_REDUCE_JOIN_H

#include "base/io.h"

/* The operands may be @lists.  `path` is NULL for standard output. */
MUST_CHECK int sky_join(struct paths operands, const char *path, struct error *err);

#endif
