/*
 * Rows from a user's table or from one table of any stream, through one interface.  It follows
 * table/reader.h.  A stream's first column is its key, and its rows come in the order written.
 */
#ifndef SLUICE_TABLE_SOURCE_H
#define SLUICE_TABLE_SOURCE_H

#include "table/reader.h"

struct source_options {
	struct table_options table; /* of these, a stream uses only `where` and `missing` */
	const char *stream_table;   /* also of a FITS or HDF5 file; NULL if there is only one */
	bool incomplete;            /* accept a stream whose tally lacks cells */
};

struct source;

/* `paths` and `options` must outlive the source. */
MUST_CHECK struct source *source_open(struct paths paths, const struct source_options *options,
                                      struct error *err);
void source_close(struct source *source);

const char *source_name(const struct source *source);
size_t source_column_count(const struct source *source);
const char *source_column_name(const struct source *source, size_t column);

enum source_kind { SOURCE_NUMBERS, SOURCE_WORDS, SOURCE_KEY };

/* Of a user's table, this is judged from its first rows. */
enum source_kind source_column_kind(const struct source *source, size_t column);
MUST_CHECK ssize_t source_find(const struct source *source, const char *name, struct error *err);
void source_want(struct source *source, size_t column, enum table_use use);

struct source_rows {
	size_t count;
	const struct table_rows *table; /* one of these two */
	const struct stream_rows *stream;
};

const double *source_numbers(const struct source_rows *rows, size_t column);
const struct table_text *source_texts(const struct source_rows *rows, size_t column);
struct table_text source_plain_text(const struct source_rows *rows, size_t column,
                                    struct table_text text, char room[TABLE_NUMBER_MAX]);
uint64_t source_row_id(const struct source_rows *rows, size_t row);
int source_add_location(const struct source_rows *rows, size_t row, struct error *err);

typedef int source_step(void *context, const struct source_rows *rows, int worker,
                        struct error *err);

struct source_scan {
	int threads;
	struct part part;
	bool one_part_will_do; /* a stream need not be whole if it is one part of a source */
	source_step *work;     /* may be NULL */
	source_step *give;
	void *context;
};

MUST_CHECK int source_scan(struct source *source, const struct source_scan *scan,
                           struct error *err);

/* Which part a stream is, by the cells read so far; the whole if it is not just one. */
struct part source_own_part(const struct source *source);

/* All parts agree on it, whether the scan cuts them or each is a stream of its own. */
struct kv_input source_input(const struct source *source);

#endif
