#include "xpcs/result/read.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/qmap/geometry_file.h"

const struct xpcs_places *
xpcs_result_layout(hid_t file)
{
	if (hdf5_has(file, "/xpcs/multitau") || hdf5_has(file, "/xpcs/twotime") ||
	    hdf5_has(file, "/xpcs/temporal_mean"))
		return &xpcs_aps_places;
	if (hdf5_has(file, xpcs_nexus_places.g2) || hdf5_has(file, xpcs_nexus_places.two_time) ||
	    hdf5_has(file, xpcs_nexus_places.mean_image))
		return &xpcs_nexus_places;
	return hdf5_has(file, xpcs_legacy_places.g2) ? &xpcs_legacy_places : NULL;
}

int
xpcs_result_open(struct xpcs_result *result, const char *path, struct error *err)
{
	*result = (struct xpcs_result){.path = path, .file = hdf5_open(path, err)};
	if (result->file < 0)
		return -1;
	result->places = xpcs_result_layout(result->file);
	if (result->places != NULL)
		return 0;
	xpcs_result_close(result);
	return error_set(err, "%s: is not an XPCS result; qnorm -o NAME_results.hdf writes one",
	                 path);
}

void
xpcs_result_close(struct xpcs_result *result)
{
	H5Fclose(result->file);
}

bool
xpcs_result_has(const struct xpcs_result *result, const char *place)
{
	return place != NULL && hdf5_has(result->file, place);
}

int
xpcs_result_array(const struct xpcs_result *result, const char *place, struct xpcs_array *array,
                  struct error *err)
{
	struct hdf5_shape shape;
	double *values =
		hdf5_read(result->file, place, H5T_NATIVE_DOUBLE, XPCS_PIXELS_MAX, &shape, err);

	*array = (struct xpcs_array){0};
	if (values == NULL)
		return -1;
	if (shape.count == 0) {
		free(values);
		return error_set(err, "%s: %s: is empty", result->path, place);
	}
	array->cols = shape.rank == 0 ? 1 : shape.sizes[shape.rank - 1];
	array->rows = shape.count / array->cols;
	array->values = values;
	return 0;
}

int
xpcs_result_intensity(const struct xpcs_result *result, struct xpcs_array *trace, struct error *err)
{
	struct xpcs_array bad = {0};

	if (xpcs_result_has(result, result->places->bad_frames) &&
	    xpcs_result_array(result, result->places->bad_frames, &bad, err) < 0)
		return -1;
	const int status = xpcs_result_array(result, result->places->intensity, trace, err);
	for (size_t i = 0; status == 0 && i < bad.cols; i++)
		if (bad.values[i] >= 0 && bad.values[i] < (double)trace->cols)
			trace->values[(trace->rows - 1) * trace->cols + (size_t)bad.values[i]] =
				NAN;
	free(bad.values);
	return status;
}

/* Frames of the detector in one frame of the analysis. */
static double
frame_step(const struct xpcs_result *result)
{
	const struct xpcs_places *places = result->places;
	const bool multi_tau = xpcs_result_has(result, places->g2);
	const double stride =
		hdf5_number(result->file, multi_tau ? places->stride : places->two_time_stride);
	const double average =
		hdf5_number(result->file, multi_tau ? places->average : places->two_time_average);

	return (stride >= 1 ? stride : 1) * (average >= 1 ? average : 1);
}

double
xpcs_result_frame_s(const struct xpcs_result *result)
{
	const char *place = result->places->period;

	/* NXxpcs leaves the detector's name open. */
	if (!xpcs_result_has(result, place))
		place = xpcs_aps_places.period;
	const double period = hdf5_number(result->file, place) *
	                      xpcs_unit_read(result->file, place, "units", "s", "s");
	return period > 0 && isfinite(period) ? period * frame_step(result) : NAN;
}

int
xpcs_result_list(const struct xpcs_result *result, const char *place, size_t count,
                 struct xpcs_array *list, struct error *err)
{
	if (!xpcs_result_has(result, place))
		return 0;
	if (xpcs_result_array(result, place, list, err) < 0)
		return -1;
	if (list->rows * list->cols != count)
		return error_set(err, "%s: %s: has %zu values where %zu belong", result->path,
		                 place, list->rows * list->cols, count);
	return 0;
}

