/* Writing the table of frames.  A query's time is mostly finished here. */
#ifndef SLUICE_NDB_ROWS_H
#define SLUICE_NDB_ROWS_H

#include "base/number.h"
#include "ndb/run.h"
#include "table/result.h"

#define NDB_FRAME_COLUMNS "time source file offset bytes band pol thread"

/* A field that seldom changes, with the separator before it. */
struct ndb_kept_number {
	int64_t value;
	size_t size; /* 0 until it is first used */
	char text[NUMBER_TEXT_MAX];
};

/* Zero it and set `table`. */
struct ndb_rows {
	struct result *table;
	struct buffer pending;
	struct buffer names; /* the source and the file, with the separators around them */
	int64_t second;      /* of `time`, plus one */
	struct ndb_time_text time;
	struct ndb_kept_number bytes, query;
};

/* Name the source and the file of the rows that follow. */
void ndb_rows_name(struct ndb_rows *rows, const char *source, const char *path);

/* Write a single frame, and then its query's number unless that is 0. */
MUST_CHECK int ndb_rows_add(struct ndb_rows *rows, const struct ndb_run *frame, int64_t query,
                            struct error *err);

/* Hand the rows to the table. */
MUST_CHECK int ndb_rows_flush(struct ndb_rows *rows, struct error *err);
void ndb_rows_free(struct ndb_rows *rows);

#endif
