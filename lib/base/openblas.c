#include "base/openblas.h"

#include <cblas.h>
#include <stddef.h>
#include <sys/mman.h>

#include "base/threads.h"

/* A work area is 128 MiB and a few pages on x86-64, and at most that on other processors. */
static const size_t AREA_BYTES = (size_t)129 << 20;

/* OpenBLAS exports these, but its headers leave them out.  A freed area stays mapped. */
void *blas_memory_alloc(int unused);
void blas_memory_free(void *area);

static bool
has_room_for(size_t areas)
{
	void *probe = mmap(NULL, areas * AREA_BYTES, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return probe != MAP_FAILED && munmap(probe, areas * AREA_BYTES) == 0;
}

int
openblas_prepare(int threads, struct error *err)
{
	static int mapped;
	void *areas[THREADS_MAX];
	int held = 0;

	openblas_set_num_threads(1);
	if (threads <= mapped)
		return threads;
	/* A further thread is worth its area only if as much again is left for the data. */
	while (held < threads && (held < mapped || has_room_for(held == 0 ? 1 : 2)))
		areas[held++] = blas_memory_alloc(0);
	mapped = held;
	while (held > 0)
		blas_memory_free(areas[--held]);
	if (mapped == 0)
		return error_set(
			err,
			"out of memory for the 128 MiB that OpenBLAS works in; raise ulimit -v");
	return mapped;
}
