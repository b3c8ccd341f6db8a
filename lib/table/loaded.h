/* A result table of one of our tools, read whole, as kv-plot needs it. */
#ifndef SLUICE_TABLE_LOADED_H
#define SLUICE_TABLE_LOADED_H

#include "table/reader.h"

struct table_loaded {
	struct table *table;
	const struct table_rows *rows;
	size_t count; /* of rows; at least 1 */
};

/*
 * `numbers` and `texts` name the columns to read in each way, with blanks between; "*" stands
 * for all that can be.  The paths must outlive the table.  Close it even after a failure.
 */
MUST_CHECK int table_loaded_open(struct table_loaded *loaded, struct paths paths,
                                 const char *numbers, const char *texts, struct error *err);
void table_loaded_close(struct table_loaded *loaded);

/* The last column of exactly this name, or -1. */
ssize_t table_loaded_column(const struct table_loaded *loaded, const char *name);

/* Of a column that was read so; NULL if the table lacks it, or if `name` is NULL. */
const double *table_loaded_numbers(const struct table_loaded *loaded, const char *name);
const struct table_text *table_loaded_texts(const struct table_loaded *loaded, const char *name);

#endif
