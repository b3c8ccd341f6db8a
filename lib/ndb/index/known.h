/* Finding an indexed file by its content, when it has been moved or copied. */
#ifndef SLUICE_NDB_INDEX_KNOWN_H
#define SLUICE_NDB_INDEX_KNOWN_H

#include "ndb/format/recording.h"
#include "ndb/store/store.h"

/* All records of a store, as they were when it was loaded.  A zeroed struct is empty. */
struct ndb_known {
	struct buffer files;
	bool loaded;
};

/* Loading again does nothing. */
MUST_CHECK int ndb_known_load(struct ndb_known *known, struct ndb_store *store, struct error *err);
void ndb_known_free(struct ndb_known *known);

/* The record of a file that this one equals or continues, or NULL.  One that has vanished wins. */
const struct ndb_record *ndb_known_find(const struct ndb_known *known, struct ndb_recording *file);

/* A file in an unreadable folder, or on a failing disk, has not vanished. */
bool ndb_has_vanished(const char *path);

#endif
