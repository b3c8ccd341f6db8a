#include "sky/map/bins.h"

#include <stdlib.h>

static const double COVERED_SHARE_MIN = 0.75;

void
sky_bins_add(struct kv_batch *batch, const float *values, int64_t x, int64_t y, int64_t side)
{
	for (int64_t y0 = 0; y0 < SKY_BLOCK; y0 += side) {
		double sums[SKY_BLOCK] = {0}, counts[SKY_BLOCK] = {0};

		for (const float *row = values + y0 * SKY_BLOCK;
		     row < values + (y0 + side) * SKY_BLOCK; row += SKY_BLOCK) {
			for (int i = 0; i < SKY_BLOCK; i++) {
				sums[i] += isnan(row[i]) ? 0 : row[i];
				counts[i] += isnan(row[i]) ? 0 : 1;
			}
		}
		for (int64_t x0 = 0; x0 < SKY_BLOCK; x0 += side) {
			double sum = 0, count = 0;

			for (int64_t i = x0; i < x0 + side; i++) {
				sum += sums[i];
				count += counts[i];
			}
			if (count < COVERED_SHARE_MIN * (double)(side * side))
				continue;
			kv_add_int(batch, (x + x0) / side);
			kv_add_int(batch, (y + y0) / side);
			kv_add_real(batch, sum / count);
		}
	}
}

int
sky_binned_add(struct sky_binned *images, const struct sky_job *job, const struct kv_header *header,
               const struct kv_record *record, struct error *err)
{
	struct kv_batch batch = {0};

	if (record->key > (uint64_t)job->images ||
	    strcmp(kv_table_at(header, record->table)->name, SKY_BINS_TABLE) != 0)
		return error_set(err, "holds bins of an image that is not in the plan");
	struct sky_binned *image = &images[record->key - 1];
	int status = kv_decode(&batch, header, record, err);
	for (size_t row = 0; status == 0 && row < batch.rows; row++) {
		const int64_t x = kv_ints(&batch, 0)[row], y = kv_ints(&batch, 1)[row];
		const struct sky_bin bin = {(int32_t)x, (int32_t)y, kv_floats(&batch, 2)[row]};

		if (int_min(x, y) < 0 || int_max(x, y) >= SKY_GRID_SIDE_MAX) {
			status = error_set(err, "holds a bin outside the grid");
		} else if (isfinite(bin.value)) {
			buffer_append(&image->bins, &bin, sizeof bin);
			image->box = sky_box_join(image->box, (struct sky_box){x, y, x + 1, y + 1});
		}
	}
	kv_batch_free(&batch);
	return status < 0 ? -1 : buffer_check(&image->bins, err);
}

static int
compare_bins(const void *left, const void *right)
{
	const struct sky_bin *a = left, *b = right;

	return a->y != b->y ? a->y - b->y : a->x - b->x;
}

void
sky_binned_order(struct sky_binned *image)
{
	if (image->bins.size > 0)
		qsort(image->bins.data, BUFFER_COUNT(&image->bins, struct sky_bin),
		      sizeof(struct sky_bin), compare_bins);
}

void
sky_binned_subtract(const struct sky_binned *a, const struct sky_binned *b,
                    struct buffer *differences)
{
	const struct sky_bin *left = BUFFER_ITEMS(&a->bins, struct sky_bin);
	const struct sky_bin *right = BUFFER_ITEMS(&b->bins, struct sky_bin);

	differences->size = 0;
	for (size_t i = 0, j = 0; i < BUFFER_COUNT(&a->bins, struct sky_bin) &&
	                          j < BUFFER_COUNT(&b->bins, struct sky_bin);) {
		const int order = compare_bins(&left[i], &right[j]);

		if (order == 0)
			buffer_append(differences,
			              &(struct sky_bin){left[i].x, left[i].y,
			                                left[i].value - right[j].value},
			              sizeof(struct sky_bin));
		i += order <= 0;
		j += order >= 0;
	}
}
