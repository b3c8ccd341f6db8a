/* The part of an index that some queries need, as it stood at one moment, in memory. */
#ifndef SLUICE_NDB_CATALOG_H
#define SLUICE_NDB_CATALOG_H

#include "ndb/store/store.h"

struct ndb_file {
	struct ndb_record record;
	size_t number; /* its place in the catalog */
	char bytes[];  /* the record, then the path */
};

struct ndb_file_page {
	struct ndb_page page;
	int64_t reach; /* the latest time in this page or any before it */
	const struct ndb_file *file;
};

/* A zeroed struct is empty. */
struct ndb_catalog {
	struct buffer files;               /* of struct ndb_file * */
	struct buffer pages;               /* of struct ndb_file_page, in order of first time */
	char other_source[NDB_SOURCE_MAX]; /* one that was passed over, if any */
	int64_t bound;                     /* the greatest ndb_entry_bound() */
};

/* Replace the content by the files of `source` (NULL for any) in the ranges, which it sorts. */
MUST_CHECK int ndb_catalog_load(struct ndb_catalog *catalog, struct ndb_store *store,
                                struct ndb_range *ranges, size_t count, const char *source,
                                struct error *err);

void ndb_catalog_free(struct ndb_catalog *catalog);

/* The place of the first page that may hold a frame at or after `time`. */
size_t ndb_catalog_find(const struct ndb_catalog *catalog, int64_t time);

#endif
