/* Files of frames; or, after "#", a description, a NUL and such a file.  Runs must match headers.
 */
#include <stdlib.h>

#include "fuzz.h"
#include "ndb/format/format.h"
#include "ndb/index/scan.h"

static void
check_runs(struct ndb_recording *file, const struct buffer *runs)
{
	for (size_t i = 0; i < BUFFER_COUNT(runs, struct ndb_run); i++) {
		const struct ndb_run *run = BUFFER_ITEMS(runs, struct ndb_run) + i;

		if (!ndb_run_is_valid(run))
			abort();
		for (int64_t index = 0; index < run->count; index++) {
			const struct ndb_run frame = ndb_run_frame(run, index);
			struct ndb_run header;

			if (frame.offset + frame.bytes > file->size ||
			    ndb_recording_read(file, frame.offset, &header) != NDB_FRAME ||
			    !ndb_frames_agree(&frame, &header, file->tolerance))
				abort();
		}
		struct buffer header = {0};
		struct error err;

		if (file->format->make_header != NULL &&
		    file->format->make_header(file, run, run->count, &header, &err) == 0 &&
		    (int64_t)header.size != run->offset)
			abort();
		buffer_free(&header);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *nul = size > 0 && data[0] == '#' ? memchr(data, '\0', size) : NULL;
	const size_t skipped = nul != NULL ? (size_t)(nul + 1 - data) : 0;
	const struct ndb_settings settings = {.description =
	                                              nul != NULL ? (const char *)data : NULL,
	                                      .near = 57000,
	                                      .rate = size % 2 * 250};
	struct ndb_recording file;
	struct error err;

	if (ndb_recording_open(&file, fuzz_file("frames", data + skipped, size - skipped), &err) ==
	            0 &&
	    ndb_recording_identify(&file, &settings, &err) > 0)
		for (int scan = 0; scan <= 1; scan++) {
			struct ndb_findings found;

			if (ndb_scan(&file, scan, NULL, &found, &err) == 0 && scan)
				check_runs(&file, &found.runs);
			buffer_free(&found.runs);
		}
	ndb_recording_close(&file);
	return 0;
}
