/*
 * Result tables: one header row, then rows of tab-separated fields, or of
 * comma-separated ones for a file that ends in .csv.  Text that holds a separator,
 * a quote or a line end is quoted as in RFC 4180, which pandas, R and Miller read.
 * In a .csv file, text that a spreadsheet would compute gets an apostrophe in front.
 */
#ifndef SLUICE_TABLE_RESULT_H
#define SLUICE_TABLE_RESULT_H

#include "base/buffer.h"

struct result;

/*
 * Start a table at `path` (NULL for standard output).  `columns` names them with
 * blanks between, such as "x y density"; if it is NULL, write the header as a row.
 */
MUST_CHECK struct result *result_open(const char *path, const char *columns, struct error *err);

void result_int(struct result *table, int64_t value);
void result_double(struct result *table, double value);
void result_float(struct result *table, float value);
void result_text(struct result *table, const char *text);
void result_bytes(struct result *table, const char *bytes, size_t size);
MUST_CHECK int result_end_row(struct result *table, struct error *err);

/* For long tables: put whole rows together from these, and hand them over many at a time. */
char result_separator(const struct result *table);
void result_quote(const struct result *table, struct buffer *row, const char *bytes, size_t size);
MUST_CHECK int result_rows(struct result *table, const char *rows, size_t size, struct error *err);

/* Hand the rows so far to a reader that is waiting on a pipe. */
MUST_CHECK int result_flush(struct result *table, struct error *err);

/* Keep the table if `status` is not negative; else discard it, or nothing if it is NULL. */
MUST_CHECK int result_close(struct result *table, int status, struct error *err);

/* Other programs take a file's ending for its format.  result_open() calls this itself. */
void result_warn_of_ending(const char *path);

#endif
