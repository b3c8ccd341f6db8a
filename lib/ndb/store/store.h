/*
 * Where records are kept: a SQLite file or a Redis server.  Each call is one
 * transaction, and holds no lock once it returns.  One thread at a time.
 */
#ifndef SLUICE_NDB_STORE_STORE_H
#define SLUICE_NDB_STORE_STORE_H

#include "ndb/store/entry.h"

struct ndb_store;

enum ndb_access { NDB_READ, NDB_WRITE, NDB_CREATE };

/* `name` is a path or redis://HOST:PORT[/DB], and must outlive the store. */
MUST_CHECK struct ndb_store *ndb_store_open(const char *name, enum ndb_access access,
                                            struct error *err);
void ndb_store_close(struct ndb_store *store);
bool ndb_store_is_file(const char *name);

/* Replace `record` by that of `path`: 1, 0 if there is none, or -1. */
MUST_CHECK int ndb_store_get(struct ndb_store *store, const char *path, struct buffer *record,
                             struct error *err);

/* Add a file, or replace what was known of it.  The runs are sorted. */
MUST_CHECK int ndb_store_put(struct ndb_store *store, const struct ndb_entry *entry,
                             const struct buffer *runs, struct error *err);

/* 1, 0 if there was no such file, or -1. */
MUST_CHECK int ndb_store_remove(struct ndb_store *store, const char *path, struct error *err);

/* Append the paths at any depth below `folder`, which ends in a slash; a NUL follows each. */
MUST_CHECK int ndb_store_list(struct ndb_store *store, const char *folder, struct buffer *paths,
                              struct error *err);

/* The arguments last only for the call. */
typedef int ndb_receiver(void *context, const char *path, const void *record, size_t size,
                         struct error *err);

/*
 * Hand over, once each, the files that have frames within one of the ranges, and
 * some that are near.  The ranges are in order of start.
 */
MUST_CHECK int ndb_store_fetch(struct ndb_store *store, const struct ndb_range *ranges,
                               size_t count, ndb_receiver *receive, void *context,
                               struct error *err);

#endif
