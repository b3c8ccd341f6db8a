/* One image in an HDF5 file. */
#include <stdlib.h>

#include "image/formats/hdf5.h"
#include "image/formats/image.h"

enum { NAMES_SHOWN = 8 };

struct search {
	size_t found;
	struct buffer names; /* of the first few */
};

/* Leading axes of length 1 do not count. */
static bool
is_image(hid_t file, const char *name, struct hdf5_shape *shape)
{
	struct error ignored;

	return hdf5_shape_of(file, name, shape, &ignored) >= 0 && shape->rank >= 2 &&
	       shape->sizes[shape->rank - 2] * shape->sizes[shape->rank - 1] == shape->count;
}

static herr_t
note_image(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
	struct search *search = context;
	struct hdf5_shape shape;

	if (link->type == H5L_TYPE_HARD && is_image(root, name, &shape) && shape.count > 1 &&
	    search->found++ < NAMES_SHOWN)
		buffer_printf(&search->names, "%s/%s", search->found > 1 ? ", " : "", name);
	return 0;
}

static int
find_set(struct image_file *file, hid_t h5, struct error *err)
{
	struct search search = {0};
	struct hdf5_shape shape;

	for (const char *const *name = file->usual_sets; name != NULL && *name != NULL; name++)
		if (is_image(h5, *name, &shape))
			return (file->set = strdup(*name)) == NULL ? error_memory(err) : 0;
	H5Lvisit(h5, H5_INDEX_NAME, H5_ITER_INC, note_image, &search);
	const char *names = buffer_string(&search.names);
	if (search.found > 1)
		error_set(err, "%s: holds %zu images (%s); name one, as in %s:/data/set",
		          file->path, search.found, names, file->path);
	else if (search.found == 0)
		error_set(err, "%s: holds no single image", file->path);
	else if ((file->set = strdup(names)) == NULL)
		error_memory(err);
	buffer_free(&search.names);
	return file->set == NULL ? -1 : 0;
}

static int
measure_set(struct image_file *file, hid_t h5, struct error *err)
{
	struct hdf5_shape shape;

	if ((file->set == NULL && find_set(file, h5, err) < 0) ||
	    hdf5_shape_of(h5, file->set, &shape, err) < 0)
		return -1;
	if (!is_image(h5, file->set, &shape) || shape.count == 0)
		return error_set(err, "%s: %s: is not one image of rows and columns", file->path,
		                 file->set);
	file->type = (struct image_type){IMAGE_FLOAT, sizeof(double)};
	if (image_set_shape(file, shape.sizes[shape.rank - 2], shape.sizes[shape.rank - 1], err) <
	    0)
		return -1;
	image_add_page(file, 0);
	return 0;
}

static int
open_hdf5(struct image_file *file, struct input *in, struct error *err)
{
	const hid_t h5 = hdf5_open(file->path, err);

	(void)in;
	if (h5 < 0)
		return -1;
	const int status = measure_set(file, h5, err);
	H5Fclose(h5);
	return status;
}

static int
read_hdf5(const struct image_file *file, uint64_t place, void *samples, struct error *err)
{
	const hid_t h5 = hdf5_open(file->path, err);
	struct hdf5_shape shape;

	(void)place;
	if (h5 < 0)
		return -1;
	double *values = hdf5_read(h5, file->set, H5T_NATIVE_DOUBLE,
	                           (size_t)file->rows * file->cols, &shape, err);
	H5Fclose(h5);
	if (values == NULL)
		return -1;
	memcpy(samples, values, shape.count * sizeof *values);
	free(values);
	return 0;
}

const struct image_format image_hdf5_format = {open_hdf5, read_hdf5};
