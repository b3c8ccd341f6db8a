/* Writing frames as a valid file of their format: of one source, and each frame once. */
#ifndef SLUICE_NDB_QUERY_EXTRACT_H
#define SLUICE_NDB_QUERY_EXTRACT_H

#include "base/output.h"
#include "ndb/query/cursor.h"

/* Zero it, and set the first two members. */
struct ndb_extract {
	struct output *out;
	struct ndb_verifier *verifier;

	struct buffer first_path; /* of the first file, which all others must suit */
	char source[NDB_NAME_MAX];
	const struct ndb_format *format;
	int64_t frame_bytes;

	struct buffer samples;  /* of struct ndb_slice, if the format has only one header */
	struct buffer channels; /* the latest frame of each, in the other formats */
	int64_t repeats;        /* frames that were left out */
};

/* Before any byte is written: take all runs of the cursor, and check their files. */
MUST_CHECK int ndb_extract_check(struct ndb_extract *extract, struct ndb_cursor *cursor,
                                 struct error *err);

/* If that has found `samples`, write them all, after a header. */
MUST_CHECK int ndb_extract_samples(struct ndb_extract *extract, struct error *err);

/* Otherwise write each frame in order of time, and end each range. */
MUST_CHECK int ndb_extract_frame(struct ndb_extract *extract, const struct ndb_frame *frame,
                                 struct error *err);
void ndb_extract_end_range(struct ndb_extract *extract);

/* Leaves the output open. */
void ndb_extract_free(struct ndb_extract *extract);

#endif
