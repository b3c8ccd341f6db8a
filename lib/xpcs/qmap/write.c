/* Writing q-maps in the current APS layout.  See xpcs-qmap(5). */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "xpcs/qmap/qmap.h"

_Static_assert(sizeof(struct xpcs_placement) == sizeof(double[3][3]), "and so are its vectors");

enum { PATH_BYTES = 256, DEFLATE_LEVEL = 4 };

/* The layout's own version, which readers may show but do not act on. */
static const char LAYOUT_VERSION[] = "sluice-qmap 2";

static const struct xpcs_axis USUAL_AXES[] = {{"q", "Å⁻¹"}, {"phi", "deg"}};

struct place {
	hid_t file;
	const char *group;
	char path[PATH_BYTES];
};

/* The path of a member of the group; it lasts until the next call. */
static const char *
member(struct place *place, const char *prefix, const char *name)
{
	snprintf(place->path, sizeof place->path, "%s/%s%s", place->group, prefix, name);
	return place->path;
}

static int
write_image(const struct xpcs_qmap *qmap, hid_t file, const char *name, hid_t stored, hid_t given,
            const void *values, struct error *err)
{
	const hsize_t sizes[] = {qmap->rows, qmap->cols};
	const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);

	H5Pset_chunk(creation, 2, sizes);
	H5Pset_deflate(creation, DEFLATE_LEVEL);
	const hid_t set = hdf5_create_set(file, name, stored, 2, sizes, creation, err);
	H5Pclose(creation);
	if (set < 0)
		return -1;
	int status = 0;
	if (H5Dwrite(set, given, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
		status = hdf5_fail(file, name, "cannot be written", err);
	if (H5Dclose(set) < 0 && status == 0)
		status = hdf5_fail(file, name, "cannot be written", err);
	return status;
}

/* In the type that h5py takes for booleans. */
static int
write_mask(const struct xpcs_qmap *qmap, struct place *place, struct error *err)
{
	const hid_t boolean = H5Tenum_create(H5T_NATIVE_INT8);

	H5Tenum_insert(boolean, "FALSE", &(int8_t){0});
	H5Tenum_insert(boolean, "TRUE", &(int8_t){1});
	const int status = write_image(qmap, place->file, member(place, "", "mask"), boolean,
	                               boolean, qmap->mask, err);
	H5Tclose(boolean);
	return status;
}

static int
write_means(const struct xpcs_partition *partition, struct place *place, const char *prefix,
            struct error *err)
{
	double(*rows)[4] = memory_zeros(partition->bin_count, sizeof *rows, err);

	if (rows == NULL)
		return -1;
	for (size_t b = 0; b < partition->bin_count; b++) {
		const struct xpcs_bin *bin = &partition->bins[b];

		memcpy(rows[b], (double[]){bin->q, bin->phi, bin->along[0], bin->along[1]},
		       sizeof *rows);
	}
	const int status =
		hdf5_write(place->file, member(place, prefix, "bin_means"), H5T_NATIVE_DOUBLE, 2,
	                   (hsize_t[]){partition->bin_count, 4}, rows, err);
	free(rows);
	return status;
}

static int
write_partition(const struct xpcs_qmap *qmap, const struct xpcs_partition *partition,
                struct place *place, const char *prefix, struct error *err)
{
	const int64_t grid[] = {partition->q_count, partition->phi_count};
	const struct {
		const char *name;
		hid_t type;
		hsize_t count;
		const void *values;
	} lists[] = {
		{"num_pts", H5T_NATIVE_INT64, 2, grid},
		{"v_list_dim0", H5T_NATIVE_DOUBLE, partition->q_count, partition->q_centers},
		{"v_list_dim1", H5T_NATIVE_DOUBLE, partition->phi_count, partition->phi_centers},
		{"index_mapping", H5T_NATIVE_UINT32, partition->bin_count, partition->grid_index}};
	const hid_t narrowest = partition->bin_count <= UINT8_MAX    ? H5T_STD_U8LE
	                        : partition->bin_count <= UINT16_MAX ? H5T_STD_U16LE
	                                                             : H5T_STD_U32LE;

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (hdf5_write(place->file, member(place, prefix, lists[i].name), lists[i].type, 1,
		               &lists[i].count, lists[i].values, err) < 0)
			return -1;
	if (partition->has_means && write_means(partition, place, prefix, err) < 0)
		return -1;
	return write_image(qmap, place->file, member(place, prefix, "roi_map"), narrowest,
	                   H5T_NATIVE_UINT32, partition->labels, err);
}

static int
write_geometry(const struct xpcs_qmap *qmap, struct place *place, struct error *err)
{
	const struct xpcs_geometry *geometry = &qmap->geometry;
	const bool placed = xpcs_is_placed(&qmap->placement);
	/* For viewers, which know no tilt: to the middle of the detector. */
	const double distance_m =
		placed ? xpcs_vector_length(xpcs_pixel_position(&qmap->placement, qmap->cols / 2.0,
	                                                        qmap->rows / 2.0))
		       : geometry->distance_m;
	const struct {
		const char *name;
		double value;
		bool is_wanted;
	} fields[] = {{"beam_center_x", geometry->center_x, true},
	              {"beam_center_y", geometry->center_y, true},
	              {"detector_distance", distance_m, true},
	              {"pixel_size", geometry->pixel_m, true},
	              {"energy", geometry->energy_kev, true},
	              {"incidence_angle", qmap->surface.incidence, qmap->surface.is_grazed},
	              {"surface_normal_phi", qmap->surface.normal_phi, qmap->surface.is_grazed}};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (fields[i].is_wanted &&
		    hdf5_write_number(place->file, member(place, "", fields[i].name),
		                      fields[i].value, err) < 0)
			return -1;
	return placed ? hdf5_write(place->file, member(place, "", "detector_vectors"),
	                           H5T_NATIVE_DOUBLE, 2, (hsize_t[]){3, 3}, &qmap->placement, err)
	              : 0;
}

static int
write_axes(const struct xpcs_qmap *qmap, struct place *place, struct error *err)
{
	const struct xpcs_axis *axes = qmap->axes[0].name[0] != '\0' ? qmap->axes : USUAL_AXES;
	const char *const names[] = {axes[0].name, axes[1].name};
	const char *const units[] = {axes[0].unit, axes[1].unit};

	if (hdf5_write_texts(place->file, member(place, "", "map_names"), names, 2, err) < 0)
		return -1;
	return hdf5_write_texts(place->file, member(place, "", "map_units"), units, 2, err);
}

static uint64_t
hash_partition(uint64_t hash, const struct xpcs_partition *partition, size_t pixels)
{
	hash = hash_bytes(hash, partition->labels, pixels * sizeof(uint32_t));
	hash = hash_bytes(hash, partition->grid_index, partition->bin_count * sizeof(uint32_t));
	hash = hash_bytes(hash, partition->q_centers, partition->q_count * sizeof(double));
	return hash_bytes(hash, partition->phi_centers, partition->phi_count * sizeof(double));
}

/* Viewers cache maps by this attribute, so it covers all that they show. */
static int
write_hash(const struct xpcs_qmap *qmap, hid_t file, const char *group, struct error *err)
{
	const size_t pixels = (size_t)qmap->rows * qmap->cols;
	uint64_t hash = hash_bytes(hash_int(0, qmap->rows), qmap->mask, pixels);
	char text[17];

	hash = hash_bytes(hash, &qmap->geometry, sizeof qmap->geometry);
	hash = hash_partition(hash_partition(hash, &qmap->dynamic, pixels), &qmap->fine, pixels);
	snprintf(text, sizeof text, "%016" PRIx64, hash);
	return hdf5_label(file, group, "hash", text, err);
}

int
xpcs_qmap_write(const struct xpcs_qmap *qmap, hid_t file, const char *group, struct error *err)
{
	struct place place = {.file = file, .group = group};

	if (write_mask(qmap, &place, err) < 0 ||
	    write_partition(qmap, &qmap->dynamic, &place, "dynamic_", err) < 0 ||
	    write_partition(qmap, &qmap->fine, &place, "static_", err) < 0 ||
	    write_geometry(qmap, &place, err) < 0 || write_axes(qmap, &place, err) < 0 ||
	    write_hash(qmap, file, group, err) < 0)
		return -1;
	return hdf5_label(file, group, "version", LAYOUT_VERSION, err);
}

int
xpcs_qmap_save(const struct xpcs_qmap *qmap, const char *command, struct output *out,
               struct error *err)
{
	const hid_t file = hdf5_create(out, err);
	int status = file < 0 ? -1 : xpcs_qmap_write(qmap, file, "/qmap", err);

	if (status == 0 && command != NULL)
		status = hdf5_label(file, "/qmap", "command", command, err);
	return hdf5_close(file, status, err);
}
