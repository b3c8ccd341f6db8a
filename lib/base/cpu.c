#include "base/cpu.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static enum cpu_level chosen;

static enum cpu_level
best_level(void)
{
#if CPU_X86
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
	    !__builtin_cpu_supports("bmi2"))
		return CPU_PLAIN;
	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
	    !__builtin_cpu_supports("avx512vl"))
		return CPU_AVX2;
	return CPU_AVX512;
#else
	return CPU_PLAIN;
#endif
}

static void
choose(void)
{
	const char *limit = getenv("SLUICE_CPU");

	chosen = best_level();
	if (limit != NULL && strcmp(limit, "plain") == 0)
		chosen = CPU_PLAIN;
	if (limit != NULL && strcmp(limit, "avx2") == 0 && chosen > CPU_AVX2)
		chosen = CPU_AVX2;
}

enum cpu_level
cpu_level(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, choose);
	return chosen;
}

int
cpu_count(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}
