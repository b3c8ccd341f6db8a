/* Turning a chunk of text into the wanted columns: the inside of struct table_rows. */
#ifndef SLUICE_TABLE_READ_ROWS_H
#define SLUICE_TABLE_READ_ROWS_H

#include "table/read/feed.h"
#include "table/reader.h"

/* One --where. */
struct table_filter {
	size_t column;
	bool negated;
	struct table_text value;
};

/* What is asked of every chunk. */
struct table_request {
	const struct table_options *options;
	const struct table_layout *model; /* of the first file */
	unsigned char *uses;              /* of each column: enum table_use, or 0 */
	struct buffer filters;            /* of struct table_filter */
};

struct table_values {
	struct buffer texts, numbers;
};

/* Where a row of a loaded table came from. */
struct table_origin {
	const struct table_file *file;
	uint64_t lines, id;
};

/* A zeroed struct is ready for table_rows_parse() or table_rows_append(). */
struct table_rows {
	struct table_chunk chunk;
	size_t count;
	size_t width;
	struct table_values *columns;
	struct buffer starts;  /* of uint32_t: each row's place in the chunk */
	struct buffer origins; /* of struct table_origin, in place of `starts` once appended */
	struct buffer marks, fields, picks; /* scratch */
};

/* Replace the rows by those of their chunk. */
MUST_CHECK int table_rows_parse(struct table_rows *rows, const struct table_request *request,
                                struct error *err);

/* Copy `more` to the end of `rows`.  The texts still point into its chunk. */
MUST_CHECK int table_rows_append(struct table_rows *rows, const struct table_rows *more,
                                 struct error *err);
void table_rows_free(struct table_rows *rows);

#endif
