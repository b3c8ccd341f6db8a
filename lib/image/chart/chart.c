/* Pages and their panels. */
#include <math.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/report.h"
#include "image/chart/gnuplot.h"
#include "image/chart/parts.h"

/* In pixels. */
enum { SIDE_MIN = 200, SIDE_MAX = 16384 };

static const char PANEL_STYLE[] =
	"reset\n"
	"set border 15 linecolor rgb '#707070'\n"
	"set tics out nomirror scale 0.6, 0.3 textcolor rgb '#303030'\n"
	"set grid back linetype 1 linecolor rgb '#ececec'\n"
	"set style fill solid border\n"
	"set errorbars 0\n"
	"set pointintervalbox 0.01\n"
	"set key noautotitle noenhanced Left reverse samplen 1.5 font ',9'\n";

static bool
is_png(const char *path)
{
	return path == NULL || strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0 ||
	       io_has_ending(path, ".png");
}

static void
write_terminal(const struct chart *chart, struct buffer *script)
{
	const double zoom = chart->zoom, width = chart->width * zoom, height = chart->height * zoom;

	buffer_text(script, "set encoding utf8\nset terminal ");
	if (is_png(chart->page.path))
		buffer_printf(script,
		              "pngcairo size %.0f, %.0f fontscale %f linewidth %f pointscale %f",
		              width, height, zoom, zoom, zoom);
	else if (io_has_ending(chart->page.path, ".svg"))
		buffer_printf(script, "svg size %.0f, %.0f fontscale %f linewidth %f", width,
		              height, 1.3 * zoom, zoom);
	else
		buffer_printf(script,
		              "pdfcairo size %.3f, %.3f fontscale %f linewidth %f pointscale %f",
		              width / 144, height / 144, 0.5 * zoom, 0.7 * zoom, 0.6 * zoom);
	buffer_text(script, " font 'DejaVu Sans,10' background rgb 'white'\nset multiplot\n");
}

size_t
chart_legible_panels(const struct chart_page *page)
{
	const double zoom = page->font_size > 0 ? page->font_size / 10 : LEGIBLE_ZOOM;
	const double columns = floor((double)page->width / zoom / TIGHT_WIDTH_MIN),
		     rows = floor(((double)page->height / zoom - HEADING_HEIGHT) /
	                          TIGHT_HEIGHT_MIN);

	return page->width == 0 ? SIZE_MAX : (size_t)(fmax(columns, 1) * fmax(rows, 1));
}

/* The zoom at which the panels have this size. */
static double
zoom_for(const struct chart *chart, double width, double height)
{
	return fmin(chart->width / (width * (double)chart->columns),
	            chart->height / (height * (double)chart->rows + HEADING_HEIGHT));
}

static double
natural_zoom(const struct chart *chart)
{
	const double roomy = fmin(zoom_for(chart, PANEL_WIDTH_MIN, PANEL_HEIGHT_MIN), 1),
		     tight = zoom_for(chart, TIGHT_WIDTH_MIN, TIGHT_HEIGHT_MIN);

	if (tight < LEGIBLE_ZOOM && chart->rows * chart->columns > 1)
		report_warning("%zu x %zu panels leave the text too small to print; give a "
		               "larger --size, or show fewer with --select or --kind",
		               chart->rows, chart->columns);
	return fmax(roomy, fmin(tight, LEGIBLE_ZOOM));
}

static int
start_page(struct chart *chart, const struct chart_page *page, struct error *err)
{
	const bool single = chart->columns == 1;

	chart->width = page->width > 0 ? (double)page->width
	               : single        ? 960
	                               : 600 * (double)chart->columns;
	chart->height = page->height > 0   ? (double)page->height
	                : chart->rows == 1 ? (single ? 680 : 540)
	                                   : (single ? 340 : 470) * (double)chart->rows + 60;
	if (fmin(chart->width, chart->height) < SIDE_MIN ||
	    fmax(chart->width, chart->height) > SIDE_MAX)
		return error_misuse(
			err, "a chart of %.0f x %.0f pixels; each side must be from %d to %d",
			chart->width, chart->height, SIDE_MIN, SIDE_MAX);
	if (!is_png(page->path) && !io_has_ending(page->path, ".svg") &&
	    !io_has_ending(page->path, ".pdf"))
		return error_misuse(err, "%s: the name of a chart must end in .png, .svg or .pdf",
		                    page->path);
	if ((chart->out = output_open(page->path, err)) == NULL)
		return -1;
	if (output_is_terminal(chart->out))
		return error_misuse(err, "will not write a picture to a terminal; use -o FILE.png");
	buffer_text(&chart->script, PANEL_STYLE);
	buffer_text(&chart->title, page->title != NULL ? page->title : "");
	buffer_text(&chart->caption, page->caption != NULL ? page->caption : "");
	chart->page = *page;
	chart->zoom = page->font_size > 0 ? page->font_size / 10 : natural_zoom(chart);
	chart->width /= chart->zoom;
	chart->height /= chart->zoom;
	if (chart->width < 170 * (double)chart->columns ||
	    chart->height < 120 * (double)chart->rows)
		return error_misuse(err,
		                    "text of %g points leaves no room for the data; give a smaller "
		                    "--font-size or a larger --size",
		                    page->font_size);
	return 0;
}

