/* Lines, points, bars and boxes. */
#include <math.h>

#include "image/chart/parts.h"

static const char *const STYLES[] = {
	[CHART_LINES] = "lines linewidth 1.6",
	[CHART_POINTS] = "points pointtype 7 pointsize 0.7",
	[CHART_LINES_POINTS] = "linespoints linewidth 1.4 pointtype 7 pointsize 0.6",
	[CHART_DASHES] = "lines dashtype 2 linewidth 1.4",
	[CHART_DOTS] = "points pointtype 7 pointsize 0.3",
	[CHART_RINGS] = "points pointtype 6 pointsize 0.8",
	[CHART_MARKS] = "points pointtype 2 pointsize 2 linewidth 3",
	[CHART_STEMS] = "impulses linewidth 2",
	[CHART_BARS] = "boxxyerror fillstyle solid 0.6",
	[CHART_BLOCKS] = "boxxyerror fillstyle solid 1",
};

static void
add_row(struct panel *panel, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_double(&panel->data, values[i]);
		buffer_char(&panel->data, i + 1 < count ? ' ' : '\n');
	}
}

static void
end_clause(struct chart *chart, struct colour colour, const char *name)
{
	struct panel *panel = &chart->panel;
	buffer_printf(&panel->clauses, " linecolor rgb '#%02x%02x%02x'", colour.red, colour.green,
	              colour.blue);
	if (name != NULL) {
		buffer_text(&panel->clauses, " title ");
		legend_name(chart, name, &panel->clauses);
		buffer_text(&panel->clauses, " noenhanced");
		panel->legend_entries++;
	}
	buffer_text(&panel->data, "e\n");
}

/* Stands for a value below the foot of a log axis, which gnuplot clips. */
static double
above_floor(const struct axis *axis, double value)
{
	return axis->kind == AXIS_LOG && value <= 0 ? 1e-300 : value;
}

static void
add_rectangle(struct panel *panel, const struct chart_series *series, size_t i)
{
	const double half = (series->width > 0 ? series->width : 0.8) / 2;
	const double x = series->x[i], y = series->y[i];
	const double left = series->x_end != NULL ? x : x - half;
	const double right = series->x_end != NULL ? series->x_end[i] : x + half;
	const double foot = series->style == CHART_BLOCKS ? series->y_end[i] : 0;

	if (!isfinite(right) || !isfinite(foot))
		return;
	axis_include(&panel->x, left);
	axis_include(&panel->x, right);
	axis_include(&panel->y, foot);
	legend_avoid(panel, x, above_floor(&panel->y, foot), true);
	add_row(panel,
	        (const double[]){x, y, above_floor(&panel->x, left), right,
	                         above_floor(&panel->y, foot), y},
	        6);
}

static void
add_error_bar(struct panel *panel, double x, double y, double error)
{
	const double half = isfinite(error) ? error : 0;

	axis_include(&panel->y, y - half);
	axis_include(&panel->y, y + half);
	add_row(panel, (const double[]){x, y, above_floor(&panel->y, y - half), y + half}, 4);
}

void
chart_series(struct chart *chart, const struct chart_series *series)
{
	struct panel *panel = &chart->panel;
	const enum chart_style style = series->style;
	const bool barred =
		series->errors != NULL && (style == CHART_POINTS || style == CHART_RINGS);
	const struct colour colour =
		series->colour != NULL ? *series->colour : palette_distinct(panel->colours_used++);
	const bool is_line =
		style == CHART_LINES || style == CHART_LINES_POINTS || style == CHART_DASHES;
	const size_t start = panel->data.size;

	for (size_t i = 0; i < series->count; i++) {
		const double x = series->x[i], y = series->y[i];

		if (!axis_shows(&panel->x, x) || !axis_shows(&panel->y, y)) {
			if (panel->data.size > start)
				buffer_char(&panel->data, '\n');
			continue;
		}
		axis_include(&panel->x, x);
		axis_include(&panel->y, y);
		legend_avoid(panel, x, y, is_line && panel->data.size > start);
		if (style == CHART_BARS || style == CHART_BLOCKS)
			add_rectangle(panel, series, i);
		else if (barred)
			add_error_bar(panel, x, y, series->errors[i]);
		else
			add_row(panel, (const double[]){x, y}, 2);
	}
	if (panel->data.size == start)
		return;
	if (style == CHART_BARS || style == CHART_STEMS) {
		axis_include(&panel->y, 0);
		panel->y.grounded = true;
	}
	if (barred)
		buffer_printf(chart_panel_clause(panel), "using 1:2:3:4 with yerrorbars%s",
		              strchr(STYLES[style], ' '));
	else
		buffer_printf(chart_panel_clause(panel), "using %s with %s",
		              style >= CHART_BARS ? "1:2:3:4:5:6" : "1:2", STYLES[style]);
	end_clause(chart, colour, series->name);
}

static void
add_stroke(struct chart *chart, const struct colour *colour, double x, double y, double x_end,
           double y_end)
{
	const double xs[] = {x, x_end}, ys[] = {y, y_end};

	chart_series(chart, &(struct chart_series){.count = 2, .x = xs, .y = ys, .colour = colour});
}

void
chart_boxes(struct chart *chart, const struct chart_box *boxes, size_t count)
{
	const struct colour ink = palette_distinct(0);
	const struct colour fill = palette_colour(PALETTE_BALANCE, 0.35);
	const double half = 0.25, cap = half / 2;

	for (const struct chart_box *box = boxes; box < boxes + count; box++) {
		const double x = box->x, left = x - half, right = x + half;
		const struct chart_series body = {.style = CHART_BLOCKS,
		                                  .count = 1,
		                                  .x = &left,
		                                  .x_end = &right,
		                                  .y = &box->lower,
		                                  .y_end = &box->upper,
		                                  .colour = &fill};

		add_stroke(chart, &ink, x, box->least, x, box->most);
		add_stroke(chart, &ink, x - cap, box->least, x + cap, box->least);
		add_stroke(chart, &ink, x - cap, box->most, x + cap, box->most);
		chart_series(chart, &body);
		add_stroke(chart, &ink, left, box->median, right, box->median);
		axis_include(&chart->panel.x, x - 2 * half);
		axis_include(&chart->panel.x, x + 2 * half);
	}
}
