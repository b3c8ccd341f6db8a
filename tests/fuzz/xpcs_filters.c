/*
 * HDF5 chunks.  Four bytes choose the filter, the width of a value and their number.
 * The events picked from bit planes must be those of the decoded chunk, at every vector level.
 */
#include <stdlib.h>

#include "fuzz.h"
#include "image/formats/hdf5_filters.h"
#include "xpcs/frames/sparse.h"

enum { HEAD_BYTES = 4 };

static bool
is_same(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

static void
pick_from_planes(enum cpu_level level, const struct filter *filter, const char *chunk, size_t size,
                 size_t raw_size, struct frame_events *events)
{
	struct buffer planes = {0};
	struct bitshuffle walk;
	struct error err;
	uint32_t pixel = 0;
	ssize_t count;

	if (hdf5_bitshuffle_start(&walk, filter, chunk, size, raw_size, &err) < 0)
		abort();
	for (; (count = hdf5_bitshuffle_next(&walk, &planes, &err)) > 0; pixel += (uint32_t)count)
		xpcs_sparse_from_planes(level, planes.data, walk.element_size, (size_t)count, pixel,
		                        events);
	xpcs_sparse_from_values(level, walk.at, walk.element_size, walk.elements_left, pixel,
	                        events);
	buffer_free(&planes);
}

static void
compare_levels(const struct filter *filter, const char *chunk, size_t size, const char *raw,
               size_t raw_size)
{
	const size_t width = filter->element_size;
	struct frame_events wanted = {0};

	xpcs_sparse_from_values(CPU_PLAIN, raw, width, raw_size / width, 0, &wanted);
	for (enum cpu_level level = CPU_PLAIN; level <= cpu_level(); level++) {
		struct frame_events found = {0};

		pick_from_planes(level, filter, chunk, size, raw_size, &found);
		if (!is_same(&found.pixels, &wanted.pixels) ||
		    !is_same(&found.values, &wanted.values))
			abort();
		xpcs_frame_events_free(&found);
	}
	xpcs_frame_events_free(&wanted);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct filter filters[] = {{FILTER_BITSHUFFLE, .codec = BITSHUFFLE_STORED},
	                                        {FILTER_BITSHUFFLE, .codec = BITSHUFFLE_LZ4},
	                                        {FILTER_BITSHUFFLE, .codec = BITSHUFFLE_ZSTD},
	                                        {FILTER_LZ4},
	                                        {FILTER_LZF},
	                                        {FILTER_DEFLATE},
	                                        {FILTER_SHUFFLE}};
	struct error err;

	if (size < HEAD_BYTES)
		return 0;
	struct filter filter = filters[data[0] % COUNT_OF(filters)];
	filter.element_size = (size_t)1 << data[1] % 3;
	const size_t raw_size = filter.element_size * (1 + data[2] + 256U * data[3]);
	const char *chunk = (const char *)data + HEAD_BYTES;
	char *raw = malloc(raw_size);

	if (hdf5_filter_decode(&filter, chunk, size - HEAD_BYTES, raw, raw_size, &err) == 0 &&
	    filter.id == FILTER_BITSHUFFLE)
		compare_levels(&filter, chunk, size - HEAD_BYTES, raw, raw_size);
	free(raw);
	return 0;
}
