/* The part of an index that some queries need, as it stood at one moment, in memory. */
#ifndef SLUICE_NDB_CATALOG_H
#define SLUICE_NDB_CATALOG_H

#include "ndb/query/selection.h"
#include "ndb/store/store.h"

struct ndb_file {
	struct ndb_record record;
	size_t number;                  /* from 0, and below the number of files */
	bool selected;                  /* or else it is of another target or project */
	int64_t other_tuning;           /* if not 0, a band whose frames are not wanted */
	const struct ndb_file *copy_of; /* the file of equal content that queries use instead */
	const struct ndb_file *next_copy;
};

struct ndb_file_page {
	struct ndb_page page;
	int64_t reach; /* the latest time in this page or any before it */
	const struct ndb_file *file;
};

/* Zero it, and set the first two members. */
struct ndb_catalog {
	const struct ndb_selection *selection;
	bool keeps_other_targets; /* and other projects */
	bool has_reported;

	struct buffer files; /* of struct ndb_file * */
	struct buffer pages; /* of struct ndb_file_page, in order of first time; none of copies */
	int64_t bound;       /* the greatest ndb_entry_bound() */
	int64_t longest;     /* no frame lasts longer */
};

/* Replace the content by the selected files in the ranges, which it sorts. */
MUST_CHECK int ndb_catalog_load(struct ndb_catalog *catalog, struct ndb_store *store,
                                struct ndb_range *ranges, size_t count, struct error *err);

void ndb_catalog_free(struct ndb_catalog *catalog);

/* The place of the first page that may hold a frame at or after `time`. */
size_t ndb_catalog_find(const struct ndb_catalog *catalog, int64_t time);

#endif
