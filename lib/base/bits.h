#ifndef SLUICE_BASE_BITS_H
#define SLUICE_BASE_BITS_H

#include <stdint.h>

/* For each byte, the places of its set bits, one in each byte of a word from the lowest on. */
extern const uint64_t bits_places[256];

#endif
