/* Taking files out of an index. */
#include <stdlib.h>

#include "ndb/index/index.h"
#include "ndb/index/known.h"
#include "ndb/index/walk.h"

static int
list_indexed(struct ndb_store *store, const char *path, struct buffer *paths, struct error *err)
{
	struct buffer scratch = {0};
	int status = ndb_store_get(store, path, &scratch, err);

	if (status > 0)
		buffer_append(paths, path, strlen(path) + 1);
	scratch.size = 0;
	buffer_printf(&scratch, "%s/", strcmp(path, "/") == 0 ? "" : path);
	const char *folder = buffer_string(&scratch);
	if (status >= 0)
		status = scratch.failed ? error_memory(err)
		                        : ndb_store_list(store, folder, paths, err);
	buffer_free(&scratch);
	return status;
}

int64_t
ndb_remove(struct ndb_store *store, const char *operand, enum ndb_removal removal,
           struct error *err)
{
	if (operand[0] == '\0')
		return error_set(err, "the name of a file or folder is empty");
	struct buffer paths = {0};
	char *real = ndb_resolve(operand, err);
	int status = real != NULL ? list_indexed(store, real, &paths, err) : -1;
	int64_t count = 0;

	for (size_t at = 0; status >= 0 && at < paths.size; at += strlen(paths.data + at) + 1) {
		const char *path = paths.data + at;

		if (removal != NDB_REMOVE_ALL && !ndb_has_vanished(path))
			continue;
		count++;
		if (removal != NDB_COUNT_VANISHED && path[0] == '/')
			status = ndb_store_remove(store, path, err);
	}
	free(real);
	buffer_free(&paths);
	return status < 0 ? -1 : count;
}
