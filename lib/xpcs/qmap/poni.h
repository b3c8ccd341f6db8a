/* The geometry files of pyFAI, in versions 1 to 3. */
#ifndef SLUICE_XPCS_QMAP_PONI_H
#define SLUICE_XPCS_QMAP_PONI_H

#include "xpcs/qmap/qmap.h"

/*
 * Give a map, whose shape is set, the geometry in `text`, which is cut up.  The map's own energy
 * and size of a pixel stand in for those that the text lacks.
 */
MUST_CHECK int xpcs_poni_parse(struct xpcs_qmap *qmap, char *text, struct error *err);

/* The same from a file, which may also be a q-map, a result or a NeXus file. */
MUST_CHECK int xpcs_qmap_place(struct xpcs_qmap *qmap, const char *path, struct error *err);

#endif
