/* Stepping through the frames of a catalog, or through its runs, in order of time. */
#ifndef SLUICE_NDB_CURSOR_H
#define SLUICE_NDB_CURSOR_H

#include "ndb/query/verify.h"

/* Which frames are wanted. */
struct ndb_filter {
	struct ndb_range range;
	struct ndb_labels labels;
	struct ndb_choice threads;
	bool overlap; /* also the frames that start before the range and end within it or later */
};

#define NDB_ANY_FRAME ((struct ndb_filter){.range = NDB_ALL_TIME})

/* The range to ask of the store, if stamps may be off by `margin`. */
static inline struct ndb_range
ndb_filter_reach(const struct ndb_filter *filter, int64_t margin)
{
	const int64_t before = margin + (filter->overlap ? NDB_OLD_PERIOD_MAX : 0);

	return (struct ndb_range){int_max(filter->range.start - before, 0),
	                          filter->range.end + margin};
}

struct ndb_frame {
	struct ndb_run alone; /* as a run of one */
	const struct ndb_file *file;
};

/* What is left of a run: `frame`, which is at `index`, and those after it up to `end`. */
struct ndb_slice {
	struct ndb_frame frame;
	int64_t index, end;
	struct ndb_run run;
};

/* A zeroed struct is ready to be started, and may be started again. */
struct ndb_cursor {
	const struct ndb_catalog *catalog;
	struct ndb_filter filter;
	struct ndb_verifier *verifier;
	size_t next_page;
	struct buffer heap; /* of struct ndb_slice */
};

/* With a verifier, true stamps take the place of derived times, also against the range. */
void ndb_cursor_start(struct ndb_cursor *cursor, const struct ndb_catalog *catalog,
                      const struct ndb_filter *filter, struct ndb_verifier *verifier);

/* 1, 0 at the end, or -1.  Equal times come in order of source, thread, path and offset. */
MUST_CHECK int ndb_cursor_next(struct ndb_cursor *cursor, struct ndb_frame *frame,
                               struct error *err);

/* Likewise, but take as many frames of one run as come next, one after the other. */
MUST_CHECK int ndb_cursor_next_stretch(struct ndb_cursor *cursor, struct ndb_slice *slice,
                                       struct error *err);

/* Likewise, but take all that is left of the next frame's run. */
MUST_CHECK int ndb_cursor_next_run(struct ndb_cursor *cursor, struct ndb_slice *slice,
                                   struct error *err);

void ndb_cursor_free(struct ndb_cursor *cursor);

#endif
