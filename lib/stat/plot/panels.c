/* The panels for the tables of stat-derive. */
#include <math.h>

#include "stat/plot/data.h"

static double *
numbers_of(const struct scene *scene, struct subset rows, const char *column)
{
	return stat_plot_numbers(scene->data, rows,
	                         table_loaded_column(&scene->data->loaded, column));
}

static double
number_of(const struct scene *scene, size_t row, const char *column)
{
	return stat_plot_number(scene->data, table_loaded_column(&scene->data->loaded, column),
	                        row);
}

static struct subsets
divide_by(const struct scene *scene, const char *column)
{
	return stat_plot_divide(scene->data, scene->rows,
	                        (size_t)table_loaded_column(&scene->data->loaded, column), 1);
}

static struct chart_axis
axis_of_names(const struct scene *scene, const char *label, struct subsets parts)
{
	const char **names = stat_plot_keep(scene->data, parts.count, sizeof *names);

	for (size_t i = 0; names != NULL && i < parts.count; i++)
		names[i] = parts.items[i].name;
	return (struct chart_axis){label, .from = -0.5, .to = (double)parts.count - 0.5,
	                           .names = names, .name_count = names != NULL ? parts.count : 0};
}

static void
start_panel(const struct scene *scene, struct chart_axis x, struct chart_axis y)
{
	chart_panel(scene->chart, &(struct chart_panel){.title = scene->rows.name, .x = x, .y = y});
}

static void
add_series(const struct scene *scene, struct chart_series series)
{
	if (series.name != NULL && series.name[0] == '\0')
		series.name = NULL;
	if (!scene->data->failed)
		chart_series(scene->chart, &series);
}

void
stat_draw_curves(const struct scene *scene)
{
	const struct view *view = scene->view;
	const bool stems = view->style == CHART_STEMS;

	start_panel(scene, (struct chart_axis){view->x, .kind = view->x_kind},
	            (struct chart_axis){.label = view->y});
	for (size_t i = 0; i < scene->groups.count; i++) {
		const struct subset group = scene->groups.items[i];

		add_series(scene,
		           (struct chart_series){
				   stems && scene->groups.count > 1 ? CHART_LINES : view->style,
				   group.count, numbers_of(scene, group, view->x),
				   numbers_of(scene, group, view->y), .name = group.name});
	}
	if (stems)
		chart_level(scene->chart, 0);
}

/* Bars would hide each other, so several groups are drawn as outlines. */
static struct chart_series
outline_of(const struct scene *scene, struct chart_series bars)
{
	const size_t count = 2 * bars.count + 2;
	double *x = stat_plot_keep(scene->data, count, sizeof *x),
	       *y = stat_plot_keep(scene->data, count, sizeof *y);

	for (size_t i = 0; !scene->data->failed && i < bars.count; i++) {
		x[2 * i] = x[2 * i + 1] = bars.x[i];
		x[2 * i + 2] = x[2 * i + 3] = bars.x_end[i];
		y[2 * i + 1] = y[2 * i + 2] = bars.y[i];
	}
	return (struct chart_series){CHART_LINES, count, x, y, .name = bars.name};
}

void
stat_draw_bins(const struct scene *scene)
{
	const bool several = scene->groups.count > 1;
	const char *height = several ? "density" : "count";

	chart_panel(scene->chart, &(struct chart_panel){.x = {.label = scene->rows.name},
	                                                .y = {.label = height}});
	for (size_t i = 0; i < scene->groups.count; i++) {
		const struct subset group = scene->groups.items[i];
		const struct chart_series bars = {CHART_BARS,
		                                  group.count,
		                                  numbers_of(scene, group, "low"),
		                                  numbers_of(scene, group, height),
		                                  group.name,
		                                  .x_end = numbers_of(scene, group, "high")};

		add_series(scene, several ? outline_of(scene, bars) : bars);
	}
}

/* The place of each of the scene's rows among some names, by the row's number in the data. */
static size_t *
places_among(const struct scene *scene, struct subsets parts)
{
	size_t *places = stat_plot_keep(scene->data, scene->data->loaded.count, sizeof *places);

	for (size_t part = 0; places != NULL && part < parts.count; part++)
		for (size_t i = 0; i < parts.items[part].count; i++)
			places[parts.items[part].rows[i]] = part;
	return places;
}

