#include "base/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"

const char *
scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder != NULL && folder[0] != '\0' ? folder : "/tmp";
}

int
scratch_open(struct scratch *file, struct error *err)
{
	char path[PATH_MAX];

	if (file->is_open)
		return 0;
	snprintf(path, sizeof path, "%s/sluice.XXXXXX", scratch_folder());
	if ((file->fd = mkostemp(path, O_CLOEXEC)) < 0)
		return error_system(err, "%s: cannot make a temporary file (see TMPDIR)",
		                    scratch_folder());
	unlink(path);
	snprintf(file->path, sizeof file->path, IO_DESCRIPTORS "%d", file->fd);
	file->is_open = true;
	return 0;
}

void
scratch_close(struct scratch *file)
{
	if (file->is_open)
		close(file->fd);
	*file = (struct scratch){0};
}

int
scratch_append(struct scratch *file, const void *bytes, size_t size, struct error *err)
{
	if (scratch_open(file, err) < 0)
		return -1;
	file->size += size;
	return io_write(file->fd, bytes, size, scratch_folder(), err);
}

int
scratch_read(const struct scratch *file, void *bytes, size_t size, uint64_t offset,
             struct error *err)
{
	return io_read_at(file->fd, bytes, size, offset, scratch_folder(), err);
}
