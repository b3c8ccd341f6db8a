#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { VECTOR_BYTES = 64, PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

void
memory_advise_large(void *start, size_t size)
{
	const size_t lead = (uintptr_t)start % PAGE_BYTES;

	if (size >= HUGE_PAGE_BYTES)
		madvise((char *)start - lead, size + lead, MADV_HUGEPAGE);
}

void *
memory_zeros(size_t count, size_t item_size, struct error *err)
{
	void *items = calloc(count > 0 ? count : 1, item_size);

	if (items == NULL)
		error_set(err, "out of memory for %.0f bytes", (double)count * (double)item_size);
	else
		memory_advise_large(items, count * item_size);
	return items;
}

void *
memory_aligned(size_t size, struct error *err)
{
	void *bytes;

	if (posix_memalign(&bytes, size >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : VECTOR_BYTES,
	                   size > 0 ? size : 1) != 0) {
		error_set(err, "out of memory for %zu bytes", size);
		return NULL;
	}
	memory_advise_large(bytes, size);
	return bytes;
}
