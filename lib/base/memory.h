/* Allocation that reports through struct error.  Release everything with free(). */
#ifndef SLUICE_BASE_MEMORY_H
#define SLUICE_BASE_MEMORY_H

#include <stddef.h>

#include "base/cpu.h"
#include "base/error.h"

/* `count` zeroed items; a count of 0 is allowed. */
MUST_CHECK void *memory_zeros(size_t count, size_t item_size, struct error *err);

/* `size` unset bytes, aligned for any vector, and to a huge page when large. */
MUST_CHECK void *memory_aligned(size_t size, struct error *err);

/* Ask for huge pages: faulting in small ones costs more than filling them. */
void memory_advise_large(void *start, size_t size);

/* Start to bring bytes into the cache.  Beyond some 2 KB at once, the processor waits for them. */
ALWAYS_INLINE void
memory_prefetch(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += 64)
		__builtin_prefetch((const char *)start + at);
}

#endif