/* A list of all bins, of which the first `count` are wanted. */
static int
read_centres(const struct xpcs_result *result, const char *place, size_t count,
             struct xpcs_array *list, struct error *err)
{
	struct hdf5_shape shape = {0};

	if (xpcs_result_has(result, place) && hdf5_shape_of(result->file, place, &shape, err) < 0)
		return -1;
	return xpcs_result_list(result, place, shape.count > count ? shape.count : count, list,
	                        err);
}

/* What turns a list of q into 1/angstrom; NaN for an unknown unit. */
static double
q_factor(const struct xpcs_result *result, const char *place)
{
	static const char *const names[] = {"",     "1/angstrom", "1/A", "A^-1", "angstrom^-1",
	                                    "1/nm", "nm^-1",      "1/m"};
	static const double factors[] = {1, 1, 1, 1, 1, 0.1, 0.1, 1e-10};
	struct buffer units = {0};
	double factor = NAN;

	hdf5_text(result->file, place, "units", 0, &units);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcasecmp(buffer_string(&units), names[i]) == 0)
			factor = factors[i];
	buffer_free(&units);
	return factor;
}

static int
bins_from_lists(const struct xpcs_result *result, bool dynamic, struct xpcs_bin *bins, size_t count,
                struct error *err)
{
	const char *place = dynamic ? result->places->q_list : result->places->static_q_list;
	const double factor = q_factor(result, place);
	struct xpcs_array q = {0}, phi = {0};
	int status = read_centres(result, place, count, &q, err);

	if (status >= 0 && dynamic)
		status = read_centres(result, result->places->phi_list, count, &phi, err);
	for (size_t i = 0; status >= 0 && i < count; i++)
		bins[i] = (struct xpcs_bin){q.values != NULL ? q.values[i] * factor : NAN,
		                            phi.values != NULL ? phi.values[i] : NAN};
	free(q.values);
	free(phi.values);
	return status;
}

static int
bins_from_qmap(const struct xpcs_result *result, bool dynamic, struct xpcs_bin *bins, size_t count,
               struct error *err)
{
	struct xpcs_qmap qmap;

	if (xpcs_qmap_read(&qmap, result->path, err) < 0)
		return -1;

	const struct xpcs_partition *partition = dynamic ? &qmap.dynamic : &qmap.fine;
	int status = 0;
	if (partition->bin_count < count)
		status = error_set(err, "%s: has results for %zu bins, but a q-map with %u",
		                   result->path, count, partition->bin_count);
	else
		memcpy(bins, partition->bins, count * sizeof *bins);
	xpcs_qmap_free(&qmap);
	return status;
}

struct xpcs_bin *
xpcs_result_bins(const struct xpcs_result *result, bool dynamic, size_t count, struct error *err)
{
	struct xpcs_bin *bins = memory_zeros(count, sizeof *bins, err);
	const bool mapped = hdf5_has(result->file, XPCS_RESULT_QMAP);

	if (bins == NULL)
		return NULL;
	for (size_t i = 0; i < count; i++)
		bins[i] = (struct xpcs_bin){NAN, NAN};
	if ((mapped && bins_from_qmap(result, dynamic, bins, count, err) < 0) ||
	    (!mapped && result->places->q_list != NULL &&
	     bins_from_lists(result, dynamic, bins, count, err) < 0)) {
		free(bins);
		return NULL;
	}
	return bins;
}

void
xpcs_result_axes(const struct xpcs_result *result, enum xpcs_coordinate axes[2])
{
	struct xpcs_qmap qmap = {0};

	for (size_t axis = 0; axis < 2; axis++) {
		struct buffer name = {0};

		hdf5_text(result->file, XPCS_RESULT_QMAP "/map_names", NULL, axis, &name);
		snprintf(qmap.axes[axis].name, XPCS_AXIS_TEXT_MAX, "%s", buffer_string(&name));
		axes[axis] = xpcs_axis_coordinate(&qmap, axis);
		buffer_free(&name);
	}
}

