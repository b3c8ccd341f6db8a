/* What the files of the chart layer share. */
#ifndef SLUICE_IMAGE_CHART_PARTS_H
#define SLUICE_IMAGE_CHART_PARTS_H

#include "base/buffer.h"
#include "base/output.h"
#include "image/chart/chart.h"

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
	bool snug;     /* a map fills the panel to its edges */
	bool grounded; /* bars stand on the edge at 0 */
};

void axis_start(struct axis *axis, char letter, const struct chart_axis *wanted);
void axis_free(struct axis *axis);

/* Whether the value has a place on the axis. */
bool axis_shows(const struct axis *axis, double value);

/* Make room for the value. */
void axis_include(struct axis *axis, double value);

/* Settle the range, and write it with its ticks and label.  `room` is its length in letters. */
void axis_write(struct axis *axis, double room, struct buffer *script);

/* Ticks for the log axis called `name` in gnuplot. */
void axis_log_ticks(const char *name, double least, double most, struct buffer *script);

struct panel {
	struct axis x, y;
	struct buffer settings; /* commands that come before the plot */
	struct buffer clauses;  /* of the plot command */
	struct buffer data;     /* that follow it */
	size_t colours_used;
	size_t notes;
	size_t legend_length; /* of the longest name */
	bool legend_outside;
	bool has_title;
	bool has_colour_bar;
};

struct chart {
	struct output *out;
	struct buffer script;
	size_t rows, columns;
	size_t panels_begun;
	double width, height; /* of the page, in pixels */
	double heading;       /* pixels taken by the title and the caption */
	struct panel panel;
	bool failed;
	struct error failure;
};

/* Begin a clause of the plot command, which reads its data inline. */
struct buffer *chart_panel_clause(struct panel *panel);

#endif
