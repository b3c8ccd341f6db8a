/* An image or a stack of images in a .npy file. */
#include <stdlib.h>

#include "image/formats/image.h"
#include "image/formats/npy.h"

static int
npy_open(struct image_file *file, struct input *in, struct error *err)
{
	struct npy_header header;

	if (npy_read_header(in, &header, err) < 0)
		return -1;
	free(header.descr);
	const struct npy_type type = header.type;
	const int rank = header.rank;

	if (type.kind == 0 || strchr("biuf", type.kind) == NULL)
		return error_set(err, "%s: does not hold plain numbers", file->path);
	if (rank < 2 || rank > 4 || (rank == 4 && header.sizes[1] != 1))
		return error_set(err, "%s: has %d axes, not frames, rows and columns", file->path,
		                 rank);
	if (header.fortran_order && rank > 2 && header.sizes[0] > 1)
		return error_set(err,
		                 "%s: is a stack in Fortran order; save it again through "
		                 "numpy.ascontiguousarray()",
		                 file->path);
	file->type = (struct image_type){type.kind == 'f'   ? IMAGE_FLOAT
	                                 : type.kind == 'i' ? IMAGE_SIGNED
	                                                    : IMAGE_UNSIGNED,
	                                 type.width, type.big_endian};
	file->by_columns = header.fortran_order;
	if (image_set_shape(file, header.sizes[rank - 2], header.sizes[rank - 1], err) < 0)
		return -1;
	const uint64_t pages = rank > 2 ? header.sizes[0] : 1, size = image_page_bytes(file);
	if (pages > ((uint64_t)io_size(in->fd) - header.offset) / size)
		return error_set(err, "%s: is cut short", file->path);
	for (uint64_t page = 0; page < pages; page++)
		image_add_page(file, header.offset + page * size);
	return 0;
}

const struct image_format image_npy_format = {npy_open, image_read_stored};
