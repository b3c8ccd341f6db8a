#include "xpcs/map/sheets.h"

#include "base/bits.h"
#include "base/bounds.h"
#include "base/memory.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { SHEETS_BYTES = 16 << 20, SHEETS_MOST = 4096, PLACES_PER_EVENT_MOST = 16 };

enum { STROKE_MAX = 16 };
enum { LIT, TOTAL, SQUARES };

/* Neighbouring pixels that have neighbouring places. */
struct stroke {
	uint32_t place;
	uint32_t spare : 4; /* by which it is shorter than STROKE_MAX */
	uint32_t pixel : 28;
};

_Static_assert(XPCS_PIXELS_MAX <= 1 << 28, "a stroke can start at any pixel");

bool
xpcs_sheets_suit(const struct sheets *sheets, size_t events)
{
	return events * PLACES_PER_EVENT_MOST >= sheets->blocks * XPCS_BLOCK;
}

uint8_t *
xpcs_sheets_open(struct sheets *sheets, uint32_t frame, struct error *err)
{
	const size_t size = sheets->blocks * XPCS_BLOCK;

	if (sheets->bytes == NULL) {
		sheets->capacity = (uint32_t)size_clamp(SHEETS_BYTES / size, 4, SHEETS_MOST);
		if ((sheets->bytes = memory_aligned(sheets->capacity * size + XPCS_BLOCK, err)) ==
		    NULL)
			return NULL;
		memset(sheets->bytes, 0, sheets->capacity * size + XPCS_BLOCK);
	}
	if (sheets->count == 0)
		sheets->first_frame = frame;
	sheets->count = frame - sheets->first_frame + 1;
	return sheets->bytes + (sheets->count - 1) * size;
}

static void
find_strokes(const struct xpcs_layout *layout, struct buffer *strokes)
{
	const uint32_t *places = layout->places, pixels = layout->rows * layout->cols;

	for (uint32_t pixel = 0, length; pixel < pixels; pixel += length) {
		length = 1;
		if (places[pixel] == XPCS_NO_PLACE)
			continue;
		while (length < STROKE_MAX && pixel + length < pixels &&
		       places[pixel + length] == places[pixel] + length)
			length++;
		buffer_append(strokes,
		              &(struct stroke){places[pixel], (STROKE_MAX - length) & 15,
		                               pixel & 0xfffffff},
		              sizeof(struct stroke));
	}
}

static void
paint(const struct stroke *strokes, size_t count, const uint8_t *image, uint8_t *sheet)
{
	typedef int8_t bytes __attribute__((vector_size(STROKE_MAX), aligned(1), may_alias));
	static const int8_t wanted[2 * STROKE_MAX] = {-1, -1, -1, -1, -1, -1, -1, -1,
	                                              -1, -1, -1, -1, -1, -1, -1, -1};

	for (size_t i = 0; i < count; i++) {
		const struct stroke stroke = strokes[i];

		__builtin_prefetch(sheet + stroke.place + 64, 1);
		*(bytes *)(sheet + stroke.place) |= *(const bytes *)(image + stroke.pixel) &
		                                    *(const bytes *)(wanted + stroke.spare);
	}
}

static void
measure_sheet(const uint8_t *sheet, size_t size, uint64_t sums[3])
{
	for (size_t i = 0; i < size; i++) {
		sums[LIT] += sheet[i] != 0;
		sums[TOTAL] += sheet[i];
		sums[SQUARES] += (uint64_t)(sheet[i] * sheet[i]);
	}
}

