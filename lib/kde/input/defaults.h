/* A radius, a cell and an extent that suit the points, by the rules of sluice-kde(7). */
#ifndef SLUICE_KDE_INPUT_DEFAULTS_H
#define SLUICE_KDE_INPUT_DEFAULTS_H

#include "kde/input/spool.h"

/*
 * Fill in what the spec lacks, with numbers short enough to type again, and append those
 * choices to `options` as " --radius 2km ...".
 */
MUST_CHECK int kde_choose_defaults(struct kde_spec *spec, struct kde_spool *spool,
                                   struct buffer *options, struct error *err);

/* Likewise, the part of it that needs no points: cover an extent, choosing the cell if need be. */
MUST_CHECK int kde_choose_grid(struct kde_spec *spec, struct kde_extent extent,
                               struct buffer *options, struct error *err);

#endif
