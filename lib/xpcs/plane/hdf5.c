/* Planes in HDF5. */
#include "image/formats/hdf5.h"

#include "xpcs/plane/formats.h"
#include "xpcs/qmap/geometry_file.h"

static const char OWN_IMAGE[] = "/entry/data/data";

/* Where files keep their image or their mask, by preference. */
static const char *const IMAGES[] = {OWN_IMAGE, "/xpcs/temporal_mean/scattering_2d",
                                     "/exchange/pixelSum", NULL};
static const char *const MASKS[] = {"/qmap/mask",
                                    "/xpcs/qmap/mask",
                                    "/data/mask",
                                    "/xpcs/mask",
                                    "/mask",
                                    "/entry/instrument/detector/detectorSpecific/pixel_mask",
                                    "/entry/instrument/detector/pixel_mask",
                                    "/entry/instrument/detector/threshold_1_channel/pixel_mask",
                                    NULL};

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

static bool
is_pixel_mask(const char *name)
{
	return strcmp(strrchr(name, '/'), "/pixel_mask") == 0;
}

/* A usual place, or else the file's only image, whose name is then kept in *search. */
static const char *
find_set(hid_t file, const char *path, bool is_mask, struct search *search, struct error *err)
{
	struct hdf5_shape shape;

	for (const char *const *name = is_mask ? MASKS : IMAGES; *name != NULL; name++)
		if (is_image(file, *name, &shape))
			return *name;
	H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_image, search);
	const char *names = buffer_string(&search->names);
	if (buffer_check(&search->names, err) < 0)
		return NULL;
	if (search->found == 1 && (is_mask || !is_pixel_mask(names)))
		return names;
	if (search->found > 1)
		error_set(err, "%s: holds %zu images (%s); name one, as in %s:/data/set", path,
		          search->found, names, path);
	else
		error_set(err, "%s: holds no single image%s", path,
		          is_mask ? " to serve as a mask" : "; xpcs-mean makes one from frames");
	return NULL;
}

static int
read_set(struct xpcs_plane *plane, hid_t file, const char *path, const char *name, bool is_mask,
         struct error *err)
{
	struct hdf5_shape shape;

	if (hdf5_shape_of(file, name, &shape, err) < 0)
		return -1;
	if (!is_image(file, name, &shape) || shape.count == 0)
		return error_set(err, "%s: %s: is not one image of rows and columns", path, name);
	plane->values = hdf5_read(file, name, H5T_NATIVE_FLOAT, XPCS_PIXELS_MAX, NULL, err);
	if (plane->values == NULL)
		return -1;
	plane->rows = (uint32_t)shape.sizes[shape.rank - 2];
	plane->cols = (uint32_t)shape.sizes[shape.rank - 1];
	plane->geometry = xpcs_geometry_read(file);
	if (is_mask && is_pixel_mask(name))
		for (size_t p = 0; p < shape.count; p++)
			plane->values[p] = plane->values[p] == 0;
	return 0;
}

int
xpcs_plane_read_hdf5(struct xpcs_plane *plane, const char *path, const char *set, bool is_mask,
                     struct error *err)
{
	const hid_t file = hdf5_open(path, err);
	struct search search = {0};

	if (file < 0)
		return -1;
	if (set == NULL)
		set = find_set(file, path, is_mask, &search, err);
	const int status = set == NULL ? -1 : read_set(plane, file, path, set, is_mask, err);
	buffer_free(&search.names);
	H5Fclose(file);
	return status;
}

int
xpcs_plane_write_hdf5(const struct xpcs_plane *plane, struct output *out, struct error *err)
{
	const hsize_t sizes[] = {plane->rows, plane->cols};
	const hid_t file = hdf5_create(out, err);

	if (file < 0)
		return -1;
	int status = hdf5_write(file, OWN_IMAGE, H5T_NATIVE_FLOAT, 2, sizes, plane->values, err);
	if (status == 0)
		status = xpcs_geometry_write(&plane->geometry, file, err);
	return hdf5_close(file, status, err);
}
