/*
 * Users' tables, as sluice-table(5) describes them.
 *
 * Open the files, find the columns, say which are wanted and as what, then either
 * scan them chunk by chunk in threads or load them whole.  A table is read once.
 * Columns count from 0 here, and are those of the first file; later files with a
 * header may hold them in another order.
 */
#ifndef SLUICE_TABLE_READER_H
#define SLUICE_TABLE_READER_H

#include "base/input.h"
#include "kv/tally.h"
#include "table/options.h"
#include "table/read/field.h"

struct table;
struct table_readers;

/* `paths` and `options` must outlive the table.  NULL options suit a tool's own results. */
MUST_CHECK struct table *table_open(struct paths paths, const struct table_options *options,
                                    struct error *err);

/* The same, when the first file is already open as *first; the table takes it over, always. */
MUST_CHECK struct table *table_open_peeked(struct input *first, struct paths paths,
                                           const struct table_options *options, struct error *err);

/* The same; with NULL `readers` it takes only plain text, and the tool starts faster. */
MUST_CHECK struct table *table_open_with(struct input *first, struct paths paths,
                                         const struct table_options *options,
                                         const struct table_readers *readers, struct error *err);
void table_close(struct table *table);

/* The first file, for messages. */
const char *table_name(const struct table *table);
bool table_has_header(const struct table *table);
bool table_is_binary(const struct table *table);

/* At least 1: a file with neither header nor rows is refused. */
size_t table_column_count(const struct table *table);

/* The name in the header, trimmed; where there is none, the column's number from 1. */
const char *table_column_name(const struct table *table, size_t column);

/* Whether the column's first rows hold numbers, but for a few stray words. */
bool table_looks_numeric(const struct table *table, size_t column);

/* Whether those numbers have leading zeros or more digits than a double. */
bool table_holds_identifiers(const struct table *table, size_t column);

/*
 * The column that a user means: an exact name, else a number from 1, else a name in
 * another case.  -1 if there is none or several; the message lists the columns.
 */
MUST_CHECK ssize_t table_find(const struct table *table, const char *name, struct error *err);

enum table_use { TABLE_NUMBERS = 1, TABLE_TEXTS = 2 };

/* Ask for a column before reading; it may be wanted in both ways. */
void table_want(struct table *table, size_t column, enum table_use use);

/* Consecutive rows of one file, without those that --where rejects.  There may be none. */
struct table_rows;

size_t table_row_count(const struct table_rows *rows);

/* Correctly rounded; NaN where missing.  "inf" is a number.  Any other word fails the read. */
const double *table_numbers(const struct table_rows *rows, size_t column);

/* Of a column wanted as TABLE_TEXTS: the fields without their quotes; see table_trim(). */
const struct table_text *table_texts(const struct table_rows *rows, size_t column);

/* Whether a field is empty, NA or the like, or one of the words of --missing. */
bool table_is_missing(const struct table *table, struct table_text text);

/* Read a field of these rows as table_numbers() would: false for a word. */
bool table_to_number(const struct table_rows *rows, struct table_text text, double *value);

/*
 * A field of this column, fit to be passed on or grouped: in a column of numbers, 1.234,50
 * becomes 1234.50, in `room`.  Digits never change, so identifiers stay whole.
 */
struct table_text table_plain_text(const struct table_rows *rows, size_t column,
                                   struct table_text text, char room[TABLE_NUMBER_MAX]);

/* A number that no other row has, the same for any part and thread count: a seed for sampling. */
uint64_t table_row_id(const struct table_rows *rows, size_t row);

/* The path of the file that the rows of a scan come from: one of the pointers that were given. */
const char *table_rows_path(const struct table_rows *rows);

/* Put "file: line N: " in front of the text in *err, and return -1. */
int table_add_location(const struct table_rows *rows, size_t row, struct error *err);

typedef int table_step(void *context, const struct table_rows *rows, int worker, struct error *err);

/* Chunks are cut by size alone, so they are the same for any number of threads. */
struct table_scan {
	int threads;
	struct part part;   /* a consecutive share of all files' bytes; zeroed for the whole */
	size_t chunk_bytes; /* 0 for the default, 512 KiB */
	table_step *work;   /* in all threads at once; may be NULL */
	table_step *give;   /* then with the same rows and worker, in file order; may be NULL */
	void *context;
};

MUST_CHECK int table_scan(struct table *table, const struct table_scan *scan, struct error *err);

/*
 * Read the wanted columns of all files into memory, in place of a scan.  The rows
 * last as long as the table.  More than TABLE_LOAD_MAX bytes of text are refused.
 */
MUST_CHECK const struct table_rows *table_load(struct table *table, struct error *err);

enum { TABLE_LOAD_MAX = 1 << 30 };

/*
 * After a scan: what was read, for the tally.  The fingerprint is of the files, pipes included,
 * and of the options; chain on the columns that were chosen.
 */
struct kv_input table_input(const struct table *table);

#endif
