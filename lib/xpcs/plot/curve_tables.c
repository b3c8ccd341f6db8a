/* Tables that are drawn as curves. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/plot/columns.h"

enum { LEVELS_MAX = 4096, SERIES_SHOWN = 10, PANELS_SHOWN = 12, MARKED_POINTS = 60 };

struct drawing {
	const struct columns *columns;
	const struct curve_picture *picture;
	const struct curve_axis *x_axis, *y_axis;
	const double *qbins;    /* NULL if the table has none */
	double *x, *y, *errors; /* room for one curve */
	struct chart *chart;
};

/* A NaN level, or a column that is absent, takes every row. */
static bool
is_at(const double *values, size_t row, double level)
{
	return values == NULL || isnan(level) || values[row] == level;
}

static void
draw_series(const struct drawing *drawing, double qbin, double level, const char *name,
            struct colour colour)
{
	const struct columns *columns = drawing->columns;
	const double *x = table_loaded_numbers(&columns->loaded, drawing->x_axis->column);
	const double *y = table_loaded_numbers(&columns->loaded, drawing->y_axis->column);
	const double *series = table_loaded_numbers(&columns->loaded, drawing->picture->series);
	char error_column[LABEL_BYTES];
	bool rising = true;
	size_t count = 0;

	snprintf(error_column, sizeof error_column, "%s_err", drawing->y_axis->column);
	const double *errors = drawing->picture->error_bars
	                               ? table_loaded_numbers(&columns->loaded, error_column)
	                               : NULL;
	for (size_t row = 0; row < columns->loaded.count; row++) {
		if (!is_at(drawing->qbins, row, qbin) || !is_at(series, row, level) ||
		    isnan(y[row]))
			continue;
		rising &= count == 0 || x[row] > drawing->x[count - 1];
		drawing->x[count] = x[row];
		drawing->errors[count] = errors != NULL ? errors[row] : NAN;
		drawing->y[count++] = y[row];
	}

	const enum chart_style style = !rising                  ? CHART_POINTS
	                               : count <= MARKED_POINTS ? CHART_LINES_POINTS
	                                                        : CHART_LINES;
	chart_series(drawing->chart, &(struct chart_series){style, count, drawing->x, drawing->y,
	                                                    name, &colour, .errors = NULL});
	if (errors != NULL)
		chart_series(drawing->chart,
		             &(struct chart_series){CHART_POINTS, count, drawing->x, drawing->y,
		                                    NULL, &colour, .errors = drawing->errors});
}

/* Keep the bins that --select allows. */
static size_t
select_levels(const struct plot_request *request, double *levels, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (fabs(levels[i]) <= XPCS_BINS_MAX &&
		    xpcs_selects_bin(request, (int64_t)levels[i]))
			levels[kept++] = levels[i];
	return kept;
}

static void
draw_panel(const struct drawing *drawing, double qbin, const char *title, bool with_legend)
{
	const struct curve_picture *picture = drawing->picture;
	const double *series = table_loaded_numbers(&drawing->columns->loaded, picture->series);
	double levels[LEVELS_MAX];
	size_t count = xpcs_column_levels(drawing->columns, series, levels, LEVELS_MAX);

	if (series != NULL && series == drawing->qbins)
		count = select_levels(drawing->columns->request, levels, count);
	chart_panel(drawing->chart,
	            &(struct chart_panel){title,
	                                  .x = {drawing->x_axis->label, drawing->x_axis->kind},
	                                  .y = {drawing->y_axis->label, drawing->y_axis->kind}});
	for (size_t i = 0; i < count; i++) {
		char name[LABEL_BYTES];

		if (series != NULL)
			snprintf(name, sizeof name, "%s %.0f", picture->series_label, levels[i]);
		if (xpcs_is_spread(i, count, SERIES_SHOWN))
			draw_series(drawing, qbin, levels[i],
			            series != NULL && with_legend ? name : NULL,
			            series != NULL ? xpcs_ordered_colour(i, count)
			                           : palette_distinct(0));
	}
}

static void
label_panel(const struct drawing *drawing, double qbin, char title[LABEL_BYTES])
{
	const double *q = table_loaded_numbers(&drawing->columns->loaded, "q"),
		     *phi = table_loaded_numbers(&drawing->columns->loaded, "phi");
	size_t row = 0;

	while (drawing->qbins[row] != qbin)
		row++;
	struct xpcs_bin bin = {q != NULL ? q[row] : NAN, phi != NULL ? phi[row] : NAN};
	enum xpcs_coordinate axes[2] = {XPCS_Q, XPCS_PHI};
	size_t found = 0;
	for (enum xpcs_coordinate along = XPCS_QX; along < XPCS_COORDINATES && found < 2; along++) {
		const double *values = table_loaded_numbers(&drawing->columns->loaded,
		                                            xpcs_coordinate_names[along]);

		if (values != NULL) {
			axes[found] = along;
			bin.along[found++] = values[row];
		}
	}
	xpcs_label_bin(title, (int64_t)qbin, bin, axes);
}

static int
draw_page(struct drawing *drawing, struct error *err)
{
	const struct plot_request *request = drawing->columns->request;
	const bool gridded = drawing->picture->panel_per_bin;
	double bins[LEVELS_MAX];
	size_t count = 1;

	if (drawing->qbins != NULL)
		count = select_levels(
			request, bins,
			xpcs_column_levels(drawing->columns, drawing->qbins, bins, LEVELS_MAX));
	if (count == 0)
		return error_misuse(err, "%s: has none of the chosen bins", request->names[0]);
	const size_t shown = gridded ? xpcs_panels_shown(request, count, PANELS_SHOWN) : 1;
	drawing->chart = xpcs_open_grid(request, shown, gridded ? count : 1, err);
	if (drawing->chart == NULL)
		return -1;
	if (!gridded)
		draw_panel(drawing, NAN, drawing->picture->title, true);
	for (size_t i = 0; gridded && drawing->qbins != NULL && i < count; i++) {
		char title[LABEL_BYTES];

		if (!xpcs_is_spread(i, count, shown))
			continue;
		label_panel(drawing, bins[i], title);
		draw_panel(drawing, bins[i], title, i + 1 == count);
	}
	return chart_close(drawing->chart, 0, err);
}

int
xpcs_draw_curve_table(const struct columns *columns, const struct curve_picture *picture,
                      struct error *err)
{
	const double *x = table_loaded_numbers(&columns->loaded, picture->x.column);
	double *room = memory_zeros(3 * columns->loaded.count, sizeof *room, err);
	bool known = false;

	if (room == NULL)
		return -1;
	for (size_t row = 0; row < columns->loaded.count; row++)
		known |= !isnan(x[row]);
	struct drawing drawing = {columns,
	                          picture,
	                          known ? &picture->x : &picture->spare_x,
	                          known || picture->spare_y.column == NULL ? &picture->y
	                                                                   : &picture->spare_y,
	                          table_loaded_numbers(&columns->loaded, "qbin"),
	                          room,
	                          room + columns->loaded.count,
	                          room + 2 * columns->loaded.count,
	                          NULL};
	const int status = draw_page(&drawing, err);
	free(room);
	return status;
}
