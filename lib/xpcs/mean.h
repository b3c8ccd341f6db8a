/* The mean image of a stream of events, which need not be sorted. */
#ifndef SLUICE_XPCS_MEAN_H
#define SLUICE_XPCS_MEAN_H

#include "kv/reader.h"
#include "xpcs/plane/plane.h"

/* Counts per detector frame, NaN where masked.  `qmap` is needed only if xpcs-map had one. */
MUST_CHECK int xpcs_mean(struct kv_reader *reader, const char *qmap, bool incomplete,
                         struct xpcs_plane *mean, struct error *err);

#endif
