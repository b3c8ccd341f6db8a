#include "xpcs/result/write.h"

#include <stdlib.h>

#include "base/report.h"
#include "xpcs/experiment.h"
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

/* Write a list of int64_t, unless it is empty, and free it. */
static void
write_list(struct xpcs_writer *writer, const char *name, struct buffer *list)
{
	if (writer->status == 0)
		writer->status = buffer_check(list, writer->err);
	if (list->size > 0)
		xpcs_writer_array(writer, name, H5T_NATIVE_INT64,
		                  SHAPE(BUFFER_COUNT(list, int64_t)), list->data);
	buffer_free(list);
}

/* The viewer smooths the trace, so there a bad frame repeats the good one before it. */
static void
fill_bad_frames(struct xpcs_writer *writer, double *trace, size_t frames)
{
	struct buffer bad = {0};
	size_t good = 0;

	while (good < frames && isnan(trace[good]))
		good++;
	for (size_t frame = 0; good < frames && frame < frames; frame++) {
		if (isnan(trace[frame]))
			buffer_append(&bad, &(int64_t){(int64_t)frame}, sizeof(int64_t));
		else
			good = frame;
		trace[frame] = trace[good];
	}
	write_list(writer, writer->places->bad_frames, &bad);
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
	if (trace != NULL && writer->places->bad_frames != NULL)
		fill_bad_frames(writer, trace + products->frames, products->frames);
	xpcs_writer_reals(writer, writer->places->intensity, SHAPE(2, products->frames), trace);
	free(trace);
	xpcs_writer_reals(writer, writer->places->iq, SHAPE(1, products->sbin_count), products->iq);
	xpcs_writer_reals(writer, writer->places->segment_iq,
	                  SHAPE(products->segment_count, products->sbin_count),
	                  products->segment_iq);
}

bool
xpcs_writer_keeps_lag(const struct xpcs_writer *writer, size_t lag)
{
	const struct xpcs_products *products = writer->products;
	size_t bin = 0;

	while (bin < products->qbin_count && isnan(products->g2[lag * products->qbin_count + bin]))
		bin++;
	return bin < products->qbin_count || lag == 0 || writer->places->empty_lags == NULL;
}

/* An array with a row of `width` values for each of the first `lags` lags, in each of `parts`. */
struct by_lag {
	const char *place;
	const double *values;
	size_t parts, lags, width;
	struct xpcs_writer_shape shape; /* in the file */
};

/* Lags that a segment is too short for are NaN. */
static void
write_by_lag(struct xpcs_writer *writer, struct by_lag array)
{
	const size_t lags = writer->products->lag_count;
	double *values = xpcs_writer_blanks(writer, array.parts * lags * array.width);
	size_t row = 0;

	for (size_t i = 0; values != NULL && i < array.parts * lags; i++) {
		const size_t part = i / lags, lag = i % lags;

		if (!xpcs_writer_keeps_lag(writer, lag))
			continue;
		if (lag < array.lags)
			memcpy(values + row * array.width,
			       array.values + (part * array.lags + lag) * array.width,
			       array.width * sizeof *values);
		row++;
	}
	xpcs_writer_reals(writer, array.place, array.shape, values);
	free(values);
}

static void
write_segment_g2(struct xpcs_writer *writer, size_t kept)
{
	const struct xpcs_products *products = writer->products;
	const size_t segments = products->segment_count, bins = products->qbin_count,
		     lags = products->segment_lag_count;
	const struct xpcs_writer_shape shape = SHAPE(segments, kept, bins);
	double *numbers = xpcs_writer_blanks(writer, segments);

	for (size_t segment = 0; numbers != NULL && segment < segments; segment++)
		numbers[segment] = (double)segment;
	if (writer->layout == XPCS_LAYOUT_APS)
		xpcs_writer_reals(writer, "/xpcs/multitau/normalized_g2_partial_labels",
		                  SHAPE(segments), numbers);
	free(numbers);
	write_by_lag(writer, (struct by_lag){writer->places->segment_g2, products->segment_g2,
	                                     segments, lags, bins, shape});
	write_by_lag(writer,
	             (struct by_lag){writer->places->segment_g2_err, products->segment_g2_err,
	                             segments, lags, bins, shape});
}

