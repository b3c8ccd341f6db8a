/* Finding the runs of a file, by bisection or by reading every header. */
#ifndef SLUICE_NDB_INDEX_SCAN_H
#define SLUICE_NDB_INDEX_SCAN_H

#include "ndb/format/recording.h"

struct ndb_findings {
	struct ndb_entry entry; /* whose texts belong to the recording */
	struct buffer runs;     /* of struct ndb_run: sorted, and at least one */
	int64_t headers_read;
	int64_t first_damage; /* an offset, if entry.facts.unreadable is not 0 */
	int64_t repeats;      /* times that a thread's clock stood still or stepped back */
};

/*
 * Index an identified recording.  Bisection changes to a scan when it meets a repeat,
 * fill or damage.  `earlier`, unless NULL, is the record of the file before it
 * grew, and only the rest is read.  The caller frees found->runs, always.
 */
MUST_CHECK int ndb_scan(struct ndb_recording *file, bool every_header,
                        const struct ndb_record *earlier, struct ndb_findings *found,
                        struct error *err);

/* Warn of what was left out, guessed or is doubtful.  The file may have been closed. */
void ndb_findings_warn(const struct ndb_findings *found, const struct ndb_recording *file);

#endif
