#include "kde/sums/bands.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/number.h"

int
kde_bands_find(struct kde_bands *bands, uint64_t identifier, struct error *err)
{
	const uint32_t band = kde_index_find(&bands->identifiers, identifier);
	const char *const unknown = NULL;

	if (band != KDE_NO_PLACE)
		return (int)band;
	if (kde_bands_count(bands) == KDE_BANDS_MAX)
		return error_set(err, "there are over %d groups; for dates or numbers give --every",
		                 KDE_BANDS_MAX);
	buffer_append(&bands->names, (const void *)&unknown, sizeof unknown);
	if (bands->names.failed || kde_index_add(&bands->identifiers, identifier) == KDE_NO_PLACE)
		return error_memory(err);
	return (int)kde_bands_count(bands) - 1;
}

/* A group's identifier has 49 bits, so that awk keeps it exact. */
int
kde_bands_find_group(struct kde_bands *bands, const char *name, struct error *err)
{
	const int band = kde_bands_find(bands, hash_text(0, name) >> 16 | (uint64_t)1 << 48, err);

	if (band < 0)
		return -1;
	char **held = &BUFFER_ITEMS(&bands->names, char *)[band];
	if (*held == NULL && (*held = strdup(name)) == NULL)
		return error_memory(err);
	if (strcmp(*held, name) != 0)
		return error_set(err, "the groups '%s' and '%s' have the same checksum; rename one",
		                 *held, name);
	return band;
}

struct ranked {
	char *name;
	double value; /* below all numbers with no name, and above them for a word */
	uint32_t band;
};

static int
compare_ranked(const void *first, const void *second)
{
	const struct ranked *a = first, *b = second;

	if (a->value != b->value)
		return a->value < b->value ? -1 : 1;
	return a->name != NULL && b->name != NULL ? strcmp(a->name, b->name)
	                                          : (int)a->band - (int)b->band;
}

int
kde_bands_sort(struct kde_bands *bands, struct buffer *places, struct error *err)
{
	const size_t count = kde_bands_count(bands);
	char **names = BUFFER_ITEMS(&bands->names, char *);
	struct buffer store = {0};
	struct ranked *ranked = buffer_array(&store, count, sizeof *ranked);
	uint32_t *numbers = buffer_array(places, count, sizeof *numbers);

	if (ranked == NULL || numbers == NULL) {
		buffer_free(&store);
		return error_memory(err);
	}
	for (uint32_t i = 0; i < count; i++) {
		double value = -INFINITY;

		if (names[i] != NULL &&
		    !(number_parse_double(names[i], strlen(names[i]), &value) && isfinite(value)))
			value = INFINITY;
		ranked[i] = (struct ranked){names[i], value, i};
	}
	qsort(ranked, count, sizeof *ranked, compare_ranked);
	for (uint32_t i = 0; i < count; i++) {
		names[i] = ranked[i].name;
		numbers[ranked[i].band] = i;
	}
	buffer_free(&store);
	return 0;
}

void
kde_bands_free(struct kde_bands *bands)
{
	for (size_t i = 0; i < BUFFER_COUNT(&bands->names, char *); i++)
		free(BUFFER_ITEMS(&bands->names, char *)[i]);
	buffer_free(&bands->names);
	kde_index_free(&bands->identifiers);
}
