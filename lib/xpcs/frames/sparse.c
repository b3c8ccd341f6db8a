#include "xpcs/frames/sparse.h"

#include "base/bits.h"
#include "base/bounds.h"

#if CPU_X86
#include <immintrin.h>
#endif

/* Room is made for one step at a time, so that sparse frames need little. */
enum { STEP = 8192, NARROWED_AT_ONCE = 256 };

struct sink {
	uint32_t *pixels, *values;
};

/* The planes of a block that hold any set bit; photon counts seldom reach the fourth. */
struct planes {
	const char *bytes[32];
	uint32_t weights[32];
	size_t count;
	size_t low; /* so many of them are not enough to make an event */
};

static bool
open_sink(struct sink *sink, struct frame_events *events, size_t count)
{
	sink->pixels = buffer_reserve(&events->pixels, count * sizeof(uint32_t));
	sink->values = buffer_reserve(&events->values, count * sizeof(uint32_t));
	return sink->pixels != NULL && sink->values != NULL;
}

/* A listed pixel has no byte. */
static void
keep(struct frame_events *events, struct sink sink, size_t count)
{
	for (size_t i = 0; events->bytes.size > 0 && i < count; i++)
		events->bytes.data[sink.pixels[i]] = 0;
	events->pixels.size += count * sizeof(uint32_t);
	events->values.size += count * sizeof(uint32_t);
}

ALWAYS_INLINE uint32_t
value_at(const char *values, size_t width, size_t index)
{
	uint16_t half;
	uint32_t word;

	if (width == 1)
		return (uint8_t)values[index];
	if (width == 2)
		return *(uint16_t *)memcpy(&half, values + 2 * index, sizeof half);
	return *(uint32_t *)memcpy(&word, values + 4 * index, sizeof word);
}

ALWAYS_INLINE size_t
pick_values_of_width(const char *values, size_t width, size_t count, uint32_t pixel, struct sink to)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		const uint32_t value = value_at(values, width, i);

		to.pixels[found] = pixel + (uint32_t)i;
		to.values[found] = value;
		found += value != 0;
	}
	return found;
}

static size_t
pick_values(const char *values, size_t width, size_t count, uint32_t pixel, struct sink to)
{
	return width == 1   ? pick_values_of_width(values, 1, count, pixel, to)
	       : width == 2 ? pick_values_of_width(values, 2, count, pixel, to)
	                    : pick_values_of_width(values, 4, count, pixel, to);
}

/* The values that do not fit the bytes are few, or lie together in the detector's gaps. */
ALWAYS_INLINE size_t
narrow_of_width(const char *values, size_t width, size_t count, uint32_t pixel,
                uint8_t *restrict bytes, struct sink to)
{
	size_t found = 0;

	for (size_t first = 0; first < count; first += NARROWED_AT_ONCE) {
		const size_t end = size_min(first + NARROWED_AT_ONCE, count);
		uint32_t bits = 0;

		for (size_t i = first; i < end; i++) {
			bits |= value_at(values, width, i);
			bytes[i] = (uint8_t)value_at(values, width, i);
		}
		for (size_t i = first; bits >= FRAME_BYTE_LIMIT && i < end; i++) {
			to.pixels[found] = pixel + (uint32_t)i;
			to.values[found] = value_at(values, width, i);
			found += value_at(values, width, i) >= FRAME_BYTE_LIMIT;
		}
	}
	return found;
}

ALWAYS_INLINE void
narrow_loop(const char *values, size_t width, size_t count, uint32_t pixel, uint8_t *bytes,
            struct sink to, size_t *found)
{
	*found = width == 1   ? narrow_of_width(values, 1, count, pixel, bytes, to)
	         : width == 2 ? narrow_of_width(values, 2, count, pixel, bytes, to)
	                      : narrow_of_width(values, 4, count, pixel, bytes, to);
}

VECTORIZED(narrow,
           (const char *values, size_t width, size_t count, uint32_t pixel, uint8_t *bytes,
            struct sink to, size_t *found),
           (values, width, count, pixel, bytes, to, found))

/* Set bytes to the sums of the low planes. */
static void
sum_planes(const struct planes *planes, size_t first, size_t end, uint8_t *bytes)
{
	memset(bytes + first, 0, end - first);
	for (size_t p = 0; p < planes->low; p++)
		for (size_t i = first; i < end; i++)
			bytes[i] |= (uint8_t)((uint32_t)((uint8_t)planes->bytes[p][i / 8] >> i % 8 &
			                                 1) *
			                      planes->weights[p]);
}

