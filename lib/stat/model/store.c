#include "stat/model/store.h"

int
stat_store_put(struct stat_store *store, const void *bytes, size_t size, uint64_t *offset,
               struct error *err)
{
	pthread_mutex_lock(&store->lock);
	*offset = store->file.size;
	const int status = scratch_append(&store->file, bytes, size, err);
	pthread_mutex_unlock(&store->lock);
	return status;
}
