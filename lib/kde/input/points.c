#include "kde/input/points.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "kde/crs.h"

struct lot {
	struct buffer points;
	struct kde_counts counts;
	struct kde_projection *projection;
};

struct reading {
	struct kde_columns columns;
	int projected; /* the system to project to, or 0 */
	struct kde_sink sink;
	struct kde_counts *counts;
	struct lot *lots;
};

static int
refuse_point(const struct reading *reading, struct kde_point point, struct error *err)
{
	if (isinf(point.x) || isinf(point.y) || isinf(point.weight))
		return error_set(err, "a %s is infinite",
		                 isinf(point.weight) ? "weight" : "coordinate");
	const bool latitude = fabs(point.y) > 90;
	const bool swapped = fabs(point.x) <= 90 && fabs(point.y) <= 360;
	return error_set(err, "%s %.15g in column %zu is past %d; %s",
	                 latitude ? "latitude" : "longitude", latitude ? point.y : point.x,
	                 (latitude ? reading->columns.y : reading->columns.x) + 1,
	                 latitude ? 90 : 360,
	                 swapped ? "are the columns swapped?  Name them with --lat and --lon"
	                         : "if these are not degrees, name the columns with --x and --y");
}

/* Returns the number of points, or -1. */
static ssize_t
collect(const struct reading *reading, const struct table_rows *rows, struct kde_point *points,
        struct kde_counts *counts, struct error *err)
{
	const struct kde_columns columns = reading->columns;
	const double *xs = table_numbers(rows, columns.x), *ys = table_numbers(rows, columns.y);
	const double *weights =
		columns.weight >= 0 ? table_numbers(rows, (size_t)columns.weight) : NULL;
	const double x_max = columns.degrees ? 360 : DBL_MAX,
		     y_max = columns.degrees ? 90 : DBL_MAX;
	const size_t row_count = table_row_count(rows);
	ssize_t count = 0;

	for (size_t i = 0; i < row_count; i++) {
		const struct kde_point point = {xs[i], ys[i], weights != NULL ? weights[i] : 1};

		if (fabs(point.x) <= x_max && fabs(point.y) <= y_max &&
		    fabs(point.weight) <= DBL_MAX) {
			points[count++] = point;
		} else if (isnan(point.x) || isnan(point.y)) {
			counts->of[KDE_NO_COORDINATES]++;
		} else if (isnan(point.weight)) {
			counts->of[KDE_NO_WEIGHT]++;
		} else {
			refuse_point(reading, point, err);
			return table_add_location(rows, i, err);
		}
	}
	return count;
}

static ssize_t
project(struct lot *lot, int epsg, size_t count, struct error *err)
{
	struct kde_point *points = BUFFER_ITEMS(&lot->points, struct kde_point);
	ssize_t kept = 0;

	if (lot->projection == NULL && (lot->projection = kde_projection_create(epsg, err)) == NULL)
		return -1;
	kde_project(lot->projection, points, count);
	for (size_t i = 0; i < count; i++)
		if (isfinite(points[i].x) && isfinite(points[i].y))
			points[kept++] = points[i];
	lot->counts.of[KDE_NO_PROJECTION] = (int64_t)count - kept;
	return kept;
}

static int
read_lot(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct reading *reading = context;
	struct lot *lot = &reading->lots[worker];
	struct kde_point *points =
		buffer_array(&lot->points, table_row_count(rows), sizeof *points);

	if (points == NULL)
		return error_memory(err);
	lot->counts = (struct kde_counts){0};
	ssize_t count = collect(reading, rows, points, &lot->counts, err);
	if (count > 0 && reading->projected != 0)
		count = project(lot, reading->projected, (size_t)count, err);
	if (count < 0)
		return -1;
	lot->counts.of[KDE_POINTS] = count;
	return reading->sink.prepare(reading->sink.context, worker, points, (size_t)count, err);
}

static int
give_lot(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct reading *reading = context;
	const struct kde_counts *counts = &reading->lots[worker].counts;

	(void)rows;
	for (size_t i = 0; i < KDE_COUNTS; i++)
		reading->counts->of[i] += counts->of[i];
	return reading->sink.accept(reading->sink.context, worker, err);
}

int
kde_points_read(struct table *table, struct kde_columns columns, int epsg, struct table_scan scan,
                struct kde_sink sink, struct kde_counts *counts, struct error *err)
{
	struct reading reading = {columns, columns.degrees && epsg != KDE_WGS84 ? epsg : 0, sink,
	                          counts,
	                          memory_zeros((size_t)scan.threads, sizeof(struct lot), err)};

	if (reading.lots == NULL)
		return -1;
	reading.columns.degrees |= epsg == KDE_WGS84;
	scan.work = read_lot;
	scan.give = give_lot;
	scan.context = &reading;
	const int status = table_scan(table, &scan, err);
	for (int i = 0; i < scan.threads; i++) {
		buffer_free(&reading.lots[i].points);
		kde_projection_free(reading.lots[i].projection);
	}
	free(reading.lots);
	return status;
}

void
kde_counts_report(const struct kde_counts *counts)
{
	static const char *const reasons[] = {NULL, "without coordinates", "without a weight",
	                                      "that cannot be projected"};

	for (size_t i = KDE_NO_COORDINATES; i < KDE_COUNTS; i++)
		if (counts->of[i] > 0)
			report_warning("left out %" PRId64 " row%s %s", counts->of[i],
			               counts->of[i] > 1 ? "s" : "", reasons[i]);
}
