/* Room for a two-time matrix: in memory if it fits, or else in a scratch file that is mapped. */
#ifndef SLUICE_XPCS_CORR_ROOM_H
#define SLUICE_XPCS_CORR_ROOM_H

#include "base/scratch.h"

/* A zeroed struct is closed. */
struct matrix_room {
	void *start;
	size_t size;
	struct scratch file;
};

/* `size` bytes of zeros.  The disk's space is reserved, so using them cannot fail later. */
MUST_CHECK int xpcs_room_open(struct matrix_room *room, size_t size, bool on_disk,
                              struct error *err);
void xpcs_room_close(struct matrix_room *room);

#endif
