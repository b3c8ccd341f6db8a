/* Plain loops, compiled a second time for wider vectors.  Both versions round alike. */
#ifndef SLUICE_SKY_VECTOR_H
#define SLUICE_SKY_VECTOR_H

#include "base/cpu.h"

/* Define the function `name` from the ALWAYS_INLINE function `name`_loop. */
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

#endif
