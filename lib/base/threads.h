/*
 * Threads that keep order, so that results do not depend on their number.
 * `worker` runs from 0 to threads - 1 and indexes the caller's scratch space.
 */
#ifndef SLUICE_BASE_THREADS_H
#define SLUICE_BASE_THREADS_H

#include <stddef.h>

#include "base/error.h"

enum { THREADS_MAX = 1024 };

/* A worker carries one job at a time through the three steps.  Each returns -1 on failure. */
struct conveyor {
	/* Fetch the next job: 1, or 0 at the end.  One worker at a time. */
	int (*take)(void *context, int worker, struct error *err);
	/* Do it.  All workers at once. */
	int (*work)(void *context, int worker, struct error *err);
	/* Hand in the result, one worker at a time and in the order taken.  May be NULL. */
	int (*give)(void *context, int worker, struct error *err);
};

/* Run until the jobs end.  Of several failures, that of the earliest job is reported. */
MUST_CHECK int threads_convey(int threads, const struct conveyor *steps, void *context,
                              struct error *err);

typedef int threads_task(void *context, size_t index, int worker, struct error *err);

/* Call `task` for each index below `count`, in no fixed order. */
MUST_CHECK int threads_for(int threads, size_t count, threads_task *task, void *context,
                           struct error *err);

#endif
