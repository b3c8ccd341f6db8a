/* The memory budget of a model, and the scratch file that takes what exceeds it. */
#ifndef SLUICE_STAT_MODEL_STORE_H
#define SLUICE_STAT_MODEL_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/io.h"

struct stat_store {
	size_t limit;       /* of `held`; states are shed beyond it */
	atomic_size_t held; /* bytes that states have taken in since they were last shed */
	pthread_mutex_t lock;
	int fd; /* -1 until it is needed */
	uint64_t size;
};

/* Half of `memory` is left for sorting and growing what is held. */
#define STAT_STORE(memory)                                                                         \
	((struct stat_store){.limit = (memory) / 2, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1})

/* Write bytes to the scratch file and say where they lie.  Any thread may call these. */
int stat_store_put(struct stat_store *store, const void *bytes, size_t size, uint64_t *offset,
                   struct error *err);
int stat_store_get(const struct stat_store *store, void *bytes, size_t size, uint64_t offset,
                   struct error *err);
void stat_store_close(struct stat_store *store);

#endif
