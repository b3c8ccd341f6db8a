/* Tables or vector layers, open for reading, with their columns and their coordinate system. */
#ifndef SLUICE_KDE_INPUT_SOURCE_H
#define SLUICE_KDE_INPUT_SOURCE_H

#include "kde/input/layer.h"
#include "table/reader.h"

/* Each is -1 if there is none. */
struct kde_columns {
	ssize_t x, y;     /* longitude and latitude, if `degrees` */
	ssize_t geometry; /* in their place */
	ssize_t weight, radius, by;
	bool degrees;
};

/*
 * Take the columns that are selected, or else those with the usual names.  In a layer's table the
 * geometry comes before a guess.
 */
MUST_CHECK int kde_columns_find(const struct table *table, bool layer,
                                const struct kde_selection *selection, struct kde_columns *columns,
                                struct error *err);

/* The column of WKT that has this name, or for NULL a usual one; or -1. */
MUST_CHECK ssize_t kde_columns_geometry(const struct table *table, const char *name,
                                        struct error *err);

struct kde_source {
	struct paths paths; /* as the user gave them */
	const struct kde_selection *selection;
	struct table *table;
	struct kde_columns columns;
	struct kde_crs crs; /* of the first file */
	/* For layers: their tables and systems, and how to read them. */
	struct scratch *tables;
	struct kde_crs *systems;
	const char **table_paths;
	struct table_options options;
	bool rewound;
	bool has_wkt; /* they were tables at first, whose numbers have been made plain */
};

/* `first` is the first file, which is taken over; or NULL.  Close the source even after a failure.
 */
MUST_CHECK int kde_source_open(struct kde_source *source, struct input *first, struct paths paths,
                               const struct kde_selection *selection, struct error *err);
void kde_source_close(struct kde_source *source);

/* The system of the coordinates in some rows. */
const struct kde_crs *kde_source_system(const struct kde_source *source,
                                        const struct table_rows *rows);

/* For layers only: get ready to be read again. */
MUST_CHECK int kde_source_rewind(struct kde_source *source, struct error *err);

/* If the message in *err is about a layer's table, make it name the layer.  Returns -1. */
MUST_CHECK int kde_source_name_error(const struct kde_source *source, struct error *err);

/* After reading: what was read, for the tally. */
struct kv_input kde_source_input(const struct kde_source *source);

#endif
