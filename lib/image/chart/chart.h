/*
 * Charts, drawn by gnuplot.  Open a page; for each panel call chart_panel() and then add
 * what it shows; close the page.  Everything is copied at once, and failures surface in
 * chart_close().  In every struct, 0 or NULL gives the default.  Any text is safe.
 *
 *	struct chart *chart = chart_open(&request->page, 1, 1, err);
 *	chart_panel(chart, &(struct chart_panel){.x = {"lag (s)", AXIS_LOG}, .y = {"g2"}});
 *	chart_series(chart, &(struct chart_series){CHART_POINTS, count, lags, g2});
 *	return chart_close(chart, 0, err);
 */
#ifndef SLUICE_IMAGE_CHART_CHART_H
#define SLUICE_IMAGE_CHART_CHART_H

#include "image/formats/picture.h"

struct chart;

struct chart_page {
	const char *path; /* ends in .png, .svg or .pdf; NULL is a PNG on standard output */
	const char *title;
	const char *caption;  /* a line of smaller text under the title */
	size_t width, height; /* pixels; by default they follow from the panels */
	double font_size;     /* in points; by default 10, or less if the panels are small */
	double x_range[2], y_range[2]; /* of every panel, unless both ends are 0 */
};

enum axis_kind {
	AXIS_LINEAR,
	AXIS_LOG,    /* values that are not above 0 are left out */
	AXIS_TIME,   /* seconds since 1970, shown as UTC; the date is added to the label */
	AXIS_INTEGER /* linear, with ticks at whole numbers only */
};

struct chart_axis {
	const char *label; /* a name and a unit, such as "q (1/Å)" */
	enum axis_kind kind;
	double from, to;          /* both 0: fit the data.  from > to turns the axis round */
	bool reversed;            /* turn a fitted axis round */
	const char *const *names; /* labels for the places 0, 1, 2 ... in place of numbers */
	size_t name_count;
};

/* Where a legend goes if it covers no data there. */
enum chart_legend {
	LEGEND_RIGHT,
	LEGEND_LEFT,
	LEGEND_BOTTOM_RIGHT,
	LEGEND_BOTTOM_LEFT,
	LEGEND_OUTSIDE
};

struct chart_panel {
	const char *title;
	struct chart_axis x, y;
	double aspect; /* length on paper of a unit of y over that of x; 0 fills the panel */
	enum chart_legend legend;
	const char *legend_title;
};

enum chart_style {
	CHART_LINES,
	CHART_POINTS, /* with bars, if there are errors */
	CHART_LINES_POINTS,
	CHART_DASHES,
	CHART_DOTS,  /* small points, for thousands */
	CHART_RINGS, /* hollow points */
	CHART_MARKS, /* large crosses, such as the centres of clusters */
	CHART_STEMS, /* a line from y = 0 to each point */
	CHART_BARS,  /* from y = 0, centred on x: a histogram */
	CHART_BLOCKS /* rectangles from (x, y) to (x_end, y_end) */
};

/* A row that holds a NaN is left out, and breaks a line. */
struct chart_series {
	enum chart_style style;
	size_t count;
	const double *x, *y;
	const char *name;            /* for the legend */
	const struct colour *colour; /* by default, palette_distinct() in turn */
	const double *errors;        /* CHART_POINTS, CHART_RINGS: the half height of each bar */
	double width;                /* CHART_BARS: of every bar, by default 0.8 */
	const double *x_end; /* CHART_BLOCKS; for CHART_BARS, each then spans from x to x_end */
	const double *y_end;
};

/* One box of a box plot. */
struct chart_box {
	double x;
	double least, lower, median, upper, most; /* whisker, box, line, box, whisker */
};

/* The outer edges of a grid of cells.  All 0: cell (i, j) is centred on x = i, y = j. */
struct chart_extent {
	double x_first, x_last; /* before the first column and after the last */
	double y_first, y_last; /* likewise for rows: y_first is the top if north comes first */
};

/* A heat map with a colour bar.  One too large for the page is averaged down.  x may be AXIS_LOG.
 */
struct chart_map {
	size_t width, height;
	const float *values; /* row by row; NaN is left blank */
	struct chart_extent extent;
	struct colour_scale scale; /* ends both 0: the least and greatest value */
	const char *label;         /* of the colour bar */
	bool categories;           /* values are whole numbers that name things: never averaged */
};

/* How many panels the page holds with text that can be printed; at least 1. */
size_t chart_legible_panels(const struct chart_page *page);

MUST_CHECK struct chart *chart_open(const struct chart_page *page, size_t rows, size_t columns,
                                    struct error *err);

/* Begin the next panel; they fill the page row by row. */
void chart_panel(struct chart *chart, const struct chart_panel *wanted);

void chart_series(struct chart *chart, const struct chart_series *series);
void chart_boxes(struct chart *chart, const struct chart_box *boxes, size_t count);
void chart_map(struct chart *chart, const struct chart_map *map);

/* A picture in its own colours, without a colour bar. */
void chart_picture(struct chart *chart, const struct picture *picture, struct chart_extent extent);

/* A thin grey line across the panel at this y. */
void chart_level(struct chart *chart, double y);

/* Text beside a point of the data. */
void chart_label(struct chart *chart, double x, double y, const char *text);

/* A line of text in the panel's bottom left corner; later ones go above it. */
void chart_note(struct chart *chart, const char *text);

/* Draw and keep the page if `status` is not negative.  Frees the chart, which may be NULL. */
MUST_CHECK int chart_close(struct chart *chart, int status, struct error *err);

#endif
