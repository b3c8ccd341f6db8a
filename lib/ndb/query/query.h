/* The kinds of query.  See ndb-query(1) for the tables. */
#ifndef SLUICE_NDB_QUERY_H
#define SLUICE_NDB_QUERY_H

#include "base/io.h"
#include "ndb/query/cursor.h"
#include "table/options.h"

enum ndb_answer { NDB_FRAMES, NDB_COUNT, NDB_BYTES, NDB_GAPS, NDB_SUMMARY, NDB_FILES };

struct ndb_query {
	enum ndb_answer answer;
	struct ndb_filter filter;
	struct ndb_selection selection;
	const char *output; /* NULL for standard output */

	/* For frames, their count and their bytes. */
	bool exact, cycles;
	struct paths batch; /* tables of ranges, each of which is asked in turn; or none */
	struct table_options batch_options;

	/* For gaps and the summary, in ns; 0 for none. */
	int64_t max_gap; /* anything longer is a pause, not a loss */
	int64_t every;   /* the summary's step */
};

/* NDB_FRAMES, NDB_COUNT and NDB_BYTES. */
MUST_CHECK int ndb_query_frames(struct ndb_store *store, const struct ndb_query *query,
                                struct error *err);

/* NDB_GAPS and NDB_SUMMARY. */
MUST_CHECK int ndb_query_losses(struct ndb_store *store, const struct ndb_query *query,
                                struct error *err);

/* NDB_FILES. */
MUST_CHECK int ndb_query_files(struct ndb_store *store, const struct ndb_query *query,
                               struct error *err);

#endif
