/* Simulated MUSER observations, with losses and jitter. */
#ifndef SLUICE_NDB_SIM_H
#define SLUICE_NDB_SIM_H

#include "base/io.h"
#include "base/random.h"
#include "ndb/run.h"

enum { NDB_SIM_NAME = 48, NDB_SIM_GAPS_MAX = 10 };

struct ndb_sim_plan {
	int64_t array; /* 1 or 2 */
	int64_t start;
	int64_t files, frames; /* frames in each file, however many were lost */
	int64_t band, pol;     /* NDB_NONE for loop mode */
	double loss;           /* the share of all frames that is lost, `burst` at a time */
	int64_t burst;
	int64_t lossy_files; /* that have, besides, 1 to 10 gaps of 1 to 4 frames */
	int64_t jitter;      /* the most ns by which a stamp is early or late */
	int64_t seed;
};

/* A simulation: start it, then take each file, and each of its frames, in turn. */
struct ndb_sim {
	struct ndb_sim_plan plan;
	struct random losses, jitters; /* apart, so that jitter does not move the losses */
	struct ndb_run cadence;        /* as if nothing were lost */
	int64_t slot;                  /* the next frame's index in the cadence */
	int64_t file, frame;           /* how many have been begun */
	int64_t lossy_left, gaps_left;
	char name[NDB_SIM_NAME]; /* of the current file */
};

MUST_CHECK int ndb_sim_start(struct ndb_sim *sim, const struct ndb_sim_plan *plan,
                             struct error *err);
bool ndb_sim_next_file(struct ndb_sim *sim);
bool ndb_sim_next_frame(struct ndb_sim *sim, struct ndb_run *frame);

struct result;

/*
 * Write a share of the files into a folder, as sparse files that hold only headers, and a
 * row for each frame into `truth`, which is closed, unless it is NULL.  No file is ever
 * replaced, and after a failure none is left.  They are not synced, which would write out
 * gigabytes that are usually soon deleted.
 */
MUST_CHECK int ndb_sim_write(struct ndb_sim *sim, const char *folder, struct part part,
                             struct result *truth, struct error *err);

#endif
