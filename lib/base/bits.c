#include "base/bits.h"

/* A set bit's place goes to the byte after those of the set bits below it. */
#define PLACE(byte, bit)                                                                           \
	((uint64_t)((byte) >> (bit)&1) * (bit) << 8 * __builtin_popcount((byte) % (1 << (bit))))
#define ONE(n)                                                                                     \
	(PLACE(n, 1) | PLACE(n, 2) | PLACE(n, 3) | PLACE(n, 4) | PLACE(n, 5) | PLACE(n, 6) |       \
	 PLACE(n, 7))
#define FOUR(n) ONE(n), ONE((n) + 1), ONE((n) + 2), ONE((n) + 3)
#define SIXTEEN(n) FOUR(n), FOUR((n) + 4), FOUR((n) + 8), FOUR((n) + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN((n) + 16), SIXTEEN((n) + 32), SIXTEEN((n) + 48)

const uint64_t bits_places[256] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128), SIXTY_FOUR(192)};
