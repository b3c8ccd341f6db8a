/* Comparing the index with the files.  A zeroed struct is ready. */
#ifndef SLUICE_NDB_QUERY_VERIFY_H
#define SLUICE_NDB_QUERY_VERIFY_H

#include "ndb/format/recording.h"
#include "ndb/query/catalog.h"

enum { NDB_FILES_OPEN = 64 };

struct ndb_verifier {
	const struct ndb_file *files[NDB_FILES_OPEN];
	struct ndb_recording *recordings; /* one for each of those */
	size_t latest, oldest;
};

/* The open file, or NULL unless it begins as it did when it was indexed.  It may have grown. */
MUST_CHECK struct ndb_recording *ndb_verify_file(struct ndb_verifier *verifier,
                                                 const struct ndb_file *file, struct error *err);

/* The same; then compare a single frame with its header, and take the time from there. */
MUST_CHECK int ndb_verify_stamp(struct ndb_verifier *verifier, const struct ndb_file *file,
                                struct ndb_run *frame, struct error *err);

/* The same; then give bytes of the indexed part of the file, until the next call. */
MUST_CHECK const uint8_t *ndb_verify_view(struct ndb_verifier *verifier,
                                          const struct ndb_file *file, int64_t offset, size_t size,
                                          struct error *err);

/* Close the files.  This must come before their catalog changes. */
void ndb_verifier_free(struct ndb_verifier *verifier);

#endif
