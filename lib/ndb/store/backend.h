/*
 * What a kind of store provides: records by path, and by a number called the slot.
 * The contracts are those of store.h.  Messages need not name the store.
 */
#ifndef SLUICE_NDB_BACKEND_H
#define SLUICE_NDB_BACKEND_H

#include "ndb/store/store.h"

/* Both ends are included. */
struct ndb_slots {
	int64_t first, last;
};

/* One file: `record` is the entry and the runs, packed. */
struct ndb_stored {
	const struct ndb_entry *entry;
	const struct buffer *runs, *record;
	int64_t slot;
};

struct ndb_backend {
	size_t state_size;
	/* `state` starts zeroed, and is closed even if opening fails. */
	int (*open)(void *state, const char *name, enum ndb_access access, struct error *err);
	void (*close)(void *state);
	int (*get)(void *state, const char *path, struct buffer *record, struct error *err);
	int (*put)(void *state, const struct ndb_stored *file, struct error *err);
	int (*remove)(void *state, const char *path, struct error *err);
	/* The paths from `from` up to `end`, in the order of bytes.  Both name folders. */
	int (*list)(void *state, const char *from, const char *end, struct buffer *paths,
	            struct error *err);
	int (*fetch)(void *state, const struct ndb_slots *slots, size_t count,
	             ndb_receiver *receive, void *context, struct error *err);
};

extern const struct ndb_backend ndb_sqlite, ndb_redis;

/* 0 if this release reads indexes of that version. */
MUST_CHECK int ndb_check_version(int64_t version, struct error *err);

#endif
