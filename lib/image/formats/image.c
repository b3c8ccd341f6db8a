#include "image/formats/image.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/watch.h"
#include "image/formats/npy.h"

#ifdef HAVE_HDF5
#include "image/formats/hdf5.h"
#define WITH_HDF5 (&image_hdf5_format)
#else
#define WITH_HDF5 NULL
#define hdf5_is_file(path) false
#endif
#ifdef HAVE_CFITSIO
#define WITH_FITS (&image_fits_format)
#else
#define WITH_FITS NULL
#endif
#ifdef HAVE_TIFF
#define WITH_TIFF (&image_tiff_format)
#else
#define WITH_TIFF NULL
#endif
#ifdef HAVE_CBF
#define WITH_CBF (&image_cbf_format)
#else
#define WITH_CBF NULL
#endif

#define MAGIC(text) text, sizeof(text) - 1

enum { MAGIC_BYTES_MAX = 16 };

static const struct signature {
	const char *magic;
	size_t size;
	const struct image_format *format; /* NULL in a build without `package` */
	bool frames;
	const char *package;
} signatures[] = {
	{MAGIC("\x89HDF"), WITH_HDF5, false, "libhdf5-dev"}, /* stays first */
	{MAGIC("SIMPLE  ="), WITH_FITS, false, "libcfitsio-dev"},
	{MAGIC("\x89PNG"), &image_png_format, false},
	{MAGIC("II*\0"), WITH_TIFF, true, "libtiff-dev"},
	{MAGIC("MM\0*"), WITH_TIFF, true, "libtiff-dev"},
	{MAGIC("II+\0"), WITH_TIFF, true, "libtiff-dev"},
	{MAGIC("MM\0+"), WITH_TIFF, true, "libtiff-dev"},
	{MAGIC("###CBF"), WITH_CBF, true, "libcbf-dev"},
	{MAGIC("{\n"), &image_edf_format, true},
	{MAGIC("{\r\n"), &image_edf_format, true},
	{MAGIC("\n{\r\n"), &image_edf_format, true},
	{MAGIC("\n{\n"), &image_edf_format, true},
	{MAGIC(NPY_MAGIC), &image_npy_format, true},
};

static const struct signature *
find_signature(const char *start, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(signatures); i++)
		if (size >= signatures[i].size &&
		    memcmp(start, signatures[i].magic, signatures[i].size) == 0)
			return &signatures[i];
	return NULL;
}

bool
image_holds_frames(const char *start, size_t size)
{
	const struct signature *found = find_signature(start, size);

	return found != NULL && found->frames;
}

/* Open `in`, which the caller closes in any case. */
static const struct signature *
identify(struct input *in, const char *path, struct error *err)
{
	if (input_open(in, path, err) < 0)
		return NULL;
	const ssize_t seen =
		io_is_stdin(path) || io_size(in->fd) < 0
			? error_set(err, "%s: an image must be a regular file", in->name)
			: input_want(in, MAGIC_BYTES_MAX, err);
	if (seen < 0)
		return NULL;
	const struct signature *found = find_signature(input_bytes(in), (size_t)seen);
	/* HDF5 may start with a block of the user's own. */
	if (found == NULL && hdf5_is_file(path))
		return signatures;
	if (found == NULL)
		error_set(err, "%s: is not an image in HDF5, FITS, PNG, TIFF, CBF, EDF or .npy",
		          path);
	return found;
}

/* The colon of FILE:/data/set, or NULL. */
static const char *
find_colon(const char *path)
{
	return access(path, F_OK) == 0 ? NULL : strstr(path, ":/");
}

static const struct signature *
signature_of(const char *path)
{
	struct error ignored;
	struct input in;
	const struct signature *found = identify(&in, path, &ignored);

	input_close(&in);
	return found;
}

bool
image_is_named(const char *path)
{
	const struct signature *found = signature_of(path);

	return find_colon(path) != NULL || (found != NULL && found != signatures);
}

bool
image_file_holds_frames(const char *path)
{
	const struct signature *found = signature_of(path);

	return found != NULL && found->frames;
}

static int
read_headers(struct image_file *file, struct input *in, struct error *err)
{
	const struct signature *found = identify(in, file->path, err);

	if (found == NULL || watch_input(file->path, err) < 0)
		return -1;
	if (file->set != NULL && found != signatures)
		return error_set(err, "%s: is not an HDF5 file", file->path);
	if ((file->format = found->format) == NULL)
		return error_set(err, "%s: this Sluice cannot read it; install %s and build again",
		                 file->path, found->package);
	if (file->format->open(file, in, err) < 0 || buffer_check(&file->pages, err) < 0)
		return -1;
	if (image_page_count(file) == 0)
		return error_set(err, "%s: holds no image", file->path);
	buffer_string(&file->header);
	return buffer_check(&file->header, err);
}

int
image_open(struct image_file *file, const char *path, const char *const *usual_sets,
           struct error *err)
{
	const char *colon = find_colon(path);
	struct input in;

