#include "base/cpu.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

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

/* Up to two numbers from a small file; one that is absent, or is a word such as "max", is 0. */
static void
read_numbers(const char *folder, const char *name, double numbers[2])
{
	char path[2 * PATH_MAX + 32], text[64] = "", *rest;

	snprintf(path, sizeof path, "%s/%s", folder, name);
	FILE *file = fopen(path, "re");
	if (file != NULL) {
		IGNORE_FAILURE(fgets(text, sizeof text, file));
		fclose(file);
	}
	numbers[0] = strtod(text, &rest);
	numbers[1] = strtod(rest, NULL);
}

/* Version 2 keeps the quota and its period in one file, version 1 in two. */
static double
quota_in(const char *folder)
{
	double quota[2], period[2];

	read_numbers(folder, "cpu.max", quota);
	if (quota[1] == 0) {
		read_numbers(folder, "cpu.cfs_quota_us", quota);
		read_numbers(folder, "cpu.cfs_period_us", period);
		quota[1] = period[0];
	}
	return quota[0] > 0 && quota[1] > 0 ? quota[0] / quota[1] : INFINITY;
}

double
cpu_quota(const char *membership, const char *mount)
{
	FILE *file = fopen(membership, "re");
	char line[PATH_MAX], folder[2 * PATH_MAX];
	double least = INFINITY;

	/* Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers. */
	while (file != NULL && fgets(line, sizeof line, file) != NULL) {
		char *rest = line + strcspn(line, ":");
		const char *controllers = (rest += *rest != '\0', strsep(&rest, ":"));

		if (rest == NULL || (controllers[0] != '\0' && strstr(controllers, "cpu") == NULL))
			continue;
		snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, strsep(&rest, "\n"));
		/* A group's parents limit it too. */
		for (char *slash; (slash = strrchr(folder + strlen(mount), '/')) != NULL;
		     *slash = '\0')
			least = fmin(least, quota_in(folder));
	}
	if (file != NULL)
		fclose(file);
	return least;
}

int
cpu_count(void)
{
	cpu_set_t allowed;
	const int count =
		sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;

	return (int)fmin(count, ceil(cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup")));
}
