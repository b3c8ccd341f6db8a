/*
 * Files of images, told apart by content: HDF5, FITS, PNG, TIFF, CBF, EDF and .npy.
 * A file holds pages of one shape and type.  Row 0 is the first in the file, as in
 * the arrays of astropy and fabio.  A format is one file, and one row in image.c.
 */
#ifndef SLUICE_IMAGE_FORMATS_IMAGE_H
#define SLUICE_IMAGE_FORMATS_IMAGE_H

#include "base/input.h"
#include "base/output.h"

enum { IMAGE_PIXELS_MAX = 1 << 27 };

enum image_kind { IMAGE_UNSIGNED, IMAGE_SIGNED, IMAGE_FLOAT };

struct image_type {
	enum image_kind kind;
	size_t width;    /* of a sample: 1, 2, 4 or 8 bytes */
	bool big_endian; /* in the file */
};

struct image_file {
	const struct image_format *format;
	char *path;
	char *set;                     /* the data set of an HDF5 file; else NULL */
	const char *const *usual_sets; /* as given to image_open() */
	uint32_t rows, cols;
	struct image_type type;
	bool by_columns;      /* how the samples lie in the file */
	struct buffer pages;  /* of uint64_t: where the format finds each */
	struct buffer header; /* lines of text, each a name and a value */
};

/* Whether a file that starts so is a series of frames in one of the formats: not HDF5 or FITS. */
bool image_holds_frames(const char *start, size_t size);

/* Whether the path names an image file other than HDF5, or has the form FILE:/data/set. */
bool image_is_named(const char *path);

/* As image_holds_frames(), for the file of that name. */
bool image_file_holds_frames(const char *path);

/*
 * Read the headers.  `path` may be FILE:/data/set.  Otherwise the image of an HDF5 file is the
 * first of `usual_sets` (which end with NULL), or its only one.  Close the file in any case.
 */
MUST_CHECK int image_open(struct image_file *file, const char *path, const char *const *usual_sets,
                          struct error *err);
void image_close(struct image_file *file);

static inline size_t
image_page_count(const struct image_file *file)
{
	return BUFFER_COUNT(&file->pages, uint64_t);
}

static inline size_t
image_page_bytes(const struct image_file *file)
{
	return (size_t)file->rows * file->cols * file->type.width;
}

/* What follows `name` on its line of the header, or NULL; and that as a number, or NaN. */
const char *image_header_text(const struct image_file *file, const char *name);
double image_header_number(const struct image_file *file, const char *name);

/* A page, row by row, in this machine's byte order.  In any thread, but for HDF5 and FITS. */
MUST_CHECK int image_read_page(const struct image_file *file, size_t page, void *samples,
                               struct error *err);
double image_sample(struct image_type type, const void *samples, size_t index);

/* The values of a file that has one page, to be freed. */
MUST_CHECK double *image_read_values(const struct image_file *file, struct error *err);

/* A FITS keyword; one whose value is NaN is not written. */
struct image_keyword {
	const char *name, *comment;
	double value;
};

MUST_CHECK int image_write_fits(struct output *out, const float *values, uint32_t rows,
                                uint32_t cols, const char *content,
                                const struct image_keyword *keywords, size_t keyword_count,
                                struct error *err);

/* The rest is for the formats. */
struct image_format {
	/* Set the type, then the shape, and add the pages.  `in` stands at the start. */
	int (*open)(struct image_file *file, struct input *in, struct error *err);
	int (*read)(const struct image_file *file, uint64_t place, void *samples,
	            struct error *err);
};

extern const struct image_format image_cbf_format, image_edf_format, image_fits_format,
	image_hdf5_format, image_npy_format, image_png_format, image_tiff_format;

MUST_CHECK int image_set_shape(struct image_file *file, uint64_t rows, uint64_t cols,
                               struct error *err);
void image_add_page(struct image_file *file, uint64_t place);

/* The read() of samples that lie uncompressed at the offset `place`. */
MUST_CHECK int image_read_stored(const struct image_file *file, uint64_t place, void *samples,
                                 struct error *err);

#endif
