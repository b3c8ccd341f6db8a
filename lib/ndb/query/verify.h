/* The files themselves, asked to bear out what the index says.  A zeroed struct is ready. */
#ifndef SLUICE_NDB_QUERY_VERIFY_H
#define SLUICE_NDB_QUERY_VERIFY_H

#include "base/output.h"
#include "ndb/query/catalog.h"
#include "ndb/format/recording.h"

enum { NDB_FILES_OPEN = 64 };

struct ndb_witness {
	const struct ndb_file *files[NDB_FILES_OPEN];
	struct ndb_recording *recordings; /* one for each of those */
	size_t latest, oldest;
};

/* Fail unless the file is as it was when it was indexed. */
int ndb_witness_check(struct ndb_witness *witness, const struct ndb_file *file, struct error *err);

/* The same; then hold a lone frame against its header, and give it the true stamp. */
int ndb_witness_stamp(struct ndb_witness *witness, const struct ndb_file *file,
                      struct ndb_run *frame, struct error *err);

/* The same; then write the frame's bytes. */
int ndb_witness_copy(struct ndb_witness *witness, const struct ndb_file *file,
                     const struct ndb_run *frame, struct output *out, struct error *err);

/* Close the files.  This must come before their catalog changes. */
void ndb_witness_free(struct ndb_witness *witness);

#endif