static int
append_value(const struct xpcs_result *result, const char *place, struct buffer *text,
             struct error *err)
{
	struct xpcs_array list;
	double sum = 0, count = 0;

	if (hdf5_text(result->file, place, NULL, 0, text))
		return 0;
	if (xpcs_result_array(result, place, &list, err) < 0)
		return -1;
	for (size_t i = 0; i < list.rows * list.cols; i++)
		if (isfinite(list.values[i]))
			sum += list.values[i], count++;
	if (count > 0 && count < (double)(list.rows * list.cols))
		report_note("%s: %s: the mean is that of the %.0f of %zu values that are known",
		            result->path, place, count, list.rows * list.cols);
	buffer_double(text, sum / count);
	free(list.values);
	return 0;
}

int
xpcs_result_value(const char *path, const char *name, struct buffer *text, struct error *err)
{
	static const char *const groups[] = {"/entry/sample/", "/entry/", ""};
	struct xpcs_result result;
	struct buffer place = {0};
	bool found = false;

	if (xpcs_result_open(&result, path, err) < 0)
		return -1;
	for (size_t i = 0; !found && i < COUNT_OF(groups); i++) {
		place.size = 0;
		buffer_printf(&place, "%s%s", groups[i], name);
		found = hdf5_has(result.file, buffer_string(&place));
	}
	const int status = found ? append_value(&result, buffer_string(&place), text, err)
	                         : error_set(err,
	                                     "%s: has no %s under /entry/sample or /entry; h5ls -r "
	                                     "lists what it has",
	                                     path, name);
	buffer_free(&place);
	xpcs_result_close(&result);
	return status < 0 ? -1 : buffer_check(text, err);
}

/* The arrays of one kind of g2.  Those that it lacks are empty. */
struct g2_arrays {
	struct xpcs_array g2, errors; /* [lag][column] */
	struct xpcs_array modes;      /* [lag][column][mode] */
	struct xpcs_array empty_lags; /* that were left out, as all their g2 are NaN */
	struct xpcs_array lags;       /* else 0, 1, 2 ... */
	struct xpcs_array spreads;    /* [column] */
	struct xpcs_array labels;     /* of the columns; else 1, 2, 3 ... */
};

static int
read_g2_arrays(const struct xpcs_result *result, struct g2_arrays *arrays, struct error *err)
{
	const struct xpcs_places *places = result->places;
	const bool multi_tau = xpcs_result_has(result, places->g2);
	struct xpcs_array *g2 = &arrays->g2;

	if (!multi_tau && !xpcs_result_has(result, places->two_time_g2))
		return error_set(err, "%s: holds no g2", result->path);
	if (xpcs_result_array(result, multi_tau ? places->g2 : places->two_time_g2, g2, err) < 0)
		return -1;
	if (xpcs_result_list(result, multi_tau ? places->g2_err : places->two_time_g2_err,
	                     g2->rows * g2->cols, &arrays->errors, err) < 0 ||
	    xpcs_result_list(result, multi_tau ? places->modes : places->two_time_modes,
	                     g2->rows * g2->cols * XPCS_MODES, &arrays->modes, err) < 0)
		return -1;
	if (xpcs_result_list(result, multi_tau ? places->spread : places->two_time_spread,
	                     g2->cols * XPCS_SPREAD_VALUES, &arrays->spreads, err) < 0)
		return -1;
	if (!multi_tau)
		return xpcs_result_list(result, places->two_time_bins, g2->cols, &arrays->labels,
		                        err);
	if (!xpcs_result_has(result, places->lags))
		return error_set(err, "%s: %s: no such data set", result->path, places->lags);
	if (xpcs_result_list(result, places->lags, g2->rows, &arrays->lags, err) < 0)
		return -1;
	return read_centres(result, places->empty_lags, 0, &arrays->empty_lags, err);
}