/* Load each plane's bits for 64 pixels from `at` on, and return which of these are lit. */
ALWAYS_INLINE uint64_t
load_words(const struct planes *planes, size_t at, size_t count, uint64_t *words)
{
	uint64_t any = 0;

	for (size_t p = 0; p < planes->count; p++) {
		memcpy(&words[p], planes->bytes[p] + at / 8, sizeof words[p]);
		any |= p < planes->low ? 0 : words[p];
	}
	return count - at < 64 ? any & (((uint64_t)1 << (count - at)) - 1) : any;
}

static size_t
pick_planes(const struct planes *planes, size_t count, uint32_t pixel, struct sink to)
{
	size_t found = 0;

	for (size_t at = 0; at < count; at += 64) {
		uint64_t words[32], any = load_words(planes, at, count, words);

		for (; any != 0; any &= any - 1, found++) {
			const int bit = __builtin_ctzll(any);
			uint32_t value = 0;

			for (size_t p = 0; p < planes->count; p++)
				value += (uint32_t)(words[p] >> bit & 1) * planes->weights[p];
			to.pixels[found] = pixel + (uint32_t)at + (uint32_t)bit;
			to.values[found] = value;
		}
	}
	return found;
}

#if CPU_X86
TARGET_AVX2 static size_t
pick_planes_avx2(const struct planes *planes, size_t count, uint32_t pixel, struct sink to)
{
	size_t found = 0;

	for (size_t at = 0; at < count; at += 64) {
		uint64_t words[32], any = load_words(planes, at, count, words);

		if (any == 0)
			continue;
		/* First list the lit pixels, eight at a time, then look up their bits. */
		uint8_t places[64 + 8] = {0};
		size_t lit = 0;
		for (uint64_t octet = 0; octet < 8; octet++, any >>= 8) {
			const uint64_t listed =
				bits_places[any & 0xff] + octet * 0x0808080808080808U;

			memcpy(places + lit, &listed, sizeof listed);
			lit += (size_t)__builtin_popcountll(any & 0xff);
		}
		for (size_t i = 0; i < lit; i += 8) {
			const __m256i place =
				_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(places + i)));
			const __m256i upper = _mm256_sub_epi32(place, _mm256_set1_epi32(32)),
				      one = _mm256_set1_epi32(1);
			__m256i values = _mm256_setzero_si256();

			/* A shift by 32 or more, or by less than 0, gives 0. */
			for (size_t p = 0; p < planes->count; p++) {
				const __m256i bits =
					_mm256_srlv_epi32(_mm256_set1_epi32((int)words[p]), place) |
					_mm256_srlv_epi32(_mm256_set1_epi32((int)(words[p] >> 32)),
				                          upper);

				values |= _mm256_cmpeq_epi32(bits & one, one) &
				          _mm256_set1_epi32((int)planes->weights[p]);
			}
			_mm256_storeu_si256(
				(void *)(to.pixels + found + i),
				_mm256_add_epi32(place, _mm256_set1_epi32((int)(pixel + at))));
			_mm256_storeu_si256((void *)(to.values + found + i), values);
		}
		found += lit;
	}
	return found;
}

TARGET_AVX2 static void
sum_planes_avx2(const struct planes *planes, size_t first, size_t end, uint8_t *restrict bytes)
{
	const __m256i octets = _mm256_set_epi64x(0x0303030303030303, 0x0202020202020202,
	                                         0x0101010101010101, 0),
		      bits = _mm256_set1_epi64x((int64_t)0x8040201008040201);
	const size_t whole = first + (end - first) / 32 * 32;

	memset(bytes + first, 0, whole - first);
	for (size_t p = 0; p < planes->low; p++) {
		const __m256i weight = _mm256_set1_epi8((char)planes->weights[p]);
		const char *plane = planes->bytes[p];

#pragma GCC unroll 4
		for (size_t at = first; at < whole; at += 32) {
			const __m256i own = _mm256_shuffle_epi8(
				_mm256_set1_epi32((int)value_at(plane + at / 8, 4, 0)), octets);

			*(__m256i_u *)(bytes + at) |= _mm256_cmpeq_epi8(own & bits, bits) & weight;
		}
	}
	sum_planes(planes, whole, end, bytes);
}

