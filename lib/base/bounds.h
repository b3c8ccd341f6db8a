/* The smaller and the larger of two whole numbers.  For floats, <math.h> has fmin and fmax. */
#ifndef SLUICE_BASE_BOUNDS_H
#define SLUICE_BASE_BOUNDS_H

#include <stddef.h>
#include <stdint.h>

#define BOUNDS_DEFINE(prefix, type)                                                                \
	static inline type prefix##_min(type a, type b)                                            \
	{                                                                                          \
		return a < b ? a : b;                                                              \
	}                                                                                          \
	static inline type prefix##_max(type a, type b)                                            \
	{                                                                                          \
		return a > b ? a : b;                                                              \
	}                                                                                          \
	static inline type prefix##_clamp(type value, type least, type most)                       \
	{                                                                                          \
		return value < least ? least : prefix##_min(value, most);                          \
	}

/* int_min(), int_max(), int_clamp(), and so on. */
BOUNDS_DEFINE(int, int64_t)
BOUNDS_DEFINE(size, size_t)
BOUNDS_DEFINE(u32, uint32_t)

#endif
