/* Checksums and fingerprints, on XXH3. */
#ifndef SLUICE_BASE_HASH_H
#define SLUICE_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { HASH_WHOLE_FILE_BYTES = 4 << 20 };

/* Chain calls by passing one's result as the next one's seed; start from 0. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t hash_text(uint64_t seed, const char *text);
uint64_t hash_int(uint64_t seed, int64_t value);
uint64_t hash_double(uint64_t seed, double value);

/*
 * Chain a regular file's fingerprint onto *hash: its size and all its content up
 * to 4 MiB, or else 256 evenly spread samples of 4 KiB, both ends among them.
 */
MUST_CHECK int hash_file(uint64_t *hash, int fd, const char *name, struct error *err);

#endif
