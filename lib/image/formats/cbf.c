/* The crystallographic binary file of Pilatus and Eiger detectors, decoded by CBFlib. */
#include <cbf.h>
#include <math.h>

#include "image/formats/image.h"

enum { HEADER_BYTES_MAX = 256 << 10 };

static const char BINARY_MARK[] = "\x0c\x1a\x04\xd5";

static uint64_t
side(const struct image_file *file, const char *name)
{
	const double value = image_header_number(file, name);

	return value >= 0 && value <= IMAGE_PIXELS_MAX ? (uint64_t)value : 0;
}

/* The text before the samples says all that is needed, so a long series opens quickly. */
static int
open_cbf(struct image_file *file, struct input *in, struct error *err)
{
	const ssize_t seen = input_want(in, HEADER_BYTES_MAX, err);

	if (seen < 0)
		return -1;
	const char *mark = memmem(input_bytes(in), (size_t)seen, BINARY_MARK, strlen(BINARY_MARK));
	if (mark == NULL)
		return error_set(err, "%s: has no binary CBF image, or is cut short", file->path);
	const size_t length = (size_t)(mark - input_bytes(in));
	buffer_append(&file->header, input_bytes(in), length);
	buffer_string(&file->header);

	/* Such as "signed 32-bit integer" or "signed 32-bit real IEEE". */
	const char *type = image_header_text(file, "X-Binary-Element-Type");
	const char *bits = type != NULL ? strchr(type, ' ') : NULL;
	char *rest;
	if (bits != NULL) {
		file->type.width = strtoul(bits, &rest, 10) / 8;
		file->type.kind = strncmp(rest, "-bit real", 9) == 0 ? IMAGE_FLOAT
		                  : *type == 'u'                     ? IMAGE_UNSIGNED
		                                                     : IMAGE_SIGNED;
	}
	if (image_header_number(file, "X-Binary-Size") > (double)io_size(in->fd) - (double)length)
		return error_set(err, "%s: is cut short", file->path);
	if (image_set_shape(file, side(file, "X-Binary-Size-Second-Dimension"),
	                    side(file, "X-Binary-Size-Fastest-Dimension"), err) < 0)
		return -1;
	image_add_page(file, 0);
	return 0;
}

/* Takes over the stream. */
static int
decode(const struct image_file *file, cbf_handle handle, FILE *stream, void *samples,
       struct error *err)
{
	const size_t pixels = (size_t)file->rows * file->cols;
	unsigned arrays = 0, blocks = 0, compression;
	size_t stored = 0, got = 0;
	int id;

	cbf_set_cbf_logfile(handle, NULL);
	if (cbf_read_widefile(handle, stream, MSG_DIGEST) != 0 ||
	    cbf_count_datablocks(handle, &blocks) != 0 || cbf_rewind_datablock(handle) != 0 ||
	    cbf_find_category(handle, "array_data") != 0 || cbf_find_column(handle, "data") != 0 ||
	    cbf_count_rows(handle, &arrays) != 0 || cbf_rewind_row(handle) != 0 ||
	    cbf_get_arrayparameters(handle, &compression, &id, NULL, NULL, NULL, &stored, NULL,
	                            NULL, NULL) != 0)
		return error_set(err, "%s: is damaged, or fails its checksum", file->path);
	if (arrays != 1 || blocks != 1 || stored != pixels)
		return error_set(err, "%s: does not hold one image of rows and columns",
		                 file->path);
	const int status =
		file->type.kind == IMAGE_FLOAT
			? cbf_get_realarray(handle, &id, samples, file->type.width, pixels, &got)
			: cbf_get_integerarray(handle, &id, samples, file->type.width,
	                                       file->type.kind == IMAGE_SIGNED, pixels, &got);
	return status != 0 || got != pixels
	               ? error_set(err, "%s: is damaged, or fails its checksum", file->path)
	               : 0;
}

static int
read_cbf(const struct image_file *file, uint64_t place, void *samples, struct error *err)
{
	cbf_handle handle;

	(void)place;
	if (cbf_make_handle(&handle) != 0)
		return error_memory(err);
	FILE *stream = fopen(file->path, "rb");
	const int status = stream == NULL ? error_system(err, "%s", file->path)
	                                  : decode(file, handle, stream, samples, err);
	cbf_free_handle(handle);
	return status;
}

const struct image_format image_cbf_format = {open_cbf, read_cbf};
