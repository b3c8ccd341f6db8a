#include "xpcs/norm/tables.h"

#include <stdio.h>

#include "xpcs/layout.h"
#include "xpcs/plane/plane.h"

const char *const xpcs_table_names[] = {"g2",          "g2-segments", "iq",        "iq-segments",
                                        "intensity",   "contrast",    "mean",      "two-time",
                                        "two-time-g2", "aged-g2",     "four-time", NULL};

static const char *const columns[] = {
	[XPCS_TABLE_G2] = XPCS_G2_COLUMNS,
	[XPCS_TABLE_G2_SEGMENTS] = ("segment frame " XPCS_G2_COLUMNS),
	[XPCS_TABLE_IQ] = "sbin q phi pixels intensity",
	[XPCS_TABLE_IQ_SEGMENTS] = "segment frame sbin q phi intensity",
	[XPCS_TABLE_INTENSITY] = "frame time intensity",
	[XPCS_TABLE_CONTRAST] = "qbin q phi pixels mean variance contrast pooled_contrast",
	[XPCS_TABLE_TWO_TIME] = "qbin t1 t2 c2",
	[XPCS_TABLE_TWO_TIME_G2] = XPCS_G2_COLUMNS,
	[XPCS_TABLE_AGED_G2] = ("segment frame " XPCS_G2_COLUMNS),
	[XPCS_TABLE_FOUR_TIME] = "qbin q phi lag tau variance chi4",
};

static void
put_bin(struct result *out, const struct xpcs_bin *bins, size_t index)
{
	result_int(out, (int64_t)index + 1);
	result_double(out, bins[index].q);
	result_double(out, bins[index].phi);
}

/* End a row that put_bin() was in, with the bin's place on any other axes than q and phi. */
static int
end_bin_row(struct result *out, const struct xpcs_products *products, const struct xpcs_bin *bin,
            struct error *err)
{
	for (size_t axis = 0; axis < 2; axis++)
		if (xpcs_axis_column(products->axes[axis], axis) != NULL)
			result_double(out, bin->along[axis]);
	return result_end_row(out, err);
}

/* A number of frames, and the same in seconds. */
static void
put_frames(struct result *out, const struct xpcs_products *products, int64_t frames)
{
	const double detector_frames = (double)(frames * products->stride * products->average);
	const double rate_hz = round(1 / products->period_s);

	result_int(out, frames);
	/* Dividing by a whole rate gives 0.009 where multiplying would give 0.009000000000000001.
	 */
	result_double(out, 1 / rate_hz == products->period_s
	                           ? detector_frames / rate_hz
	                           : detector_frames * products->period_s);
}

static void
put_segment(struct result *out, size_t index, size_t first_frame)
{
	result_int(out, (int64_t)index + 1);
	result_int(out, (int64_t)first_frame);
}

void
xpcs_put_spread(struct result *out, struct xpcs_spread spread)
{
	spread = xpcs_spread_rounded(spread);
	result_double(out, spread.mean);
	result_double(out, spread.deviation);
	result_double(out, spread.skew);
	result_double(out, spread.phi_sd);
}

/* The end of a row of g2. */
static void
put_for_fit(struct result *out, const struct xpcs_products *products,
            const struct xpcs_modes *modes, struct xpcs_spread spread)
{
	for (size_t i = 0; !products->pixel_errors && i < XPCS_MODES; i++)
		result_double(out, modes->values[i]);
	xpcs_put_spread(out, spread);
}

int
xpcs_write_g2_rows(const struct xpcs_products *products, bool with_frames, struct result *out,
                   struct error *err)
{
	for (size_t bin = 0; bin < products->qbin_count; bin++) {
		for (size_t lag = 0; lag < products->lag_count; lag++) {
			put_bin(out, products->qbins, bin);
			put_frames(out, products, products->lags[lag]);
			result_double(out, products->g2[lag * products->qbin_count + bin]);
			result_double(out, products->g2_err[lag * products->qbin_count + bin]);
			if (with_frames)
				result_int(out, (int64_t)products->frames);
			put_for_fit(out, products,
			            &products->modes[lag * products->qbin_count + bin],
			            products->spreads[bin].alike);
			if (end_bin_row(out, products, &products->qbins[bin], err) < 0)
				return -1;
		}
	}
	return 0;
}

static int
write_g2_segments(const struct xpcs_products *products, struct result *out, struct error *err)
{
	const size_t bins = products->qbin_count, lags = products->segment_lag_count;

	for (size_t i = 0; i < products->segment_count * bins * lags; i++) {
		const size_t segment = i / (bins * lags), bin = i / lags % bins, lag = i % lags;
		const size_t at = (segment * lags + lag) * bins + bin;

		put_segment(out, segment, segment * products->frames / products->segment_count);
		put_bin(out, products->qbins, bin);
		put_frames(out, products, products->lags[lag]);
		result_double(out, products->segment_g2[at]);
		result_double(out, products->segment_g2_err[at]);
		put_for_fit(out, products, &products->segment_modes[at],
		            products->spreads[bin].alike);
		if (end_bin_row(out, products, &products->qbins[bin], err) < 0)
			return -1;
	}
	return 0;
}

static int
write_iq(const struct xpcs_products *products, struct result *out, struct error *err)
{
	for (size_t bin = 0; bin < products->sbin_count; bin++) {
		put_bin(out, products->sbins, bin);
		result_int(out, products->sbin_pixels[bin]);
		result_double(out, products->iq[bin]);
		if (end_bin_row(out, products, &products->sbins[bin], err) < 0)
			return -1;
	}
	return 0;
}

