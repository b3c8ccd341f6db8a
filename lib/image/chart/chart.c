/* Pages and their panels. */
#include <math.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/memory.h"
#include "image/chart/gnuplot.h"
#include "image/chart/parts.h"

/* In pixels. */
enum {
	LETTER_WIDTH = 9,
	FOOT_HEIGHT = 8,
	TITLE_HEIGHT = 40,
	CAPTION_HEIGHT = 24,
	SIDE_MIN = 200,
	SIDE_MAX = 16384
};

static const char PANEL_STYLE[] =
	"reset\n"
	"set border 15 linecolor rgb '#707070'\n"
	"set tics out nomirror scale 0.6, 0.3 textcolor rgb '#303030'\n"
	"set grid back linetype 1 linecolor rgb '#ececec'\n"
	"set style fill solid border\n"
	"set errorbars 0\n"
	"set pointintervalbox 0.01\n"
	"set key noautotitle noenhanced Left reverse samplen 1.5 font ',9'\n";

static int
choose_terminal(struct chart *chart, const char *path, struct error *err)
{
	const bool unnamed =
		path == NULL || strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0;
	struct buffer *script = &chart->script;

	buffer_text(script, "set encoding utf8\nset terminal ");
	if (unnamed || io_has_ending(path, ".png"))
		buffer_printf(script, "pngcairo size %.0f, %.0f font 'DejaVu Sans,10'",
		              chart->width, chart->height);
	else if (io_has_ending(path, ".svg"))
		buffer_printf(script, "svg size %.0f, %.0f font 'DejaVu Sans,10' fontscale 1.3",
		              chart->width, chart->height);
	else if (io_has_ending(path, ".pdf"))
		buffer_printf(script,
		              "pdfcairo size %.2f, %.2f font 'DejaVu Sans,10' fontscale 0.5 "
		              "linewidth 0.7 pointscale 0.6",
		              chart->width / 144, chart->height / 144);
	else
		return error_misuse(err, "%s: the name of a chart must end in .png, .svg or .pdf",
		                    path);
	buffer_text(script, " background rgb 'white'\nset multiplot\n");
	return 0;
}

/* A line across the top of the page, which is drawn along with the first panel. */
static void
add_heading(struct chart *chart, const char *text, const char *font, double height)
{
	if (text == NULL || text[0] == '\0')
		return;
	buffer_text(&chart->script, "set label ");
	gnuplot_quote(&chart->script, text, false);
	buffer_printf(&chart->script, " at screen 0.5, %f center noenhanced font '%s'\n",
	              1 - (chart->heading + height / 2) / chart->height, font);
	chart->heading += height;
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
	if (choose_terminal(chart, page->path, err) < 0 ||
	    (chart->out = output_open(page->path, err)) == NULL)
		return -1;
	if (output_is_terminal(chart->out))
		return error_misuse(err, "will not write a picture to a terminal; use -o FILE.png");
	buffer_text(&chart->script, PANEL_STYLE);
	add_heading(chart, page->title, ",14", TITLE_HEIGHT);
	add_heading(chart, page->caption, ",10", CAPTION_HEIGHT);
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

/* Side margins are fixed, so that the frames of a page line up. */
static void
place_panel(struct chart *chart)
{
	struct panel *panel = &chart->panel;
	const size_t row = (chart->panels_begun - 1) / chart->columns;
	const size_t column = (chart->panels_begun - 1) % chart->columns;
	const double width = 1 / (double)chart->columns;
	const double foot = FOOT_HEIGHT / chart->height;
	const double height = (1 - foot - chart->heading / chart->height) / (double)chart->rows;
	const double left = fmax(11, fmin((double)panel->y.name_length, 30) + 5);
	const double legend =
		panel->legend_outside ? fmin((double)panel->legend_length, 30) + 6 : 0;
	const double right = fmax(panel->has_colour_bar ? 14 : 4, legend);

	buffer_printf(&chart->script, "set origin %f, %f\nset size %f, %f\n",
	              (double)column * width, foot + (double)(chart->rows - 1 - row) * height,
	              width, height);
	buffer_printf(&chart->script, "set lmargin %f\nset rmargin %f\nset tmargin %f\n", left,
	              right, panel->has_title ? 2.4 : 1.0);
	axis_write(&panel->x, width * chart->width / LETTER_WIDTH - left - right, &chart->script);
	axis_write(&panel->y, height * chart->height / LETTER_WIDTH, &chart->script);
}

static void
finish_panel(struct chart *chart)
{
	struct panel *panel = &chart->panel;

	if (chart->panels_begun == 0)
		return;
	place_panel(chart);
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
	static const char *const corners[] = {"top right", "top left", "bottom right",
	                                      "bottom left", "rmargin top left"};
	struct panel *panel = &chart->panel;

	finish_panel(chart);
	if (++chart->panels_begun > chart->rows * chart->columns) {
		chart->failed = true;
		error_fill(&chart->failure, ERROR_DATA, "more panels than the page has room for");
	}
	axis_start(&panel->x, 'x', &wanted->x);
	axis_start(&panel->y, 'y', &wanted->y);
	panel->has_title = wanted->title != NULL;
	panel->legend_outside = wanted->legend == LEGEND_OUTSIDE;
	buffer_printf(&panel->settings, "set key %s\n", corners[wanted->legend]);
	if (wanted->title != NULL)
		add_setting(panel, "title", wanted->title, "font ',11' offset 0, -0.5\n");
	if (wanted->legend_title != NULL)
		add_setting(panel, "key title", wanted->legend_title, "\n");
	if (wanted->aspect > 0 && isfinite(wanted->aspect))
		buffer_printf(&panel->settings, "set size ratio %e\n", -wanted->aspect);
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
	add_setting(&chart->panel, "label", text, "front at graph 0, 0 ");
	buffer_printf(&chart->panel.settings, "offset 1.2, %f\n",
	              1 + 1.2 * (double)chart->panel.notes++);
}

static int
draw_page(struct chart *chart, struct error *err)
{
	if (chart->failed) {
		*err = chart->failure;
		return -1;
	}
	finish_panel(chart);
	buffer_text(&chart->script, "unset multiplot\nunset output\n");
	if (buffer_check(&chart->script, err) < 0)
		return -1;
	return gnuplot_run(&chart->script, chart->out, err);
}

int
chart_close(struct chart *chart, int status, struct error *err)
{
	if (chart == NULL)
		return -1;
	status = output_close(chart->out, status < 0 ? -1 : draw_page(chart, err), err);
	free_panel(&chart->panel);
	buffer_free(&chart->script);
	free(chart);
	return status;
}
