/* What the index knows of one file, and the record in which a store keeps it.  See ndb(5). */
#ifndef SLUICE_NDB_STORE_ENTRY_H
#define SLUICE_NDB_STORE_ENTRY_H

#include "base/buffer.h"
#include "ndb/run.h"

enum {
	NDB_VERSION = 2,
	NDB_RECORD_MAX = 500 << 20, /* what both stores can hold in one value */
	NDB_PAGE_RUNS = 8,
	NDB_NAME_MAX = 128 /* bytes of a source, target or project, with the NUL */
};

/* Version 1 filed a record under the start of its last frame, so searches add this much. */
#define NDB_OLD_PERIOD_MAX (60 * NDB_SECOND)

enum ndb_flag {
	NDB_SCANNED = 1, /* every header was read */
	NDB_POSIX_SECONDS = 2,
	NDB_RATE_GIVEN = 4,
	NDB_SOURCE_GIVEN = 8
};

/* All members are int64_t, which the stored forms rely on. */
struct ndb_facts {
	int64_t size, mtime; /* bytes; POSIX nanoseconds */
	int64_t fingerprint; /* of the first bytes and of the last frame's header */
	int64_t tail;        /* bytes from the start of the last whole frame to the end */
	int64_t tolerance;   /* ns by which a stamp that was read may leave its derived time */
	int64_t leaps;       /* leap seconds before the first frame, as known when indexing */
	int64_t flags;
	int64_t rate, near; /* frames a second; an MJD; 0 where the format needs none */
	int64_t invalid;    /* frames that are marked so */
	int64_t leftover;   /* bytes of cut frames at the ends */
	int64_t unreadable; /* bytes of damage */

	/* Version 1 has 0 for the rest. */
	int64_t head;            /* a hash of the first bytes, from 1 */
	int64_t partial;         /* frames that lack some of their packets */
	int64_t low_hz, high_hz; /* the band that the header states; 0 for none */
	int64_t tuning_hz[2];    /* the centres of DRX's bands 1 and 2; 0 for none, NDB_NONE if they
	                            change */
};

enum { NDB_FACT_NUMBERS = sizeof(struct ndb_facts) / sizeof(int64_t) };

/* The texts are borrowed. */
struct ndb_entry {
	const char *path; /* absolute */
	const char *source;
	const char *description; /* of the format; "" for a built-in one */
	struct ndb_facts facts;
	const char *target, *project; /* "" if the header has none */
};

/* Up to NDB_PAGE_RUNS runs, still packed. */
struct ndb_page {
	int64_t first, last; /* the times of its earliest and latest frames */
	const uint8_t *at, *end;
};

/* A record being read.  It points into the record's bytes. */
struct ndb_record {
	struct ndb_entry entry;
	struct ndb_run model; /* against which each page's first run is packed */
	const uint8_t *at, *end;
};

/* The most by which a true stamp may differ from its derived time. */
static inline int64_t
ndb_entry_bound(const struct ndb_entry *entry)
{
	return 2 * entry->facts.tolerance;
}

bool ndb_facts_are_valid(const struct ndb_facts *facts);

/* Put a buffer of struct ndb_run in order of start, then of offset. */
void ndb_runs_sort(struct buffer *runs);

/* From the start of the first frame to the end of the last, of one sorted run or more. */
struct ndb_range ndb_runs_range(const struct buffer *runs);

/* The same, with the time of the invalid and damaged frames at both ends of the file. */
struct ndb_range ndb_entry_span(const struct ndb_entry *entry, const struct buffer *runs);

/* Replace `record` by the entry and its sorted runs.  The path is checked, but not held. */
MUST_CHECK int ndb_record_pack(const struct ndb_entry *entry, const struct buffer *runs,
                               struct buffer *record, struct error *err);

MUST_CHECK int ndb_record_open(struct ndb_record *record, const char *path, const void *bytes,
                               size_t size, struct error *err);

/*
 * Open a record in memory of its own, to be freed; or NULL.  The record is the first member
 * of a struct of `holder_size` bytes, whose other members are zero.
 */
MUST_CHECK void *ndb_record_copy(size_t holder_size, const char *path, const void *bytes,
                                 size_t size, struct error *err);

/* Whether version 1 made the record, and this version may find other frames or times. */
bool ndb_record_is_outdated(const struct ndb_record *record);

/* The next page, in order of `first`: 1, 0 at the end, or -1. */
MUST_CHECK int ndb_record_page(struct ndb_record *record, struct ndb_page *page, struct error *err);

/* Unpack the page's runs that start before `end`; returns their number, or -1. */
MUST_CHECK int ndb_page_runs(const struct ndb_record *record, const struct ndb_page *page,
                             int64_t end, struct ndb_run runs[NDB_PAGE_RUNS], struct error *err);

/* Replace `runs` by those of all pages that are left. */
MUST_CHECK int ndb_record_runs(const struct ndb_record *record, struct buffer *runs,
                               struct error *err);

#endif
