/* From a user's files and folders to the paths that an index holds. */
#ifndef SLUICE_NDB_INDEX_WALK_H
#define SLUICE_NDB_INDEX_WALK_H

#include "base/io.h"

struct ndb_path {
	char *path; /* absolute, with links resolved */
	bool named; /* by the user, rather than found in a folder */
};

/* A zeroed struct is empty. */
struct ndb_listing {
	struct buffer paths; /* of struct ndb_path: in order, and each once */
	int64_t problems;    /* operands and folders that could not be read; each got a warning */
};

/* The absolute path, with links resolved as far as it exists, to be freed; or NULL. */
MUST_CHECK char *ndb_resolve(const char *path, struct error *err);

/*
 * List the operands, and the regular files at any depth in those that are folders.
 * There, hidden names are passed over, as are files that `pattern`, unless NULL,
 * does not match.  Operands that do not exist are a problem unless `may_be_gone`.
 */
MUST_CHECK int ndb_walk(struct paths operands, const char *pattern, bool may_be_gone,
                        struct ndb_listing *listing, struct error *err);

void ndb_listing_free(struct ndb_listing *listing);

#endif
