/* Frame rates that the headers do not state. */
#include <inttypes.h>

#include "ndb/format/format.h"

/* Losses hide the highest number only if they hit the last frame of every second that is seen. */
enum { SECONDS_WATCHED = 16 };

int
ndb_guess_rate(struct ndb_recording *file, int64_t frame_bytes, ndb_numbering *numbering,
               struct error *err)
{
	int64_t previous = -1, latest = -1, seconds_ended = 0, highest = 0, second, number;

	for (int64_t at = file->first; at < file->size && seconds_ended < SECONDS_WATCHED;
	     at += frame_bytes) {
		if (!numbering(file, at, &second, &number))
			continue;
		if (previous >= 0 && second == previous + 1 && second != latest) {
			seconds_ended++;
			latest = second;
		}
		previous = second;
		highest = ndb_max(highest, number);
	}
	if (seconds_ended == 0)
		return error_set(err,
		                 "the headers give no frame rate, and no second ends within the "
		                 "file; supply it with --rate");
	file->rate = highest + 1;
	file->rate_guessed = file->needs_rescan = true;
	return 0;
}

bool
ndb_number_fits(struct ndb_recording *file, int64_t offset, int64_t number)
{
	if (number < file->rate)
		return true;
	error_fill(&file->failure, ERROR_DATA,
	           "%s: byte %" PRId64 ": frame number %" PRId64 " is too high for %" PRId64
	           " frames a second; supply the true rate with --rate",
	           file->path, offset, number, file->rate);
	file->failed = true;
	return false;
}
