/* A file of frames, in whichever format: finding out which, and reading its headers. */
#ifndef SLUICE_NDB_FORMAT_RECORDING_H
#define SLUICE_NDB_FORMAT_RECORDING_H

#include "ndb/format/description.h"
#include "ndb/store/entry.h"

enum { NDB_RATE_MAX = 1 << 24, NDB_FINGERPRINT_BYTES = 4096 };

/* The user's options for reading files.  A zeroed struct has none. */
struct ndb_settings {
	const char *source;      /* in place of the name that the format gives */
	const char *description; /* the text of a description file */
	int64_t rate;            /* frames a second in each thread */
	int64_t near;            /* an MJD within 500 days of the recording */
	bool posix_seconds;      /* the writer of a VDIF file ignored leap seconds */
};

enum ndb_verdict {
	NDB_FRAME,
	NDB_INVALID, /* takes up its bytes, but holds no data; nothing else of it is known */
	NDB_JUNK     /* no header is there */
};

struct ndb_recording {
	const char *path;
	int fd;
	int64_t size, mtime;
	struct ndb_settings settings;

	struct buffer window;
	int64_t window_offset;
	size_t read_ahead;    /* the least that one read fetches */
	struct error failure; /* a failed read, or a header that proves the settings wrong */
	bool failed;

	/* The rest is known once the format is. */
	const struct ndb_format *format;
	int64_t first;    /* the offset of the first header */
	int64_t preamble; /* bytes in front that are not meant to be frames */
	char source[NDB_NAME_MAX], target[NDB_NAME_MAX], project[NDB_NAME_MAX];
	int64_t low_hz, high_hz, tuning_hz[2]; /* for DRX, of the headers read so far */
	char remark[2 * NDB_NAME_MAX];         /* a doubt about the header, for the user */
	struct ndb_sync sync;
	int64_t tolerance; /* see struct ndb_facts */
	int64_t rate, near;
	bool rate_guessed;
	bool has_threads;
	bool needs_scan; /* its recorders fill the place of a lost frame, which bisection misses */
	bool needs_rescan; /* frames that are appended may change what earlier ones mean */
	union {
		struct {
			int array; /* 1 or 2 */
			bool has_code;
		} muser;
		struct {
			int64_t word_bytes, period;
		} mark4;
		struct {
			bool unpadded;
		} guppi;
		struct ndb_run samples; /* the only run of a file of bare samples */
		uint32_t vdif[5];       /* the words of a valid header */
		struct ndb_description described;
	};
};

/* Open a regular file.  `path` must outlive it.  Close it even after a failure. */
MUST_CHECK int ndb_recording_open(struct ndb_recording *file, const char *path, struct error *err);
void ndb_recording_close(struct ndb_recording *file);

/* Find the format from the content: 1, 0 if it is unknown, or -1. */
MUST_CHECK int ndb_recording_identify(struct ndb_recording *file,
                                      const struct ndb_settings *settings, struct error *err);

/* The settings under which the entry was made. */
struct ndb_settings ndb_entry_settings(const struct ndb_entry *entry);

/* Read the header at `offset` as a run of one.  The frame may pass the end of the file. */
enum ndb_verdict ndb_recording_read(struct ndb_recording *file, int64_t offset,
                                    struct ndb_run *frame);

/* The first offset from `from` and below `limit` that has the sync bytes of a header, or -1. */
int64_t ndb_recording_search(struct ndb_recording *file, int64_t from, int64_t limit);

/* Bytes of the file, until the next call; NULL past its end, or after a failure. */
const uint8_t *ndb_recording_view(struct ndb_recording *file, int64_t offset, size_t size);

/* A failed read looks like NDB_JUNK, so call this before using any verdict. */
MUST_CHECK int ndb_recording_check(const struct ndb_recording *file, struct error *err);

/* Whether these bytes are all the pattern that VLBI recorders write in place of lost data. */
bool ndb_recording_is_fill(struct ndb_recording *file, int64_t offset, int64_t size);

/* Whether fill or zeros begin at `offset`. */
bool ndb_recording_is_blank(struct ndb_recording *file, int64_t offset);

/* For struct ndb_facts: the head, and the fingerprint as it was at this size and tail. */
int64_t ndb_recording_head(struct ndb_recording *file);
int64_t ndb_recording_fingerprint(struct ndb_recording *file, int64_t size, int64_t tail);

/* Whether its size and date are those of the entry. */
bool ndb_recording_is_untouched(const struct ndb_recording *file, const struct ndb_facts *facts);

enum ndb_presence { NDB_ABSENT, NDB_PRESENT_BUT_CHANGED, NDB_UNTOUCHED };

/* Judged without opening the file.  One that is unreadable or has shrunk counts as absent. */
enum ndb_presence ndb_entry_presence(const struct ndb_entry *entry);

/* Whether the file begins as it did when the entry was made.  It may have grown since. */
bool ndb_recording_continues(struct ndb_recording *file, const struct ndb_facts *facts);

#endif
