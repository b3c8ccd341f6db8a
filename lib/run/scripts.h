/*
 * The shell code of a job.  Users' commands and file names go only into these
 * scripts, quoted, and never through Parallel, which would rewrite them.
 */
#ifndef SLUICE_RUN_SCRIPTS_H
#define SLUICE_RUN_SCRIPTS_H

#include "run/folder.h"

extern const char *const run_stage_names[RUN_STAGES];

/* Whether each map task gets a share of the files, because the command has no {}. */
bool run_deals_files(const struct run_job *job);

/* Fill scripts/.  `alias` is the folder's name on the nodes, or "" if nothing is transferred. */
MUST_CHECK int run_write_scripts(struct run_folder *folder, const struct run_job *job,
                                 size_t memory, const char *alias, struct error *err);

/* Append the pipeline that task `number` (from 1) comes down to. */
void run_show_task(struct buffer *text, const struct run_job *job, enum run_stage stage,
                   int64_t number, const struct run_options *options);

#endif
