/* A result table, loaded as columns of numbers. */
#ifndef SLUICE_XPCS_PLOT_COLUMNS_H
#define SLUICE_XPCS_PLOT_COLUMNS_H

#include "table/loaded.h"
#include "xpcs/plot/pictures.h"

struct columns {
	const struct plot_request *request;
	struct table_loaded loaded;
};

/* The first `most` different finite values, rising; returns their number.  NULL has one, NaN. */
size_t xpcs_column_levels(const struct columns *columns, const double *values, double *levels,
                          size_t most);

/* How a table of curves is drawn. */
struct curve_axis {
	const char *column, *label;
	enum axis_kind kind;
};

struct curve_picture {
	const char *title;
	struct curve_axis x, spare_x; /* the second serves if the first is NaN */
	struct curve_axis y;
	const char *series;       /* the column that tells curves apart, if any */
	const char *series_label; /* stands before its value in the legend */
	bool panel_per_bin;
	struct curve_axis spare_y; /* if it has a column, it goes with spare_x */
	bool error_bars;           /* from the column of y with the ending _err */
};

MUST_CHECK int xpcs_draw_curve_table(const struct columns *columns,
                                     const struct curve_picture *picture, struct error *err);

#endif
