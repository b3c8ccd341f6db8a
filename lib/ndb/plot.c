#include "ndb/plot.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "ndb/clock.h"
#include "table/loaded.h"

enum column { START, END, SOURCE, THREAD, LOST, LOSS, COVERAGE, COLUMNS };
enum { GAP_COLUMNS = LOST + 1, LEGEND_MAX = 12 };

static const char *const column_names[COLUMNS] = {"start", "end",  "source",  "thread",
                                                  "lost",  "loss", "coverage"};

struct row {
	struct table_text source;
	double values[COLUMNS]; /* times are POSIX seconds */
};

struct figure {
	struct buffer rows; /* in order of source, thread and start */
	size_t columns;
	size_t channels;
	double from, to;
};

static int
read_row(const struct table_loaded *table, size_t index, size_t columns, struct row *row,
         struct error *err)
{
	for (size_t i = START; i <= END; i++) {
		const struct table_text text = table_loaded_texts(table, column_names[i])[index];
		int64_t time;

		if (ndb_time_parse(text.bytes, text.size, &time, err) < 0)
			return table_add_location(table->rows, index, err);
		row->values[i] = (double)ndb_posix_seconds(time / NDB_SECOND) +
		                 (double)(time % NDB_SECOND) / NDB_SECOND;
	}
	row->source = table_loaded_texts(table, column_names[SOURCE])[index];
	for (size_t i = THREAD; i < columns; i++)
		row->values[i] = table_loaded_numbers(table, column_names[i])[index];
	return 0;
}

static int
order_of(double a, double b)
{
	return (a > b) - (a < b);
}

static int
compare_channels(const struct row *a, const struct row *b)
{
	const size_t size = a->source.size < b->source.size ? a->source.size : b->source.size;
	int order = memcmp(a->source.bytes, b->source.bytes, size);

	if (order == 0)
		order = order_of((double)a->source.size, (double)b->source.size);
	return order != 0 ? order : order_of(a->values[THREAD], b->values[THREAD]);
}

static int
compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	const int order = compare_channels(a, b);

	return order != 0 ? order : order_of(a->values[START], b->values[START]);
}

static int
read_rows(struct table_loaded *table, const struct plot_request *request, struct figure *figure,
          struct error *err)
{
	const char *numbers =
		figure->columns == COLUMNS ? "thread lost loss coverage" : "thread lost";
	struct buffer name = {0};
	struct row row = {0};
	int status = table_loaded_open(table, request->files, numbers, "start end source", err);

	for (size_t i = 0; status == 0 && i < table->count; i++) {
		status = read_row(table, i, figure->columns, &row, err);
		name.size = 0;
		buffer_append(&name, row.source.bytes, row.source.size);
		if (plot_selects(request, buffer_string(&name)))
			buffer_append(&figure->rows, &row, sizeof row);
	}
	buffer_free(&name);
	return status < 0 ? -1 : buffer_check(&figure->rows, err);
}

static int
arrange(struct figure *figure, const char *name, struct error *err)
{
	struct row *rows = BUFFER_ITEMS(&figure->rows, struct row);
	const size_t count = BUFFER_COUNT(&figure->rows, struct row);

	if (count == 0)
		return error_set(err, "%s: has no rows to draw", name);
	qsort(rows, count, sizeof *rows, compare_rows);
	figure->from = INFINITY;
	for (size_t i = 0; i < count; i++) {
		figure->channels += i == 0 || compare_channels(&rows[i - 1], &rows[i]) != 0;
		figure->from = fmin(figure->from, rows[i].values[START]);
		figure->to = fmax(figure->to, rows[i].values[END]);
	}
	return 0;
}

/* One channel fills bars; several are outlined, so that none hides another. */
static void
draw_channel(struct chart *chart, const struct figure *figure, const struct row *rows, size_t count,
             enum column column, double *scratch)
{
	double *x = scratch, *y = x + 2 * count;
	const bool outline = column != LOST && figure->channels > 1;
	struct chart_series series = {.style = outline          ? CHART_LINES
	                                       : column == LOST ? CHART_STEMS
	                                                        : CHART_BARS,
	                              .count = outline ? 2 * count : count,
	                              .x = x,
	                              .y = y};
	struct buffer name = {0};

