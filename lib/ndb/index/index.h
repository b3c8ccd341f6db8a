/* Bringing an index up to date with files and folders. */
#ifndef SLUICE_NDB_INDEX_INDEX_H
#define SLUICE_NDB_INDEX_INDEX_H

#include "ndb/format/recording.h"
#include "ndb/index/sink.h"

struct ndb_indexing {
	struct ndb_settings settings;
	const char *pattern;    /* for the names of files in folders, or NULL */
	const char *store_path; /* of a SQLite index, which may lie among the files; or NULL */
	bool scan, force, prune;
	struct part part;
	int threads;
};

/* Files, by what became of them; then the totals of those that were read. */
struct ndb_outcome {
	int64_t indexed, unchanged, passed_over;
	int64_t moved;  /* of the first two kinds: their old paths have left the index */
	int64_t faulty; /* each got a warning; their readable frames may have been indexed */
	int64_t frames, runs, headers_read;
};

/* A faulty file does not stop the work, but a failing sink does. */
MUST_CHECK int ndb_index(struct ndb_sink *sink, struct paths operands,
                         const struct ndb_indexing *job, struct ndb_outcome *outcome,
                         struct error *err);

enum ndb_removal {
	NDB_REMOVE_ALL,
	NDB_REMOVE_VANISHED,
	NDB_COUNT_VANISHED /* and remove nothing */
};

/* Drop a file, or those below a folder, from the index.  Returns their number, or -1. */
MUST_CHECK int64_t ndb_remove(struct ndb_store *store, const char *operand,
                              enum ndb_removal removal, struct error *err);

#endif