/* The highest label of a column; 0 if one is impossible. */
static size_t
last_label(const struct g2_arrays *arrays)
{
	double last = arrays->labels.values == NULL ? (double)arrays->g2.cols : 1;

	for (size_t i = 0; arrays->labels.values != NULL && i < arrays->g2.cols; i++) {
		if (!(arrays->labels.values[i] >= 1))
			return 0;
		last = fmax(last, arrays->labels.values[i]);
	}
	return last <= XPCS_BINS_MAX ? (size_t)last : 0;
}

/* Value `index` of an array, or NaN beyond its end. */
static double
value_at(const struct xpcs_array *array, size_t index)
{
	return index < array->rows * array->cols ? array->values[index] : NAN;
}

struct xpcs_spread
xpcs_spread_at(struct xpcs_array spreads, size_t index)
{
	const size_t first = index * XPCS_SPREAD_VALUES;

	return xpcs_spread_rounded(
		(struct xpcs_spread){value_at(&spreads, first), value_at(&spreads, first + 1),
	                             value_at(&spreads, first + 2), value_at(&spreads, first + 3)});
}

static int
add_points(const struct xpcs_result *result, const struct g2_arrays *arrays, struct g2_run *run,
           struct error *err)
{
	const double frame_s = xpcs_result_frame_s(result);
	const double step = result->places == &xpcs_nexus_places ? frame_step(result) : 1;
	const size_t bin_count = last_label(arrays),
		     rows = arrays->g2.rows + arrays->empty_lags.cols;

	if (rows * arrays->g2.cols > XPCS_POINTS_MAX)
		return error_set(err, "%s: has over %d values of g2", result->path,
		                 XPCS_POINTS_MAX);
	if (bin_count == 0)
		return error_set(err, "%s: has a bin outside 1 to %d", result->path, XPCS_BINS_MAX);
	struct xpcs_bin *bins = xpcs_result_bins(result, true, bin_count, err);
	if (bins == NULL)
		return -1;
	xpcs_result_axes(result, run->axes);
	for (size_t i = 0; i < rows * arrays->g2.cols; i++) {
		const size_t row = i / arrays->g2.cols, column = i % arrays->g2.cols;
		const size_t qbin = arrays->labels.values != NULL
		                            ? (size_t)arrays->labels.values[column]
		                            : column + 1;
		const double lag = row >= arrays->g2.rows
		                           ? arrays->empty_lags.values[row - arrays->g2.rows]
		                   : arrays->lags.values != NULL ? arrays->lags.values[row] / step
		                                                 : (double)row;
		struct g2_point point = {(int64_t)qbin,
		                         bins[qbin - 1].q,
		                         bins[qbin - 1].phi,
		                         lag,
		                         lag * frame_s,
		                         value_at(&arrays->g2, i),
		                         value_at(&arrays->errors, i),
		                         .fit = NAN};

		point.spread = xpcs_spread_at(arrays->spreads, column);
		if (isnan(point.spread.mean) && arrays->lags.values != NULL)
			point.spread = xpcs_spread_rounded(bins[qbin - 1].spread);
		memcpy(point.along, bins[qbin - 1].along, sizeof point.along);
		for (size_t mode = 0; mode < XPCS_MODES; mode++)
			point.modes.values[mode] = value_at(&arrays->modes, i * XPCS_MODES + mode);
		if (lag > 0 && isfinite(lag))
			buffer_append(&run->points, &point, sizeof point);
	}
	free(bins);
	return xpcs_g2_run_settle(run, err);
}

int
xpcs_result_g2(const struct xpcs_result *result, struct g2_run *run, struct error *err)
{
	struct g2_arrays arrays = {0};
	int status = read_g2_arrays(result, &arrays, err);

	*run = (struct g2_run){.name = result->path};
	if (status >= 0)
		status = add_points(result, &arrays, run, err);
	free(arrays.g2.values);
	free(arrays.errors.values);
	free(arrays.modes.values);
	free(arrays.empty_lags.values);
	free(arrays.lags.values);
	free(arrays.labels.values);
	free(arrays.spreads.values);
	return status;
}
