/* The layout of MUSER's frames, for the reader and the simulator. */
#ifndef SLUICE_NDB_MUSER_H
#define SLUICE_NDB_MUSER_H

#include <stdint.h>

enum {
	MUSER_PERIOD_NS = 3125000,
	MUSER_ZONE_SECONDS = 8 * 3600, /* the stamps show Beijing time */
	MUSER_POLS = 2,
	MUSER_SYNC_BYTE = 0x55,
	MUSER_HEADER_BYTES = 209,

	MUSER_STAMP_AT = 32,
	MUSER_POL_AT = 188,
	MUSER_BAND_AT = 190,
	MUSER_ARRAY_AT = 194,
	MUSER_2_CODE_AT = 196,
	MUSER_1_CODE_AT = 208,
	MUSER_1_OLD_BAND_AT = 99264,

	MUSER_POL_0 = 0x3333,
	MUSER_POL_1 = 0xCCCC,
	MUSER_2_MARK = 0x4E4E
};

static inline int64_t
muser_frame_bytes(int array)
{
	return array == 1 ? 100000 : 204800;
}

static inline int
muser_sync_bytes(int array)
{
	return array == 1 ? 28 : 32;
}

static inline int
muser_bands(int array)
{
	return array == 1 ? 4 : 33;
}

/* What stands at MUSER_BAND_AT in fixed mode.  Any other word there means loop mode. */
static inline int
muser_band_word(int array, int band)
{
	static const int words[] = {0x3333, 0x7777, 0xBBBB, 0xCCCC};

	return array == 1 ? words[band] : band * 0x0101;
}

#endif
