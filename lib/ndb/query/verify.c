#include "ndb/query/verify.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

enum { COPY_BYTES = 1 << 20 };

static int
changed(const struct ndb_entry *entry, struct error *err)
{
	return error_set(err, "%s: has changed since it was indexed; run ndb-index on it again",
	                 entry->path);
}

static int
open_unchanged(struct ndb_recording *recording, const struct ndb_entry *entry, struct error *err)
{
	struct ndb_settings settings = ndb_entry_settings(entry);

	settings.rate = entry->facts.rate;
	if (ndb_recording_open(recording, entry->path, err) < 0)
		return -1;
	const bool same = ndb_recording_is_untouched(recording, &entry->facts) &&
	                  ndb_recording_continues(recording, &entry->facts);
	const int known = same ? ndb_recording_identify(recording, &settings, err) : 0;

	if (known < 0 || ndb_recording_check(recording, err) < 0)
		return -1;
	return known > 0 ? 0 : changed(entry, err);
}

static struct ndb_recording *
recording_of(struct ndb_verifier *verifier, const struct ndb_file *file, struct error *err)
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
	const int status = open_unchanged(recording, &file->record.entry, err);
	verifier->files[verifier->latest] = status == 0 ? file : NULL;
	return status == 0 ? recording : NULL;
}

int
ndb_verify_file(struct ndb_verifier *verifier, const struct ndb_file *file, struct error *err)
{
	return recording_of(verifier, file, err) != NULL ? 0 : -1;
}

int
ndb_verify_stamp(struct ndb_verifier *verifier, const struct ndb_file *file, struct ndb_run *frame,
                 struct error *err)
{
	const struct ndb_entry *entry = &file->record.entry;
	struct ndb_recording *recording = recording_of(verifier, file, err);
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

int
ndb_verify_copy(struct ndb_verifier *verifier, const struct ndb_file *file,
                const struct ndb_run *frame, struct output *out, struct error *err)
{
	struct ndb_recording *recording = recording_of(verifier, file, err);
	struct ndb_run stamped = *frame;

	if (recording == NULL)
		return -1;
	ndb_recording_view(recording, frame->offset, (size_t)int_min(frame->bytes, COPY_BYTES));
	if (ndb_verify_stamp(verifier, file, &stamped, err) < 0)
		return -1;
	for (int64_t done = 0; done < frame->bytes; done += COPY_BYTES) {
		const size_t size = (size_t)int_min(frame->bytes - done, COPY_BYTES);
		const uint8_t *bytes = ndb_recording_view(recording, frame->offset + done, size);

		if (ndb_recording_check(recording, err) < 0)
			return -1;
		/* Asked after reading, so that a writer cannot slip in between. */
		if (bytes == NULL ||
		    !ndb_recording_is_untouched(recording, &file->record.entry.facts))
			return changed(&file->record.entry, err);
		if (output_write(out, bytes, size, err) < 0)
			return -1;
	}
	return 0;
}

void
ndb_verifier_free(struct ndb_verifier *verifier)
{
	for (size_t i = 0; verifier->recordings != NULL && i < NDB_FILES_OPEN; i++)
		ndb_recording_close(&verifier->recordings[i]);
	free(verifier->recordings);
	*verifier = (struct ndb_verifier){0};
}
