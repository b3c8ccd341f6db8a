/* What a stream of sums says about itself; see kde-tiles(5). */
#ifndef SLUICE_KDE_SUMS_FACTS_H
#define SLUICE_KDE_SUMS_FACTS_H

#include "kde/density.h"

#define KDE_KIND "kde.tiles"

/* 1 if the first layout can hold the density, so that it merges with streams of that time; or 2. */
int kde_layout_version(const struct kde_density *density);

/* Put the facts into the density's header. */
MUST_CHECK int kde_facts_write(struct kde_density *density, struct error *err);

/* Before the records: the spec, and room for the outline and the places.  Returns the version. */
MUST_CHECK int kde_facts_read_first(struct kde_density *density, const struct kv_header *header,
                                    struct error *err);

/* After them: the counts and the names of the bands. */
MUST_CHECK int kde_facts_read_last(struct kde_density *density, const struct kv_header *header,
                                   struct error *err);

/* Check that the records have filled the outline and the places. */
MUST_CHECK int kde_facts_check_lists(const struct kde_density *density,
                                     const struct kv_header *header, struct error *err);

#endif
