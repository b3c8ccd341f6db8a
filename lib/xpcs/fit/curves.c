#include "xpcs/fit/curves.h"

#include <inttypes.h>
#include <stdlib.h>

#include "table/reader.h"
#include "xpcs/layout.h"
#include "xpcs/result/read.h"

enum column {
	QBIN,
	G2,
	Q,
	PHI,
	LAG,
	TAU,
	G2_ERR,
	G2_FIT,
	FRAMES,
	SEGMENT,
	FRAME,
	Q_MEAN,
	Q_SD,
	PHI_SD,
	Q_SKEW,
	MODE,
	ALONG = MODE + XPCS_MODES,
	COLUMN_COUNT = ALONG + 2
};

static const char *const COLUMN_NAMES[] = {
	"qbin",   "g2",        "q",         "phi",       "lag",        "tau",      "g2_err",
	"g2_fit", "frames",    "segment",   "frame",     "q_rel_mean", "q_rel_sd", "phi_sd",
	"q_skew", "err_mode1", "err_mode2", "err_mode3", "err_mode4"};

/* Each column's place in the table, or -1. */
static int
find_columns(struct table *table, ssize_t places[COLUMN_COUNT], struct error *err)
{
	for (int column = 0; column < ALONG; column++) {
		places[column] = table_find(table, COLUMN_NAMES[column], err);
		if (places[column] < 0 && column == G2_ERR)
			places[column] = table_find(table, "err_pixel", err);
		if (places[column] >= 0) {
			table_want(table, (size_t)places[column], TABLE_NUMBERS);
		} else if (column <= G2) {
			err->kind = ERROR_DATA;
			return -1;
		}
	}
	/* Without the frame, a column of that name is the user's own. */
	if (places[FRAME] < 0)
		places[SEGMENT] = -1;
	if (places[Q_SD] < 0)
		places[Q_MEAN] = -1;
	if (places[LAG] < 0 && places[TAU] < 0)
		return error_set(err, "%s: has neither a column lag nor a column tau",
		                 table_name(table));
	return 0;
}

/* The first two columns that are named like an axis of a q-map. */
static void
find_axes(struct table *table, enum xpcs_coordinate axes[2], ssize_t places[2])
{
	struct error absent;

	for (size_t axis = 0; axis < 2; axis++) {
		places[axis] = -1;
		for (enum xpcs_coordinate along = XPCS_QX; along <= XPCS_COORDINATES; along++) {
			const ssize_t place =
				table_find(table, xpcs_axis_column(along, axis), &absent);

			if (place > (axis == 0 ? -1 : places[0]) &&
			    (places[axis] < 0 || place < places[axis])) {
				places[axis] = place;
				axes[axis] = along;
			}
		}
		if (places[axis] >= 0)
			table_want(table, (size_t)places[axis], TABLE_NUMBERS);
	}
}

static int
check_row(const double value[COLUMN_COUNT], struct error *err)
{
	if (!(value[QBIN] >= 1 && value[QBIN] <= XPCS_BINS_MAX) ||
	    value[QBIN] != floor(value[QBIN]))
		return error_set(err, "qbin is %g; bins are whole numbers from 1 to %d",
		                 value[QBIN], XPCS_BINS_MAX);
	if (!isnan(value[SEGMENT]) && (value[SEGMENT] < 1 || value[SEGMENT] > XPCS_POINTS_MAX ||
	                               value[SEGMENT] != floor(value[SEGMENT])))
		return error_set(err, "segment is %g; segments are whole numbers from 1",
		                 value[SEGMENT]);
	if (value[LAG] < 0 || value[TAU] < 0 || isinf(value[LAG]) || isinf(value[TAU]) ||
	    (isnan(value[LAG]) && isnan(value[TAU])))
		return error_set(err, "the delay is missing, negative or infinite");
	if (isinf(value[Q]) || isinf(value[PHI]))
		return error_set(err, "q or phi is infinite");
	for (int column = Q_MEAN; column <= PHI_SD; column++)
		if (value[column] < 0 || isinf(value[column]))
			return error_set(err, "%s is negative or infinite", COLUMN_NAMES[column]);
	if (value[G2_ERR] < 0)
		return error_set(err, "g2_err is negative");
	for (int column = MODE; column < ALONG; column++)
		if (fabs(value[column]) > 1)
			return error_set(err, "%s is outside -1 to 1", COLUMN_NAMES[column]);
	return 0;
}

/* xpcs-live prints its table again and again, each time for more frames.  NaN for other tables. */
static double
most_frames(const struct table_rows *rows, ssize_t place)
{
	double most = NAN;

	for (size_t row = 0; place >= 0 && row < table_row_count(rows); row++)
		most = fmax(most, table_numbers(rows, (size_t)place)[row]);
	return most;
}

