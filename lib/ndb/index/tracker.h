/* Gathering frames, in the order of the file, into runs.  A zeroed struct is empty. */
#ifndef SLUICE_NDB_INDEX_TRACKER_H
#define SLUICE_NDB_INDEX_TRACKER_H

#include "base/buffer.h"
#include "ndb/run.h"

enum { NDB_RUNS_MAX = 1 << 24 }; /* in one file */

struct ndb_tracker {
	int64_t tolerance;     /* ns by which a frame may leave the time that its run derives */
	struct buffer runs;    /* of struct ndb_run */
	struct buffer threads; /* what is known of each, by its number */
	int64_t thread_count;
	struct ndb_run latest; /* the frame that was added last */
	int64_t repeats;       /* times that a thread's clock stood still or stepped back */
	bool reordered;        /* two threads were seen to change places */
};

/* Take over a run from an earlier pass over the same file. */
MUST_CHECK int ndb_tracker_adopt(struct ndb_tracker *tracker, const struct ndb_run *run,
                                 struct error *err);

MUST_CHECK int ndb_tracker_add(struct ndb_tracker *tracker, const struct ndb_run *frame,
                               struct error *err);

/* The run that a thread's next frame would extend, or NULL; valid until the next addition. */
struct ndb_run *ndb_tracker_open_run(const struct ndb_tracker *tracker, int64_t thread);

void ndb_tracker_free(struct ndb_tracker *tracker);

#endif