void
xpcs_writer_spreads(struct xpcs_writer *writer, bool two_time)
{
	const struct xpcs_products *products = writer->products;
	const size_t count = two_time ? products->two_time_count : products->qbin_count;
	double *values = xpcs_writer_blanks(writer, count * XPCS_SPREAD_VALUES);

	for (size_t i = 0; values != NULL && i < count; i++) {
		const struct xpcs_spread spread = xpcs_spread_rounded(
			two_time ? xpcs_two_time_spread(products, products->two_time_bins[i])
				 : products->spreads[i].alike);

		memcpy(values + i * XPCS_SPREAD_VALUES, &spread, sizeof spread);
	}
	xpcs_writer_reals(writer,
	                  two_time ? writer->places->two_time_spread : writer->places->spread,
	                  SHAPE(count, XPCS_SPREAD_VALUES), values);
	free(values);
}

/* NXxpcs counts lags in frames of the detector, before stride and average. */
static void
write_multi_tau(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;
	const struct xpcs_places *places = writer->places;
	const size_t lags = products->lag_count, bins = products->qbin_count;
	const int64_t step =
		writer->layout == XPCS_LAYOUT_NEXUS ? products->stride * products->average : 1;
	struct buffer delays = {0}, empty = {0};

	for (size_t i = 0; i < lags; i++)
		buffer_append(xpcs_writer_keeps_lag(writer, i) ? &delays : &empty,
		              &(int64_t){products->lags[i] * step}, sizeof(int64_t));
	const size_t kept = BUFFER_COUNT(&delays, int64_t);
	write_list(writer, places->lags, &delays);
	write_list(writer, places->empty_lags, &empty);
	write_by_lag(writer,
	             (struct by_lag){places->g2, products->g2, 1, lags, bins, SHAPE(kept, bins)});
	write_by_lag(writer, (struct by_lag){places->g2_err, products->g2_err, 1, lags, bins,
	                                     SHAPE(kept, bins)});
	if (!products->pixel_errors)
		write_by_lag(writer, (struct by_lag){places->modes, (const double *)products->modes,
		                                     1, lags, bins * XPCS_MODES,
		                                     SHAPE(kept, bins, XPCS_MODES)});
	xpcs_writer_spreads(writer, false);
	if (products->segment_count > 1 && products->segment_lag_count > 0)
		write_segment_g2(writer, kept);
	if (writer->contents->sums != NULL)
		xpcs_writer_sums(writer);
	if (writer->contents->per_pixel != NULL)
		xpcs_writer_per_pixel(writer, kept);
}

static void
describe_aps(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;

	xpcs_writer_text(writer, "/entry/schema_version", "1");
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
	const struct xpcs_result_contents *contents = writer->contents;
	const struct xpcs_products *products = writer->products;

	if (xpcs_qmap_write(products->qmap, writer->file, XPCS_RESULT_QMAP, writer->err) < 0)
		return -1;
	xpcs_writer_text(writer, writer->places->history, products->history);
	xpcs_writer_text(writer, writer->places->errors,
	                 products->pixel_errors ? "pixel" : "standard");
	xpcs_writer_text(writer, "/entry/start_time", products->start_time);
	xpcs_writer_number(writer, writer->places->period, products->period_s, "s");
	xpcs_writer_number(writer, writer->places->exposure, products->exposure_s, "s");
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
	if (writer->status < 0 ||
	    xpcs_experiment_write(contents->experiment, writer->file, writer->err) < 0)
		return -1;
	return contents->average == NULL
	               ? 0
	               : contents->record_runs(contents->average, writer->file, writer->err);
}

enum xpcs_result_layout
xpcs_result_layout_for(const char *path)
{
	return io_has_ending(path, ".nxs") ? XPCS_LAYOUT_NEXUS : XPCS_LAYOUT_APS;
}

int
xpcs_write_result_file(const char *path, enum xpcs_result_layout layout,
                       const struct xpcs_result_contents *contents, struct error *err)
{
	const struct xpcs_products *products = contents->products;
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
	                             .contents = contents,
	                             .products = products,
	                             .err = err};
	writer.real = aps ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
	const int status = writer.file < 0 ? -1 : hdf5_close(writer.file, fill(&writer, path), err);
	if (status < 0)
		error_prepend(err, "%s", output_name(out));
	else if (isnan(products->period_s))
		report_warning(
			"%s: the frame period is unknown, so viewers will have no time axis; "
			"give it with --period",
			output_name(out));
	return output_close(out, status, err);
}