static bool
has_words(const struct scene *scene, const char *name)
{
	const size_t column = (size_t)table_loaded_column(&scene->data->loaded, name);

	for (size_t i = 0; i < scene->rows.count; i++)
		if (!table_to_number(
			    scene->data->loaded.rows,
			    table_texts(scene->data->loaded.rows, column)[scene->rows.rows[i]],
			    &(double){0}))
			return true;
	return false;
}

void
stat_draw_counts(const struct scene *scene)
{
	if (!has_words(scene, "value")) {
		stat_draw_curves(scene);
		return;
	}
	const struct subsets values = divide_by(scene, "value");
	const size_t *places = places_among(scene, values);
	const double width = 0.8 / (double)scene->groups.count;

	start_panel(scene, axis_of_names(scene, NULL, values),
	            (struct chart_axis){.label = "count"});
	for (size_t g = 0; g < scene->groups.count; g++) {
		const struct subset group = scene->groups.items[g];
		double *x = stat_plot_keep(scene->data, group.count, sizeof *x);

		for (size_t i = 0; !scene->data->failed && i < group.count; i++)
			x[i] = (double)places[group.rows[i]] - 0.4 + ((double)g + 0.5) * width;
		add_series(scene, (struct chart_series){CHART_BARS, group.count, x,
		                                        numbers_of(scene, group, "count"),
		                                        group.name, .width = width});
	}
}

static double
quantile_at(const struct scene *scene, struct subset group, double p)
{
	for (size_t i = 0; i < group.count; i++)
		if (number_of(scene, group.rows[i], "p") == p)
			return number_of(scene, group.rows[i], "quantile");
	return NAN;
}

/* The whiskers end at the first and last quantiles.  Without quartiles there is only a curve. */
void
stat_draw_boxes(const struct scene *scene)
{
	struct chart_box *boxes = stat_plot_keep(scene->data, scene->groups.count, sizeof *boxes);
	size_t count = 0;

	for (size_t i = 0; boxes != NULL && i < scene->groups.count; i++) {
		const struct subset group = scene->groups.items[i];

		boxes[count] = (struct chart_box){
			(double)i,
			number_of(scene, group.rows[0], "quantile"),
			quantile_at(scene, group, 0.25),
			quantile_at(scene, group, 0.5),
			quantile_at(scene, group, 0.75),
			number_of(scene, group.rows[group.count - 1], "quantile")};
		if (!isnan(boxes[count].lower + boxes[count].median + boxes[count].upper))
			count++;
	}
	if (count == 0) {
		stat_draw_curves(scene);
		return;
	}
	chart_panel(scene->chart,
	            &(struct chart_panel){.x = axis_of_names(scene, NULL, scene->groups),
	                                  .y = {.label = scene->rows.name}});
	chart_boxes(scene->chart, boxes, count);
}

/* One value for each group, with bars of one sd if the table has that. */
void
stat_draw_groups(const struct scene *scene)
{
	const bool spread = table_loaded_column(&scene->data->loaded, "sd") >= 0;
	double *x = stat_plot_keep(scene->data, scene->rows.count, sizeof *x);

	for (size_t i = 0; x != NULL && i < scene->rows.count; i++)
		x[i] = (double)i;
	start_panel(scene, axis_of_names(scene, NULL, scene->groups),
	            spread ? (struct chart_axis){.label = "mean ± sd"}
	                   : (struct chart_axis){scene->view->y, .from = -1, .to = 1});
	add_series(scene, (struct chart_series){
				  spread ? CHART_POINTS : CHART_BARS, scene->rows.count, x,
				  numbers_of(scene, scene->rows, scene->view->y),
				  .errors = spread ? numbers_of(scene, scene->rows, "sd") : NULL});
}

