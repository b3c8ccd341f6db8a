#include "ndb/query/verify.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

static int
changed(const struct ndb_entry *entry, struct error *err)
{
	return error_set(err, "%s: has changed since it was indexed; run ndb-index on it again",
	                 entry->path);
}

static int
open_checked(struct ndb_recording *recording, const struct ndb_entry *entry, struct error *err)
{
	struct ndb_settings settings = ndb_entry_settings(entry);

	settings.rate = entry->facts.rate;
	if (ndb_recording_open(recording, entry->path, err) < 0)
		return -1;
	const bool same = ndb_recording_continues(recording, &entry->facts);
	const int known = same ? ndb_recording_identify(recording, &settings, err) : 0;

	if (known < 0 || ndb_recording_check(recording, err) < 0)
		return -1;
	if (known == 0)
		return changed(entry, err);
	if (recording->size == entry->facts.size && recording->mtime != entry->facts.mtime)
		report_note("%s: has a new date; its headers are checked, but changed samples "
		            "would not be noticed",
		            entry->path);
	return 0;
}

struct ndb_recording *
ndb_verify_file(struct ndb_verifier *verifier, const struct ndb_file *file, struct error *err)
{
	if (verifier->recordings == NULL &&
	    (verifier->recordings =
	             memory_zeros(NDB_FILES_OPEN, sizeof *verifier->recordings, err)) == NULL)
		return NULL;
	for (size_t tried = 0; tried < NDB_FILES_OPEN; tried++) {
		if (verifier->files[verifier->latest] == file)
			return &verifier->recordings[verifier->latest];
		verifier->latest = (verifier->latest + 1) % NDB_FILES_OPEN;
	}
	verifier->latest = verifier->oldest;
	verifier->oldest = (verifier->oldest + 1) % NDB_FILES_OPEN;
	struct ndb_recording *recording = &verifier->recordings[verifier->latest];

	ndb_recording_close(recording);
	const int status = open_checked(recording, &file->record.entry, err);
	verifier->files[verifier->latest] = status == 0 ? file : NULL;
	return status == 0 ? recording : NULL;
}

int
ndb_verify_stamp(struct ndb_verifier *verifier, const struct ndb_file *file, struct ndb_run *frame,
                 struct error *err)
{
	const struct ndb_entry *entry = &file->record.entry;
	struct ndb_recording *recording = ndb_verify_file(verifier, file, err);
	struct ndb_run header;

	if (recording == NULL)
		return -1;
	const enum ndb_verdict verdict = ndb_recording_read(recording, frame->offset, &header);
	if (ndb_recording_check(recording, err) < 0)
		return -1;
	if (verdict != NDB_FRAME || !ndb_frames_agree(frame, &header, ndb_entry_bound(entry)))
		return error_set(err,
		                 "%s: byte %" PRId64
		                 ": the header is not that of the frame at %s; run "
		                 "ndb-index %s on the file",
		                 entry->path, frame->offset, ndb_time_format(frame->start).text,
		                 entry->facts.flags & NDB_SCANNED ? "--force" : "--scan");
	frame->start = header.start;
	return 0;
}

const uint8_t *
ndb_verify_view(struct ndb_verifier *verifier, const struct ndb_file *file, int64_t offset,
                size_t size, struct error *err)
{
	struct ndb_recording *recording = ndb_verify_file(verifier, file, err);
	const uint8_t *bytes =
		recording != NULL ? ndb_recording_view(recording, offset, size) : NULL;

	if (recording != NULL && ndb_recording_check(recording, err) == 0 && bytes == NULL)
		changed(&file->record.entry, err);
	return bytes;
}

void
ndb_verifier_free(struct ndb_verifier *verifier)
{
	for (size_t i = 0; verifier->recordings != NULL && i < NDB_FILES_OPEN; i++)
		ndb_recording_close(&verifier->recordings[i]);
	free(verifier->recordings);
	*verifier = (struct ndb_verifier){0};
}