/* Of 16 pixels from `pixel` on, store those that are `wanted` and not 0. */
TARGET_AVX512 static inline size_t
store_nonzero(__m512i values, __mmask16 wanted, uint32_t pixel, struct sink to, size_t found)
{
	const __m512i lanes =
		_mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
	const __m512i pixels = _mm512_add_epi32(lanes, _mm512_set1_epi32((int)pixel));
	const __mmask16 lit = _mm512_mask_test_epi32_mask(wanted, values, values);

	_mm512_storeu_si512(to.pixels + found, _mm512_mask_compress_epi32(pixels, lit, pixels));
	_mm512_storeu_si512(to.values + found, _mm512_mask_compress_epi32(values, lit, values));
	return found + (size_t)__builtin_popcount(lit);
}

static inline __mmask16
first_lanes(size_t count)
{
	return (__mmask16)(count >= 16 ? 0xffffU : (1U << count) - 1);
}

TARGET_AVX512 static size_t
pick_values_avx512(const char *values, size_t width, size_t count, uint32_t pixel, struct sink to)
{
	size_t found = 0;

	for (size_t at = 0; at < count; at += 16) {
		const __mmask16 wanted = first_lanes(count - at);
		const char *from = values + at * width;
		const __m512i wide =
			width == 1   ? _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(wanted, from))
			: width == 2 ? _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(wanted, from))
				     : _mm512_maskz_loadu_epi32(wanted, from);

		found = store_nonzero(wide, wanted, pixel + (uint32_t)at, to, found);
	}
	return found;
}

TARGET_AVX512 static size_t
pick_planes_avx512(const struct planes *planes, size_t count, uint32_t pixel, struct sink to)
{
	size_t found = 0;

	for (size_t at = 0; at < count; at += 64) {
		__m512i values[4] = {0};
		uint64_t any = 0;

		for (size_t p = 0; p < planes->count; p++) {
			const __m512i weight = _mm512_set1_epi32((int)planes->weights[p]);
			uint64_t bits;

			memcpy(&bits, planes->bytes[p] + at / 8, sizeof bits);
			any |= bits;
			for (size_t i = 0; i < 4; i++)
				values[i] = _mm512_mask_or_epi32(
					values[i], (__mmask16)(bits >> 16 * i), values[i], weight);
		}
		for (size_t i = 0; any != 0 && i < 4 && at + 16 * i < count; i++)
			found = store_nonzero(values[i], first_lanes(count - at - 16 * i),
			                      pixel + (uint32_t)(at + 16 * i), to, found);
	}
	return found;
}
#else
#define pick_values_avx512 pick_values
#define sum_planes_avx2 sum_planes
#define pick_planes_avx2 pick_planes
#define pick_planes_avx512 pick_planes
#endif

void
xpcs_sparse_from_values(enum cpu_level level, const char *values, size_t width, size_t count,
                        uint32_t first_pixel, struct frame_events *events)
{
	struct sink sink;

	for (size_t at = 0, found; at < count && open_sink(&sink, events, STEP); at += STEP) {
		const size_t step = size_min(count - at, STEP);
		const uint32_t pixel = first_pixel + (uint32_t)at;

		if (events->bytes.size > 0)
			narrow(values + at * width, width, step, pixel,
			       BUFFER_ITEMS(&events->bytes, uint8_t) + pixel, sink, &found);
		else
			found = (level == CPU_AVX512 ? pick_values_avx512 : pick_values)(
				values + at * width, width, step, pixel, sink);
		keep(events, sink, found);
	}
}

void
xpcs_sparse_from_planes(enum cpu_level level, const char *planes, size_t width, size_t count,
                        uint32_t first_pixel, struct frame_events *events)
{
	const size_t plane_bytes = count / 8;
	struct planes used;
	struct sink sink;

	used.count = used.low = 0;
	for (size_t bit = 0; bit < 8 * width; bit++, planes += plane_bytes) {
		if (planes[0] == 0 && memcmp(planes, planes + 1, plane_bytes - 1) == 0)
			continue;
		used.low += events->bytes.size > 0 && bit < FRAME_BYTE_BITS;
		used.bytes[used.count] = planes;
		used.weights[used.count++] = 1U << bit;
	}
	if (events->bytes.size > 0)
		(level == CPU_PLAIN ? sum_planes : sum_planes_avx2)(
			&used, 0, count, BUFFER_ITEMS(&events->bytes, uint8_t) + first_pixel);
	if (used.count > used.low && open_sink(&sink, events, count))
		keep(events, sink,
		     (level == CPU_PLAIN ? pick_planes
		      : level == CPU_AVX2 || used.low > 0
		              ? pick_planes_avx2
		              : pick_planes_avx512)(&used, count, first_pixel, sink));
}
