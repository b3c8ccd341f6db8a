/* Turning users' tables, raw arrays and HDF5 data sets into streams, and streams into tables. */
#ifndef SLUICE_TABLE_IMPORT_IMPORT_H
#define SLUICE_TABLE_IMPORT_IMPORT_H

#include "kv/kv.h"
#include "table/source.h"

struct import {
	struct paths paths;
	struct part part;
	const char *output; /* NULL for standard output */
	bool text;

	/* Of arrays. */
	int64_t slab; /* rows that share a key; 0 for a data set's own slabs, or whole files */
	bool places;  /* add a column with each row's place among those of its key */
};

/* Columns in `strings` stay text although they hold numbers. */
MUST_CHECK int import_table(const struct import *import, struct table *table,
                            struct table_words strings, int threads, struct error *err);

/* `layout` names the fields of a row, as in "u:f32,v:f32,flag:u8"; `offset` bytes come first. */
MUST_CHECK int import_raw(const struct import *import, const char *layout, int64_t offset,
                          struct error *err);

/* Each of `sets` is PATH, NAME=PATH, or A,B,C=PATH for the components along the last axis. */
MUST_CHECK int import_hdf5(const struct import *import, struct table_words sets, struct error *err);

/* Write the source as a result table. */
MUST_CHECK int table_export(struct source *source, const char *path, int threads,
                            struct error *err);

/* For the importers: a stream of one table, "rows", and a cell of the tally. */
struct import_stream {
	const struct import *import;
	struct kv_header header;
	const struct kv_table *table;
	struct kv_writer *writer;
	struct buffer layout; /* to be filled with kv_layout_add() before the start */
	struct buffer record;

	/* Of arrays. */
	uint64_t fingerprint; /* of the options and the files */
	bool sampled;         /* it lacks some of their bytes */
	uint64_t content;     /* then, of all records */
	uint64_t slab;
	uint64_t file, file_start; /* the current file's number from 0, and its first row */
	uint64_t row;              /* the next one, over all files */
};

/* Chain a regular file onto the fingerprint. */
MUST_CHECK int import_hash_file(struct import_stream *stream, const char *path, struct error *err);

MUST_CHECK int import_start(struct import_stream *stream, struct error *err);

/*
 * Arrays start and end with these.  A part's cell goes in front, so that readers know it at
 * once.  That of a whole input goes at the end, when all its rows have been hashed.
 */
MUST_CHECK int import_start_arrays(struct import_stream *stream, struct error *err);
MUST_CHECK int import_end_arrays(struct import_stream *stream, struct error *err);

/* Write rows from arrays of int64_t, double or float, one for each column. */
MUST_CHECK int import_arrays(struct import_stream *stream, const void *const *columns, size_t rows,
                             struct error *err);

/* Check that a whole input ends with a whole slab. */
MUST_CHECK int import_check_slabs(uint64_t rows, uint64_t slab, struct error *err);

/* End the stream if `status` is not negative, and free it in any case. */
MUST_CHECK int import_finish(struct import_stream *stream, int status, struct error *err);

#endif
