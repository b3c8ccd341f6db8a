/* Reading q-maps.  xpcs-qmap(5) describes the layouts. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/qmap/geometry_file.h"
#include "xpcs/qmap/qmap.h"

/* The data sets of one partition.  Without `grid_index`, `q` and `phi` hold a value per label. */
struct names {
	const char *labels, *q, *phi, *grid_index;
};

struct layout {
	const char *group;
	struct names dynamic, fine;
};

#define GRIDDED(kind)                                                                              \
	{                                                                                          \
		kind "_roi_map", kind "_v_list_dim0", kind "_v_list_dim1", kind "_index_mapping"   \
	}

static const struct layout LAYOUTS[] = {
	{"/qmap", GRIDDED("dynamic"), GRIDDED("static")},
	{"/xpcs/qmap", GRIDDED("dynamic"), GRIDDED("static")},
	{"/data",
         {"dynamicMap", "dqval", "dphival", NULL},
         {"staticMap", "sqval", "sphival", NULL}},
	{"/xpcs", {"dqmap", "dqlist", "dphilist", NULL}, {"sqmap", "sqlist", "sphilist", NULL}},
};

/* The first image that is read sets the map's shape, and the others must have it. */
static void *
read_image(struct xpcs_qmap *qmap, hid_t group, const char *name, hid_t type, struct error *err)
{
	struct hdf5_shape shape;
	void *values = hdf5_read(group, name, type, XPCS_PIXELS_MAX, &shape, err);
	char what[128] = "is not an image of rows and columns";

	if (values == NULL)
		return NULL;
	if (shape.rank == 2 && shape.count > 0) {
		if (qmap->rows == 0) {
			qmap->rows = (uint32_t)shape.sizes[0];
			qmap->cols = (uint32_t)shape.sizes[1];
		}
		if (shape.sizes[0] == qmap->rows && shape.sizes[1] == qmap->cols)
			return values;
		snprintf(what, sizeof what, "is %llu x %llu, but the dynamic map is %u x %u",
		         (unsigned long long)shape.sizes[0], (unsigned long long)shape.sizes[1],
		         qmap->rows, qmap->cols);
	}
	free(values);
	hdf5_fail(group, name, what, err);
	return NULL;
}

/* A list of numbers; if the file lacks it, `absent` NaNs. */
static double *
read_list(hid_t group, const char *name, uint32_t absent, uint32_t *count, struct error *err)
{
	struct hdf5_shape shape = {.count = absent};
	const bool present = hdf5_has(group, name);
	double *values =
		present ? hdf5_read(group, name, H5T_NATIVE_DOUBLE, XPCS_BINS_MAX, &shape, err)
			: memory_zeros(absent, sizeof *values, err);

	for (size_t i = 0; !present && values != NULL && i < absent; i++)
		values[i] = NAN;
	*count = (uint32_t)shape.count;
	return values;
}

static int
read_grid_index(struct xpcs_partition *partition, hid_t group, const char *name, struct error *err)
{
	struct hdf5_shape shape = {.count = partition->bin_count};

	if (hdf5_has(group, name)) {
		partition->grid_index =
			hdf5_read(group, name, H5T_NATIVE_UINT32, XPCS_BINS_MAX, &shape, err);
	} else if ((uint64_t)partition->q_count * partition->phi_count != shape.count) {
		return hdf5_fail(group, name, "is missing, so the q of each bin is unknown", err);
	} else {
		partition->grid_index = memory_zeros(shape.count, sizeof(uint32_t), err);
		for (uint32_t b = 0; partition->grid_index != NULL && b < shape.count; b++)
			partition->grid_index[b] = b;
	}
	if (partition->grid_index == NULL)
		return -1;
	if (shape.count < partition->bin_count)
		return hdf5_fail(group, name, "has fewer entries than the map has labels", err);
	partition->bin_count = (uint32_t)shape.count;
	return 0;
}

