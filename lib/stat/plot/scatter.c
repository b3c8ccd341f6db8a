/* Scatter plots of the tables of stat-assess. */
#include <math.h>
#include <stdlib.h>

#include "stat/plot/data.h"

enum { DOTS_MAX = 50000, POINTS_MAX = 2000, COLOURS_MAX = 12 };

static const char *
name_of(const struct plot_data *data, size_t column)
{
	return table_column_name(data->loaded.table, column);
}

static bool
starts_with(const struct plot_data *data, size_t column, const char *prefix)
{
	return strncmp(name_of(data, column), prefix, strlen(prefix)) == 0;
}

static bool
is_selected(const struct plot_data *data, size_t column)
{
	return data->request->select != NULL && plot_selects(data->request, name_of(data, column));
}

static void
add_means(struct chart *chart, const struct chart_series *points, size_t count)
{
	static const struct colour black = {0};

	for (; count > 0; count--, points++) {
		double x = 0, y = 0, n = 0;

		for (size_t i = 0; i < points->count; i++)
			if (!isnan(points->x[i] + points->y[i])) {
				x += points->x[i];
				y += points->y[i];
				n++;
			}
		chart_series(chart, &(struct chart_series){CHART_MARKS, 1, &(double){x / n},
		                                           &(double){y / n}, .colour = &black});
	}
}

/* Keep every `step`-th point. */
static struct chart_series
thinned(struct plot_data *data, struct chart_series series, size_t step)
{
	const size_t count = (series.count + step - 1) / step;
	double *x = stat_plot_keep(data, count, sizeof *x),
	       *y = stat_plot_keep(data, count, sizeof *y);

	for (size_t i = 0; !data->failed && i < count; i++) {
		x[i] = series.x[i * step];
		y[i] = series.y[i * step];
	}
	return (struct chart_series){series.style, data->failed ? 0 : count, x, y,
	                             .name = series.name};
}

static int
compare_names(const void *left, const void *right)
{
	return strverscmp(((const struct subset *)left)->name,
	                  ((const struct subset *)right)->name);
}

/* `hue` is the column whose values get a colour each, or -1. */
static int
scatter(struct plot_data *data, const size_t axes[2], ssize_t hue, bool with_means,
        struct error *err)
{
	const struct subsets parts =
		stat_plot_divide(data, stat_plot_all(data), hue < 0 ? 0 : (size_t)hue, hue >= 0);
	struct chart_series *series = stat_plot_keep(data, parts.count, sizeof *series);
	const size_t step = (data->loaded.count + DOTS_MAX - 1) / DOTS_MAX;
	const bool named = hue >= 0 && parts.count <= 2 * COLOURS_MAX;
	struct chart *chart = data->failed ? NULL : chart_open(&data->request->page, 1, 1, err);

	if (chart == NULL)
		return data->failed ? error_memory(err) : -1;
	qsort(parts.items, parts.count, sizeof *parts.items, compare_names);
	chart_panel(chart, &(struct chart_panel){.x = {.label = name_of(data, axes[0])},
	                                         .y = {.label = name_of(data, axes[1])},
	                                         .legend = LEGEND_OUTSIDE,
	                                         .legend_title = named ? name_of(data, (size_t)hue)
	                                                               : NULL});
	for (size_t i = 0; i < parts.count; i++) {
		series[i] = (struct chart_series){
			data->loaded.count > POINTS_MAX ? CHART_DOTS : CHART_POINTS,
			parts.items[i].count,
			stat_plot_numbers(data, parts.items[i], (ssize_t)axes[0]),
			stat_plot_numbers(data, parts.items[i], (ssize_t)axes[1]),
			.name = named ? parts.items[i].name : NULL};
		const struct chart_series shown = thinned(data, series[i], step);
		chart_series(chart, &shown);
	}
	if (with_means && !data->failed)
		add_means(chart, series, parts.count);
	if (step > 1)
		chart_note(chart, "an even sample of the rows");
	return chart_close(chart, data->failed ? error_memory(err) : 0, err);
}

/* Replace the axes by the columns of numbers that --select names, if it names any. */
static void
select_axes(const struct plot_data *data, ssize_t hue, size_t axes[2])
{
	size_t found = 0;

	for (size_t j = 0; found < 2 && j < table_column_count(data->loaded.table); j++)
		if (is_selected(data, j) && table_looks_numeric(data->loaded.table, j) &&
		    (ssize_t)j != hue)
			axes[found++] = j;
}

/* The first column of words that --select names, or else the first that has only a few. */
static ssize_t
find_hue(struct plot_data *data)
{
	const size_t width = table_column_count(data->loaded.table);

	for (size_t j = 0; j < width; j++)
		if (!table_looks_numeric(data->loaded.table, j) && is_selected(data, j))
			return (ssize_t)j;
	for (size_t j = 0; j < width; j++)
		if (!table_looks_numeric(data->loaded.table, j) &&
		    stat_plot_divide(data, stat_plot_all(data), j, 1).count <= COLOURS_MAX)
			return (ssize_t)j;
	return -1;
}

int
stat_draw_scores(struct plot_data *data, struct error *err)
{
	const size_t width = table_column_count(data->loaded.table);
	size_t first = 0;

	while (first + 1 < width && !starts_with(data, first, "pc1"))
		first++;
	/* A single component is drawn against the table's first column. */
	size_t axes[2] = {first, first + 1};
	if (first + 1 == width || !starts_with(data, first + 1, "pc2"))
		axes[1] = 0;
	select_axes(data, -1, axes);
	return scatter(data, axes, find_hue(data), false, err);
}

int
stat_draw_clusters(struct plot_data *data, struct error *err)
{
	const size_t width = table_column_count(data->loaded.table);
	size_t axes[2] = {0, 0}, found = 0;
	ssize_t hue = -1;

	for (size_t j = 0; j + 1 < width; j++)
		if (starts_with(data, j, "cluster") && starts_with(data, j + 1, "d2") &&
		    (hue < 0 || is_selected(data, j)))
			hue = (ssize_t)j;
	for (size_t j = 0; found < 2 && j < width; j++)
		if (table_looks_numeric(data->loaded.table, j))
			axes[found++] = j;
	select_axes(data, hue, axes);
	return scatter(data, axes, hue, true, err);
}
