/* A radix sort from the most significant digit, which it takes from the range of the keys. */
#include "stat/math/sort.h"

enum { FEW = 24, DIGIT_BITS = 11 };

static void
insertion_sort(uint64_t *keys, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const uint64_t key = keys[i];
		size_t at = i;

		for (; at > 0 && keys[at - 1] > key; at--)
			keys[at] = keys[at - 1];
		keys[at] = key;
	}
}

static int
bit_length(uint64_t value)
{
	return 64 - __builtin_clzll(value);
}

void
sort_keys(uint64_t *keys, size_t count, uint64_t *scratch)
{
	uint64_t least = UINT64_MAX, most = 0;
	size_t ends[1 << DIGIT_BITS];

	if (count <= FEW) {
		insertion_sort(keys, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		least = keys[i] < least ? keys[i] : least;
		most = keys[i] > most ? keys[i] : most;
	}
	if (least == most)
		return;
	const int bits = bit_length(count) < DIGIT_BITS ? bit_length(count) : DIGIT_BITS;
	const int shift = bit_length(most - least) > bits ? bit_length(most - least) - bits : 0;
	const size_t digits = ((most - least) >> shift) + 1;

	memset(ends, 0, digits * sizeof *ends);
	for (size_t i = 0; i < count; i++)
		ends[(keys[i] - least) >> shift]++;
	for (size_t digit = 0, start = 0; digit < digits; digit++) {
		const size_t size = ends[digit];

		ends[digit] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		scratch[ends[(keys[i] - least) >> shift]++] = keys[i];
	memcpy(keys, scratch, count * sizeof *keys);
	for (size_t digit = 0, start = 0; digit < digits; start = ends[digit++])
		if (ends[digit] - start > 1)
			sort_keys(keys + start, ends[digit] - start, scratch);
}
