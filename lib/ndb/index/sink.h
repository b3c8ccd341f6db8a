/* Where indexed files go: into a store, or down a stream from which a store is loaded later. */
#ifndef SLUICE_NDB_INDEX_SINK_H
#define SLUICE_NDB_INDEX_SINK_H

#include "kv/kv.h"
#include "ndb/store/store.h"

/* Zero it, then set `store` or call ndb_sink_stream(). */
struct ndb_sink {
	struct ndb_store *store;
	struct kv_header header;
	struct kv_writer *writer;
	struct kv_batch batch;
	int64_t version;
};

/* `path` is NULL for standard output.  Streams that are passed `from` a reader keep its version. */
MUST_CHECK int ndb_sink_stream(struct ndb_sink *sink, const char *path, bool text,
                               struct kv_reader *from, struct error *err);

MUST_CHECK int ndb_sink_put(struct ndb_sink *sink, const struct ndb_entry *entry,
                            const struct buffer *runs, struct error *err);

/* Close the store, or end the stream if `status` is not negative. */
MUST_CHECK int ndb_sink_close(struct ndb_sink *sink, int status, struct error *err);

/* Put all the files of a stream, once its tally has been checked.  Returns their number, or -1. */
MUST_CHECK int64_t ndb_sink_load(struct ndb_sink *sink, struct kv_reader *reader,
                                 struct kv_demand demand, struct error *err);

#endif
