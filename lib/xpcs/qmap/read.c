/* Reading q-maps.  xpcs-qmap(5) describes the layouts. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/plane/plane.h"
#include "xpcs/qmap/cut.h"
#include "xpcs/qmap/geometry_file.h"
#include "xpcs/qmap/means.h"

/* A q that is off by this share puts a diffusion constant off by twice as much. */
static const double Q_ERROR_MAX = 0.05;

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

/* Whether the axes are at right angles, and so give q by Pythagoras. */
static bool
are_components(enum xpcs_coordinate first, enum xpcs_coordinate second)
{
	const unsigned pair = 1U << first | 1U << second;

	return pair == (1U << XPCS_QX | 1U << XPCS_QY) || pair == (1U << XPCS_QR | 1U << XPCS_QZ) ||
	       pair == (1U << XPCS_QY | 1U << XPCS_QZ);
}

/* So far q and phi hold the centres along the axes, which may be others, such as x and y. */
static void
convert_centers(struct xpcs_partition *partition, enum xpcs_coordinate first,
                enum xpcs_coordinate second)
{
	for (struct xpcs_bin *bin = partition->bins; bin < partition->bins + partition->bin_count;
	     bin++) {
		double at[XPCS_COORDINATES + 1] = {NAN, NAN, NAN, NAN};

		at[first] = bin->along[0] = bin->q;
		at[second] = bin->along[1] = bin->phi;
		if (are_components(first, second)) {
			at[XPCS_Q] = hypot(bin->q, bin->phi);
			at[XPCS_PHI] = atan2(at[XPCS_QY], at[XPCS_QX]) * (180 / M_PI);
		}
		bin->q = at[XPCS_Q];
		bin->phi = at[XPCS_PHI];
	}
}

static int
read_means(struct xpcs_partition *partition, hid_t group, const char *name, struct error *err)
{
	struct hdf5_shape shape;

	if (!hdf5_has(group, name))
		return 0;
	double(*means)[4] =
		hdf5_read(group, name, H5T_NATIVE_DOUBLE, (size_t)4 * XPCS_BINS_MAX, &shape, err);
	if (means == NULL)
		return -1;
	partition->has_means =
		shape.rank == 2 && shape.sizes[0] == partition->bin_count && shape.sizes[1] == 4;
	for (size_t b = 0; partition->has_means && b < partition->bin_count; b++)
		partition->bins[b] =
			(struct xpcs_bin){means[b][0], means[b][1], {means[b][2], means[b][3]}};
	free(means);
	return partition->has_means ? 0
	                            : hdf5_fail(group, name, "is not 4 values for each label", err);
}

static int
read_coordinates(struct xpcs_qmap *qmap, hid_t group, const char *path, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(qmap->axes); i++) {
		read_word(group, "map_names", i, qmap->axes[i].name);
		read_word(group, "map_units", i, qmap->axes[i].unit);
	}
	const enum xpcs_coordinate first = xpcs_axis_coordinate(qmap, 0),
				   second = xpcs_axis_coordinate(qmap, 1);
	const double incidence = hdf5_number(group, "incidence_angle");

	if (isfinite(incidence))
		qmap->surface = (struct xpcs_surface){true, incidence,
		                                      hdf5_number(group, "surface_normal_phi")};
	convert_centers(&qmap->dynamic, first, second);
	convert_centers(&qmap->fine, first, second);
	if (read_means(&qmap->dynamic, group, "dynamic_bin_means", err) < 0 ||
	    read_means(&qmap->fine, group, "static_bin_means", err) < 0)
		return -1;
	if (!qmap->dynamic.has_means && first != XPCS_Q && second != XPCS_Q)
		report_note("%s: the bins run along %s and %s, so their q is %s", path,
		            qmap->axes[0].name, qmap->axes[1].name,
		            are_components(first, second) ? "the hypotenuse of those" : "nan");
	return 0;
}

static int
read_group(struct xpcs_qmap *qmap, hid_t group, const struct layout *layout, const char *path,
           struct error *err)
{
	if (read_partition(qmap, &qmap->dynamic, group, &layout->dynamic, err) < 0 ||
	    read_partition(qmap, &qmap->fine, group, &layout->fine, err) < 0 ||
	    read_mask(qmap, group, err) < 0)
		return -1;
	return read_coordinates(qmap, group, path, err);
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

	if (layout == NULL) {
		struct error why;

		if (xpcs_qmap_read_labels(qmap, path, &why) == 0)
			return 0;
		return error_set(
			err,
			"%s: holds no q-map, neither /qmap/dynamic_roi_map nor "
			"/data/dynamicMap nor one image of labels; make one with xpcs-qmap",
			path);
	}
	qmap->geometry = xpcs_geometry_read(file);
	if (xpcs_placement_read(file, &qmap->placement, err) < 0)
		return -1;
	const hid_t group = H5Gopen2(file, layout->group, H5P_DEFAULT);
	const int status = read_group(qmap, group, layout, path, err);
	H5Gclose(group);
	return status;
}

int
xpcs_qmap_read_as_stored(struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	int status;

	*qmap = (struct xpcs_qmap){0};
	if (xpcs_is_plane(path)) {
		status = xpcs_qmap_read_labels(qmap, path, err);
	} else {
		const hid_t file = hdf5_open(path, err);

		if (file < 0)
			return -1;
		status = read_file(qmap, file, path, err);
		H5Fclose(file);
	}
	if (status >= 0)
		status = xpcs_qmap_find_spreads(qmap, err);
	if (status < 0)
		xpcs_qmap_free(qmap);
	return status;
}

int
xpcs_qmap_read(struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	if (xpcs_qmap_read_as_stored(qmap, path, err) < 0)
		return -1;
	const double worst = qmap->dynamic.has_means ? 0 : xpcs_qmap_worst_q(qmap);
	if (worst > Q_ERROR_MAX)
		report_warning("%s: a bin's q is %.0f%% off the mean over its pixels; "
		               "correct the map with xpcs-qmap --from MAP --mean-q -o NEW",
		               path, 100 * worst);
	return 0;
}