static int
bins_from_grid(struct xpcs_partition *partition, hid_t group, const char *name, struct error *err)
{
	if (read_grid_index(partition, group, name, err) < 0)
		return -1;
	partition->bins = memory_zeros(partition->bin_count, sizeof *partition->bins, err);
	if (partition->bins == NULL)
		return -1;
	for (size_t b = 0; b < partition->bin_count; b++) {
		const uint32_t cell = partition->grid_index[b];

		if (cell >= (uint64_t)partition->q_count * partition->phi_count)
			return hdf5_fail(group, name, "points outside the lists of q and phi", err);
		partition->bins[b] =
			(struct xpcs_bin){partition->q_centers[cell / partition->phi_count],
		                          partition->phi_centers[cell % partition->phi_count]};
	}
	return 0;
}

/* NaN comes last, and equals itself. */
static int
compare_centers(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* Sort the values, drop repeats and return how many are left. */
static uint32_t
keep_distinct(double *values, uint32_t count)
{
	uint32_t kept = 0;

	qsort(values, count, sizeof *values, compare_centers);
	for (uint32_t i = 0; i < count; i++)
		if (kept == 0 || compare_centers(&values[kept - 1], &values[i]) != 0)
			values[kept++] = values[i];
	return kept;
}

static uint32_t
place_of(double value, const double *values, uint32_t count)
{
	const double *found = bsearch(&value, values, count, sizeof value, compare_centers);

	return (uint32_t)(found - values);
}

/* The centres come as one q and one phi per label; turn them into a grid. */
static int
bins_from_lists(struct xpcs_partition *partition, hid_t group, const char *name, struct error *err)
{
	const uint32_t count = partition->q_count;

	if (count < partition->bin_count)
		return hdf5_fail(group, name, "has fewer entries than the map has labels", err);
	if (partition->phi_count != count && partition->phi_count != 1)
		return hdf5_fail(group, name, "is not as long as the list of phi", err);
	partition->bin_count = count;
	partition->bins = memory_zeros(count, sizeof *partition->bins, err);
	partition->grid_index = memory_zeros(count, sizeof *partition->grid_index, err);
	if (partition->bins == NULL || partition->grid_index == NULL)
		return -1;
	for (uint32_t b = 0; b < count; b++) {
		partition->bins[b] = (struct xpcs_bin){
			partition->q_centers[b], partition->phi_centers[b % partition->phi_count]};
		partition->grid_index[b] = b;
	}
	const uint32_t phi_count = keep_distinct(partition->phi_centers, partition->phi_count);
	partition->phi_count = phi_count;
	if (phi_count == 1)
		return 0;
	partition->q_count = keep_distinct(partition->q_centers, count);
	if ((uint64_t)partition->q_count * phi_count > UINT32_MAX)
		return hdf5_fail(group, name, "has too many different values", err);
	for (uint32_t b = 0; b < count; b++)
		partition->grid_index[b] =
			place_of(partition->bins[b].q, partition->q_centers, partition->q_count) *
				phi_count +
			place_of(partition->bins[b].phi, partition->phi_centers, phi_count);
	return 0;
}

static int
read_partition(struct xpcs_qmap *qmap, struct xpcs_partition *partition, hid_t group,
               const struct names *names, struct error *err)
{
	uint32_t *labels = read_image(qmap, group, names->labels, H5T_NATIVE_UINT32, err);
	uint32_t highest = 0;

	if (labels == NULL)
		return -1;
	partition->labels = labels;
	for (size_t p = 0; p < (size_t)qmap->rows * qmap->cols; p++)
		highest = labels[p] > highest ? labels[p] : highest;
	if (highest == 0)
		return hdf5_fail(group, names->labels, "puts no pixel in a bin", err);
	if (highest > XPCS_BINS_MAX)
		return hdf5_fail(group, names->labels, "has a label above 1048576", err);
	partition->bin_count = highest;
	partition->q_centers = read_list(group, names->q, highest, &partition->q_count, err);
	if (partition->q_centers == NULL)
		return -1;
	partition->phi_centers = read_list(group, names->phi, 1, &partition->phi_count, err);
	if (partition->phi_centers == NULL)
		return -1;
	return names->grid_index != NULL ? bins_from_grid(partition, group, names->grid_index, err)
	                                 : bins_from_lists(partition, group, names->q, err);
}

static int
read_mask(struct xpcs_qmap *qmap, hid_t group, struct error *err)
{
	const size_t pixels = (size_t)qmap->rows * qmap->cols;
	const bool present = hdf5_has(group, "mask");

	qmap->mask = present ? read_image(qmap, group, "mask", H5T_NATIVE_UINT8, err)
	                     : memory_zeros(pixels, 1, err);
	if (qmap->mask == NULL)
		return -1;
	for (size_t p = 0; p < pixels; p++) {
		qmap->mask[p] = !present || qmap->mask[p] != 0;
		qmap->dynamic.labels[p] *= qmap->mask[p];
		qmap->fine.labels[p] *= qmap->mask[p];
	}
	return 0;
}

static void
read_word(hid_t group, const char *name, size_t index, char *word)
{
	struct buffer text = {0};

	if (hdf5_text(group, name, NULL, index, &text) && text.size < XPCS_AXIS_TEXT_MAX)
		memcpy(word, buffer_string(&text), text.size);
	buffer_free(&text);
}

static void
forget_axis(struct xpcs_partition *partition, size_t axis)
{
	for (size_t b = 0; b < partition->bin_count; b++)
		*(axis == 0 ? &partition->bins[b].q : &partition->bins[b].phi) = NAN;
}

/* A map may be cut along other axes, such as x and y, which must not pass for q and phi. */
static void
read_axes(struct xpcs_qmap *qmap, hid_t group, const char *path)
{
	static const char *const usual[] = {"q", "phi"};

	for (size_t i = 0; i < COUNT_OF(usual); i++) {
		struct xpcs_axis *axis = &qmap->axes[i];

		read_word(group, "map_names", i, axis->name);
		read_word(group, "map_units", i, axis->unit);
		if (axis->name[0] == '\0' || strcmp(axis->name, usual[i]) == 0)
			continue;
		report_note("%s: the bins run along %s, so their %s is nan", path, axis->name,
		            usual[i]);
		forget_axis(&qmap->dynamic, i);
		forget_axis(&qmap->fine, i);
	}
}

static int
read_group(struct xpcs_qmap *qmap, hid_t group, const struct layout *layout, const char *path,
           struct error *err)
{
	if (read_partition(qmap, &qmap->dynamic, group, &layout->dynamic, err) < 0 ||
	    read_partition(qmap, &qmap->fine, group, &layout->fine, err) < 0 ||
	    read_mask(qmap, group, err) < 0)
		return -1;
	read_axes(qmap, group, path);
	return 0;
}

static const struct layout *
find_layout(hid_t file)
{
	for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
		char name[64];

		snprintf(name, sizeof name, "%s/%s", LAYOUTS[i].group, LAYOUTS[i].dynamic.labels);
		if (hdf5_has(file, name))
			return &LAYOUTS[i];
	}
	return NULL;
}

bool
xpcs_qmap_is_in(const char *path)
{
	struct error ignored;
	const hid_t file = hdf5_open(path, &ignored);

	if (file < 0)
		return false;
	const bool found = find_layout(file) != NULL;
	H5Fclose(file);
	return found;
}

static int
read_file(struct xpcs_qmap *qmap, hid_t file, const char *path, struct error *err)
{
	const struct layout *layout = find_layout(file);

	if (layout == NULL)
		return error_set(err,
		                 "%s: holds no q-map, neither /qmap/dynamic_roi_map nor "
		                 "/data/dynamicMap; make one with xpcs-qmap",
		                 path);
	const hid_t group = H5Gopen2(file, layout->group, H5P_DEFAULT);
	const int status = read_group(qmap, group, layout, path, err);
	H5Gclose(group);
	return status;
}

int
xpcs_qmap_read(struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	const hid_t file = hdf5_open(path, err);

	*qmap = (struct xpcs_qmap){0};
	if (file < 0)
		return -1;
	qmap->geometry = xpcs_geometry_read(file);
	const int status = read_file(qmap, file, path, err);
	H5Fclose(file);
	if (status < 0)
		xpcs_qmap_free(qmap);
	return status;
}
