/* A binary heap in the caller's array, for merges.  Its first item comes before all others. */
#ifndef SLUICE_BASE_HEAP_H
#define SLUICE_BASE_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Define, for items of `type` and a function bool precedes(type const *a, type const *b):
 *
 *	name_sink(heap, count, at)	restore the order after an item has become later
 *	name_lift(heap, at)		or earlier, as a new last item may be
 *	name_build(heap, count)		order a whole array
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define HEAP_DEFINE(name, type, precedes)                                                          \
	static inline void name##_swap(type *heap, size_t a, size_t b)                             \
	{                                                                                          \
		type const held = heap[a];                                                         \
                                                                                                   \
		heap[a] = heap[b];                                                                 \
		heap[b] = held;                                                                    \
	}                                                                                          \
	static inline void name##_sink(type *heap, size_t count, size_t at)                        \
	{                                                                                          \
		for (size_t child; (child = 2 * at + 1) < count; at = child) {                     \
			child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);    \
			if (!precedes(&heap[child], &heap[at]))                                    \
				return;                                                            \
			name##_swap(heap, at, child);                                              \
		}                                                                                  \
	}                                                                                          \
	static inline void name##_lift(type *heap, size_t at)                                      \
	{                                                                                          \
		for (; at > 0 && precedes(&heap[at], &heap[(at - 1) / 2]); at = (at - 1) / 2)      \
			name##_swap(heap, at, (at - 1) / 2);                                       \
	}                                                                                          \
	static inline void name##_build(type *heap, size_t count)                                  \
	{                                                                                          \
		for (size_t at = count / 2; at-- > 0;)                                             \
			name##_sink(heap, count, at);                                              \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
