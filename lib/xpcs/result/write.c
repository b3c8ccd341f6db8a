#include "xpcs/result/write.h"

#include <stdlib.h>

#include "base/report.h"
#include "xpcs/result/writer.h"

/* The viewer takes extremes and logarithms of the whole image, so there masked pixels are 0. */
static void
write_mean_image(struct sheet *sheet)
{
	const struct xpcs_products *products = sheet->products;
	const size_t rows = products->rows, cols = products->cols;

	if (sheet->layout == XPCS_LAYOUT_NEXUS) {
		sheet_array(sheet, sheet->places->mean_image, H5T_NATIVE_FLOAT, SHAPE(rows, cols),
		            products->mean_image);
		return;
	}
	double *image = sheet_blanks(sheet, rows * cols);
	for (size_t i = 0; image != NULL && i < rows * cols; i++)
		image[i] = isnan(products->mean_image[i]) ? 0 : products->mean_image[i];
	sheet_reals(sheet, sheet->places->mean_image, SHAPE(1, rows, cols), image);
	free(image);
}

static void
write_intensities(struct sheet *sheet)
{
	const struct xpcs_products *products = sheet->products;
	double *trace = sheet_blanks(sheet, 2 * products->frames);

	for (size_t frame = 0; trace != NULL && frame < products->frames; frame++) {
		trace[frame] = (double)frame;
		trace[products->frames + frame] = products->intensity[frame];
	}
	sheet_reals(sheet, sheet->places->intensity, SHAPE(2, products->frames), trace);
	free(trace);
	sheet_reals(sheet, sheet->places->iq, SHAPE(1, products->sbin_count), products->iq);
	sheet_reals(sheet, sheet->places->segment_iq,
	            SHAPE(products->segment_count, products->sbin_count), products->segment_iq);
}

/* Lags that a segment is too short for are NaN, and so are the errors that the viewer wants. */
static void
write_segment_g2(struct sheet *sheet)
{
	const struct xpcs_products *products = sheet->products;
	const size_t segments = products->segment_count, bins = products->qbin_count;
	const size_t whole = products->lag_count * bins, part = products->segment_lag_count * bins;
	const struct sheet_shape shape = SHAPE(segments, products->lag_count, bins);
	double *values = sheet_blanks(sheet, segments * whole);
	double *numbers = sheet_blanks(sheet, segments);

	if (sheet->layout == XPCS_LAYOUT_APS) {
		for (size_t segment = 0; numbers != NULL && segment < segments; segment++)
			numbers[segment] = (double)segment;
		sheet_reals(sheet, "/xpcs/multitau/normalized_g2_partial_labels", SHAPE(segments),
		            numbers);
		sheet_reals(sheet, "/xpcs/multitau/normalized_g2_partial_err", shape, values);
	}
	for (size_t segment = 0; values != NULL && segment < segments; segment++)
		memcpy(values + segment * whole, products->segment_g2 + segment * part,
		       part * sizeof *values);
	sheet_reals(sheet, sheet->places->segment_g2, shape, values);
	free(values);
	free(numbers);
}

/* NXxpcs counts lags in frames of the detector, before stride and average. */
static void
write_multi_tau(struct sheet *sheet)
{
	const struct xpcs_products *products = sheet->products;
	const int64_t step =
		sheet->layout == XPCS_LAYOUT_NEXUS ? products->stride * products->average : 1;
	const struct sheet_shape shape = SHAPE(products->lag_count, products->qbin_count);
	struct buffer lags = {0};

	for (size_t i = 0; i < products->lag_count; i++)
		buffer_append(&lags, &(int64_t){products->lags[i] * step}, sizeof(int64_t));
	if (sheet->status == 0)
		sheet->status = buffer_check(&lags, sheet->err);
	sheet_array(sheet, sheet->places->lags, H5T_NATIVE_INT64, SHAPE(products->lag_count),
	            lags.data);
	buffer_free(&lags);
	sheet_reals(sheet, sheet->places->g2, shape, products->g2);
	sheet_reals(sheet, sheet->places->g2_err, shape, products->g2_err);
	if (products->segment_count > 1 && products->segment_lag_count > 0)
		write_segment_g2(sheet);
}

static void
describe_aps(struct sheet *sheet)
{
	const struct xpcs_products *products = sheet->products;

	sheet_text(sheet, "/entry/schema_version", "1");
	sheet_number(sheet, "/entry/instrument/detector_1/count_time", products->exposure_s, "s");
	sheet_text(sheet, "/xpcs/sluice/version", SLUICE_VERSION);
	sheet_int(sheet, "/xpcs/sluice/layout_version", XPCS_RESULT_VERSION);
	if (products->lag_count > 0) {
		sheet_text(sheet, "/xpcs/multitau/config/analysis_type", "multitau");
		sheet_int(sheet, sheet->places->stride, products->stride);
		sheet_int(sheet, sheet->places->average, products->average);
	}
	if (products->two_time_count > 0) {
		sheet_text(sheet, "/xpcs/twotime/config/analysis_type", "twotime");
		sheet_int(sheet, sheet->places->two_time_stride, products->stride);
		sheet_int(sheet, sheet->places->two_time_average, products->average);
	}
}

static int
fill(struct sheet *sheet, const char *path)
{
	const struct xpcs_products *products = sheet->products;

	if (xpcs_qmap_write(products->qmap, sheet->file, XPCS_RESULT_QMAP, sheet->err) < 0)
		return -1;
	sheet_text(sheet, sheet->places->history, products->history);
	sheet_text(sheet, "/entry/start_time", products->start_time);
	sheet_number(sheet, sheet->places->period, products->period_s, "s");
	sheet_number(sheet, "/entry/instrument/incident_beam/incident_energy",
	             sheet_geometry(sheet).energy_kev, "keV");
	write_mean_image(sheet);
	write_intensities(sheet);
	if (products->lag_count > 0)
		write_multi_tau(sheet);
	if (products->two_time_count > 0 && sheet->status == 0)
		sheet_two_time(sheet);
	if (sheet->layout == XPCS_LAYOUT_APS)
		describe_aps(sheet);
	else
		sheet_describe_nexus(sheet, path);
	return sheet->status;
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
	struct sheet sheet = {.file = hdf5_create(out, err),
	                      .layout = layout,
	                      .places = aps ? &xpcs_aps_places : &xpcs_nexus_places,
	                      .products = products,
	                      .err = err};
	sheet.real = aps ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
	const int status = sheet.file < 0 ? -1 : hdf5_close(sheet.file, fill(&sheet, path), err);
	if (status >= 0 && isnan(products->period_s))
		report_warning(
			"%s: the frame period is unknown, so viewers will have no time axis; "
			"give it with --period",
			output_name(out));
	return output_close(out, status, err);
}
