/* Sorting the frames of each channel into present, repeated and lost. */
#ifndef SLUICE_NDB_SWEEP_H
#define SLUICE_NDB_SWEEP_H

#include "ndb/query/channels.h"

enum ndb_piece_kind { NDB_PRESENT, NDB_REPEATED, NDB_LOST };

/* Frames `first` up to `end` of a run.  Lost frames are a run too: the one that was due. */
struct ndb_piece {
	enum ndb_piece_kind kind;
	struct ndb_run run;
	int64_t first, end;
	int64_t until;           /* the time at which its last frame is over */
	struct ndb_range covers; /* its share of the channel's window, where it may have no frame */
};

/* The first member of whatever a caller keeps for each channel. */
struct ndb_swept {
	struct ndb_channel name;
	struct ndb_range
		window; /* the range, whose open ends are those of the source's recording */
	struct ndb_frame latest;
};

struct ndb_sweep {
	const struct ndb_filter *filter; /* its range and its threads */
	int64_t max_gap;                 /* ns; a longer gap is a pause.  0 for no limit */
	size_t channel_size;
	int (*take)(void *context, void *channel, const struct ndb_piece *piece, struct error *err);
	void *context;
};

/*
 * Hand over every piece, each channel's earliest one first.  The catalog must hold all
 * times and targets, as a gap may begin and end far outside the range.  The caller frees
 * `channels`.
 */
MUST_CHECK int ndb_sweep(const struct ndb_catalog *catalog, const struct ndb_sweep *sweep,
                         struct buffer *channels, struct error *err);

#endif
