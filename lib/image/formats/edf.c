/* The ESRF data format: for each page, "name = value ;" lines in braces, then the samples. */
#include <math.h>
#include <strings.h>

#include "base/bounds.h"
#include "image/formats/image.h"

enum { BLOCK_BYTES = 512, HEADER_BYTES_MAX = 1 << 20 };

static const struct {
	const char *names;
	struct image_type type;
} types[] = {
	{" UnsignedByte Unsigned8 UnsignedChar ", {IMAGE_UNSIGNED, 1}},
	{" SignedByte Signed8 SignedChar ", {IMAGE_SIGNED, 1}},
	{" UnsignedShort Unsigned16 UnsignedShortInteger ", {IMAGE_UNSIGNED, 2}},
	{" SignedShort Signed16 SignedShortInteger ", {IMAGE_SIGNED, 2}},
	{" UnsignedInteger Unsigned32 UnsignedLong ", {IMAGE_UNSIGNED, 4}},
	{" SignedInteger Signed32 SignedLong ", {IMAGE_SIGNED, 4}},
	{" Unsigned64 ", {IMAGE_UNSIGNED, 8}},
	{" Signed64 ", {IMAGE_SIGNED, 8}},
	{" FloatValue Float FloatIEEE32 Float32 Real ", {IMAGE_FLOAT, 4}},
	{" DoubleValue Double FloatIEEE64 DoubleIEEE64 ", {IMAGE_FLOAT, 8}},
};

static bool
is_one_of(const char *value, const char *words)
{
	const size_t size = value != NULL ? strcspn(value, " ;\r\n") : 0;

	for (const char *at = words; size > 0 && at[1] != '\0'; at = strchr(at + 1, ' '))
		if (strncasecmp(at + 1, value, size) == 0 && at[1 + size] == ' ')
			return true;
	return false;
}

/* Put the header that starts at *offset into file->header, and move *offset past it. */
static int
read_header(struct image_file *file, int fd, uint64_t size, uint64_t *offset, struct error *err)
{
	struct buffer *text = &file->header;

	for (text->size = 0; *offset + text->size < size && text->size < HEADER_BYTES_MAX;) {
		const size_t had = text->size, more = size_min(BLOCK_BYTES, size - *offset - had);
		const size_t from = had - size_min(had, 2);
		char *room = buffer_extend(text, more);

		if (room == NULL)
			return error_memory(err);
		if (io_read_at(fd, room, more, *offset + had, file->path, err) < 0)
			return -1;
		for (const char *end = buffer_string(text) + from; (end = strchr(end, '}')) != NULL;
		     end++) {
			if (end[1] != '\n' && strncmp(end + 1, "\r\n", 2) != 0)
				continue;
			text->size = (size_t)(strchr(end, '\n') + 1 - text->data);
			*offset += text->size;
			buffer_string(text);
			return 0;
		}
	}
	return error_set(err, "%s: the EDF header of page %zu is damaged or cut short", file->path,
	                 image_page_count(file));
}

static uint64_t
whole_number(const struct image_file *file, const char *name)
{
	const double value = image_header_number(file, name);

	return value >= 0 && value < 0x1p53 ? (uint64_t)value : 0;
}

static int
describe_page(struct image_file *file, struct error *err)
{
	const char *packing = image_header_text(file, "Compression");
	struct image_type type = {0};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (is_one_of(image_header_text(file, "DataType"), types[i].names))
			type = types[i].type;
	type.big_endian = is_one_of(image_header_text(file, "ByteOrder"), " HighByteFirst ");
	if ((packing != NULL && !is_one_of(packing, " None NoCompression UnCompressed ")) ||
	    image_header_text(file, "EDF_BinaryFileName") != NULL ||
	    whole_number(file, "Dim_3") > 1)
		return error_set(
			err,
			"%s: is an EDF file that is compressed, has three axes or keeps its "
			"data elsewhere; convert it with fabio",
			file->path);
	if (image_page_count(file) > 0 &&
	    (type.kind != file->type.kind || type.width != file->type.width ||
	     type.big_endian != file->type.big_endian))
		return error_set(err, "%s: page %zu differs in type from the first", file->path,
		                 image_page_count(file));
	file->type = type;
	return image_set_shape(file, whole_number(file, "Dim_2"), whole_number(file, "Dim_1"), err);
}

static int
edf_open(struct image_file *file, struct input *in, struct error *err)
{
	const uint64_t size = (uint64_t)io_size(in->fd);

	for (uint64_t offset = 0; offset < size;) {
		if (read_header(file, in->fd, size, &offset, err) < 0)
			return -1;
		/* A general header, with no data, may come first. */
		if (image_header_text(file, "EDF_DataFormatVersion") != NULL &&
		    image_header_text(file, "Dim_1") == NULL)
			continue;
		if (describe_page(file, err) < 0)
			return -1;
		const uint64_t stated =
			size_max(whole_number(file, "Size"), whole_number(file, "EDF_BinarySize"));
		const uint64_t length = stated > 0 ? stated : image_page_bytes(file);

		/* "Long" has 8 bytes for some writers, so twice the size is no padding. */
		if (length < image_page_bytes(file) || length == 2 * image_page_bytes(file))
			return error_set(err,
			                 "%s: the Size of page %zu does not fit its shape and type",
			                 file->path, image_page_count(file));
		if (length > size - offset)
			return error_set(err, "%s: is cut short in page %zu", file->path,
			                 image_page_count(file));
		image_add_page(file, offset);
		offset += length;
	}
	return 0;
}

const struct image_format image_edf_format = {edf_open, image_read_stored};
