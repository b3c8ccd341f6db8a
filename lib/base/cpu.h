/* What the processor offers.  Vector code is chosen at run time, beside a plain version. */
#ifndef SLUICE_BASE_CPU_H
#define SLUICE_BASE_CPU_H

enum cpu_level { CPU_PLAIN, CPU_AVX2, CPU_AVX512 };

/* Vector functions carry a TARGET_ attribute; those with intrinsics go inside `#if CPU_X86`. */
#if defined(__x86_64__)
#define CPU_X86 1
#define TARGET_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,lzcnt,popcnt")))
#define TARGET_AVX512                                                                              \
	__attribute__((target("avx2,fma,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,"          \
	                      "avx512vl")))
#else
#define CPU_X86 0
#define TARGET_AVX2
#define TARGET_AVX512
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/*
 * Define the function `name` from the ALWAYS_INLINE function `name`_loop: plain C, compiled a
 * second time for wider vectors.  Both versions round alike.
 */
#if CPU_X86
#define VECTORIZED(name, parameters, arguments)                                                    \
	TARGET_AVX2 static void name##_avx2 parameters                                             \
	{                                                                                          \
		name##_loop arguments;                                                             \
	}                                                                                          \
	static void name parameters                                                                \
	{                                                                                          \
		if (cpu_level() >= CPU_AVX2)                                                       \
			name##_avx2 arguments;                                                     \
		else                                                                               \
			name##_loop arguments;                                                     \
	}
#else
#define VECTORIZED(name, parameters, arguments)                                                    \
	static void name parameters                                                                \
	{                                                                                          \
		name##_loop arguments;                                                             \
	}
#endif

/* The best level of this processor, or less if $SLUICE_CPU says "plain" or "avx2". */
enum cpu_level cpu_level(void);

/* The processors that this process may run on, or fewer if its cgroup has a CPU quota. */
int cpu_count(void);

/* That quota in processors, or INFINITY, from /proc/self/cgroup and /sys/fs/cgroup or their like.
 */
double cpu_quota(const char *membership, const char *mount);

#endif
