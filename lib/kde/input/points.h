/* Points from users' tables. */
#ifndef SLUICE_KDE_INPUT_POINTS_H
#define SLUICE_KDE_INPUT_POINTS_H

#include "kde/request.h"
#include "table/reader.h"

struct kde_columns {
	size_t x, y;    /* longitude and latitude, if `degrees` */
	ssize_t weight; /* -1 if every point weighs 1 */
	bool degrees;
};

/* Rows, by what became of them. */
enum kde_count { KDE_POINTS, KDE_NO_COORDINATES, KDE_NO_WEIGHT, KDE_NO_PROJECTION, KDE_COUNTS };

struct kde_counts {
	int64_t of[KDE_COUNTS];
};

/* Where points go: each lot to `prepare` in any thread, then to `accept` in order. */
struct kde_sink {
	int (*prepare)(void *context, int worker, const struct kde_point *points, size_t count,
	               struct error *err);
	int (*accept)(void *context, int worker, struct error *err);
	void *context;
};

/* Take the columns that the request names, or else those with the usual names. */
MUST_CHECK int kde_columns_find(struct table *table, const struct kde_request *request,
                                struct kde_columns *columns, struct error *err);

/* Read the points, in the coordinates of the system `epsg`.  Of `scan`, give the threads and part.
 */
MUST_CHECK int kde_points_read(struct table *table, struct kde_columns columns, int epsg,
                               struct table_scan scan, struct kde_sink sink,
                               struct kde_counts *counts, struct error *err);

/* Warn of the rows that were left out. */
void kde_counts_report(const struct kde_counts *counts);

#endif
