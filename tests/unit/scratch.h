/* Files for unit tests, which vanish with the program. */
#ifndef SLUICE_TESTS_SCRATCH_H
#define SLUICE_TESTS_SCRATCH_H

#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "base/scratch.h"
#include "unit.h"

static inline struct scratch
scratch_file(const void *bytes, size_t size)
{
	struct error err;
	struct scratch file = {0};

	assert_ok(scratch_append(&file, bytes, size, &err));
	return file;
}

#endif
