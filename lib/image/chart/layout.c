/* Where things go on the page: its headings, and the frame and title of each panel. */
#include <math.h>

#include "image/chart/gnuplot.h"
#include "image/chart/parts.h"

/* In pixels. */
enum { FOOT_HEIGHT = 8, BELOW_FRAME = 62 };

/* Of DejaVu Sans, in pixels for each point of its size. */
static const double MEAN_LETTER = 0.76, LINE_HEIGHT = 2.2;

double
layout_font_to_fit(const char *text, double size, double room)
{
	const double letters = (double)gnuplot_letters(text, strlen(text));

	return fmax(fmin(size, room / (MEAN_LETTER * fmax(letters, 1))), 1);
}

/* The bytes of the first line, when text is broken at blanks into lines of `most` letters. */
static size_t
first_line(const char *text, size_t most)
{
	size_t size = strcspn(text, " ");

	while (text[size] != '\0') {
		const size_t longer = size + 1 + strcspn(text + size + 1, " ");

		if (gnuplot_letters(text, longer) > most)
			break;
		size = longer;
	}
	return size;
}

/* Lines across the top of the page, drawn along with the first panel.  Returns their height. */
static double
add_heading(const struct chart *chart, const char *text, double size, double top,
            struct buffer *script)
{
	const double room = chart->width - 20;
	struct buffer line = {0};
	int lines = 0;

	for (; text[0] != '\0' && lines < 4; lines++) {
		const size_t bytes =
			lines < 3 ? first_line(text, (size_t)(room / (MEAN_LETTER * size)))
				  : strlen(text);

		line.size = 0;
		buffer_append(&line, text, bytes);
		buffer_text(script, "set label ");
		gnuplot_quote(script, buffer_string(&line), false);
		buffer_printf(script, " at screen 0.5, %f center noenhanced font ',%.1f'\n",
		              1 - (top + (lines + 0.5) * LINE_HEIGHT * size) / chart->height,
		              layout_font_to_fit(buffer_string(&line), size, room));
		text += bytes + strspn(text + bytes, " ");
	}
	buffer_free(&line);
	return lines * LINE_HEIGHT * size;
}

static void
add_headings(struct chart *chart, struct buffer *script)
{
	chart->heading = chart->title.size + chart->caption.size > 0 ? FOOT_HEIGHT : 0;
	chart->heading +=
		add_heading(chart, buffer_string(&chart->title), 14, chart->heading, script);
	chart->heading +=
		add_heading(chart, buffer_string(&chart->caption), 10, chart->heading, script);
}

/* The pixels round a panel's frame.  They are fixed, so that the frames of a page line up. */
struct margins {
	double left, right, top;
};

static struct margins
margins_of(const struct chart *chart)
{
	const struct panel *panel = &chart->panel;
	const bool tight = chart_panel_width(chart) < PANEL_WIDTH_MIN - 1;
	const double ticks = !tight                                                 ? 11
	                     : panel->y.kind == AXIS_INTEGER && panel->y.most < 1e4 ? 8
	                                                                            : 10;

	return (struct margins){LETTER_WIDTH *
	                                fmax(ticks, fmin((double)panel->y.name_length, 30) + 5),
	                        LETTER_WIDTH * ((panel->has_colour_bar ? 14 : 4) - 2 * tight),
	                        panel->title.size == 0 ? 17
	                        : tight                ? 30
	                                               : 40};
}

/* The height of a map's frame over its width, or 0 if it is free. */
static double
shape_of(const struct panel *panel)
{
	const double shape =
		panel->aspect * fabs((panel->y.to - panel->y.from) / (panel->x.to - panel->x.from));

	return isfinite(shape) ? shape : 0;
}

/* Trim a page whose size is free, so that its one map fills it. */
static void
fit_page(struct chart *chart)
{
	const struct margins margins = margins_of(chart);
	const double shape = shape_of(&chart->panel), sides = margins.left + margins.right;
	struct buffer unused = {0};

	add_headings(chart, &unused);
	buffer_free(&unused);
	const double ends = chart->heading + margins.top + BELOW_FRAME + FOOT_HEIGHT;
	const double width = fmin(chart->width - sides, (chart->height - ends) / shape);
	chart->width = fmin(chart->width, fmax(sides + width, PANEL_WIDTH_MIN));
	chart->height = fmin(chart->height, fmax(ends + width * shape, PANEL_HEIGHT_MIN));
}

static void
place_panel(struct chart *chart)
{
	struct panel *panel = &chart->panel;
	struct buffer *script = &chart->script;
	const size_t row = (chart->panels_begun - 1) / chart->columns;
	const size_t column = (chart->panels_begun - 1) % chart->columns;
	const double width = chart_panel_width(chart);
	const double height = (chart->height - FOOT_HEIGHT - chart->heading) / (double)chart->rows;
	const double shape = shape_of(panel);
	struct margins margins = margins_of(chart);
	double wide = fmax(width - margins.left - margins.right, 1);
	double high = fmax(height - margins.top - BELOW_FRAME, 1);
	const struct room corner = {(double)column * width,
	                            FOOT_HEIGHT + (double)(chart->rows - 1 - row) * height};
	const struct room legend = legend_write(chart, (struct room){wide, high}, corner, script);
	/* A colour bar grows with its frame. */
	const double beside = fmax(legend.wide + 2 * LETTER_WIDTH - margins.right, 0) +
	                      (panel->has_colour_bar ? 0.07 * fmax(wide - 700, 0) : 0);

	margins.right += beside;
	wide -= beside;
	high -= legend.high;
	if (shape > 0) {
		wide = fmin(wide, high / shape);
		high = wide * shape;
		buffer_printf(script, "set size ratio %e\n", -panel->aspect);
	}
	buffer_printf(script, "set origin %f, %f\nset size %f, %f\n", corner.wide / chart->width,
	              (corner.high + legend.high) / chart->height, width / chart->width,
	              (height - legend.high) / chart->height);
	buffer_printf(script,
	              "set lmargin at screen %f\nset rmargin at screen %f\nset tmargin %f\n",
	              (corner.wide + margins.left) / chart->width,
	              (corner.wide + width - margins.right) / chart->width, margins.top / 17);
	axis_write(&panel->x, wide, script);
	axis_write(&panel->y, high, script);
	if (panel->has_colour_bar)
		axis_write_bar(&panel->bar, high, script);
	if (panel->title.size == 0)
		return;
	buffer_text(script, "set title ");
	gnuplot_quote(script, buffer_string(&panel->title), false);
	buffer_printf(script, " noenhanced offset 0, -0.5 font ',%.1f'\n",
	              layout_font_to_fit(buffer_string(&panel->title), 11,
	                                 width - fabs(margins.left - margins.right) - 10));
}

void
layout_panel(struct chart *chart)
{
	struct panel *panel = &chart->panel;

	axis_settle(&panel->x, chart->page.x_range);
	axis_settle(&panel->y, chart->page.y_range);
	if (chart->page.width == 0 && chart->rows * chart->columns == 1 && shape_of(panel) > 0)
		fit_page(chart);
	if (chart->panels_begun == 1)
		add_headings(chart, &chart->script);
	place_panel(chart);
}