static int
write_iq_segments(const struct xpcs_products *products, struct result *out, struct error *err)
{
	for (size_t i = 0; i < products->segment_count * products->sbin_count; i++) {
		const size_t segment = i / products->sbin_count;

		put_segment(out, segment, segment * products->frames / products->segment_count);
		put_bin(out, products->sbins, i % products->sbin_count);
		result_double(out, products->segment_iq[i]);
		if (end_bin_row(out, products, &products->sbins[i % products->sbin_count], err) < 0)
			return -1;
	}
	return 0;
}

static int
write_intensity(const struct xpcs_products *products, struct result *out, struct error *err)
{
	for (size_t frame = 0; frame < products->frames; frame++) {
		put_frames(out, products, (int64_t)frame);
		result_double(out, products->intensity[frame]);
		if (result_end_row(out, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_contrast(const struct xpcs_products *products, struct result *out, struct error *err)
{
	for (size_t bin = 0; bin < products->qbin_count; bin++) {
		const struct xpcs_contrast *contrast = &products->contrast[bin];

		put_bin(out, products->qbins, bin);
		result_int(out, contrast->pixels);
		result_double(out, contrast->mean);
		result_double(out, contrast->variance);
		result_double(out, contrast->contrast);
		result_double(out, contrast->pooled);
		if (end_bin_row(out, products, &products->qbins[bin], err) < 0)
			return -1;
	}
	return 0;
}

static int
write_cells(const struct xpcs_two_time *bin, size_t frames, struct result *out, struct error *err)
{
	const float *cell = bin->matrix;

	for (size_t t1 = 0; t1 < frames; t1++) {
		for (size_t t2 = t1; t2 < frames; t2++) {
			result_int(out, bin->qbin);
			result_int(out, (int64_t)t1);
			result_int(out, (int64_t)t2);
			result_float(out, *cell++);
			if (result_end_row(out, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int
write_diagonals(const struct xpcs_products *products, const struct xpcs_two_time *bin,
                enum xpcs_table table, struct result *out, struct error *err)
{
	const bool aged = table == XPCS_TABLE_AGED_G2;
	const struct xpcs_diagonals *diagonals = aged ? &bin->aged : &bin->whole;
	const size_t span = aged ? products->frames / XPCS_AGES : products->frames;

	for (size_t age = 0; age < (aged ? XPCS_AGES : 1); age++) {
		for (size_t lag = 0; lag < span; lag++) {
			if (aged)
				put_segment(out, age, age * span);
			put_bin(out, products->qbins, bin->qbin - 1);
			put_frames(out, products, (int64_t)lag);
			if (table == XPCS_TABLE_FOUR_TIME) {
				result_double(out, diagonals->variance[lag]);
				result_double(out,
				              diagonals->variance[lag] / ((diagonals->g2[0] - 1) *
				                                          (diagonals->g2[0] - 1)));
			} else {
				result_double(out, diagonals->g2[age * span + lag]);
				result_double(out, diagonals->g2_err[age * span + lag]);
				put_for_fit(out, products, &diagonals->modes[age * span + lag],
				            xpcs_two_time_spread(products, bin->qbin));
			}
			if (end_bin_row(out, products, &products->qbins[bin->qbin - 1], err) < 0)
				return -1;
		}
	}
	return 0;
}

static int
write_rows(const struct xpcs_products *products, enum xpcs_table table, struct result *out,
           struct error *err)
{
	struct xpcs_two_time bin;

	switch (table) {
	case XPCS_TABLE_G2:
		return xpcs_write_g2_rows(products, false, out, err);
	case XPCS_TABLE_G2_SEGMENTS:
		return write_g2_segments(products, out, err);
	case XPCS_TABLE_IQ:
		return write_iq(products, out, err);
	case XPCS_TABLE_IQ_SEGMENTS:
		return write_iq_segments(products, out, err);
	case XPCS_TABLE_INTENSITY:
		return write_intensity(products, out, err);
	case XPCS_TABLE_CONTRAST:
		return write_contrast(products, out, err);
	default:
		break;
	}
	for (size_t i = 0; i < products->two_time_count; i++)
		if (xpcs_next_two_time(products, &bin, err) < 0 ||
		    (table == XPCS_TABLE_TWO_TIME
		             ? write_cells(&bin, products->frames, out, err)
		             : write_diagonals(products, &bin, table, out, err)) < 0)
			return -1;
	return 0;
}

struct result *
xpcs_open_table(const char *first_columns, bool pixel_errors, const enum xpcs_coordinate axes[2],
                const char *path, struct error *err)
{
	char names[256];

	snprintf(names, sizeof names, "%s%s", first_columns,
	         strstr(first_columns, "g2_err") == NULL ? ""
	         : pixel_errors                          ? " " XPCS_SPREAD_COLUMNS
	                                                 : " " XPCS_COLUMNS_FOR_FIT);
	for (size_t axis = 0; strstr(first_columns, "phi") != NULL && axis < 2; axis++) {
		const char *name = xpcs_axis_column(axes[axis], axis);

		if (name != NULL)
			snprintf(names + strlen(names), sizeof names - strlen(names), " %s", name);
	}
	return result_open(path, names, err);
}

int
xpcs_write_table(const struct xpcs_products *products, enum xpcs_table table, const char *path,
                 struct error *err)
{
	if (table == XPCS_TABLE_MEAN)
		return xpcs_plane_write(&(struct xpcs_plane){products->rows, products->cols,
		                                             products->mean_image,
		                                             products->qmap->geometry},
		                        path, err);
	struct result *out =
		xpcs_open_table(columns[table], products->pixel_errors, products->axes, path, err);

	return result_close(out, out == NULL ? -1 : write_rows(products, table, out, err), err);
}
