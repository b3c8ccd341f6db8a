#include "xpcs/qmap/qmap.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "table/result.h"
#include "xpcs/layout.h"
#include "xpcs/qmap/coordinates.h"

/* The column for an axis, or "" for q and phi. */
static const char *
column_of(const struct xpcs_qmap *qmap, size_t axis)
{
	const char *name = xpcs_axis_column(xpcs_axis_coordinate(qmap, axis), axis);

	return name != NULL ? name : "";
}

int
xpcs_qmap_list(const struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	const struct xpcs_partition *dynamic = &qmap->dynamic;
	int64_t *pixels = memory_zeros(dynamic->bin_count + 1, sizeof *pixels, err);

	if (pixels == NULL)
		return -1;
	for (size_t p = 0; p < (size_t)qmap->rows * qmap->cols; p++)
		pixels[dynamic->labels[p]] += qmap->fine.labels[p] != 0;
	const char *more[] = {column_of(qmap, 0), column_of(qmap, 1)};
	char columns[64];
	snprintf(columns, sizeof columns, "qbin q phi pixels%s%s%s%s", *more[0] ? " " : "", more[0],
	         *more[1] ? " " : "", more[1]);
	struct result *table = result_open(path, columns, err);
	int status = table == NULL ? -1 : 0;
	for (uint32_t label = 1; status == 0 && label <= dynamic->bin_count; label++) {
		result_int(table, label);
		result_double(table, dynamic->bins[label - 1].q);
		result_double(table, dynamic->bins[label - 1].phi);
		result_int(table, pixels[label]);
		for (size_t axis = 0; axis < COUNT_OF(more); axis++)
			if (more[axis][0] != '\0')
				result_double(table, dynamic->bins[label - 1].along[axis]);
		status = result_end_row(table, err);
	}
	free(pixels);
	return result_close(table, status, err);
}

static void
transpose(const struct xpcs_qmap *qmap, void *image, size_t item_size, char *scratch)
{
	const size_t rows = qmap->rows, cols = qmap->cols;

	memcpy(scratch, image, rows * cols * item_size);
	for (size_t p = 0; p < rows * cols; p++)
		memcpy((char *)image + (p % cols * rows + p / cols) * item_size,
		       scratch + p * item_size, item_size);
}

int
xpcs_qmap_transpose(struct xpcs_qmap *qmap, struct error *err)
{
	const uint32_t rows = qmap->rows;
	char *scratch = memory_zeros((size_t)rows * qmap->cols, sizeof(uint32_t), err);

	if (scratch == NULL)
		return -1;
	transpose(qmap, qmap->mask, sizeof *qmap->mask, scratch);
	transpose(qmap, qmap->dynamic.labels, sizeof *qmap->dynamic.labels, scratch);
	transpose(qmap, qmap->fine.labels, sizeof *qmap->fine.labels, scratch);
	qmap->rows = qmap->cols;
	qmap->cols = rows;
	free(scratch);
	return 0;
}

static void
free_partition(struct xpcs_partition *partition)
{
	free(partition->labels);
	free(partition->bins);
	free(partition->q_centers);
	free(partition->phi_centers);
	free(partition->grid_index);
}

void
xpcs_qmap_free(struct xpcs_qmap *qmap)
{
	free(qmap->mask);
	free_partition(&qmap->dynamic);
	free_partition(&qmap->fine);
	*qmap = (struct xpcs_qmap){0};
}
