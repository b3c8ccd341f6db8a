/* A radius, a cell and an extent that suit the points, by the rules of sluice-kde(7). */
#ifndef SLUICE_KDE_INPUT_DEFAULTS_H
#define SLUICE_KDE_INPUT_DEFAULTS_H

#include "kde/input/spool.h"

/*
 * Fill in what the spec lacks, with numbers short enough to type again, and append those
 * choices to `options` as " --radius 2km ...".  `given` is the extent, or NULL.  With an extent
 * and a radius no points are needed, and `spool` may be NULL.
 */
MUST_CHECK int kde_choose_defaults(struct kde_spec *spec, const struct kde_extent *given,
                                   struct kde_spool *spool, struct buffer *options,
                                   struct error *err);

#endif