#if CPU_X86
TARGET_AVX2 static void
measure_sheet_avx2(const uint8_t *sheet, size_t size, uint64_t sums[3])
{
	const __m256i zero = {0};
	__m256i wide[3] = {0};

	for (const uint8_t *row = sheet; row < sheet + size; row += XPCS_BLOCK) {
		__m256i lit = zero, squares = zero;

		for (size_t at = 0; at < XPCS_BLOCK; at += 32) {
			const __m256i counts = *(const __m256i *)(const void *)(row + at);

			lit = _mm256_sub_epi8(lit, _mm256_cmpgt_epi8(counts, zero));
			wide[TOTAL] += _mm256_sad_epu8(counts, zero);
			squares = _mm256_add_epi32(
				squares, _mm256_madd_epi16(_mm256_maddubs_epi16(counts, counts),
			                                   _mm256_set1_epi16(1)));
		}
		wide[LIT] += _mm256_sad_epu8(lit, zero);
		wide[SQUARES] += _mm256_srli_epi64(squares, 32) + (squares & UINT32_MAX);
	}
	for (size_t kind = 0; kind < 3; kind++)
		sums[kind] +=
			(uint64_t)(wide[kind][0] + wide[kind][1] + wide[kind][2] + wide[kind][3]);
}
#else
#define measure_sheet_avx2 measure_sheet
#endif

int
xpcs_sheets_paint(struct sheets *sheets, const struct xpcs_layout *layout, const uint8_t *image,
                  uint8_t *sheet, struct frame_measure *measure, struct error *err)
{
	uint64_t sums[3] = {0};

	if (sheets->strokes.size == 0)
		find_strokes(layout, &sheets->strokes);
	paint(BUFFER_ITEMS(&sheets->strokes, struct stroke),
	      BUFFER_COUNT(&sheets->strokes, struct stroke), image, sheet);
	(cpu_level() == CPU_PLAIN ? measure_sheet
	                          : measure_sheet_avx2)(sheet, sheets->blocks * XPCS_BLOCK, sums);
	measure->events += (uint32_t)sums[LIT];
	measure->total += (float)sums[TOTAL];
	measure->squares += (float)sums[SQUARES];
	return buffer_check(&sheets->strokes, err);
}

static size_t
take_row(uint8_t *row, uint8_t *slots, uint8_t *counts)
{
	size_t found = 0;

	for (size_t slot = 0; slot < XPCS_BLOCK; slot++) {
		slots[found] = (uint8_t)slot;
		counts[found] = row[slot];
		found += row[slot] != 0;
	}
	memset(row, 0, XPCS_BLOCK);
	return found;
}

#if CPU_X86
TARGET_AVX2 static size_t
take_row_avx2(uint8_t *row, uint8_t *slots, uint8_t *counts)
{
	const __m256i zero = {0};
	size_t found = 0;

#pragma GCC unroll 8
	for (size_t at = 0; at < XPCS_BLOCK; at += 32) {
		__m256i *vector = (__m256i *)(void *)(row + at);
		const uint32_t lit =
			~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(*vector, zero));

		for (size_t octet = 0; octet < 32; octet += 8) {
			const uint32_t bits = lit >> octet & UINT8_MAX;
			const uint64_t places = bits_places[bits],
				       listed = places + (at + octet) * 0x0101010101010101U;

			memcpy(slots + found, &listed, sizeof listed);
			_mm_storel_epi64(
				(void *)(counts + found),
				_mm_shuffle_epi8(
					_mm_loadl_epi64((void *)(row + at + octet)),
					_mm_loadl_epi64((const void *)&bits_places[bits])));
			found += (size_t)__builtin_popcount(bits);
		}
		*vector = zero;
	}
	return found;
}
#else
#define take_row_avx2 take_row
#endif

size_t
xpcs_sheets_take(struct sheets *sheets, size_t block, enum cpu_level cpu, uint8_t *slots,
                 uint8_t *counts, int64_t *lengths)
{
	size_t found = 0;

	for (size_t sheet = 0; sheet < sheets->count; sheet++) {
		uint8_t *row = sheets->bytes + (sheet * sheets->blocks + block) * XPCS_BLOCK;

		for (size_t line = 0; line < XPCS_BLOCK; line += 64)
			__builtin_prefetch(row + 2 * XPCS_BLOCK + line, 1);
		const size_t length = (cpu == CPU_PLAIN ? take_row : take_row_avx2)(
			row, slots + found, counts + found);
		lengths[sheet] = (int64_t)length;
		found += length;
	}
	return found;
}
