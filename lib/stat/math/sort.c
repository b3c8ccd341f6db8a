/*
 * Quicksort cuts the keys, in place, into pieces that fit the cache.  A radix sort then orders
 * each piece by the leading bits of its own range, which nearly always tell the keys apart.
 */
#include "stat/math/sort.h"

#include <stdbool.h>

#include "base/cpu.h"
#include "base/random.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { FEW = 32, DIGIT_BITS = 11, PIVOT_SAMPLE = 31 };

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

/* Sort by the two digits of `bits` bits in (key - least) >> shift. */
static void
sort_by_digits(uint64_t *keys, size_t count, uint64_t *scratch, uint64_t least, int shift, int bits)
{
	const size_t mask = ((size_t)1 << bits) - 1;
	uint32_t low[1 << DIGIT_BITS], high[1 << DIGIT_BITS], low_start = 0, high_start = 0;

	memset(low, 0, sizeof *low << bits);
	memset(high, 0, sizeof *high << bits);
	for (size_t i = 0; i < count; i++) {
		low[(keys[i] - least) >> shift & mask]++;
		high[(keys[i] - least) >> (shift + bits)]++;
	}
	for (size_t digit = 0; digit <= mask; digit++) {
		low_start += low[digit];
		high_start += high[digit];
		low[digit] = low_start - low[digit];
		high[digit] = high_start - high[digit];
	}
	for (size_t i = 0; i < count; i++)
		scratch[low[(keys[i] - least) >> shift & mask]++] = keys[i];
	for (size_t i = 0; i < count; i++)
		keys[high[(scratch[i] - least) >> (shift + bits)]++] = scratch[i];
}

static void
radix_sort(uint64_t *keys, size_t count, uint64_t *scratch)
{
	uint64_t least = UINT64_MAX, most = 0;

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
	const int wanted = bit_length(count) / 2 + 3,
		  bits = wanted < DIGIT_BITS ? wanted : DIGIT_BITS;
	const int shift =
		bit_length(most - least) > 2 * bits ? bit_length(most - least) - 2 * bits : 0;

	sort_by_digits(keys, count, scratch, least, shift, bits);
	for (size_t end = 1; end < count; end++) {
		if (keys[end - 1] <= keys[end])
			continue;
		const uint64_t digits = (keys[end] - least) >> shift;
		size_t start = end - 1;

		while (start > 0 && (keys[start - 1] - least) >> shift == digits)
			start--;
		while (end < count && (keys[end] - least) >> shift == digits)
			end++;
		radix_sort(keys + start, end - start, scratch);
	}
}

/* Move the keys below the pivot to the front, without a branch, and return their number. */
static size_t
partition_plain(uint64_t *keys, size_t count, uint64_t pivot)
{
	size_t below = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		const uint64_t key = keys[i];

		keys[i] = keys[below];
		keys[below] = key;
		below += key < pivot;
	}
	return below;
}

#if CPU_X86
enum { STEP = 32 }; /* keys that are read from one end at a time */

/* For each mask of four keys, the 32-bit lanes that put the marked keys first. */
#define LANES(a, b, c, d)                                                                          \
	{                                                                                          \
		2 * (a), 2 * (a) + 1, 2 * (b), 2 * (b) + 1, 2 * (c), 2 * (c) + 1, 2 * (d),         \
			2 * (d) + 1                                                                \
	}
static const int32_t MARKED_FIRST[16][8] = {
	LANES(0, 1, 2, 3), LANES(0, 1, 2, 3), LANES(1, 0, 2, 3), LANES(0, 1, 2, 3),
	LANES(2, 0, 1, 3), LANES(0, 2, 1, 3), LANES(1, 2, 0, 3), LANES(0, 1, 2, 3),
	LANES(3, 0, 1, 2), LANES(0, 3, 1, 2), LANES(1, 3, 0, 2), LANES(0, 1, 3, 2),
	LANES(2, 3, 0, 1), LANES(0, 2, 3, 1), LANES(1, 2, 3, 0), LANES(0, 1, 2, 3)};

/*
 * Keys are read from either end and written to both.  Those at the ends are set aside first, which
 * leaves room for whole vectors to be stored.  There are at least 2 STEP keys.
 */
TARGET_AVX2 static size_t
partition_avx2(uint64_t *keys, size_t count, uint64_t pivot)
{
	const __m256i sign = _mm256_set1_epi64x(INT64_MIN),
		      bound = _mm256_set1_epi64x((int64_t)pivot) ^ sign;
	const size_t aside = 2 * STEP + count % STEP;
	uint64_t rest[3 * STEP], *low = keys, *high = keys + count;
	const uint64_t *first = keys + STEP, *end = high - (aside - STEP);

	memcpy(rest, keys, STEP * sizeof *keys);
	memcpy(rest + STEP, end, (aside - STEP) * sizeof *keys);
	while (first < end) {
		const bool from_front = first - low <= high - end;
		const __m256i *next = (const __m256i *)(from_front ? first : end - STEP);
		__m256i fours[STEP / 4];

		first += from_front ? STEP : 0;
		end -= from_front ? 0 : STEP;
#pragma GCC unroll 8
		for (size_t i = 0; i < STEP / 4; i++)
			fours[i] = _mm256_loadu_si256(next + i);
#pragma GCC unroll 8
		for (size_t i = 0; i < STEP / 4; i++) {
			const int below = _mm256_movemask_pd(
				_mm256_castsi256_pd(_mm256_cmpgt_epi64(bound, fours[i] ^ sign)));
			const __m256i sorted = _mm256_permutevar8x32_epi32(
				fours[i], _mm256_loadu_si256((const __m256i *)MARKED_FIRST[below]));

			_mm256_storeu_si256((__m256i *)low, sorted);
			_mm256_storeu_si256((__m256i *)(high - 4), sorted);
			low += __builtin_popcount((unsigned)below);
			high -= 4 - __builtin_popcount((unsigned)below);
		}
	}
	for (size_t i = 0; i < aside; i++)
		*(rest[i] < pivot ? low++ : --high) = rest[i];
	return (size_t)(low - keys);
}
#endif

static size_t
partition(uint64_t *keys, size_t count, uint64_t pivot)
{
#if CPU_X86
	if (cpu_level() >= CPU_AVX2)
		return partition_avx2(keys, count, pivot);
#endif
	return partition_plain(keys, count, pivot);
}

void
stat_sort_keys(uint64_t *keys, size_t count, uint64_t *scratch)
{
	struct random random = {count};

	while (count > SORT_SCRATCH) {
		uint64_t sample[PIVOT_SAMPLE];

		for (size_t i = 0; i < PIVOT_SAMPLE; i++)
			sample[i] = keys[random_below(&random, count)];
		insertion_sort(sample, PIVOT_SAMPLE);
		size_t done = partition(keys, count, sample[PIVOT_SAMPLE / 2]);
		if (done > 0)
			stat_sort_keys(keys, done, scratch);
		else /* the pivot is the least key: set its copies aside */
			done = partition(keys, count, sample[PIVOT_SAMPLE / 2] + 1);
		keys += done;
		count -= done;
	}
	radix_sort(keys, count, scratch);
}
