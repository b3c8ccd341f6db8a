/*
 * The bands of a density, in the order in which they are first met.  Each has an identifier that
 * is the same in every process.  A zeroed struct is empty.
 */
#ifndef SLUICE_KDE_SUMS_BANDS_H
#define SLUICE_KDE_SUMS_BANDS_H

#include "kde/sums/index.h"

enum { KDE_BANDS_MAX = 10000 };

/* The identifiers of the two bands that are no group and have no name. */
enum { KDE_DENOMINATOR, KDE_ALL_POINTS };

struct kde_bands {
	struct kde_index identifiers;
	struct buffer names; /* of char *; NULL while a name is unknown */
};

static inline size_t
kde_bands_count(const struct kde_bands *bands)
{
	return kde_index_count(&bands->identifiers);
}

static inline const char *const *
kde_bands_names(const struct kde_bands *bands)
{
	return BUFFER_ITEMS(&bands->names, const char *);
}

/* The number of a band, which is added if it is new; or -1. */
MUST_CHECK int kde_bands_find(struct kde_bands *bands, uint64_t identifier, struct error *err);
MUST_CHECK int kde_bands_find_group(struct kde_bands *bands, const char *name, struct error *err);

/*
 * Order the groups by name, with numbers first and by value.  `places` gets the new number of each
 * band, as uint32_t.  Only the names and the count can be used afterwards.
 */
MUST_CHECK int kde_bands_sort(struct kde_bands *bands, struct buffer *places, struct error *err);
void kde_bands_free(struct kde_bands *bands);

#endif
