#include "xpcs/corr/counts.h"

#include <string.h>

#include "base/bounds.h"

#if CPU_X86
#include <immintrin.h>
#endif

static uint32_t
dot_plain(const uint8_t *rows, size_t count, size_t width, size_t step)
{
	uint32_t total = 0;

	for (const uint8_t *row = rows; row < rows + count * XPCS_BLOCK; row += XPCS_BLOCK)
		for (size_t slot = 0; slot < width; slot++)
			total += (uint32_t)(row[slot] * (row - step * XPCS_BLOCK)[slot]);
	return total;
}

static void
products_plain(const uint8_t *rows, size_t count, size_t width, size_t step,
               uint16_t sums[restrict COUNTS_STEPS][XPCS_BLOCK], double *totals)
{
	for (size_t k = 0; k < COUNTS_STEPS; k++) {
		for (const uint8_t *row = rows; row < rows + count * XPCS_BLOCK; row += XPCS_BLOCK)
			for (size_t slot = 0; slot < width; slot++)
				sums[k][slot] += (uint16_t)(row[slot] *
				                            (row - (step + k) * XPCS_BLOCK)[slot]);
		totals[k] = dot_plain(rows, count, width, step + k);
	}
}

static void
strip_products_plain(const uint8_t *rows, size_t count, struct xpcs_span pixels, size_t step,
                     uint32_t totals[COUNTS_STEPS])
{
	for (size_t k = 0; k < COUNTS_STEPS; k++)
		totals[k] =
			dot_plain(rows + pixels.first, count, pixels.end - pixels.first, step + k);
}

static void
sums_plain(const uint8_t *rows, size_t count, size_t width, bool squared, uint16_t *restrict sums)
{
	memset(sums, 0, width * sizeof *sums);
	for (const uint8_t *row = rows; row < rows + count * XPCS_BLOCK; row += XPCS_BLOCK)
		for (size_t slot = 0; slot < width; slot++)
			sums[slot] += (uint16_t)(row[slot] * (squared ? row[slot] : 1));
}

static void
add_by_strip_plain(const uint16_t *sums, const struct block_strips *strips, double *to)
{
	for (size_t i = 0; i < strips->count; i++) {
		uint32_t total = 0;

		for (size_t slot = strips->starts[i]; slot < strips->starts[i + 1]; slot++)
			total += sums[slot];
		to[strips->first + i] += total;
	}
}

static void
cross_plain(const uint8_t *down, const uint8_t *across, size_t stride, size_t width,
            float *products, size_t products_stride)
{
	for (size_t row = 0; row < COUNTS_TILE; row++) {
		for (size_t column = 0; column < COUNTS_TILE; column++) {
			int32_t total = 0;

			for (size_t i = 0; i < width; i++)
				total += down[row * stride + i] * across[column * stride + i];
			products[row * products_stride + column] = (float)total;
		}
	}
}

#if CPU_X86
/* So many sums of two products stay below 2^15. */
enum { SIGNED_ROWS = COUNTS_ROWS / 4 };

#define AT(address) (*(const __m256i *)(const void *)(address))

/* Sums that are kept as this, and not as __m256i, stay in their registers. */
typedef uint16_t halves __attribute__((vector_size(32)));

TARGET_AVX2 static inline uint32_t
total_of(__m256i words)
{
	__m128i sums =
		_mm_add_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));

	sums = _mm_add_epi32(sums, _mm_srli_si128(sums, 8));
	return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_si128(sums, 4)));
}

/* Add both halves of each word of `more`. */
TARGET_AVX2 static inline __m256i
add_halves(__m256i words, __m256i more)
{
	return _mm256_add_epi32(_mm256_add_epi32(words, _mm256_srli_epi32(more, 16)),
	                        more & _mm256_set1_epi32(UINT16_MAX));
}

/*
 * A multiply-add gives the sum for two neighbours.  From that and the sum for the even one, make
 * the sums for the first 16 pixels and for the last.
 */
TARGET_AVX2 static inline void
take_apart(halves both, halves even, __m256i sums[2])
{
	const __m256i odd = (__m256i)(both - even), low = _mm256_unpacklo_epi16((__m256i)even, odd),
		      high = _mm256_unpackhi_epi16((__m256i)even, odd);

	sums[0] = _mm256_permute2x128_si256(low, high, 0x20);
	sums[1] = _mm256_permute2x128_si256(low, high, 0x31);
}

