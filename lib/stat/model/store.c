#include "stat/model/store.h"

#include <unistd.h>

int
stat_store_put(struct stat_store *store, const void *bytes, size_t size, uint64_t *offset,
               struct error *err)
{
	pthread_mutex_lock(&store->lock);
	if (store->fd < 0)
		store->fd = io_scratch(err);
	const int status =
		store->fd < 0 ? -1 : io_write(store->fd, bytes, size, io_scratch_folder(), err);
	*offset = store->size;
	store->size += size;
	pthread_mutex_unlock(&store->lock);
	return status;
}

int
stat_store_get(const struct stat_store *store, void *bytes, size_t size, uint64_t offset,
               struct error *err)
{
	return io_read_at(store->fd, bytes, size, offset, io_scratch_folder(), err);
}

void
stat_store_close(struct stat_store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	store->fd = -1;
}
