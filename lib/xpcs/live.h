/* g2 while the frames are still arriving: the mapper, the correlator and qnorm in one process. */
#ifndef SLUICE_XPCS_LIVE_H
#define SLUICE_XPCS_LIVE_H

#include "xpcs/map/map.h"

/*
 * Give a table after every map->pause_every frames and at the end.  On standard
 * output (a NULL path) they follow each other; a file is replaced by each.
 */
MUST_CHECK int xpcs_live(struct paths paths, const struct xpcs_map_options *map, uint32_t dpl,
                         const char *path, struct error *err);

#endif
