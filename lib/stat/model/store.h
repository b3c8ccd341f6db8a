/* The memory budget of a model, and the scratch file that takes what exceeds it. */
#ifndef SLUICE_STAT_MODEL_STORE_H
#define SLUICE_STAT_MODEL_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/io.h"
#include "base/scratch.h"

struct stat_store {
	size_t limit;       /* of `held`; states are spilled beyond it */
	atomic_size_t held; /* bytes that states have taken in since they were last spilled */
	pthread_mutex_t lock;
	struct scratch file;
};

/* Half of `memory` is left for sorting and growing what is held. */
#define STAT_STORE(memory)                                                                         \
	((struct stat_store){.limit = (memory) / 2, .lock = PTHREAD_MUTEX_INITIALIZER})

/* Write bytes to the scratch file and say where they lie.  Any thread may call this. */
MUST_CHECK int stat_store_put(struct stat_store *store, const void *bytes, size_t size,
                              uint64_t *offset, struct error *err);

#endif
