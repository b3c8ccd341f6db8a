/* How one file is written, worked out from its first rows. */
#ifndef SLUICE_TABLE_LAYOUT_LAYOUT_H
#define SLUICE_TABLE_LAYOUT_LAYOUT_H

#include "base/input.h"
#include "table/read/split.h"

struct table_heading {
	char *name;
	bool numeric;
};

struct table_layout {
	struct table_syntax syntax;
	struct table_notation notation;
	char newline; /* the byte by which lines are counted */
	bool has_header;
	bool header_assumed; /* only because the table is all words */
	size_t width;        /* 0 for a file with neither header nor rows */
	struct table_heading *columns;
	uint64_t lines;  /* above the first row of data */
	uint64_t titles; /* rows of text above the table that were passed over by guess */
};

/* Consume all that stands above the first row of data.  Free the layout even after a failure. */
MUST_CHECK int table_layout_read(struct table_layout *layout, struct input *in,
                                 const struct table_options *options, struct error *err);
void table_layout_free(struct table_layout *layout);

#endif
