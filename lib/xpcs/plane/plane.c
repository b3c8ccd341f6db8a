#include "xpcs/plane/plane.h"

#include <stdlib.h>

#include "base/memory.h"
#include "image/formats/image_write.h"
#include "table/result.h"
#include "xpcs/qmap/geometry_file.h"

static const char OWN_IMAGE[] = "/entry/data/data";

/* Where HDF5 files keep their image or their mask, by preference. */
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

static const struct {
	const char *name, *comment;
	size_t offset;
} KEYWORDS[] = {
	{"BEAMCOL", "[pixel] column of the beam, from 0", offsetof(struct xpcs_geometry, center_x)},
	{"BEAMROW", "[pixel] row of the beam, from 0", offsetof(struct xpcs_geometry, center_y)},
	{"DETDISTM", "[m] from sample to detector", offsetof(struct xpcs_geometry, distance_m)},
	{"PIXSIZEM", "[m] side of a pixel", offsetof(struct xpcs_geometry, pixel_m)},
	{"BEAMKEV", "[keV] energy of the photons", offsetof(struct xpcs_geometry, energy_kev)},
};

static double *
field_of(struct xpcs_geometry *geometry, size_t keyword)
{
	return (double *)(void *)((char *)geometry + KEYWORDS[keyword].offset);
}

bool
xpcs_is_plane(const char *path)
{
	struct image_file file;
	struct error ignored;

	if (!image_is_named(path))
		return false;
	const bool several =
		image_open(&file, path, NULL, &ignored) == 0 && image_page_count(&file) > 1;
	image_close(&file);
	return !several;
}

static int
read_geometry(struct xpcs_geometry *geometry, const struct image_file *file, struct error *err)
{
	if (file->set == NULL) {
		for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
			*field_of(geometry, i) = image_header_number(file, KEYWORDS[i].name);
		return 0;
	}
	const hid_t h5 = hdf5_open(file->path, err);
	if (h5 < 0)
		return -1;
	*geometry = xpcs_geometry_read(h5);
	H5Fclose(h5);
	return 0;
}

static int
take_values(struct xpcs_plane *plane, const struct image_file *file, const char *path, bool is_mask,
            struct error *err)
{
	const size_t pixels = (size_t)file->rows * file->cols;
	const bool is_pixel_mask = io_has_ending(file->set, "/pixel_mask");

	if (is_pixel_mask && !is_mask && strcmp(path, file->path) == 0)
		return error_set(err, "%s: holds no single image; xpcs-mean makes one from frames",
		                 path);
	double *values = read_geometry(&plane->geometry, file, err) < 0
	                         ? NULL
	                         : image_read_values(file, err);
	plane->rows = file->rows;
	plane->cols = file->cols;
	plane->values = values == NULL ? NULL : memory_zeros(pixels, sizeof *plane->values, err);
	for (size_t p = 0; plane->values != NULL && p < pixels; p++)
		plane->values[p] = !is_mask        ? (float)values[p]
		                   : is_pixel_mask ? (float)(fmod(values[p], XPCS_MASK_TAGS) == 0)
		                                   : (float)(values[p] != 0 && !isnan(values[p]));
	free(values);
	return plane->values == NULL ? -1 : 0;
}

static int
read_plane(struct xpcs_plane *plane, const char *path, bool is_mask, struct error *err)
{
	struct image_file file;

	*plane = (struct xpcs_plane){.geometry = XPCS_GEOMETRY_UNKNOWN};
	const int status = image_open(&file, path, is_mask ? MASKS : IMAGES, err) < 0
	                           ? -1
	                           : take_values(plane, &file, path, is_mask, err);
	image_close(&file);
	return status;
}

int
xpcs_plane_read(struct xpcs_plane *plane, const char *path, struct error *err)
{
	return read_plane(plane, path, false, err);
}

int
xpcs_mask_read(struct xpcs_plane *mask, const char *path, struct error *err)
{
	return read_plane(mask, path, true, err);
}

static int
write_geometry(const void *geometry, int64_t file, struct error *err)
{
	return xpcs_geometry_write(geometry, file, err);
}

static int
write_table(const struct xpcs_plane *plane, const char *path, struct error *err)
{
	struct result *table = result_open(path, "row col mean", err);
	int status = table == NULL ? -1 : 0;

	for (uint32_t p = 0; status == 0 && p < plane->rows * plane->cols; p++) {
		result_int(table, p / plane->cols);
		result_int(table, p % plane->cols);
		result_float(table, plane->values[p]);
		status = result_end_row(table, err);
	}
	return result_close(table, status, err);
}

int
xpcs_plane_write(const struct xpcs_plane *plane, const char *path, struct error *err)
{
	struct xpcs_geometry geometry = plane->geometry;
	struct image_keyword keywords[COUNT_OF(KEYWORDS)];

	for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
		keywords[i] = (struct image_keyword){KEYWORDS[i].name, KEYWORDS[i].comment,
		                                     *field_of(&geometry, i)};
	const struct image_content image = {
		plane->values, plane->rows,        plane->cols, "XPCS detector image",
		keywords,      COUNT_OF(keywords), OWN_IMAGE,   write_geometry,
		&geometry};
	const int written = image_write(path, &image, err);
	if (written != 0)
		return written < 0 ? -1 : 0;
	if (io_has_ending(path, ".png"))
		return error_misuse(err, "%s: write FITS or HDF5, and draw that with kv-plot",
		                    path);
	return write_table(plane, path, err);
}
