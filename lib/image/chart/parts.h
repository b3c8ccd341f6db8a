/* What the files of the chart layer share. */
#ifndef SLUICE_IMAGE_CHART_PARTS_H
#define SLUICE_IMAGE_CHART_PARTS_H

#include "base/buffer.h"
#include "base/output.h"
#include "image/chart/chart.h"

/* In pixels. */
enum {
	LETTER_WIDTH = 9,      /* the unit in which gnuplot counts margins */
	PANEL_WIDTH_MIN = 430, /* smaller panels get smaller text */
	PANEL_HEIGHT_MIN = 220,
	TIGHT_WIDTH_MIN = 300, /* or at LEGIBLE_ZOOM, narrower margins */
	TIGHT_HEIGHT_MIN = 200,
	HEADING_HEIGHT = 60
};

/* Text at this share of its usual size is about 5 points high in a PDF, the least that journals
 * take. */
#define LEGIBLE_ZOOM 0.8

/* An axis, with the span of what has been drawn along it. */
struct axis {
	char letter;
	enum axis_kind kind;
	double from, to;
	bool reversed;
	size_t name_count;
	size_t name_length; /* of the longest */
	struct buffer label;
	struct buffer names; /* as a list of ticks */
	double least, most;
	bool is_empty; /* nothing was drawn along it, so it has no ticks */
	bool snug;     /* a map fills the panel to its edges */
	bool grounded; /* bars stand on the edge at 0 */
};

void axis_start(struct axis *axis, char letter, const struct chart_axis *wanted);
void axis_free(struct axis *axis);

/* Whether the value has a place on the axis. */
bool axis_shows(const struct axis *axis, double value);

/* Make room for the value. */
void axis_include(struct axis *axis, double value);

/* Fix the range, once all is drawn.  `wanted` is the user's, unless both its ends are 0. */
void axis_settle(struct axis *axis, const double wanted[2]);

/* Where a value lies along a settled axis, from 0 to 1. */
double axis_share(const struct axis *axis, double value);

/* Write a settled axis with its ticks and label.  `room` is its length in pixels. */
void axis_write(struct axis *axis, double room, struct buffer *script);

/* The same for a colour bar. */
void axis_write_bar(struct axis *bar, double room, struct buffer *script);

/* A point of the data, which a line may join to the one before. */
struct spot {
	double x, y;
	bool joined;
};

struct panel {
	struct axis x, y, bar;
	struct buffer settings; /* commands that come before the plot */
	struct buffer clauses;  /* of the plot command */
	struct buffer data;     /* that follow it */
	size_t colours_used;
	size_t notes;
	struct buffer title;
	struct buffer spots;
	double aspect;
	enum chart_legend legend;
	size_t legend_entries;
	size_t legend_length; /* of the longest name */
	bool has_legend_title;
	bool has_colour_bar;
};

/* Pixels here are those of a page with text of 10 points, which is then enlarged by `zoom`. */
struct chart {
	struct output *out;
	struct chart_page page;
	struct buffer title, caption;
	struct buffer script;
	size_t rows, columns;
	size_t panels_begun;
	double width, height; /* of the page, in pixels */
	double zoom;
	double heading; /* pixels taken by the title and the caption */
	struct panel panel;
	bool failed;
	struct error failure;
};

/* Begin a clause of the plot command, which reads its data inline. */
struct buffer *chart_panel_clause(struct panel *panel);

static inline double
chart_panel_width(const struct chart *chart)
{
	return chart->width / (double)chart->columns;
}

/* The size in points, at most `size`, at which the text is no longer than `room` pixels. */
double layout_font_to_fit(const char *text, double size, double room);

/* Once the current panel is drawn: write its place, axes, title and legend to the script. */
void layout_panel(struct chart *chart);

/* Keep the legend off this point. */
void legend_avoid(struct panel *panel, double x, double y, bool joined);

/* Append a name for the legend, without its middle if it is too long for the panel. */
void legend_name(struct chart *chart, const char *name, struct buffer *script);

/* Pixels. */
struct room {
	double wide, high;
};

/*
 * Place it for a frame of this size, in a panel whose bottom left corner is at `corner`.  Returns
 * the room that it needs beside the frame, or at the foot of the panel.
 */
struct room legend_write(const struct chart *chart, struct room frame, struct room corner,
                         struct buffer *script);

#endif
