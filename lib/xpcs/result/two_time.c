/* Writing two-time matrices, one at a time, and the curves that follow from them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/result/writer.h"

/* Matrices are stored in square tiles.  Those below the diagonal take no room, and read as 0. */
enum { TILE = 256 };

struct curves {
	double *g2, *g2_err, *variance; /* [lag][bin] */
	double *modes;                  /* [lag][bin][mode] */
	double *aged, *aged_err;        /* APS: [lag][age][bin].  NXxpcs: [lag][bin][age] */
};

/* `count` matrices in one array, or one on its own if that is 0. */
static hid_t
create_matrices(struct xpcs_writer *writer, const char *name, size_t count)
{
	const hsize_t frames = writer->products->frames, side = frames < TILE ? frames : TILE;
	const hsize_t sizes[] = {count, frames, frames}, tile[] = {1, side, side};
	const int skipped = count == 0;
	const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);

	H5Pset_chunk(creation, 3 - skipped, tile + skipped);
	const hid_t set = hdf5_create_set(writer->file, name, H5T_NATIVE_FLOAT, 3 - skipped,
	                                  sizes + skipped, creation, writer->err);
	H5Pclose(creation);
	if (set < 0)
		writer->status = -1;
	return set;
}

/* Up to TILE rows from `first`, and from the diagonal to the right edge. */
static herr_t
write_band(hid_t set, size_t index, const float *triangle, size_t frames, size_t first, float *band)
{
	const size_t width = frames - first, height = width < TILE ? width : TILE;
	const hsize_t start[] = {index, first, first}, count[] = {1, height, width};
	const hid_t place = H5Dget_space(set);
	const int skipped = 3 - H5Sget_simple_extent_ndims(place);

	for (size_t row = 0; row < height; row++) {
		memset(band + row * width, 0, row * sizeof *band);
		memcpy(band + row * width + row, triangle + xpcs_triangle_row(frames, first + row),
		       (width - row) * sizeof *band);
	}
	H5Sselect_hyperslab(place, H5S_SELECT_SET, start + skipped, NULL, count + skipped, NULL);
	/* With equal ranks, HDF5 maps tiles without visiting each element. */
	const hid_t memory = H5Screate_simple(3 - skipped, count + skipped, NULL);
	const herr_t status = H5Dwrite(set, H5T_NATIVE_FLOAT, memory, place, H5P_DEFAULT, band);
	H5Sclose(memory);
	H5Sclose(place);
	return status;
}

static void
write_matrix(struct xpcs_writer *writer, size_t index, const float *triangle, float *band)
{
	const size_t frames = writer->products->frames;
	const char *name = writer->places->two_time;
	char numbered[128];
	hid_t set;

	if (writer->layout == XPCS_LAYOUT_APS) {
		snprintf(numbered, sizeof numbered, "%s%05zu", name, index + 1);
		set = create_matrices(writer, numbered, 0);
	} else if (index == 0) {
		set = create_matrices(writer, name, writer->products->two_time_count);
	} else {
		set = H5Dopen2(writer->file, name, H5P_DEFAULT);
	}
	for (size_t first = 0; writer->status == 0 && first < frames; first += TILE)
		if (write_band(set, index, triangle, frames, first, band) < 0)
			writer->status =
				hdf5_fail(writer->file, name, "cannot be written", writer->err);
	if (set >= 0 && H5Dclose(set) < 0 && writer->status == 0)
		writer->status = hdf5_fail(writer->file, name, "cannot be written", writer->err);
}