static int
read_rows(struct g2_run *run, struct table *table, struct error *err)
{
	ssize_t places[COLUMN_COUNT];
	const struct table_rows *rows;

	find_axes(table, run->axes, &places[ALONG]);
	if (find_columns(table, places, err) < 0 || (rows = table_load(table, err)) == NULL)
		return -1;
	if (table_row_count(rows) > XPCS_POINTS_MAX)
		return error_set(err, "%s: has over %d rows", run->name, XPCS_POINTS_MAX);

	const double latest = most_frames(rows, places[FRAMES]);
	for (size_t row = 0; row < table_row_count(rows); row++) {
		double value[COLUMN_COUNT];

		for (int column = 0; column < COLUMN_COUNT; column++)
			value[column] = places[column] < 0
			                        ? NAN
			                        : table_numbers(rows, (size_t)places[column])[row];
		if (check_row(value, err) < 0)
			return table_add_location(rows, row, err);

		struct g2_point point = {
			(int64_t)value[QBIN],
			value[Q],
			value[PHI],
			value[LAG],
			value[TAU],
			value[G2],
			value[G2_ERR],
			.fit = value[G2_FIT],
			.segment = isnan(value[SEGMENT]) ? 0 : (int64_t)value[SEGMENT],
			.frame = value[FRAME],
			.spread = {value[Q_MEAN], value[Q_SD], value[Q_SKEW], value[PHI_SD]},
			.along = {value[ALONG], value[ALONG + 1]}};
		memcpy(&point.modes, &value[MODE], sizeof point.modes);
		/* Lag 0 holds shot noise, and has no place on a log axis. */
		if (g2_delay(&point) > 0 && !(value[FRAMES] < latest))
			buffer_append(&run->points, &point, sizeof point);
	}
	return xpcs_g2_run_settle(run, err);
}

int
xpcs_g2_run_read(struct g2_run *run, const char *path, const struct table_options *options,
                 struct error *err)
{
	int status;

	*run = (struct g2_run){.name = io_name(path)};
	if (hdf5_is_file(path)) {
		struct xpcs_result result;

		if (options != NULL && options->where.count > 0)
			return error_misuse(
				err, "%s: --where picks rows of a table, not of a result file",
				path);
		if (xpcs_result_open(&result, path, err) < 0)
			return -1;
		status = xpcs_result_g2(&result, run, err);
		xpcs_result_close(&result);
		return status;
	}
	struct table *table = table_open((struct paths){&path, 1}, options, err);
	if (table == NULL)
		return -1;
	status = read_rows(run, table, err);
	table_close(table);
	return status;
}

static int
compare_points(const void *left, const void *right)
{
	const struct g2_point *a = left, *b = right;

	if (a->segment != b->segment)
		return a->segment < b->segment ? -1 : 1;
	if (a->qbin != b->qbin)
		return a->qbin < b->qbin ? -1 : 1;
	return (g2_delay(a) > g2_delay(b)) - (g2_delay(a) < g2_delay(b));
}

int
xpcs_g2_run_settle(struct g2_run *run, struct error *err)
{
	struct g2_point *points = BUFFER_ITEMS(&run->points, struct g2_point);
	const size_t count = BUFFER_COUNT(&run->points, struct g2_point);

	if (buffer_check(&run->points, err) < 0)
		return -1;
	if (count == 0)
		return error_set(err, "%s: holds no g2", run->name);
	for (size_t axis = 0; axis < 2; axis++)
		for (size_t i = 0; run->axes[axis] == XPCS_QR && i < count; i++)
			points[i].qr = points[i].along[axis];
	qsort(points, count, sizeof *points, compare_points);
	for (size_t i = 1; i < count; i++) {
		if (compare_points(&points[i - 1], &points[i]) == 0)
			return error_set(err,
			                 "%s: bin %" PRId64
			                 " has the delay %g twice; give each run a "
			                 "file of its own, or pick rows with --where",
			                 run->name, points[i].qbin, g2_delay(&points[i]));
		if (points[i].qbin == points[i - 1].qbin && points[i].q != points[i - 1].q &&
		    !(isnan(points[i].q) && isnan(points[i - 1].q)))
			return error_set(err, "%s: bin %" PRId64 " has both q = %g and q = %g",
			                 run->name, points[i].qbin, points[i - 1].q, points[i].q);
		if (points[0].segment == 0 && points[i].segment > 0)
			return error_set(err, "%s: segment is missing in some rows but not in all",
			                 run->name);
		if (isnan(points[i].tau) != isnan(points[0].tau))
			return error_set(err, "%s: tau is missing in some rows but not in all",
			                 run->name);
	}
	return 0;
}

void
xpcs_g2_run_free(struct g2_run *run)
{
	buffer_free(&run->points);
}

bool
xpcs_g2_run_next(const struct g2_run *run, struct g2_curve *curve)
{
	struct g2_point *const points = BUFFER_ITEMS(&run->points, struct g2_point);
	const size_t total = BUFFER_COUNT(&run->points, struct g2_point);
	const size_t start =
		curve->count == 0 ? 0 : (size_t)(curve->points - points) + curve->count;
	size_t end = start;

	if (start == total)
		return false;
	while (end < total && points[end].qbin == points[start].qbin &&
	       points[end].segment == points[start].segment)
		end++;
	*curve = (struct g2_curve){points + start, end - start};
	return true;
}

size_t
xpcs_g2_run_bin_count(const struct g2_run *run)
{
	size_t count = 0;

	for (struct g2_curve curve = {0}; xpcs_g2_run_next(run, &curve);)
		count++;
	return count;
}
