#include "base/hash.h"

#include <xxhash.h>

/* Where xxHash offers it, this header swaps in versions that pick AVX2 or AVX-512. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include "base/io.h"

enum { SAMPLE_BYTES = 4096, SAMPLES = 256 };

uint64_t
hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t
hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text, strlen(text) + 1);
}

uint64_t
hash_int(uint64_t seed, int64_t value)
{
	return hash_bytes(seed, &value, sizeof value);
}

uint64_t
hash_double(uint64_t seed, double value)
{
	return hash_bytes(seed, &value, sizeof value);
}

int
hash_file(uint64_t *hash, int fd, const char *name, struct error *err)
{
	const int64_t known_size = io_size(fd);
	char sample[SAMPLE_BYTES];

	if (known_size < 0)
		return error_set(err, "%s: is not a regular file", name);
	const uint64_t size = (uint64_t)known_size;
	const bool whole = size <= HASH_WHOLE_FILE_BYTES;
	const uint64_t samples = whole ? (size + SAMPLE_BYTES - 1) / SAMPLE_BYTES : SAMPLES;

	*hash = hash_int(*hash, known_size);
	for (uint64_t i = 0; i < samples; i++) {
		const uint64_t at =
			whole ? i * SAMPLE_BYTES : (size - SAMPLE_BYTES) * i / (SAMPLES - 1);
		const size_t length = size - at < SAMPLE_BYTES ? size - at : SAMPLE_BYTES;

		if (io_read_at(fd, sample, length, at, name, err) < 0)
			return -1;
		*hash = hash_bytes(*hash, sample, length);
	}
	return 0;
}