struct chart *
chart_open(const struct chart_page *page, size_t rows, size_t columns, struct error *err)
{
	struct chart *chart = memory_zeros(1, sizeof *chart, err);

	if (chart == NULL)
		return NULL;
	chart->rows = rows > 0 ? rows : 1;
	chart->columns = columns > 0 ? columns : 1;
	if (start_page(chart, page, err) < 0) {
		IGNORE_FAILURE(chart_close(chart, -1, err));
		return NULL;
	}
	return chart;
}

static void
free_panel(struct panel *panel)
{
	axis_free(&panel->x);
	axis_free(&panel->y);
	axis_free(&panel->bar);
	buffer_free(&panel->title);
	buffer_free(&panel->spots);
	buffer_free(&panel->settings);
	buffer_free(&panel->clauses);
	buffer_free(&panel->data);
	*panel = (struct panel){0};
}

static void
move_text(struct buffer *script, const struct buffer *part)
{
	buffer_append(script, part->data, part->size);
	script->failed |= part->failed;
}

static void
finish_panel(struct chart *chart)
{
	struct panel *panel = &chart->panel;

	if (chart->panels_begun == 0)
		return;
	layout_panel(chart);
	chart->script.failed |= panel->title.failed || panel->spots.failed;
	move_text(&chart->script, &panel->settings);
	buffer_text(&chart->script, panel->clauses.size > 0 ? "plot " : "plot NaN");
	move_text(&chart->script, &panel->clauses);
	buffer_char(&chart->script, '\n');
	move_text(&chart->script, &panel->data);
	buffer_char(&chart->script, '\n');
	buffer_text(&chart->script, PANEL_STYLE);
	free_panel(panel);
}

static void
add_setting(struct panel *panel, const char *command, const char *text, const char *options)
{
	buffer_printf(&panel->settings, "set %s ", command);
	gnuplot_quote(&panel->settings, text, false);
	buffer_printf(&panel->settings, " noenhanced %s", options);
}

void
chart_panel(struct chart *chart, const struct chart_panel *wanted)
{
	struct panel *panel = &chart->panel;

	finish_panel(chart);
	if (++chart->panels_begun > chart->rows * chart->columns) {
		chart->failed = true;
		error_fill(&chart->failure, ERROR_DATA, "more panels than the page has room for");
	}
	axis_start(&panel->x, 'x', &wanted->x);
	axis_start(&panel->y, 'y', &wanted->y);
	if ((wanted->x.kind == AXIS_LOG && chart->page.x_range[0] <= 0 &&
	     chart->page.x_range[1] != 0) ||
	    (wanted->y.kind == AXIS_LOG && chart->page.y_range[0] <= 0 &&
	     chart->page.y_range[1] != 0)) {
		chart->failed = true;
		error_fill(&chart->failure, ERROR_MISUSE,
		           "a logarithmic axis needs a range above 0");
	}
	buffer_text(&panel->title, wanted->title != NULL ? wanted->title : "");
	panel->aspect = wanted->aspect;
	panel->legend = wanted->legend;
	panel->has_legend_title = wanted->legend_title != NULL;
	if (panel->has_legend_title) {
		buffer_text(&panel->settings, "set key title ");
		legend_name(chart, wanted->legend_title, &panel->settings);
		buffer_text(&panel->settings, " noenhanced\n");
	}
}

struct buffer *
chart_panel_clause(struct panel *panel)
{
	buffer_text(&panel->clauses, panel->clauses.size > 0 ? ", '-' " : "'-' ");
	return &panel->clauses;
}

void
chart_level(struct chart *chart, double y)
{
	if (!axis_shows(&chart->panel.y, y))
		return;
	axis_include(&chart->panel.y, y);
	buffer_printf(&chart->panel.settings,
	              "set arrow from graph 0, first %.17e to graph 1, first %.17e nohead back "
	              "linecolor rgb '#909090'\n",
	              y, y);
}

void
chart_label(struct chart *chart, double x, double y, const char *text)
{
	if (!axis_shows(&chart->panel.x, x) || !axis_shows(&chart->panel.y, y))
		return;
	add_setting(&chart->panel, "label", text, "front font ',9' offset 0.7, 0.4 ");
	buffer_printf(&chart->panel.settings, "at first %.17e, %.17e\n", x, y);
}

void
chart_note(struct chart *chart, const char *text)
{
	const double room = chart_panel_width(chart) - 15 * LETTER_WIDTH;

	add_setting(&chart->panel, "label", text, "front at graph 0, 0 ");
	buffer_printf(&chart->panel.settings, "font ',%.1f' offset 1.2, %f\n",
	              layout_font_to_fit(text, 10, room), 1 + 1.2 * (double)chart->panel.notes++);
}

static int
draw_page(struct chart *chart, struct error *err)
{
	if (chart->failed) {
		*err = chart->failure;
		return -1;
	}
	finish_panel(chart);
	struct buffer whole = {0};
	write_terminal(chart, &whole);
	move_text(&whole, &chart->script);
	buffer_text(&whole, "unset multiplot\nunset output\n");
	const int status =
		buffer_check(&whole, err) < 0 ? -1 : gnuplot_run(&whole, chart->out, err);
	buffer_free(&whole);
	return status;
}

int
chart_close(struct chart *chart, int status, struct error *err)
{
	if (chart == NULL)
		return -1;
	status = output_close(chart->out, status < 0 ? -1 : draw_page(chart, err), err);
	free_panel(&chart->panel);
	buffer_free(&chart->title);
	buffer_free(&chart->caption);
	buffer_free(&chart->script);
	free(chart);
	return status;
}
