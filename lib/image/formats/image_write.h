/* Writing one image of floats, in the format that the file's ending names. */
#ifndef SLUICE_IMAGE_FORMATS_IMAGE_WRITE_H
#define SLUICE_IMAGE_FORMATS_IMAGE_WRITE_H

#include "image/formats/image.h"

struct image_content {
	const float *values; /* row by row */
	uint32_t rows, cols;
	/* For FITS: what the image shows, and further keywords. */
	const char *subject;
	const struct image_keyword *keywords;
	size_t keyword_count;
	/* For HDF5: the data set, and a function that adds to the open file, which is a hid_t. */
	const char *set;
	int (*describe)(const void *context, int64_t file, struct error *err);
	const void *context;
};

/* Returns 1, or 0 with nothing written if the ending is not of FITS or HDF5, or -1. */
MUST_CHECK int image_write(const char *path, const struct image_content *image, struct error *err);

#endif
