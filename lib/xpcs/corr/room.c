#include "xpcs/corr/room.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include "base/memory.h"

int
xpcs_room_open(struct matrix_room *room, size_t size, bool on_disk, struct error *err)
{
	struct statvfs disk;

	room->size = size;
	if (!on_disk)
		return (room->start = memory_zeros(size, 1, err)) == NULL ? -1 : 0;
	if (scratch_open(&room->file, err) < 0)
		return -1;
	/* Ask first, since a reservation that fails would fill the disk for a while. */
	errno = fstatvfs(room->file.fd, &disk) == 0 && size / disk.f_frsize > disk.f_bavail
	                ? ENOSPC
	                : posix_fallocate(room->file.fd, 0, (off_t)size);
	void *start =
		errno != 0 ? MAP_FAILED
			   : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, room->file.fd, 0);
	if (start == MAP_FAILED)
		return error_system(
			err,
			"%s: cannot hold a two-time matrix of %zu MB (TMPDIR chooses the disk)",
			scratch_folder(), (size >> 20) + 1);
	room->start = start;
	return 0;
}

void
xpcs_room_close(struct matrix_room *room)
{
	if (!room->file.is_open)
		free(room->start);
	else if (room->start != NULL)
		munmap(room->start, room->size);
	scratch_close(&room->file);
	*room = (struct matrix_room){0};
}