	*file = (struct image_file){.path = colon != NULL ? strndup(path, (size_t)(colon - path))
	                                                  : strdup(path),
	                            .set = colon != NULL ? strdup(colon + 1) : NULL,
	                            .usual_sets = usual_sets};
	if (file->path == NULL || (colon != NULL && file->set == NULL))
		return error_memory(err);
	const int status = read_headers(file, &in, err);
	input_close(&in);
	return status;
}

void
image_close(struct image_file *file)
{
	free(file->path);
	free(file->set);
	buffer_free(&file->pages);
	buffer_free(&file->header);
}

int
image_set_shape(struct image_file *file, uint64_t rows, uint64_t cols, struct error *err)
{
	const size_t width = file->type.width;

	if (width != 4 && width != 8 &&
	    (file->type.kind == IMAGE_FLOAT || (width != 1 && width != 2)))
		return error_set(
			err, "%s: holds neither integers of 8 to 64 bits nor floats of 32 or 64",
			file->path);
	if (rows == 0 || cols == 0 || rows > IMAGE_PIXELS_MAX / cols)
		return error_set(err,
		                 "%s: the image is %" PRIu64 " x %" PRIu64
		                 "; it must have from 1 to %d pixels",
		                 file->path, rows, cols, IMAGE_PIXELS_MAX);
	if (image_page_count(file) > 0 && (rows != file->rows || cols != file->cols))
		return error_set(err,
		                 "%s: page %zu is %" PRIu64 " x %" PRIu64
		                 ", but the first is %" PRIu32 " x %" PRIu32,
		                 file->path, image_page_count(file), rows, cols, file->rows,
		                 file->cols);
	file->rows = (uint32_t)rows;
	file->cols = (uint32_t)cols;
	return 0;
}

void
image_add_page(struct image_file *file, uint64_t place)
{
	buffer_append(&file->pages, &place, sizeof place);
}

const char *
image_header_text(const struct image_file *file, const char *name)
{
	const size_t size = strlen(name);

	for (const char *at = file->header.data; at != NULL && *at != '\0';
	     at += strcspn(at, "\r\n;")) {
		at += strspn(at, "\r\n;# \t");
		if (strncasecmp(at, name, size) == 0 && strspn(at + size, " \t=:") > 0)
			return at + size + strspn(at + size, " \t=:\"");
	}
	return NULL;
}

double
image_header_number(const struct image_file *file, const char *name)
{
	const char *text = image_header_text(file, name);
	char *end = NULL;
	const double value = text != NULL ? strtod(text, &end) : NAN;

	return end != text ? value : NAN;
}

static void
swap_bytes(char *samples, size_t size, size_t width)
{
	for (char *sample = samples; sample < samples + size; sample += width) {
		for (size_t i = 0; i < width / 2; i++) {
			const char first = sample[i];

			sample[i] = sample[width - 1 - i];
			sample[width - 1 - i] = first;
		}
	}
}

static int
transpose(const struct image_file *file, char *samples, struct error *err)
{
	const size_t width = file->type.width;
	char *columns = memory_zeros(image_page_bytes(file), 1, err);

	if (columns == NULL)
		return -1;
	memcpy(columns, samples, image_page_bytes(file));
	for (size_t row = 0; row < file->rows; row++)
		for (size_t col = 0; col < file->cols; col++, samples += width)
			memcpy(samples, columns + (col * file->rows + row) * width, width);
	free(columns);
	return 0;
}

int
image_read_stored(const struct image_file *file, uint64_t place, void *samples, struct error *err)
{
	const int fd = io_open(file->path, err);

	if (fd < 0)
		return -1;
	const int status = io_read_at(fd, samples, image_page_bytes(file), place, file->path, err);
	close(fd);
	if (status == 0 && file->type.big_endian)
		swap_bytes(samples, image_page_bytes(file), file->type.width);
	return status == 0 && file->by_columns ? transpose(file, samples, err) : status;
}

int
image_read_page(const struct image_file *file, size_t page, void *samples, struct error *err)
{
	return file->format->read(file, BUFFER_ITEMS(&file->pages, uint64_t)[page], samples, err);
}

double
image_sample(struct image_type type, const void *samples, size_t index)
{
	const unsigned spare_bits = 64 - 8 * (unsigned)type.width;
	uint64_t bits = 0;

	if (type.kind == IMAGE_FLOAT)
		return type.width == 4 ? ((const float *)samples)[index]
		                       : ((const double *)samples)[index];
	memcpy(&bits, (const char *)samples + index * type.width, type.width);
	return type.kind == IMAGE_SIGNED ? (double)((int64_t)(bits << spare_bits) >> spare_bits)
	                                 : (double)bits;
}

double *
image_read_values(const struct image_file *file, struct error *err)
{
	const size_t pixels = (size_t)file->rows * file->cols;

	if (image_page_count(file) > 1) {
		error_set(err, "%s: holds %zu images, not one", file->path, image_page_count(file));
		return NULL;
	}
	void *samples = memory_zeros(image_page_bytes(file), 1, err);
	double *values = samples == NULL || image_read_page(file, 0, samples, err) < 0
	                         ? NULL
	                         : memory_zeros(pixels, sizeof *values, err);

	for (size_t i = 0; values != NULL && i < pixels; i++)
		values[i] = image_sample(file->type, samples, i);
	free(samples);
	return values;
}
