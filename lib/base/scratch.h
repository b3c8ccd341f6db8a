/* A file in $TMPDIR that has no name, and so cannot be left behind. */
#ifndef SLUICE_BASE_SCRATCH_H
#define SLUICE_BASE_SCRATCH_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A zeroed struct is empty; the file is made when it is first needed. */
struct scratch {
	bool is_open;
	int fd;
	uint64_t size; /* of what scratch_append() has written */
	char path[32]; /* opens the file again, in this process only */
};

/* $TMPDIR, or /tmp. */
const char *scratch_folder(void);

/* For callers that need the descriptor or the path.  Opening twice does no harm. */
MUST_CHECK int scratch_open(struct scratch *file, struct error *err);
void scratch_close(struct scratch *file);

/* One thread at a time may append; any number may read. */
MUST_CHECK int scratch_append(struct scratch *file, const void *bytes, size_t size,
                              struct error *err);
MUST_CHECK int scratch_read(const struct scratch *file, void *bytes, size_t size, uint64_t offset,
                            struct error *err);

#endif