	for (size_t i = 0; i < count; i++) {
		const size_t first = outline ? 2 * i : i, second = outline ? 2 * i + 1 : count + i;

		x[first] = rows[i].values[START];
		x[second] = rows[i].values[END];
		y[first] = y[second] = rows[i].values[column] * (column == LOST ? 1 : 100);
	}
	if (series.style == CHART_BARS)
		series.x_end = x + count;
	buffer_printf(&name, "%.*s, thread %g", (int)rows->source.size, rows->source.bytes,
	              rows->values[THREAD]);
	if (figure->channels <= LEGEND_MAX)
		series.name = buffer_string(&name);
	chart_series(chart, &series);
	buffer_free(&name);
}

static int
draw_panel(struct chart *chart, const struct figure *figure, enum column column, struct error *err)
{
	static const char *const labels[COLUMNS] = {[LOST] = "frames lost",
	                                            [LOSS] = "frames lost (%)",
	                                            [COVERAGE] = "time covered (%)"};
	const struct row *rows = BUFFER_ITEMS(&figure->rows, struct row);
	const size_t count = BUFFER_COUNT(&figure->rows, struct row);
	const double margin = (figure->to - figure->from) / 100;
	double *scratch = memory_zeros(4 * count, sizeof *scratch, err), most = 0;

	if (scratch == NULL)
		return -1;
	for (size_t i = 0; i < count; i++)
		most = fmax(most, rows[i].values[column] * (column == LOST ? 1 : 100));
	const double top = column == COVERAGE ? 100 : most > 0 ? most : 1;
	chart_panel(chart,
	            &(struct chart_panel){.x = {"time", AXIS_TIME, .from = figure->from - margin,
	                                        .to = figure->to + margin},
	                                  .y = {labels[column],
	                                        column == LOST ? AXIS_INTEGER : AXIS_LINEAR,
	                                        .to = 1.05 * top},
	                                  .legend = LEGEND_OUTSIDE});
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_channels(&rows[first], &rows[end]) == 0)
			end++;
		draw_channel(chart, figure, rows + first, end - first, column, scratch);
	}
	free(scratch);
	return 0;
}

static int
draw(const struct plot_request *request, const struct figure *figure, struct error *err)
{
	static const char *const summary_kinds[] = {"both", "coverage", "loss", NULL};
	static const char *const gap_kinds[] = {"gaps", NULL};
	const bool summary = figure->columns == COLUMNS;
	const int kind = plot_choose_kind(request, summary ? summary_kinds : gap_kinds, err);
	const bool both = summary && kind == 0;
	struct chart_page page = request->page;

	if (kind < 0)
		return -1;
	if (page.title == NULL)
		page.title = summary ? "Coverage and loss" : "Gaps";
	if (page.width == 0) {
		page.width = 1200;
		page.height = both ? 720 : 440;
	}
	struct chart *chart = chart_open(&page, both ? 2 : 1, 1, err);
	if (chart == NULL)
		return -1;
	int status = draw_panel(chart, figure, !summary ? LOST : kind == 2 ? LOSS : COVERAGE, err);
	if (status == 0 && both)
		status = draw_panel(chart, figure, LOSS, err);
	return chart_close(chart, status, err);
}

enum plot_answer
ndb_plot(const struct plot_request *request, struct error *err)
{
	if (!plot_has_columns(request, "start end source thread lost"))
		return PLOT_NOT_MINE;
	struct figure figure = {
		.columns = plot_has_columns(request, "loss coverage") ? COLUMNS : GAP_COLUMNS};
	struct table_loaded table;
	const bool drew = read_rows(&table, request, &figure, err) == 0 &&
	                  arrange(&figure, request->names[0], err) == 0 &&
	                  draw(request, &figure, err) == 0;

	buffer_free(&figure.rows);
	table_loaded_close(&table);
	return drew ? PLOT_DREW : PLOT_FAILED;
}
