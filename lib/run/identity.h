/* What makes a job the same job: its commands, its numbers of tasks and its inputs. */
#ifndef SLUICE_RUN_IDENTITY_H
#define SLUICE_RUN_IDENTITY_H

#include "run/run.h"

#define RUN_IDENTITY_START "kv-run job 1\n"

/* Append a line for each of those.  No input may be, or hold, the work folder. */
MUST_CHECK int run_identify(const struct run_job *job, const char *work, struct buffer *identity,
                            struct error *err);

/* A quick fingerprint of the inputs' sizes and times, to notice changes while the job runs. */
MUST_CHECK int run_stamp_inputs(const struct run_job *job, const char *work, uint64_t *stamp,
                                struct error *err);

/* Fail, and quote the first line that differs, unless the two identities are equal. */
MUST_CHECK int run_compare(const char *earlier, const char *present, struct error *err);

/* Warn of files that the commands name but that are not among the job's inputs. */
void run_warn_of_unwatched(const struct run_job *job);

#endif
