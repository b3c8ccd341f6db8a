/* Files for unit tests, which vanish with the program. */
#ifndef SLUICE_TESTS_SCRATCH_H
#define SLUICE_TESTS_SCRATCH_H

#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "unit.h"

struct scratch {
	int fd;
	char path[32]; /* opens it afresh, to read or to append */
};

static inline struct scratch
scratch_file(const void *bytes, size_t size)
{
	struct error err;
	struct scratch file = {.fd = io_scratch(&err)};

	assert_ok(file.fd);
	assert_ok(io_write(file.fd, bytes, size, "scratch", &err));
	snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
	return file;
}

#endif
