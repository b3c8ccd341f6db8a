/*
 * What kv-plot asks of the families.  Each offers, in lib/FOLDER/plot.h,
 *
 *	enum plot_answer FOLDER_plot(const struct plot_request *request, struct error *err);
 *
 * and they are asked in turn until one knows the first file.
 */
#ifndef SLUICE_IMAGE_CHART_PLOT_H
#define SLUICE_IMAGE_CHART_PLOT_H

#include "base/io.h"
#include "image/chart/chart.h"

enum plot_answer {
	PLOT_FAILED = -1, /* the input is this family's, and *err says what went wrong */
	PLOT_DREW = 0,    /* so the status of chart_close() is an answer */
	PLOT_NOT_MINE = 1 /* nothing was written or reported */
};

enum { PLOT_HEAD_BYTES = 64 << 10 };

struct plot_request {
	/*
	 * At least one, and all regular files that may be opened again and again: standard
	 * input and pipes have been copied to scratch files, which have no telling ending.
	 */
	struct paths files;
	const char *const *names; /* what the user calls them, for legends */
	const char *head;         /* up to PLOT_HEAD_BYTES of the first, and a NUL */
	size_t head_size;

	struct chart_page page; /* -o, --title and --size */
	const char *kind;       /* --kind: one of the family's pictures; NULL for the natural one */
	const char *select;     /* --select: a list with commas of the bins, columns ... to show */
	bool bare;              /* --bare: a raster as a PNG of its own pixels, with no axes */

	/* --palette, --stretch and --range: see plot_scale(). */
	struct colour_scale scale;
	bool palette_given, stretch_given, range_given;
};

typedef enum plot_answer plot_function(const struct plot_request *request, struct error *err);

bool plot_starts_with(const struct plot_request *request, const char *magic);

/* Whether the first file is a result table with all these columns, named with blanks between. */
bool plot_has_columns(const struct plot_request *request, const char *columns);

/*
 * The index of --kind among `kinds`, which end with NULL; 0 if it was not given.
 * Any other is misuse, and the message lists them.
 */
MUST_CHECK int plot_choose_kind(const struct plot_request *request, const char *const *kinds,
                                struct error *err);

/* Whether --select lists `name`, or was not given. */
bool plot_selects(const struct plot_request *request, const char *name);

/* The family's choice, with whatever the user gave in its place. */
struct colour_scale plot_scale(const struct plot_request *request, struct colour_scale natural);

/*
 * A page with one map; or, with --bare, a PNG of its cells, the same way up as the
 * panel would show them.
 */
MUST_CHECK int plot_map(const struct plot_request *request, const struct chart_panel *panel,
                        const struct chart_map *map, struct error *err);

/* For kv-plot: fill in the files, names and head of `request`, and ask each family. */
MUST_CHECK int plot_ask(plot_function *const *families, struct paths inputs,
                        struct plot_request request, struct error *err);

#endif
