/* Turning the means into products, and writing them.  Two-time matrices are averaged only now. */
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/average/state.h"
#include "xpcs/experiment.h"
#include "xpcs/qmap/geometry_file.h"
#include "xpcs/result/write.h"

/* Curves of one bin, each as long as the run. */
enum { WHOLE_G2, WHOLE_ERROR, WHOLE_VARIANCE, AGED_G2, AGED_ERROR, CURVE_COUNT };

struct average_output {
	const struct averaging *all;
	struct xpcs_products products;
	struct kv_header experiment;
	struct buffer history, start_time;

	size_t next_matrix;
	struct buffer cells, counts, curves, modes;
};

/* NaN where the runs have no such array. */
static double
value_at(const struct xpcs_mean *mean, const double *values, size_t index)
{
	return values != NULL && index < mean->rows * mean->cols ? values[index] : NAN;
}

static struct xpcs_spread
spread_at(const struct xpcs_mean *mean, size_t index)
{
	return xpcs_spread_at((struct xpcs_array){mean->rows, mean->cols, mean->values}, index);
}

static void
take_curves(const struct average_output *out, size_t index, struct xpcs_two_time *bin)
{
	const struct xpcs_mean *whole = &out->all->means[MEAN_DIAGONALS],
			       *aged = &out->all->means[MEAN_AGED],
			       *variance = &out->all->means[MEAN_VARIANCE];
	const size_t frames = out->products.frames, bins = out->products.two_time_count,
		     span = frames / XPCS_AGES;

	for (size_t lag = 0; lag < frames; lag++) {
		const size_t at = lag * bins + index;

		bin->whole.g2[lag] = value_at(whole, whole->values, at);
		bin->whole.g2_err[lag] = value_at(whole, whole->errors, at);
		bin->whole.variance[lag] = value_at(variance, variance->values, at);
		bin->whole.modes[lag] = whole->modes != NULL && at < whole->rows * whole->cols
		                                ? whole->modes[at]
		                                : (struct xpcs_modes){{NAN, NAN, NAN, NAN}};
	}
	for (size_t i = 0; i < XPCS_AGES * span; i++) {
		const size_t age = i / span, at = i % span * bins * XPCS_AGES +
		                                  (out->all->setup.places == &xpcs_aps_places
		                                           ? age * bins + index
		                                           : index * XPCS_AGES + age);

		bin->aged.g2[i] = value_at(aged, aged->values, at);
		bin->aged.g2_err[i] = value_at(aged, aged->errors, at);
	}
}

static int
next_two_time(void *context, struct xpcs_two_time *bin, struct error *err)
{
	struct average_output *out = context;
	const size_t frames = out->products.frames, index = out->next_matrix++,
		     size = xpcs_triangle_row(frames, frames);
	const struct xpcs_matrix_mean mean = {frames,
	                                      buffer_zeros(&out->cells, size, sizeof(float)),
	                                      buffer_zeros(&out->counts, size, sizeof(uint32_t))};
	double *curves = buffer_zeros(&out->curves, CURVE_COUNT * frames, sizeof *curves);
	struct xpcs_modes *modes = buffer_zeros(&out->modes, frames, sizeof *modes);

	if (mean.cells == NULL || mean.counts == NULL || curves == NULL || modes == NULL)
		return error_memory(err);
	for (size_t run = 0; run < out->all->paths.count; run++)
		if (out->all->verdicts[run].kept &&
		    xpcs_result_add_matrix(out->all->paths.names[run], index, &mean, err) < 0)
			return -1;
	for (size_t i = 0; i < size; i++)
		mean.cells[i] = mean.counts[i] > 0 ? mean.cells[i] : NAN;
	*bin = (struct xpcs_two_time){
		out->products.two_time_bins[index],
		mean.cells,
		{.g2 = curves + WHOLE_G2 * frames,
	         .g2_err = curves + WHOLE_ERROR * frames,
	         .variance = curves + WHOLE_VARIANCE * frames,
	         .modes = modes},
		{.g2 = curves + AGED_G2 * frames, .g2_err = curves + AGED_ERROR * frames}};
	take_curves(out, index, bin);
	return 0;
}

static int
list_runs(const struct averaging *all, bool kept, hid_t file, const char *name, struct error *err)
{
	const char **names = memory_zeros(all->paths.count, sizeof *names, err);
	size_t count = 0;

	if (names == NULL)
		return -1;
	for (size_t run = 0; run < all->paths.count; run++)
		if (all->verdicts[run].kept == kept)
			names[count++] = all->paths.names[run];
	const int status = count == 0 ? 0 : hdf5_write_texts(file, name, names, count, err);
	free(names);
	return status;
}

static int
record_runs(void *context, hid_t file, struct error *err)
{
	const struct averaging *all = ((const struct average_output *)context)->all;

	if (list_runs(all, true, file, XPCS_RESULT_AVERAGE "/file_list", err) < 0 ||
	    list_runs(all, false, file, XPCS_RESULT_AVERAGE "/left_out", err) < 0)
		return -1;
	return hdf5_write_text(file, XPCS_RESULT_AVERAGE "/method",
	                       all->pooling ? "pooled" : "mean", err);
}