static void
add_map(const struct scene *scene, struct subsets across, struct subsets down, struct chart_map map)
{
	struct chart_axis y = axis_of_names(scene, NULL, down);

	y.from = y.to;
	y.to = -0.5;
	map.width = across.count;
	map.height = down.count;
	map.scale = plot_scale(scene->data->request, map.scale);
	start_panel(scene, axis_of_names(scene, NULL, across), y);
	if (!scene->data->failed)
		chart_map(scene->chart, &map);
}

void
stat_draw_cells(const struct scene *scene)
{
	const struct subsets xs = divide_by(scene, "x_value"), ys = divide_by(scene, "y_value");
	const size_t *x = places_among(scene, xs), *y = places_among(scene, ys);
	float *counts = stat_plot_keep(scene->data, xs.count * ys.count, sizeof *counts);

	for (size_t i = 0; !scene->data->failed && i < scene->rows.count; i++) {
		const size_t row = scene->rows.rows[i];

		counts[y[row] * xs.count + x[row]] = (float)number_of(scene, row, "count");
	}
	add_map(scene, xs, ys, (struct chart_map){.values = counts, .label = "count"});
}

/* The column called PREFIX NAME, or -1. */
static ssize_t
prefixed_column(const struct plot_data *data, const char *prefix, const char *name)
{
	struct buffer whole = {0};

	buffer_printf(&whole, "%s%s", prefix, name);
	const ssize_t column = table_loaded_column(&data->loaded, buffer_string(&whole));
	buffer_free(&whole);
	return column;
}

void
stat_draw_correlations(const struct scene *scene)
{
	const struct subsets names = divide_by(scene, "column");
	const size_t size = names.count;
	float *r = stat_plot_keep(scene->data, size * size, sizeof *r);

	for (size_t j = 0; r != NULL && j < size; j++) {
		const ssize_t given = prefixed_column(scene->data, "r_", names.items[j].name);
		const ssize_t covariance =
			prefixed_column(scene->data, "cov_", names.items[j].name);
		const double sd = number_of(scene, names.items[j].rows[0], "sd");

		for (size_t i = 0; i < size; i++) {
			const size_t row = names.items[i].rows[0];

			r[i * size + j] =
				(float)(given >= 0
			                        ? stat_plot_number(scene->data, given, row)
			                        : stat_plot_number(scene->data, covariance, row) /
			                                  sd / number_of(scene, row, "sd"));
		}
	}
	add_map(scene, names, names,
	        (struct chart_map){.values = r,
	                           .label = "r",
	                           .scale = {.palette = PALETTE_BALANCE, .low = -1, .high = 1}});
}

/* The centers of the best run, on their first two coordinates. */
void
stat_draw_centers(const struct scene *scene)
{
	static const char PREFIX[] = "center_";
	const struct subsets runs = divide_by(scene, "run");
	struct subset best = scene->rows;
	struct chart_axis axes[2] = {{.label = "cluster"}, {.label = "cluster"}};
	ssize_t columns[2] = {table_loaded_column(&scene->data->loaded, "cluster"),
	                      table_loaded_column(&scene->data->loaded, "cluster")};
	size_t found = 0;

	for (size_t i = 0; i < runs.count; i++)
		if (number_of(scene, runs.items[i].rows[0], "global_rank") == 1)
			best = runs.items[i];
	for (size_t j = 0; found < 2 && j < table_column_count(scene->data->loaded.table); j++) {
		const char *name = table_column_name(scene->data->loaded.table, j);

		if (strncmp(name, PREFIX, strlen(PREFIX)) == 0 &&
		    !isnan(stat_plot_number(scene->data, (ssize_t)j, best.rows[0]))) {
			axes[found].label = name + strlen(PREFIX);
			columns[found++] = (ssize_t)j;
		}
	}
	start_panel(scene, axes[0], axes[1]);
	const struct subsets clusters = stat_plot_divide(
		scene->data, best, (size_t)table_loaded_column(&scene->data->loaded, "cluster"), 1);
	for (const struct subset *cluster = clusters.items;
	     cluster < clusters.items + clusters.count; cluster++)
		add_series(scene, (struct chart_series){
					  CHART_MARKS, cluster->count,
					  stat_plot_numbers(scene->data, *cluster, columns[0]),
					  stat_plot_numbers(scene->data, *cluster, columns[1]),
					  .name = cluster->name});
}
