#include "image/formats/image_write.h"

#ifdef HAVE_CFITSIO
static int
write_fits(struct output *out, const struct image_content *image, struct error *err)
{
	return image_write_fits(out, image->values, image->rows, image->cols, image->subject,
	                        image->keywords, image->keyword_count, err);
}
#endif

#ifdef HAVE_HDF5
#include "image/formats/hdf5.h"

static int
write_hdf5(struct output *out, const struct image_content *image, struct error *err)
{
	const hsize_t sizes[] = {image->rows, image->cols};
	const hid_t file = hdf5_create(out, err);

	if (file < 0)
		return -1;
	int status = hdf5_write(file, image->set, H5T_NATIVE_FLOAT, 2, sizes, image->values, err);
	if (status == 0)
		status = image->describe(image->context, file, err);
	return hdf5_close(file, status, err);
}
#endif

static const struct writer {
	const char *ending;
	int (*write)(struct output *out, const struct image_content *image, struct error *err);
} writers[] = {
#ifdef HAVE_CFITSIO
	{".fits", write_fits},
	{".fit", write_fits},
#endif
#ifdef HAVE_HDF5
	{".h5", write_hdf5},
	{".hdf", write_hdf5},
	{".hdf5", write_hdf5},
	{".nxs", write_hdf5},
#endif
	{NULL}};

int
image_write(const char *path, const struct image_content *image, struct error *err)
{
	for (const struct writer *writer = writers; writer->ending != NULL; writer++) {
		if (!io_has_ending(path, writer->ending))
			continue;
		struct output *out = output_open(path, err);
		return out == NULL || output_close(out, writer->write(out, image, err), err) < 0
		               ? -1
		               : 1;
	}
	return 0;
}
