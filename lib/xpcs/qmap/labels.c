/* A plain image of labels as a q-map. */
#include <stdlib.h>

#include "base/report.h"
#include "xpcs/plane/plane.h"
#include "xpcs/qmap/coordinates.h"
#include "xpcs/qmap/cut.h"
#include "xpcs/qmap/means.h"

/* NaN and values below 0, which mark a detector's gaps, count as 0. */
static int
fill(struct xpcs_partition *partition, const struct xpcs_plane *plane, const char *path,
     struct error *err)
{
	const size_t pixels = (size_t)plane->rows * plane->cols;
	float highest = 0;

	for (size_t p = 0; p < pixels; p++) {
		const float value = plane->values[p];

		if (value > XPCS_BINS_MAX || value > floorf(value))
			return error_set(
				err,
				"%s: row %zu, column %zu: %g is not a label, which is a whole "
				"number of at most %d; make a q-map with xpcs-qmap",
				path, p / plane->cols, p % plane->cols, value, XPCS_BINS_MAX);
		highest = fmaxf(highest, value);
	}
	if (highest == 0)
		return error_set(err, "%s: puts no pixel in a bin", path);
	if (xpcs_partition_start(partition, pixels, (uint32_t)highest, 1, err) < 0)
		return -1;
	for (size_t p = 0; p < pixels; p++)
		partition->labels[p] = (uint32_t)fmaxf(plane->values[p], 0);
	partition->bin_count = partition->q_count;
	partition->phi_centers[0] = NAN;
	for (uint32_t b = 0; b < partition->bin_count; b++) {
		partition->grid_index[b] = b;
		partition->q_centers[b] = NAN;
		partition->bins[b] = (struct xpcs_bin){NAN, NAN, {NAN, NAN}};
	}
	return 0;
}

int
xpcs_qmap_read_labels(struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	struct xpcs_plane plane;

	if (xpcs_plane_read(&plane, path, err) < 0)
		return -1;
	const bool failed =
		xpcs_qmap_start(qmap, plane.rows, plane.cols, plane.geometry, err) < 0 ||
		fill(&qmap->dynamic, &plane, path, err) < 0 ||
		fill(&qmap->fine, &plane, path, err) < 0;
	free(plane.values);
	if (failed)
		return -1;
	for (size_t p = 0; p < (size_t)qmap->rows * qmap->cols; p++)
		qmap->mask[p] = qmap->dynamic.labels[p] != 0;
	report_note("%s: is taken as an image of labels, up to %u", path, qmap->dynamic.bin_count);
	return xpcs_can_locate(qmap) ? xpcs_qmap_take_means(qmap, 1, err) : 0;
}