TARGET_AVX2 static inline halves
multiply(__m256i a, __m256i b)
{
	return (halves)_mm256_maddubs_epi16(a, b);
}

/* For a vector that is used twice, which gcc would also load twice. */
TARGET_AVX2 static inline __m256i
load_once(const uint8_t *bytes)
{
	__m256i vector = AT(bytes);

	__asm__("" : "+x"(vector));
	return vector;
}

/* Words that are each the sum of two signed halves. */
TARGET_AVX2 static inline __m256i
add_neighbours(halves sums)
{
	return _mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

TARGET_AVX2 static void
products_avx2(const uint8_t *rows, size_t count, size_t width, size_t step,
              uint16_t sums[COUNTS_STEPS][XPCS_BLOCK], double *totals)
{
	__m256i total[COUNTS_STEPS] = {0};

	for (size_t slot = 0; slot < width; slot += COUNTS_LANES) {
		halves both[COUNTS_STEPS] = {0}, even[COUNTS_STEPS] = {0};

		for (const uint8_t *row = rows + slot; row < rows + count * XPCS_BLOCK;
		     row += XPCS_BLOCK) {
			const __m256i evens = AT(row) & _mm256_set1_epi16(UINT8_MAX);

			for (size_t k = 0; k < COUNTS_STEPS; k++) {
				const __m256i earlier = load_once(row - (step + k) * XPCS_BLOCK);

				both[k] += multiply(AT(row), earlier);
				even[k] += multiply(evens, earlier);
			}
		}
		for (size_t k = 0; k < COUNTS_STEPS; k++) {
			__m256i *to = (__m256i *)(void *)(sums[k] + slot), more[2];

			take_apart(both[k], even[k], more);
			for (size_t half = 0; half < 2; half++) {
				to[half] = _mm256_add_epi16(to[half], more[half]);
				total[k] = add_halves(total[k], more[half]);
			}
		}
	}
	for (size_t k = 0; k < COUNTS_STEPS; k++)
		totals[k] = total_of(total[k]);
}

TARGET_AVX2 static inline __m128i
four_totals(const __m256i words[4])
{
	const __m256i parts = _mm256_hadd_epi32(_mm256_hadd_epi32(words[0], words[1]),
	                                        _mm256_hadd_epi32(words[2], words[3]));

	return _mm_add_epi32(_mm256_castsi256_si128(parts), _mm256_extracti128_si256(parts, 1));
}

TARGET_AVX2 static void
strip_products_avx2(const uint8_t *rows, size_t count, struct xpcs_span pixels, size_t step,
                    uint32_t totals[COUNTS_STEPS])
{
	typedef uint8_t bytes __attribute__((vector_size(32)));
	const bytes lanes = (bytes)_mm256_set_epi64x(0x1f1e1d1c1b1a1918, 0x1716151413121110,
	                                             0x0f0e0d0c0b0a0908, 0x0706050403020100);
	__m256i words[COUNTS_STEPS] = {0};

	for (size_t slot = pixels.first / COUNTS_LANES * COUNTS_LANES; slot < pixels.end;
	     slot += COUNTS_LANES) {
		const __m256i wanted = (__m256i)(lanes + (uint8_t)(slot - pixels.first) <=
		                                 (uint8_t)(pixels.end - 1 - pixels.first));

		for (size_t first = 0; first < count; first += SIGNED_ROWS) {
			const uint8_t *end =
				rows + size_min(first + SIGNED_ROWS, count) * XPCS_BLOCK;
			halves sums[COUNTS_STEPS] = {0};

			for (const uint8_t *row = rows + first * XPCS_BLOCK + slot; row < end;
			     row += XPCS_BLOCK)
				for (size_t k = 0; k < COUNTS_STEPS; k++)
					sums[k] += multiply(AT(row) & wanted,
					                    AT(row - (step + k) * XPCS_BLOCK));
			for (size_t k = 0; k < COUNTS_STEPS; k++)
				words[k] = _mm256_add_epi32(words[k], add_neighbours(sums[k]));
		}
	}
	_mm_storeu_si128((void *)totals, four_totals(words));
}

TARGET_AVX2 static uint32_t
dot_avx2(const uint8_t *rows, size_t count, size_t width, size_t step)
{
	__m256i total = {0};

	for (const uint8_t *row = rows; row < rows + count * XPCS_BLOCK; row += XPCS_BLOCK) {
		halves sums = {0};

		for (size_t slot = 0; slot < width; slot += COUNTS_LANES)
			sums += multiply(AT(row + slot), AT(row - step * XPCS_BLOCK + slot));
		total = _mm256_add_epi32(total, add_neighbours(sums));
	}
	return total_of(total);
}

TARGET_AVX2 static void
sums_avx2(const uint8_t *rows, size_t count, size_t width, bool squared, uint16_t *sums)
{
	for (size_t slot = 0; slot < width; slot += COUNTS_LANES) {
		halves both = {0}, even = {0};

		for (const uint8_t *row = rows + slot; row < rows + count * XPCS_BLOCK;
		     row += XPCS_BLOCK) {
			const __m256i factor = squared ? AT(row) : _mm256_set1_epi8(1);

			both += multiply(AT(row), factor);
			even += multiply(AT(row) & _mm256_set1_epi16(UINT8_MAX), factor);
		}
		take_apart(both, even, (__m256i *)(void *)(sums + slot));
	}
}

/* A strip's sum is the difference between those of all pixels before its two ends. */
TARGET_AVX2 static void
add_by_strip_avx2(const uint16_t *sums, const struct block_strips *strips, double *to)
{
	const __m256i lanes =
		_mm256_set_epi16(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
	__m256i whole = {0};
	uint32_t slot = 0, before = 0;

	for (size_t i = 0; i < strips->count; i++) {
		const uint32_t end = strips->starts[i + 1];

		for (; slot + 16 < end; slot += 16)
			whole = add_halves(whole, AT(sums + slot));
		const __m256i wanted =
			_mm256_cmpgt_epi16(_mm256_set1_epi16((int16_t)(end - slot)), lanes);
		const uint32_t total = total_of(add_halves(whole, AT(sums + slot) & wanted));

		to[strips->first + i] += total - before;
		before = total;
	}
}

/* The sums started at INT16_MIN, so that they are signed. */
TARGET_AVX2 static inline void
store_totals(const halves sums[4], float *totals)
{
	const __m256i words[] = {add_neighbours(sums[0]), add_neighbours(sums[1]),
	                         add_neighbours(sums[2]), add_neighbours(sums[3])};

	_mm_storeu_ps(totals, _mm_cvtepi32_ps(_mm_sub_epi32(four_totals(words),
	                                                    _mm_set1_epi32(16 * INT16_MIN))));
}

/* Two rows by four columns: eight sums, and six loads for them. */
TARGET_AVX2 static void
cross_avx2(const uint8_t *down, const uint8_t *across, size_t stride, size_t width, float *products,
           size_t products_stride)
{
	for (size_t row = 0; row < COUNTS_TILE; row += 2) {
		for (size_t column = 0; column < COUNTS_TILE; column += 4) {
			const uint8_t *a = down + row * stride, *b = across + column * stride;
			halves sums[2][4];

			for (size_t i = 0; i < 8; i++)
				sums[i / 4][i % 4] = (halves)_mm256_set1_epi16(INT16_MIN);
			for (size_t at = 0; at < width; at += COUNTS_LANES) {
				for (size_t j = 0; j < 4; j++) {
					const __m256i later = load_once(b + j * stride + at);

					sums[0][j] += multiply(AT(a + at), later);
					sums[1][j] += multiply(AT(a + stride + at), later);
				}
			}
			for (size_t i = 0; i < 2; i++)
				store_totals(sums[i],
				             products + (row + i) * products_stride + column);
		}
	}
}
#endif

const struct count_kernels *
xpcs_count_kernels(enum cpu_level level)
{
	static const struct count_kernels plain = {products_plain,     strip_products_plain,
	                                           dot_plain,          sums_plain,
	                                           add_by_strip_plain, cross_plain};
#if CPU_X86
	static const struct count_kernels avx2 = {products_avx2, strip_products_avx2, dot_avx2,
	                                          sums_avx2,     add_by_strip_avx2,   cross_avx2};

	if (level != CPU_PLAIN)
		return &avx2;
#endif
	(void)level;
	return &plain;
}
