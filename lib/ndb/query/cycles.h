/* Selecting only the frames of complete band cycles, each frame once. */
#ifndef SLUICE_NDB_CYCLES_H
#define SLUICE_NDB_CYCLES_H

#include "ndb/query/cursor.h"

/* A zeroed struct is ready. */
struct ndb_cycles {
	struct buffer queue; /* frames that wait for an unfinished cycle */
	size_t head;         /* the first of them that is still there */
	size_t dropped;      /* how many have left the front of the buffer */
	struct buffer channels;
	int64_t now; /* the time of the latest frame */
	int64_t left_out;
};

/* ndb_cursor_next(), for a cursor that filters neither band nor pol. */
MUST_CHECK int ndb_cycles_next(struct ndb_cycles *cycles, struct ndb_cursor *cursor,
                               struct ndb_frame *frame, struct error *err);

/* Leaves it ready for another cursor, with `left_out` as it was. */
void ndb_cycles_free(struct ndb_cycles *cycles);

#endif
