/* How one file is written, worked out from its first rows. */
#ifndef SLUICE_TABLE_LAYOUT_LAYOUT_H
#define SLUICE_TABLE_LAYOUT_LAYOUT_H

#include "base/input.h"
#include "table/read/split.h"

struct table_heading {
	char *name;
	bool numeric;
	bool identifiers;  /* a double would lose leading zeros or last digits */
	bool zeros_matter; /* 7 and 007 may both occur, as the widths differ */
};

struct table_layout {
	struct table_syntax syntax;
	struct table_notation notation;
	char newline; /* the byte by which lines are counted */
	bool has_header;
	bool header_assumed; /* only because the table is all words */
	size_t width;        /* 0 for a file with neither header nor rows */
	struct table_heading *columns;
	struct table_cell *cells; /* of each column of a binary table; NULL for text */
	struct buffer store;      /* of `columns` */
	size_t *by_name;          /* the columns in the order of their names */
	uint64_t lines;           /* above the first row of data */
	uint64_t titles;          /* rows of text above the table that were passed over by guess */
};

/*
 * Consume all that stands above the first row of data.  The layout must be zeroed, and be freed
 * even after a failure.
 */
MUST_CHECK int table_layout_read(struct table_layout *layout, struct input *in,
                                 const struct table_options *options, struct error *err);
void table_layout_free(struct table_layout *layout);

/* Add a column; one without a name gets its number. */
MUST_CHECK int table_layout_add(struct table_layout *layout, struct table_text name,
                                struct error *err);

/* Call once, after the last column is added and before any is looked for. */
MUST_CHECK int table_layout_index(struct table_layout *layout, struct error *err);

/* How many columns have this name; *column becomes the first of them. */
size_t table_layout_find(const struct table_layout *layout, struct table_text name, bool any_case,
                         size_t *column);
bool table_layout_has_numbers(const struct table_layout *layout);

#endif
