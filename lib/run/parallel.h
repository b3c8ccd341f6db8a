/* GNU Parallel's command lines. */
#ifndef SLUICE_RUN_PARALLEL_H
#define SLUICE_RUN_PARALLEL_H

#include "run/process.h"
#include "run/run.h"

/* Parallel's status when ssh loses a node, among other failures. */
enum { PARALLEL_LOST = 255 };

bool parallel_is_remote(const struct run_options *options);

/* Append the logins that the options name, one a line. */
MUST_CHECK int parallel_list_nodes(const struct run_options *options, struct buffer *nodes,
                                   struct error *err);

/* The command that prints those logins in `work`/scripts/nodes that can take tasks. */
void parallel_for_probe(struct process *parallel, const struct run_options *options,
                        const char *work);

/*
 * The command that runs the tasks listed in `work`/scripts/queue: paths of scripts,
 * or with transfers their numbers.  `alias` is the name of `work` on the nodes.
 */
MUST_CHECK int parallel_for_stage(struct process *parallel, const struct run_options *options,
                                  const char *stage, const char *work, const char *alias,
                                  struct error *err);

/* The command that removes the transferred files from the nodes. */
void parallel_for_clean_up(struct process *parallel, const struct run_options *options,
                           const char *work, const char *alias);

#endif
