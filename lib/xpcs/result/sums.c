/* Writing G2, IP and IF as they are before the division: by group, and by pixel. */
#include <stdlib.h>

#include "xpcs/result/writer.h"

void
xpcs_writer_sums(struct xpcs_writer *writer)
{
	const struct bin_sums *sums = writer->contents->sums;
	const struct xpcs_run *run = writer->contents->run;
	const size_t lags = sums->plan->lag_count, count = sums->layout->group_count;
	double *moments = xpcs_writer_blanks(writer, lags * count * 3),
	       *groups = xpcs_writer_blanks(writer, count * 3),
	       *pairs = xpcs_writer_blanks(writer, lags * 2);

	for (size_t i = 0; writer->status == 0 && i < count; i++) {
		const struct xpcs_group *group = &sums->layout->groups[i];

		memcpy(groups + 3 * i,
		       (double[]){group->qbin, group->sbin, xpcs_bin_sums_pixels(sums, i)},
		       3 * sizeof *groups);
		for (size_t lag = 0; lag < lags; lag++) {
			const struct tau_moments *sum = &sums->lags[i * lags + lag];

			memcpy(moments + 3 * (lag * count + i),
			       (double[]){sum->g2 * run->scale * run->scale, sum->past * run->scale,
			                  sum->future * run->scale},
			       3 * sizeof *moments);
		}
	}
	for (size_t lag = 0; writer->status == 0 && lag < lags; lag++) {
		pairs[2 * lag] = sums->plan->lags[lag].pairs;
		pairs[2 * lag + 1] =
			run->real ? NAN
				  : ldexp((double)run->average, (int)sums->plan->lags[lag].level);
	}
	xpcs_writer_reals(writer, XPCS_RESULT_MOMENTS, SHAPE(lags, count, 3), moments);
	xpcs_writer_array(writer, XPCS_RESULT_GROUPS, H5T_NATIVE_DOUBLE, SHAPE(count, 3), groups);
	xpcs_writer_array(writer, XPCS_RESULT_PAIRS, H5T_NATIVE_DOUBLE, SHAPE(lags, 2), pairs);
	free(moments);
	free(groups);
	free(pairs);
}

/* Each image is compressed, since with few photons it is mostly zeros. */
void
xpcs_writer_per_pixel(struct xpcs_writer *writer, size_t kept)
{
	const struct xpcs_products *products = writer->products;
	const char *name = writer->places->per_pixel;
	const size_t rows = products->rows, cols = products->cols;
	const hsize_t sizes[] = {kept, 3, rows, cols}, image[] = {1, 1, rows, cols},
		      one_lag[] = {1, 3, rows, cols};
	hsize_t start[4] = {0};

	if (writer->status < 0)
		return;
	const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
	H5Pset_chunk(creation, 4, image);
	H5Pset_deflate(creation, 1);
	const hid_t set = hdf5_create_set(writer->file, name, H5T_NATIVE_FLOAT, 4, sizes, creation,
	                                  writer->err);
	H5Pclose(creation);
	if (set < 0) {
		writer->status = -1;
		return;
	}
	const hid_t place = H5Dget_space(set), memory = H5Screate_simple(4, one_lag, NULL);
	herr_t status = 0;
	for (size_t lag = 0; status >= 0 && lag < products->lag_count; lag++) {
		if (!xpcs_writer_keeps_lag(writer, lag))
			continue;
		H5Sselect_hyperslab(place, H5S_SELECT_SET, start, NULL, one_lag, NULL);
		status = H5Dwrite(set, H5T_NATIVE_FLOAT, memory, place, H5P_DEFAULT,
		                  writer->contents->per_pixel + lag * 3 * rows * cols);
		start[0]++;
	}
	H5Sclose(memory);
	H5Sclose(place);
	if (H5Dclose(set) < 0 || status < 0)
		writer->status = hdf5_fail(writer->file, name, "cannot be written", writer->err);
}
