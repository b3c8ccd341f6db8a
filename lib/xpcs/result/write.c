#include "xpcs/result/write.h"

#include <stdlib.h>

#include "base/report.h"
#include "xpcs/result/writer.h"

/* The viewer takes extremes and logarithms of the whole image, so there masked pixels are 0. */
static void
write_mean_image(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;
	const size_t rows = products->rows, cols = products->cols;

	if (writer->layout == XPCS_LAYOUT_NEXUS) {
		xpcs_writer_array(writer, writer->places->mean_image, H5T_NATIVE_FLOAT,
		                  SHAPE(rows, cols), products->mean_image);
		return;
	}
	double *image = xpcs_writer_blanks(writer, rows * cols);
	for (size_t i = 0; image != NULL && i < rows * cols; i++)
		image[i] = isnan(products->mean_image[i]) ? 0 : products->mean_image[i];
	xpcs_writer_reals(writer, writer->places->mean_image, SHAPE(1, rows, cols), image);
	free(image);
}

static void
write_intensities(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;
	double *trace = xpcs_writer_blanks(writer, 2 * products->frames);

	for (size_t frame = 0; trace != NULL && frame < products->frames; frame++) {
		trace[frame] = (double)frame;
		trace[products->frames + frame] = products->intensity[frame];
	}
	xpcs_writer_reals(writer, writer->places->intensity, SHAPE(2, products->frames), trace);
	free(trace);
	xpcs_writer_reals(writer, writer->places->iq, SHAPE(1, products->sbin_count), products->iq);
	xpcs_writer_reals(writer, writer->places->segment_iq,
	                  SHAPE(products->segment_count, products->sbin_count),
	                  products->segment_iq);
}

/* Lags that a segment is too short for are NaN, and so are the errors that the viewer wants. */
static void
write_segment_g2(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;
	const size_t segments = products->segment_count, bins = products->qbin_count;
	const size_t whole = products->lag_count * bins, part = products->segment_lag_count * bins;
	const struct xpcs_writer_shape shape = SHAPE(segments, products->lag_count, bins);
	double *values = xpcs_writer_blanks(writer, segments * whole);
	double *numbers = xpcs_writer_blanks(writer, segments);

	if (writer->layout == XPCS_LAYOUT_APS) {
		for (size_t segment = 0; numbers != NULL && segment < segments; segment++)
			numbers[segment] = (double)segment;
		xpcs_writer_reals(writer, "/xpcs/multitau/normalized_g2_partial_labels",
		                  SHAPE(segments), numbers);
		xpcs_writer_reals(writer, "/xpcs/multitau/normalized_g2_partial_err", shape,
		                  values);
	}
	for (size_t segment = 0; values != NULL && segment < segments; segment++)
		memcpy(values + segment * whole, products->segment_g2 + segment * part,
		       part * sizeof *values);
	xpcs_writer_reals(writer, writer->places->segment_g2, shape, values);
	free(values);
	free(numbers);
}

/* NXxpcs counts lags in frames of the detector, before stride and average. */
static void
write_multi_tau(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;
	const int64_t step =
		writer->layout == XPCS_LAYOUT_NEXUS ? products->stride * products->average : 1;
	const struct xpcs_writer_shape shape = SHAPE(products->lag_count, products->qbin_count);
	struct buffer lags = {0};

	for (size_t i = 0; i < products->lag_count; i++)
		buffer_append(&lags, &(int64_t){products->lags[i] * step}, sizeof(int64_t));
	if (writer->status == 0)
		writer->status = buffer_check(&lags, writer->err);
	xpcs_writer_array(writer, writer->places->lags, H5T_NATIVE_INT64,
	                  SHAPE(products->lag_count), lags.data);
	buffer_free(&lags);
	xpcs_writer_reals(writer, writer->places->g2, shape, products->g2);
	xpcs_writer_reals(writer, writer->places->g2_err, shape, products->g2_err);
	if (products->segment_count > 1 && products->segment_lag_count > 0)
		write_segment_g2(writer);
}

static void
describe_aps(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;

	xpcs_writer_text(writer, "/entry/schema_version", "1");
	xpcs_writer_number(writer, "/entry/instrument/detector_1/count_time", products->exposure_s,
	                   "s");
	xpcs_writer_text(writer, "/xpcs/sluice/version", SLUICE_VERSION);
	xpcs_writer_int(writer, "/xpcs/sluice/layout_version", XPCS_RESULT_VERSION);
	if (products->lag_count > 0) {
		xpcs_writer_text(writer, "/xpcs/multitau/config/analysis_type", "multitau");
		xpcs_writer_int(writer, writer->places->stride, products->stride);
		xpcs_writer_int(writer, writer->places->average, products->average);
	}
	if (products->two_time_count > 0) {
		xpcs_writer_text(writer, "/xpcs/twotime/config/analysis_type", "twotime");
		xpcs_writer_int(writer, writer->places->two_time_stride, products->stride);
		xpcs_writer_int(writer, writer->places->two_time_average, products->average);
	}
}

static int
fill(struct xpcs_writer *writer, const char *path)
{
	const struct xpcs_products *products = writer->products;

	if (xpcs_qmap_write(products->qmap, writer->file, XPCS_RESULT_QMAP, writer->err) < 0)
		return -1;
	xpcs_writer_text(writer, writer->places->history, products->history);
	xpcs_writer_text(writer, "/entry/start_time", products->start_time);
	xpcs_writer_number(writer, writer->places->period, products->period_s, "s");
	xpcs_writer_number(writer, "/entry/instrument/incident_beam/incident_energy",
	                   xpcs_writer_geometry(writer).energy_kev, "keV");
	write_mean_image(writer);
	write_intensities(writer);
	if (products->lag_count > 0)
		write_multi_tau(writer);
	if (products->two_time_count > 0 && writer->status == 0)
		xpcs_writer_two_time(writer);
	if (writer->layout == XPCS_LAYOUT_APS)
		describe_aps(writer);
	else
		xpcs_writer_describe_nexus(writer, path);
	return writer->status;
}

int
xpcs_write_result_file(const char *path, enum xpcs_result_layout layout,
                       const struct xpcs_products *products, struct error *err)
{
	const bool aps = layout == XPCS_LAYOUT_APS;

	if (products->qmap == NULL || products->mean_image == NULL)
		return error_misuse(err,
		                    "a result file holds a copy of the q-map; give it with --qmap");
	if (products->frames == 0 || products->qbin_count == 0 || products->sbin_count == 0)
		return error_set(err, "a result file needs at least one frame and one bin");

	struct output *out = output_open(path, err);
	if (out == NULL)
		return -1;
	struct xpcs_writer writer = {.file = hdf5_create(out, err),
	                             .layout = layout,
	                             .places = aps ? &xpcs_aps_places : &xpcs_nexus_places,
	                             .products = products,
	                             .err = err};
	writer.real = aps ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
	const int status = writer.file < 0 ? -1 : hdf5_close(writer.file, fill(&writer, path), err);
	if (status >= 0 && isnan(products->period_s))
		report_warning(
			"%s: the frame period is unknown, so viewers will have no time axis; "
			"give it with --period",
			output_name(out));
	return output_close(out, status, err);
}
