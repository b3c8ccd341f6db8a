#include "common/blas.h"

#include <sched.h>
#include <stdbool.h>

static cpu_set_t allowed;
static bool confined;

/* Runs before any library's constructor, and so before a sanitizer is ready. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void
confine(void)
{
	static cpu_set_t one;
	const int cpu = sched_getcpu();

	if (cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
		return;
	CPU_SET((size_t)cpu, &one);
	confined = sched_setaffinity(0, sizeof one, &one) == 0;
}

__attribute__((used, section(".preinit_array"))) static void (*const at_load)(void) = confine;

void
blas_loaded(void)
{
	if (confined)
		sched_setaffinity(0, sizeof allowed, &allowed);
}
