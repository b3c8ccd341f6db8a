#include "fuzz.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/scratch.h"
#include "base/watch.h"

enum { FILES_MAX = 16 };

static char folder[PATH_MAX / 2];
static char paths[FILES_MAX][PATH_MAX];
static size_t path_count;

static void
remove_files(void)
{
	for (size_t i = 0; i < path_count; i++)
		unlink(paths[i]);
	rmdir(folder);
}

static const char *
path_of(const char *name)
{
	if (path_count == 0) {
		snprintf(folder, sizeof folder, "%s/sluice-fuzz.XXXXXX", scratch_folder());
		if (mkdtemp(folder) == NULL)
			err(1, "%s", folder);
		atexit(remove_files);
	}
	for (size_t i = 0; i < path_count; i++)
		if (strcmp(paths[i] + strlen(folder) + 1, name) == 0)
			return paths[i];
	if (path_count == FILES_MAX)
		errx(1, "more than %d names of files", FILES_MAX);
	snprintf(paths[path_count], PATH_MAX, "%s/%s", folder, name);
	return paths[path_count++];
}

const char *
fuzz_file(const char *name, const void *data, size_t size)
{
	const char *path = path_of(name);
	/* Not O_TRUNC, after which ext4 sends the file to the disk on every close. */
	const int fd = open(path, O_WRONLY | O_CREAT, 0600);
	struct error failure;

	if (fd < 0 || io_write(fd, data, size, path, &failure) < 0 ||
	    ftruncate(fd, (off_t)size) < 0 || close(fd) < 0 ||
	    watch_allow(path, WATCH_ANY, &failure) < 0)
		err(1, "%s", path);
	return path;
}
