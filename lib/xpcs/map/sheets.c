#include "xpcs/map/sheets.h"

#include "base/bits.h"
#include "base/bounds.h"
#include "base/memory.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { SHEETS_BYTES = 16 << 20, SHEETS_MOST = 4096, PLACES_PER_EVENT_MOST = 16 };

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
		if ((sheets->bytes = memory_aligned(sheets->capacity * size, err)) == NULL)
			return NULL;
		memset(sheets->bytes, 0, sheets->capacity * size);
	}
	if (sheets->count == 0)
		sheets->first_frame = frame;
	sheets->count = frame - sheets->first_frame + 1;
	return sheets->bytes + (sheets->count - 1) * size;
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
			__builtin_prefetch(row + XPCS_BLOCK + line, 1);
		const size_t length = (cpu == CPU_PLAIN ? take_row : take_row_avx2)(
			row, slots + found, counts + found);
		lengths[sheet] = (int64_t)length;
		found += length;
	}
	return found;
}
