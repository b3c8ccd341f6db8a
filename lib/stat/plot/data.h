/* A result table in memory, and the pictures that are drawn from one. */
#ifndef SLUICE_STAT_PLOT_DATA_H
#define SLUICE_STAT_PLOT_DATA_H

#include "stat/dictionary.h"
#include "stat/plot/plot.h"
#include "table/loaded.h"

struct plot_data {
	const struct plot_request *request;
	struct table_loaded loaded; /* as texts */
	struct buffer kept;         /* of void *: what stat_plot_keep() has handed out */
	bool failed;                /* memory ran out */
};

void stat_plot_close(struct plot_data *data);

/* Zeroed items that last as long as the data, or NULL. */
void *stat_plot_keep(struct plot_data *data, size_t count, size_t size);

/* NaN for a word, or for column -1. */
double stat_plot_number(const struct plot_data *data, ssize_t column, size_t row);

/* Some of the rows, with what they have in common. */
struct subset {
	const char *name;
	size_t *rows, count;
};

struct subsets {
	struct subset *items;
	size_t count;
};

struct subset stat_plot_all(struct plot_data *data);

/* Divide rows by the values of `width` columns from `first`, in the order of their first rows. */
struct subsets stat_plot_divide(struct plot_data *data, struct subset rows, size_t first,
                                size_t width);

/* The rows' numbers in one column. */
double *stat_plot_numbers(struct plot_data *data, struct subset rows, ssize_t column);

/* One panel's worth of a table of stat-derive: the rows of one request. */
struct scene {
	struct plot_data *data;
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
MUST_CHECK int stat_draw_scores(struct plot_data *data, struct error *err);
MUST_CHECK int stat_draw_clusters(struct plot_data *data, struct error *err);

#endif