static void
gather_curves(const struct xpcs_writer *writer, size_t index, const struct xpcs_two_time *bin,
              const struct curves *curves)
{
	const size_t frames = writer->products->frames, bins = writer->products->two_time_count;
	const size_t span = frames / XPCS_AGES;

	for (size_t lag = 0; lag < frames; lag++) {
		curves->g2[lag * bins + index] = bin->whole.g2[lag];
		curves->g2_err[lag * bins + index] = bin->whole.g2_err[lag];
		memcpy(curves->modes + (lag * bins + index) * XPCS_MODES, &bin->whole.modes[lag],
		       sizeof(struct xpcs_modes));
		curves->variance[lag * bins + index] = bin->whole.variance[lag];
	}
	for (size_t age = 0; age < XPCS_AGES; age++) {
		const size_t place = writer->layout == XPCS_LAYOUT_APS ? age * bins + index
		                                                       : index * XPCS_AGES + age;

		for (size_t lag = 0; lag < span; lag++) {
			curves->aged[lag * bins * XPCS_AGES + place] =
				bin->aged.g2[age * span + lag];
			curves->aged_err[lag * bins * XPCS_AGES + place] =
				bin->aged.g2_err[age * span + lag];
		}
	}
}

static void
write_curves(struct xpcs_writer *writer, const struct curves *curves)
{
	const size_t frames = writer->products->frames, bins = writer->products->two_time_count;
	const size_t span = frames < XPCS_AGES ? 1 : frames / XPCS_AGES;
	const struct xpcs_writer_shape aged = writer->layout == XPCS_LAYOUT_APS
	                                              ? SHAPE(span, XPCS_AGES, bins)
	                                              : SHAPE(span, bins, XPCS_AGES);

	/* Labels are far below 2^31, and signed in the beamline's files. */
	xpcs_writer_array(writer, writer->places->two_time_bins, H5T_NATIVE_INT32, SHAPE(bins),
	                  writer->products->two_time_bins);
	xpcs_writer_reals(writer, writer->places->two_time_g2, SHAPE(frames, bins), curves->g2);
	xpcs_writer_reals(writer, writer->places->two_time_variance, SHAPE(frames, bins),
	                  curves->variance);
	xpcs_writer_reals(writer, writer->places->two_time_g2_err, SHAPE(frames, bins),
	                  curves->g2_err);
	if (!writer->products->pixel_errors)
		xpcs_writer_reals(writer, writer->places->two_time_modes,
		                  SHAPE(frames, bins, XPCS_MODES), curves->modes);
	xpcs_writer_reals(writer, writer->places->aged_g2, aged, curves->aged);
	xpcs_writer_reals(writer, writer->places->aged_g2_err, aged, curves->aged_err);
}

void
xpcs_writer_two_time(struct xpcs_writer *writer)
{
	const struct xpcs_result_contents *contents = writer->contents;
	const size_t frames = writer->products->frames, bins = writer->products->two_time_count;
	const struct curves curves = {xpcs_writer_blanks(writer, frames * bins),
	                              xpcs_writer_blanks(writer, frames * bins),
	                              xpcs_writer_blanks(writer, frames * bins),
	                              xpcs_writer_blanks(writer, frames * bins * XPCS_MODES),
	                              xpcs_writer_blanks(writer, (frames + XPCS_AGES) * bins),
	                              xpcs_writer_blanks(writer, (frames + XPCS_AGES) * bins)};
	float *band = memory_zeros(frames, TILE * sizeof *band, writer->err);
	struct xpcs_two_time bin;

	if (band == NULL)
		writer->status = -1;
	for (size_t index = 0; writer->status == 0 && index < bins; index++) {
		if ((contents->average != NULL
		             ? contents->next_two_time(contents->average, &bin, writer->err)
		             : xpcs_next_two_time(writer->products, &bin, writer->err)) < 0) {
			writer->status = -1;
			break;
		}
		write_matrix(writer, index, bin.matrix, band);
		gather_curves(writer, index, &bin, &curves);
	}
	write_curves(writer, &curves);
	xpcs_writer_spreads(writer, true);
	free(band);
	free(curves.g2);
	free(curves.variance);
	free(curves.aged);
	free(curves.g2_err);
	free(curves.modes);
	free(curves.aged_err);
}
