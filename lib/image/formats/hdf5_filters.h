/*
 * Decoders for the HDF5 chunk filters that detectors use, so that no plug-in is
 * needed.  Decoding needs no HDF5 state, and so may run in any thread.
 */
#ifndef SLUICE_IMAGE_FORMATS_HDF5_FILTERS_H
#define SLUICE_IMAGE_FORMATS_HDF5_FILTERS_H

#include <hdf5.h>
#include <sys/types.h>

#include "base/buffer.h"

enum filter_id {
	FILTER_DEFLATE = 1,
	FILTER_SHUFFLE = 2,
	FILTER_LZF = 32000,
	FILTER_BLOSC = 32001,
	FILTER_LZ4 = 32004,
	FILTER_BITSHUFFLE = 32008,
	FILTER_ZSTD = 32015
};

enum bitshuffle_codec { BITSHUFFLE_STORED = 0, BITSHUFFLE_LZ4 = 2, BITSHUFFLE_ZSTD = 3 };

struct filter {
	enum filter_id id;
	size_t element_size;   /* for the two shuffles */
	size_t block_elements; /* for stored bit planes; 0 for the default */
	enum bitshuffle_codec codec;
};

/* Describe a filter from HDF5's number and parameters.  False if it is none of ours. */
bool hdf5_filter_describe(struct filter *filter, int id, size_t count, const unsigned *parameters);

/* Undo a filter, which must give exactly `raw_size` bytes. */
MUST_CHECK int hdf5_filter_decode(const struct filter *filter, const char *chunk, size_t size,
                                  char *raw, size_t raw_size, struct error *err);

/* Let H5Dread() use the filters that HDF5 lacks. */
void hdf5_register_filters(void);

/* Fail if a data set with these creation properties needs a filter that is not at hand. */
MUST_CHECK int hdf5_check_filters(hid_t creation, struct error *err);

/* A walk over the blocks of a bitshuffled chunk, for readers that use the planes as they are. */
struct bitshuffle {
	const char *at, *end;
	size_t element_size, block_elements, elements_left;
	enum bitshuffle_codec codec;
};

MUST_CHECK int hdf5_bitshuffle_start(struct bitshuffle *walk, const struct filter *filter,
                                     const char *chunk, size_t size, size_t raw_size,
                                     struct error *err);

/*
 * Put the next block into `planes` and return its number of elements, n: bit b of
 * element i is bit i % 8 of byte b * n / 8 + i / 8.  After the last block it
 * returns 0, and the 0 to 7 elements that are left lie plain at walk->at.
 */
MUST_CHECK ssize_t hdf5_bitshuffle_next(struct bitshuffle *walk, struct buffer *planes,
                                        struct error *err);

#endif
