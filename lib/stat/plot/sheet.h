/* A result table in memory, and the pictures that are drawn from one. */
#ifndef SLUICE_STAT_PLOT_SHEET_H
#define SLUICE_STAT_PLOT_SHEET_H

#include "stat/dictionary.h"
#include "stat/plot/plot.h"
#include "table/reader.h"

struct sheet {
	const struct plot_request *request;
	const char *path;
	struct table *table;
	const struct table_rows *rows;
	size_t count;
	struct buffer kept; /* of void *: what stat_sheet_keep() has handed out */
	bool failed;        /* memory ran out */
};

/* Close the sheet whether or not this succeeds. */
MUST_CHECK int stat_sheet_open(struct sheet *sheet, const struct plot_request *request,
                               const char *path, struct error *err);
void stat_sheet_close(struct sheet *sheet);

/* Zeroed items that last as long as the sheet, or NULL. */
void *stat_sheet_keep(struct sheet *sheet, size_t count, size_t size);

/* The last column of this name, or -1. */
ssize_t stat_sheet_column(const struct sheet *sheet, const char *name);

/* NaN for a word, or for column -1. */
double stat_sheet_number(const struct sheet *sheet, ssize_t column, size_t row);

/* Some of the rows, with what they have in common. */
struct subset {
	const char *name;
	size_t *rows, count;
};

struct subsets {
	struct subset *items;
	size_t count;
};

struct subset stat_sheet_all(struct sheet *sheet);

/* Divide rows by the values of `width` columns from `first`, in the order of their first rows. */
struct subsets stat_sheet_divide(struct sheet *sheet, struct subset rows, size_t first,
                                 size_t width);

/* The rows' numbers in one column. */
double *stat_sheet_numbers(struct sheet *sheet, struct subset rows, ssize_t column);

/* One panel's worth of a table of stat-derive: the rows of one request. */
struct scene {
	struct sheet *sheet;
	struct chart *chart;
	const struct view *view;
	struct subset rows;
	struct subsets groups;
};

struct view {
	const char *kind;
	const char *columns; /* that tell its table, with blanks between */
	void (*draw)(const struct scene *scene);
	bool by_group; /* each group gets a panel of its own */

	const char *x, *y; /* columns */
	enum chart_style style;
	enum axis_kind x_kind;
};

void stat_draw_curves(const struct scene *scene);
void stat_draw_bins(const struct scene *scene);
void stat_draw_counts(const struct scene *scene);
void stat_draw_boxes(const struct scene *scene);
void stat_draw_groups(const struct scene *scene);
void stat_draw_cells(const struct scene *scene);
void stat_draw_correlations(const struct scene *scene);
void stat_draw_centers(const struct scene *scene);

/* Of a table of stat-assess, as a whole page. */
MUST_CHECK int stat_draw_scores(struct sheet *sheet, struct error *err);
MUST_CHECK int stat_draw_clusters(struct sheet *sheet, struct error *err);

#endif
