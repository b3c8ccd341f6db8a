/*
 * Map, split, sort and reduce as tasks under GNU Parallel, which does all the
 * scheduling, remote execution and retrying.  Its exit status is not
 * trusted: a task is done when its files are there and match their checksums.
 * See kv-run(1).
 */
#ifndef SLUICE_RUN_H
#define SLUICE_RUN_H

#include "base/io.h"

enum { RUN_MAPS_MAX = 10000 };

enum run_stage { RUN_MAP, RUN_REDUCE, RUN_STAGES };

/* What is computed.  A work folder serves one job. */
struct run_job {
	const char *commands[RUN_STAGES]; /* bash code */
	int64_t tasks[RUN_STAGES];
	struct paths files; /* for the map command; there may be none */
	struct paths with;  /* further files that the commands read */
};

/* Where and how.  These may change when a job is resumed. */
struct run_options {
	const char *work;
	bool restart_if_changed;
	const char *logins, *login_file; /* NULL for none */
	bool transfer, slurm;
	int64_t slots;     /* tasks at once; 0 leaves it to Parallel or Slurm */
	int64_t tries;     /* of each task */
	int64_t timeout_s; /* of one try; 0 for none */
	int64_t silence_s; /* after which ssh gives a node up */
	size_t memory;     /* of each reducer's sort */
};

/* Do the tasks that are not yet done, then write the reducers' outputs, in order. */
MUST_CHECK int run_job(const struct run_job *job, const struct run_options *options,
                       const char *output, struct error *err);

/* Instead, print a bash script that would do the same on this machine. */
MUST_CHECK int run_dry(const struct run_job *job, const struct run_options *options,
                       const char *output, struct error *err);

#endif
