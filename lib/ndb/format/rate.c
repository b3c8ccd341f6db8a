/* Frame rates that the headers do not state. */
#include <inttypes.h>

#include "ndb/format/format.h"

/* Losses hide the highest number only if they hit the last frame of every second that is seen. */
enum { SECONDS_WATCHED = 16 };

enum { OUTLIER_STEP = 64 }; /* more than threads are out of step, or short losses skip */

/* Whether a frame number stands far above those of its neighbours, as after a flipped bit. */
static bool
is_outlier(struct ndb_recording *file, int64_t offset, int64_t frame_bytes, int64_t number,
           ndb_numbering *numbering)
{
	bool compared = false;
	int64_t second, other;

	for (int side = -1; side <= 1; side += 2)
		if (numbering(file, offset + side * frame_bytes, &second, &other)) {
			if (number <= other + OUTLIER_STEP)
				return false;
			compared = true;
		}
	return compared;
}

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
		if (number > highest && !is_outlier(file, at, frame_bytes, number, numbering))
			highest = number;
	}
	file->rate = highest + 1;
	if (seconds_ended == 0)
		return error_set(err,
		                 "the headers give no frame rate, and no second ends within the "
		                 "file; supply it with --rate");
	file->rate_guessed = file->needs_rescan = true;
	return 0;
}

bool
ndb_number_fits(struct ndb_recording *file, const struct ndb_run *frame, int64_t number,
                ndb_numbering *numbering)
{
	if (number < file->rate)
		return true;
	if (is_outlier(file, frame->offset, frame->bytes, number, numbering))
		return false;
	error_fill(&file->failure, ERROR_DATA,
	           "%s: byte %" PRId64 ": frame number %" PRId64 " is too high for %" PRId64
	           " frames a second; supply the true rate with --rate",
	           file->path, frame->offset, number, file->rate);
	file->failed = true;
	return false;
}
