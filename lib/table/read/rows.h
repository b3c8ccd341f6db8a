/* Turning a chunk into the wanted columns: the inside of struct table_rows. */
#ifndef SLUICE_TABLE_READ_ROWS_H
#define SLUICE_TABLE_READ_ROWS_H

#include "table/read/feed.h"
#include "table/read/filter.h"
#include "table/reader.h"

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
	struct buffer starts;  /* of uint32_t: each row's place in the chunk's text or records */
	struct buffer written; /* the texts of a binary table's numbers */
	struct buffer origins; /* of struct table_origin, in place of `starts` once appended */
	bool warned_of_total;
	struct buffer marks, fields, line_fields, picks; /* scratch */
};

/* Replace the rows by those of their chunk. */
MUST_CHECK int table_rows_parse(struct table_rows *rows, const struct table_request *request,
                                struct error *err);

/* The step of table_rows_parse() that finds the rows of text, and the wanted fields' texts. */
MUST_CHECK int table_rows_cut(struct table_rows *rows, const struct table_request *request,
                              struct error *err);

/* table_filters_pass() for a row that is not filtered yet. */
bool table_row_passes(const struct table_rows *rows, const struct table_request *request,
                      size_t row, const struct table_filter **unsure);

/* Put "file: line N: " in front of *err, for a place in the chunk. */
int table_chunk_add_location(const struct table_chunk *chunk, size_t place, struct error *err);

/* All fields of a row of text, trimmed.  A zeroed struct is ready. */
struct table_row {
	const struct table_text *fields;
	size_t count; /* at most the file's width; 0 after a failure */
	struct buffer text, list;
};

/* For a second look at a row whose other columns were not wanted. */
void table_rows_split_again(const struct table_rows *rows, size_t row, struct table_row *whole);
void table_row_free(struct table_row *whole);

/* Copy `more` to the end of `rows`.  The texts still point into its chunk. */
MUST_CHECK int table_rows_append(struct table_rows *rows, const struct table_rows *more,
                                 struct error *err);
void table_rows_free(struct table_rows *rows);

#endif
