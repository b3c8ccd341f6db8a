/* Formats that users describe in a few lines.  See ndb(5). */
#ifndef SLUICE_NDB_DESCRIPTION_H
#define SLUICE_NDB_DESCRIPTION_H

#include "ndb/clock.h"

enum { NDB_SYNC_MAX = 64, NDB_TIME_FIELDS_MAX = 6, NDB_DESCRIPTION_MAX = 1 << 14 };

/* Bytes that every header holds at the same offset; there may be none. */
struct ndb_sync {
	int64_t offset;
	size_t size;
	uint8_t bytes[NDB_SYNC_MAX];
};

/* A number in a header. */
struct ndb_field {
	int64_t offset;
	size_t size; /* 0 when the format has no such field */
	bool big_endian, real;
	int high, low;         /* the bits that hold it */
	struct ndb_ratio unit; /* of a part of the time */
};

struct ndb_description {
	char source[64];
	int64_t frame_bytes, skip_bytes;
	struct ndb_sync sync;
	struct ndb_field time[NDB_TIME_FIELDS_MAX]; /* which add up */
	size_t time_fields;
	int64_t epoch_seconds, epoch_nanoseconds; /* elapsed since 1970 */
	bool counts_leap_seconds;
	struct ndb_ratio period; /* its denominator is a multiple of each unit's */
	int64_t tolerance;
	struct ndb_field thread, band, pol, code, invalid;
	int64_t bands, pols;
};

MUST_CHECK int ndb_description_parse(const char *text, struct ndb_description *description,
                                     struct error *err);

/* Read and check a file, and return its text without comments, to be freed; or NULL. */
MUST_CHECK char *ndb_description_load(const char *path, struct error *err);

#endif