/* The experiment, and the commands before this one, are those of the first run that was kept. */
static int
describe(struct average_output *out, const char *command, struct error *err)
{
	struct xpcs_products *products = &out->products;
	struct xpcs_result first;
	size_t run = 0;

	while (!out->all->verdicts[run].kept)
		run++;
	if (xpcs_result_open(&first, out->all->paths.names[run], err) < 0)
		return -1;
	hdf5_text(first.file, first.places->history, NULL, 0, &out->history);
	buffer_printf(&out->history, "%s\n", command);
	hdf5_text(first.file, "/entry/start_time", NULL, 0, &out->start_time);
	products->history = buffer_string(&out->history);
	products->start_time = buffer_string(&out->start_time);
	products->exposure_s = xpcs_seconds_read(first.file, first.places->exposure, "s");
	products->geometry = xpcs_geometry_read(first.file);
	const int status = xpcs_experiment_read(first.file, &out->experiment, err);
	xpcs_result_close(&first);
	return status;
}

/* The arrays that are not among the means as they stand. */
static int
convert(struct average_output *out, struct error *err)
{
	const struct averaging *all = out->all;
	const struct xpcs_qmap *qmap = &all->setup.qmap;
	const struct xpcs_mean *image = &all->means[MEAN_IMAGE];
	struct xpcs_products *products = &out->products;
	const size_t pixels = (size_t)qmap->rows * qmap->cols;

	if (image->rows * image->cols != pixels || products->qbin_count > qmap->dynamic.bin_count ||
	    products->sbin_count > qmap->fine.bin_count ||
	    all->means[MEAN_SEGMENT_IQ].cols != products->sbin_count)
		return error_set(err, "%s: its arrays do not fit its q-map", all->paths.names[0]);
	if ((products->spreads = memory_zeros(qmap->dynamic.bin_count, sizeof *products->spreads,
	                                      err)) == NULL ||
	    (products->mean_image = memory_zeros(pixels, sizeof(float), err)) == NULL ||
	    (products->lags = memory_zeros(products->lag_count, sizeof(int64_t), err)) == NULL ||
	    (products->two_time_bins =
	             memory_zeros(products->two_time_count, sizeof(uint32_t), err)) == NULL)
		return -1;
	for (size_t i = 0; i < pixels; i++)
		products->mean_image[i] = qmap->dynamic.labels[i] != 0 && qmap->fine.labels[i] != 0
		                                  ? (float)image->values[i]
		                                  : NAN;
	for (size_t i = 0; i < products->lag_count; i++)
		products->lags[i] =
			llround(BUFFER_ITEMS(&all->curves.points, struct g2_point)[i].lag);
	for (size_t i = 0; i < products->two_time_count; i++) {
		const double qbin = all->setup.two_time_bins.values[i];

		if (!(qbin >= 1 && qbin <= qmap->dynamic.bin_count))
			return error_set(err, "%s: has a two-time bin that its q-map lacks",
			                 all->paths.names[0]);
		products->two_time_bins[i] = (uint32_t)qbin;
		products->spreads[(size_t)qbin - 1].by_light =
			spread_at(&all->means[MEAN_TWO_TIME_SPREAD], i);
	}
	for (size_t i = 0; i < products->qbin_count; i++)
		products->spreads[i].alike = spread_at(&all->means[MEAN_SPREAD], i);
	return 0;
}

int
xpcs_average_write(const struct averaging *all, const char *command, const char *output,
                   struct error *err)
{
	const struct repeat_setup *setup = &all->setup;
	const struct xpcs_mean *means = all->means,
			       *g2 = all->pooling ? &all->pool.g2 : &means[MEAN_G2];
	struct average_output out = {
		all,
		{.rows = setup->qmap.rows,
	         .cols = setup->qmap.cols,
	         .frames = setup->frames,
	         .stride = llround(setup->stride),
	         .average = llround(setup->average),
	         .period_s = (setup->frame_s + all->later_s / (double)all->kept) /
	                     (setup->stride * setup->average),
	         .pixel_errors = (setup->multi_tau ? g2 : &means[MEAN_DIAGONALS])->modes == NULL,
	         .qmap = &setup->qmap,
	         .qbin_count = setup->multi_tau ? g2->cols : setup->qmap.dynamic.bin_count,
	         .sbin_count = means[MEAN_IQ].cols,
	         .qbins = setup->qmap.dynamic.bins,
	         .sbins = setup->qmap.fine.bins,
	         .iq = means[MEAN_IQ].values,
	         .intensity = means[MEAN_INTENSITY].values,
	         .lag_count = g2->rows,
	         .g2 = g2->values,
	         .g2_err = g2->errors,
	         .modes = g2->modes,
	         .segment_count = means[MEAN_SEGMENT_IQ].rows,
	         .segment_iq = means[MEAN_SEGMENT_IQ].values,
	         .two_time_count = setup->two_time_bins.cols}};
	const struct xpcs_result_contents contents = {&out.products, &out.experiment,
	                                              .average = &out, next_two_time, record_runs};
	const int status = convert(&out, err) < 0 || describe(&out, command, err) < 0
	                           ? -1
	                           : xpcs_write_result_file(output, xpcs_result_layout_for(output),
	                                                    &contents, err);
	struct buffer *const buffers[] = {&out.history, &out.start_time, &out.cells,
	                                  &out.counts,  &out.curves,     &out.modes};

	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_free(buffers[i]);
	free(out.products.mean_image);
	free(out.products.lags);
	free(out.products.spreads);
	free(out.products.two_time_bins);
	kv_header_free(&out.experiment);
	return status;
}
